"""How slow work reports to whoever waits for it, who can pause or cancel it there.

A stage that knows how far it is calls its `Progress`. A loop deep inside one calls `heartbeat`.
"""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

_LONGEST_SILENCE = 0.1  # seconds
_Item = TypeVar("_Item")

_listeners = ContextVar[tuple[Callable[[], None], ...]]("listeners to the heartbeat", default=())

Progress = Callable[[float], None]
"""Called with the share of the work done, 0 to 1. It cancels the work by raising."""


def silent(share: float) -> None:
    """Do nothing: the progress callback of a caller who is not watching."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for a stage that takes the whole from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))


def tracked(items: Collection[_Item], progress: Progress) -> Iterator[_Item]:
    """Yield the items, and before each report the share of them that is done."""
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item


def heartbeat() -> None:
    """Report that the work goes on. A listener may block to pause it here, or raise to cancel it."""
    for listener in _listeners.get():
        listener()


@contextmanager
def on_heartbeat(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` at each heartbeat of the work inside, on all of its threads."""
    before = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(before)


def passing_on(listener: Callable[[], None]) -> Callable[[], object]:
    """Return an initializer that gives a new thread this one's listeners, and one more."""
    return partial(_listeners.set, (*_listeners.get(), listener))


@contextmanager
def cancellable(progress: Progress) -> Iterator[Progress]:
    """Yield a callback to report through. Heartbeats repeat its last share, so `progress` can cancel."""
    share, reported = 0.0, time.monotonic()

    def report(latest: float) -> None:
        nonlocal share, reported
        share = latest
        progress(latest)
        reported = time.monotonic()

    def repeat() -> None:
        nonlocal reported
        if time.monotonic() >= reported + _LONGEST_SILENCE:
            progress(share)
            reported = time.monotonic()

    with on_heartbeat(repeat):
        yield report
