"""What a running server holds in memory. It belongs to the app, so that two apps share nothing."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache
from flask import current_app

T = TypeVar("T")

_creating = threading.RLock()
_locks: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()


def per_app(factory: Callable[[], T]) -> Callable[[], T]:
    """A function that gives the current app's own `factory()`, made on first use."""

    def instance() -> T:
        with _creating:
            made = current_app.extensions.setdefault("edgewise", {})
            if instance not in made:
                made[instance] = factory()
            return made[instance]

    return instance


@contextmanager
def alone(*key: Hashable) -> Iterator[None]:
    """Let in one thread at a time for each key, so that a missing cache entry is made only once."""
    with _creating:
        lock = _locks.setdefault(key, threading.Semaphore())
    with lock:
        yield


class Recent(Generic[T]):
    """The values used last, within a budget of their summed `size`. Any thread may use it."""

    def __init__(self, budget: int, size: Callable[[T], int] = lambda _: 1) -> None:
        self._values: LRUCache[Hashable, T] = LRUCache(budget, lambda value: min(size(value), budget))
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        with self._lock:
            return key in self._values

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with alone(self, key):
            with self._lock:
                if key in self._values:
                    return self._values[key]
            value = make()
            with self._lock:
                self._values[key] = value
            return value
