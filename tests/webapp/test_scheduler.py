import threading
from contextlib import ExitStack

import pytest

from edgewise.runtime.progress import heartbeat
from edgewise.runtime.threads import parallel_map
from edgewise.webapp import scheduler as lanes
from edgewise.webapp.state import scheduler

A_MOMENT = 0.05


@pytest.fixture
def edit(app, monkeypatch):
    """Begins an edit in a thread of its own, and gives the function that ends it."""
    monkeypatch.setattr(lanes, "_LONGEST_HOLD", 60)

    def begin():
        begun, ending, own = threading.Event(), threading.Event(), scheduler()

        def request():
            with own.pausing_for_edits(), own.editing():
                parallel_map(str, range(4))
                begun.set()
                ending.wait()

        (thread := threading.Thread(target=request)).start()
        endings.callback(ending.set)
        assert begun.wait(30), "an edit waited for another"
        return lambda: (ending.set(), thread.join())

    with ExitStack() as endings:
        yield begin


def endless(started):
    started.set()
    while not threading.Event().wait(0.001):
        heartbeat()


def test_work_waits_until_the_last_of_two_edits_ends_and_then_goes_on(edit):
    end_first, end_second, done = edit(), edit(), []
    future = scheduler().submit(lanes.JOBS, 1, lambda: parallel_map(done.append, "ab"))
    end_first()
    assert not scheduler().wait_until_idle(A_MOMENT)
    assert done == []
    end_second()
    future.result(30)
    assert sorted(done) == ["a", "b"]


def test_a_slow_edit_stops_holding_up_other_work(app):
    with scheduler().editing():
        assert scheduler().submit(lanes.JOBS, 1, heartbeat).result(30) is None


def test_only_the_latest_task_with_a_key_runs(app):
    done = []
    first = scheduler().submit(lanes.JOBS, 1, lambda: done.append("first"), delay=3600)
    scheduler().submit(lanes.JOBS, 1, lambda: done.append("second"))
    first.result(30)
    assert done == ["second"]


def test_idle_work_starts_once_the_awaited_work_is_cancelled(app):
    started, done = threading.Event(), []
    running = scheduler().submit(lanes.QUICK_TRAINING, 1, lambda: endless(started))
    assert started.wait(30)
    waiting = scheduler().submit(lanes.QUICK_TRAINING, 1, lambda: done.append("awaited"))
    scheduler().submit(lanes.FULL_TRAINING, 1, lambda: done.append("idle"))
    scheduler().cancel(lanes.QUICK_TRAINING, 2)
    assert not scheduler().wait_until_idle(A_MOMENT)
    assert done == []
    scheduler().cancel(lanes.QUICK_TRAINING, 1)
    assert scheduler().wait_until_idle(30)
    assert done == ["idle"]
    assert all(isinstance(each.exception(), lanes.Cancelled) for each in (running, waiting))


def test_idle_work_that_has_begun_gives_way_to_awaited_work_which_can_be_joined(app, monkeypatch):
    monkeypatch.setattr(lanes, "_LONGEST_WAY", 60)
    begun, started, done = threading.Event(), threading.Event(), []

    def idle():
        begun.set()
        started.wait(30)
        parallel_map(done.append, "ab")

    paused = scheduler().submit(lanes.FULL_TRAINING, 1, idle)
    assert begun.wait(30)
    awaited = scheduler().submit(lanes.VIEWED_IMAGE, 1, lambda: endless(started))
    assert started.wait(30)
    assert scheduler().join(lanes.VIEWED_IMAGE, 1, lambda: done.append("again")) is awaited
    assert not scheduler().wait_until_idle(A_MOMENT)
    assert done == []
    scheduler().cancel(lanes.VIEWED_IMAGE, 1)
    paused.result(30)
    assert sorted(done) == ["a", "b"]


def test_closing_stops_what_is_running(app):
    started = threading.Event()
    running = scheduler().submit(lanes.JOBS, 1, lambda: endless(started))
    assert started.wait(30)
    scheduler().close(30)
    assert isinstance(running.exception(0), lanes.Cancelled)
