"""All cores, through threads: numpy and our kernels release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_LONGEST_HOLD = 0.2  # seconds

_road_clear = threading.Event()
_road_clear.set()
_has_right = ContextVar("has right of way", default=False)

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_controller = cache(ThreadpoolController)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item, on all cores, keeping the order. It gives way before each."""

    def apply(item: Item) -> Result:
        give_way()
        return function(item)

    items = list(items)
    pool = ThreadPoolExecutor(os.cpu_count(), initializer=_has_right.set, initargs=(_has_right.get(),))
    with serial_blas(), pool:
        return list((pool.map if len(items) > 1 else map)(apply, items))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep each matrix product on one thread, until the last caller leaves.

    Our products are small, so BLAS's own threads would only fight ours, and would make the rounding
    depend on the number of cores.
    """
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


@contextmanager
def right_of_way() -> Iterator[None]:
    """Hold all other work at its next `give_way`, so that it takes no turns at the GIL and the cores."""
    before = _has_right.set(True)
    _road_clear.clear()
    try:
        yield
    finally:
        _road_clear.set()
        _has_right.reset(before)


def give_way() -> None:
    """Let something short that a user is waiting for finish first. If it takes long, it loses its right."""
    if not (_has_right.get() or _road_clear.wait(_LONGEST_HOLD)):
        _road_clear.set()
