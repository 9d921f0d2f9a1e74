"""Large values that are kept while there is room, and made again when they are needed after that.

Unlike a cache with keys, a shelf keeps no value alive: each lies in its owner's slot, and goes with that.
"""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_ALWAYS_KEPT = 2


class Slot(Generic[T]):
    """An owner's place for one value. The value goes when the slot does, and is pickled with it."""

    def __init__(self, value: T | None = None) -> None:
        self.value = value
        self.filling = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return Slot, (self.value,)


class Shelf(Generic[T]):
    """Empties the slots that were used longest ago, to hold their summed `size` within a budget."""

    def __init__(self, budget: int, size: Callable[[T], int]) -> None:
        self.budget, self._size = budget, size
        self._sizes: WeakKeyDictionary[Slot[T], int] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def get(self, slot: Slot[T], make: Callable[[], T]) -> T:
        with slot.filling:
            value = slot.value
            if value is None:
                value = make()
            with self._lock:
                is_new = self._sizes.pop(slot, None) is None
                slot.value, self._sizes[slot] = value, self._size(value)
                if is_new:
                    self._make_room()
        return value

    def _make_room(self) -> None:
        held = list(self._sizes.items())
        excess = sum(size for _, size in held) - self.budget
        for slot, size in held[:-_ALWAYS_KEPT]:
            if excess <= 0:
                return
            slot.value = None
            del self._sizes[slot]
            excess -= size
