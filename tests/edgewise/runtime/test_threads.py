import os
import threading

import pytest

from edgewise.runtime import progress, threads
from edgewise.runtime.workers import local_workers


def test_a_listener_hears_the_threads_of_its_own_work_and_no_other():
    beats = []
    other = threading.Thread(target=threads.parallel_map, args=[str, range(5)])
    with progress.on_heartbeat(lambda: beats.append(1)):
        other.start()
        threads.parallel_map(str, range(3))
        other.join()
    progress.heartbeat()
    assert len(beats) == 3


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux pins a process to cores")
def test_a_small_allocation_on_a_large_node_gets_few_threads(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with local_workers() as workers:
            assert workers.count() == 1
        assert len(set(threads.parallel_map(lambda _: threading.get_ident(), range(500)))) == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_ctrl_c_stops_the_threads_that_threads_have_started():
    started, finished = threading.Event(), []

    def long_work(item):
        started.set()
        for _ in range(2000):
            progress.heartbeat()
            threading.Event().wait(0.01)
        finished.append(item)

    with pytest.raises(KeyboardInterrupt), local_workers(1) as workers:
        workers.executor.submit(threads.parallel_map, long_work, range(2))
        started.wait()
        raise KeyboardInterrupt
    assert finished == []


def test_work_that_reports_nothing_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(progress, "_LONGEST_SILENCE", 0)
    done = []

    def cancel_once_begun(share):
        if done:
            raise InterruptedError(share)

    with pytest.raises(InterruptedError, match=r"0\.5"), progress.cancellable(cancel_once_begun) as report:
        report(0.5)
        threads.parallel_map(done.append, range(10_000))
    assert len(done) <= threads.cores()
