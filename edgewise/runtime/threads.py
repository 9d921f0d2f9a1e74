"""All cores, through threads: numpy and our kernels release the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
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
_checks = ContextVar[tuple[Callable[[], None], ...]]("checks for a reason to stop", default=())

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_controller = cache(ThreadpoolController)


def cores() -> int:
    """How many cores this process may use: its affinity and its container's quota count."""
    import joblib  # slow to import

    return joblib.cpu_count()


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads for the caller's work. When it leaves, as on Ctrl+C, they stop at their next `give_way`."""
    left, has_right, checks = threading.Event(), _has_right.get(), _checks.get()

    def stop_if_left() -> None:
        if left.is_set():
            raise CancelledError

    def inherit() -> None:
        _has_right.set(has_right)
        _checks.set((*checks, stop_if_left))

    pool = ThreadPoolExecutor(count, initializer=inherit)
    try:
        yield pool
    finally:
        left.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def checking(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` at each `give_way` of this work, on all of its threads. It stops the work by raising."""
    before = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(before)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item, on all cores, keeping the order. It gives way before each."""

    def apply(item: Item) -> Result:
        give_way()
        return function(item)

    items = list(items)
    with serial_blas(), thread_pool(cores()) as pool:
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
    """Let something short that a user is waiting for finish first. If it takes long, it loses its right.

    This is also where work that is no longer wanted stops.
    """
    for check in _checks.get():
        check()
    if not (_has_right.get() or _road_clear.wait(_LONGEST_HOLD)):
        _road_clear.set()
