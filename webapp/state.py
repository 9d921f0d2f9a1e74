"""What a running server holds in memory. It belongs to the app, so that two apps share nothing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from flask import current_app

from edgewise.runtime.cache import KeyedLock

from .scheduler import Scheduler

T = TypeVar("T")

alone = KeyedLock()
"""`with alone(*key):` lets in one thread at a time for each key."""

_creating = threading.RLock()


def per_app(factory: Callable[[], T]) -> Callable[[], T]:
    """A function that gives the current app's own `factory()`, made on first use."""

    def instance() -> T:
        with _creating:
            made = current_app.extensions.setdefault("edgewise", {})
            if instance not in made:
                made[instance] = factory()
            return made[instance]

    return instance


scheduler = per_app(lambda: Scheduler(current_app._get_current_object()))  # type: ignore[attr-defined]


@contextmanager
def goes_first() -> Iterator[None]:
    """Decorate a route that the user's hand is waiting for, so that other work pauses for it."""
    with scheduler().editing():
        yield
