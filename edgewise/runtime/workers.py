"""Where batch work runs: on this machine's threads, or on the workers of a Dask scheduler."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from edgewise.errors import InputError
from edgewise.runtime.threads import cores, thread_pool

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """An executor, and how many tasks it can run at once just now: a cluster grows and shrinks."""

    executor: Executor
    count: Callable[[], int]
    remote: bool = False

    def run(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Future[Result]]:
        """One future per item, in order. Only a few are started ahead, so results do not pile up."""
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(self.executor.submit(function, item))
            if len(started) > 2 * self.count():
                yield started.popleft()
        while started:
            yield started.popleft()


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Workers]:
    """Threads, one for each core unless `count` is given. The kernels release the GIL."""
    threads = count or cores()
    with thread_pool(threads) as executor:
        yield Workers(executor, lambda: threads)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """The workers of a running Dask scheduler, which gives a dead worker's tasks to the others."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('a scheduler needs Dask: run pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        executor = client.get_executor(pure=False)
        yield Workers(executor, lambda: max(1, sum(client.nthreads().values())), remote=True)
