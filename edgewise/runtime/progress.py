"""How slow work reports to whoever waits for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edgewise.runtime.threads import checking

_LONGEST_SILENCE = 0.1  # seconds

Progress = Callable[[float], None]
"""Called with the share of the work done, 0 to 1. It cancels the work by raising."""


def silent(share: float) -> None:
    """The progress callback of a caller who is not watching."""


def part_of(progress: Progress, start: float, stop: float) -> Progress:
    """The callback for a stage that takes the whole from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))


@contextmanager
def cancellable(progress: Progress) -> Iterator[Progress]:
    """A callback to report through. In long stages the last share is repeated, so `progress` can cancel."""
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

    with checking(repeat):
        yield report
