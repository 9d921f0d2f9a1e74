import os
import threading

import pytest

from edgewise.runtime import progress, threads
from edgewise.runtime.workers import local_workers


def test_other_work_waits_for_the_right_of_way_but_its_holder_does_not(monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_HOLD", 60)
    done = []
    other = threading.Thread(target=threads.parallel_map, args=[done.append, ["other"]])
    with threads.right_of_way():
        other.start()
        threads.parallel_map(done.append, ["own", "own"])
        other.join(0.05)
        assert done == ["own", "own"]
    other.join()
    assert done == ["own", "own", "other"]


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
            threads.give_way()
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
