"""The cache in memory: values that are kept while there is room, and made again when needed after that.

Each `Cache` is a key space of its own, whose values go when it does. All of a process share `BUDGET`.
"""

import sys
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")

BUDGET = 600 * 2**20
"""The bytes that all caches hold together."""

# No value counts for more than this share, or two huge images in use would keep pushing each other out.
_LARGEST_SHARE = 0.4


class KeyedLock:
    """A lock for each key: `with lock(*key):` lets in one thread at a time."""

    def __init__(self) -> None:
        self._locks: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._creating = threading.Lock()

    @contextmanager
    def __call__(self, *key: Hashable) -> Iterator[None]:
        """Hold the lock of this key."""
        with self._creating:
            lock = self._locks.setdefault(key, threading.Lock())
        with lock:
            yield


def nbytes(value: object) -> int:
    """About the bytes that a value holds, with those of its items and of a dataclass's fields."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if is_dataclass(value):
        value = getattr(value, "__dict__", {})
    if isinstance(value, dict):
        value = list(value.values())
    return sum(map(nbytes, value)) if isinstance(value, list | tuple) else sys.getsizeof(value)


def weightless(_: object) -> int:
    """Zero: the `size` of small values that large ones must not push out. Give their cache a `most`."""
    return 0


class Cache(Generic[T]):
    """Values by key. Those used longest ago, in any cache, make room. Any thread may use it.

    Parameters
    ----------
    size
        Gives the bytes that a value holds.
    most
        How many values to keep at most, where older ones are of no use.

    Examples
    --------
    >>> squares = Cache[int]()
    >>> squares.get(12, lambda: 12**2), 12 in squares
    (144, True)
    """

    def __init__(self, size: Callable[[T], int] = nbytes, *, most: int = sys.maxsize) -> None:
        self._size, self._most = size, most
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._ref, self._orphans = weakref.ref(self), _ledger.orphans

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value of a key. If it is missing, one thread makes it while any others wait."""
        with suppress(KeyError):
            return self._use(key)
        with _making(self._ref, key):
            with suppress(KeyError):
                return self._use(key)
            return self.put(key, make())

    def put(self, key: Hashable, value: T) -> T:
        """Return a value after keeping it, or after weighing it again if it has grown."""
        size = min(self._size(value), int(_LARGEST_SHARE * BUDGET))
        with _ledger.lock:
            self._drop(key)
            self._values[key] = value
            if len(self._values) > self._most:
                self._drop(next(iter(self._values)))
            if size:
                _ledger.add((self._ref, key), size)
        return value

    def items(self) -> list[tuple[Any, T]]:
        """The keys and values, from the one used last to the one used longest ago."""
        with _ledger.lock:
            return list(reversed(self._values.items()))

    def _use(self, key: Hashable) -> T:
        with _ledger.lock:
            self._values.move_to_end(key)
            _ledger.touch((self._ref, key))
            return self._values[key]

    def _drop(self, key: Hashable) -> None:
        self._values.pop(key, None)
        _ledger.remove((self._ref, key))

    def __del__(self) -> None:
        """This may run in the middle of any other code, so it only leaves word for the ledger."""
        self._orphans.extend([(self._ref, key) for key in self._values])

    def __reduce__(self) -> tuple[object, ...]:
        """The values travel along, so that a worker need not make them again."""
        return Cache, (self._size,), (self._most, self.items())

    def __setstate__(self, state: tuple[int, list[tuple[Hashable, T]]]) -> None:
        self._most, items = state
        for key, value in reversed(items):
            self.put(key, value)


_Entry = tuple["weakref.ref[Cache[Any]]", Hashable]


class _Ledger:
    """The sizes of all caches' values, in their order of use. Its methods need its `lock`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._sizes: OrderedDict[_Entry, int] = OrderedDict()
        self._total = 0
        self.orphans: list[_Entry] = []

    def touch(self, entry: _Entry) -> None:
        if entry in self._sizes:
            self._sizes.move_to_end(entry)

    def remove(self, entry: _Entry) -> None:
        self._total -= self._sizes.pop(entry, 0)

    def add(self, entry: _Entry, size: int) -> None:
        while self.orphans:
            self.remove(self.orphans.pop())
        self._sizes[entry] = size
        self._total += size
        while self._total > BUDGET:
            owner, key = oldest = next(iter(self._sizes))
            self.remove(oldest)
            if (cache := owner()) is not None:
                cache._drop(key)


_ledger = _Ledger()
_making = KeyedLock()
