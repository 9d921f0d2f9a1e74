"""All cores, through threads: numpy and our kernels release the GIL."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from edgewise.runtime.progress import heartbeat, passing_on

Item = TypeVar("Item")
Result = TypeVar("Result")

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_controller = cache(ThreadpoolController)


def cores() -> int:
    """Return how many cores this process may use: its affinity and its container's quota count."""
    import joblib  # slow to import

    return joblib.cpu_count()


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield threads for the caller. When it leaves, as on Ctrl+C, they stop at their next heartbeat."""
    left = threading.Event()

    def stop_if_left() -> None:
        if left.is_set():
            raise CancelledError

    pool = ThreadPoolExecutor(count, initializer=passing_on(stop_if_left))
    try:
        yield pool
    finally:
        left.set()
        pool.shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results of a function on each item, in order, made on all cores. A heartbeat precedes each."""

    def apply(item: Item) -> Result:
        heartbeat()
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
