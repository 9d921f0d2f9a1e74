"""The one place that says what runs when: the user's edits first, and background work by its lane."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

from flask import Flask

from edgewise.errors import InputError
from edgewise.runtime.progress import Progress, on_heartbeat

log = logging.getLogger(__name__)

_LONGEST_HOLD = 0.2  # seconds for which an edit holds up other work
_LONGEST_WAY = 1.0  # seconds for which an awaited task holds up the lanes that give way
_LULL = 0.3  # seconds after awaited work; enough for the page to ask for what comes next


class Cancelled(Exception):
    """Raised by a progress callback or a heartbeat to stop the work that called it."""


class Priority(Enum):
    """When a lane may start a task. Once started, every task pauses for edits."""

    AWAITED = "at once, and a user is waiting for it"
    NORMAL = "at once"
    IDLE = "only while nothing is awaited"


@dataclass(frozen=True)
class Lane:
    """A kind of background work. It has threads of its own, so a long task blocks no other kind.

    One that `gives_way` also pauses for awaited tasks, so it should make nothing that those wait for.
    """

    name: str
    priority: Priority
    threads: int = 1
    newest_first: bool = False
    gives_way: bool = False


VIEWED_IMAGE = Lane("viewed image", Priority.AWAITED, threads=2, newest_first=True)
QUICK_TRAINING = Lane("quick training", Priority.AWAITED)
REFINING = Lane("refining", Priority.NORMAL, newest_first=True)
EMBEDDING = Lane("embedding", Priority.NORMAL, newest_first=True)
JOBS = Lane("jobs", Priority.NORMAL, threads=2)
WARM_UP = Lane("warm-up", Priority.NORMAL)
NEXT_IMAGE = Lane("next image", Priority.NORMAL)
FULL_TRAINING = Lane("full training", Priority.IDLE, gives_way=True)
SNAPPER = Lane("snapper", Priority.IDLE, gives_way=True)
REPLAY = Lane("replay", Priority.IDLE)
NEIGHBOURS = Lane("neighbouring images", Priority.IDLE, newest_first=True)


@dataclass(eq=False)
class _Task:
    lane: Lane
    key: Hashable
    run: Callable[[], object]
    due: float
    future: Future[None] = field(default_factory=Future)
    cancelled: bool = False
    started: float = -math.inf


class Scheduler:
    """Runs tasks in the app's context. Only `cancel` and `close` stop one: an edit merely pauses it."""

    def __init__(self, app: Flask) -> None:
        self.closed = False
        self._app = app
        self._changed, self._edit_ended = threading.Condition(), threading.Condition()
        self._queue: dict[tuple[Lane, Hashable], _Task] = {}
        self._threads: dict[Lane, list[threading.Thread]] = {}
        self._running: dict[int, _Task] = {}  # by thread
        self._edits: dict[int, float] = {}  # by thread: until when each goes first
        self._lull_ends = -math.inf

    def submit(self, lane: Lane, key: Hashable, run: Callable[[], object], delay: float = 0) -> Future[None]:
        """Queue a task in place of the waiting one with the same key, and return the future of both."""
        with self._changed:
            task = self._queue.setdefault((lane, key), _Task(lane, key, run, 0))
            task.run, task.due = run, time.monotonic() + delay
            threads = self._threads.setdefault(lane, [])
            while len(threads) < lane.threads and not self.closed:
                threads.append(threading.Thread(target=self._work, args=[lane], name=lane.name, daemon=True))
                threads[-1].start()
            self._changed.notify_all()
            return task.future

    def join(self, lane: Lane, key: Hashable, run: Callable[[], object]) -> Future[None]:
        """Return the future of the running task with this key, or else `submit` one."""
        with self._changed:
            for task in self._running.values():
                if (task.lane, task.key) == (lane, key) and not task.future.done():
                    return task.future
            return self.submit(lane, key, run)

    def cancel(self, lane: Lane, key: Hashable) -> None:
        """Drop the waiting task with this key, and stop the running one at its next heartbeat."""
        with self._changed:
            if waiting := self._queue.pop((lane, key), None):
                waiting.future.set_exception(Cancelled())
            for task in self._running.values():
                task.cancelled |= (task.lane, task.key) == (lane, key)
            self._changed.notify_all()

    def watch(self) -> Progress:
        """Return a progress callback that raises `Cancelled` once this thread's task is to stop."""
        task = self._running.get(threading.get_ident())

        def stop_if_cancelled(share: float) -> None:
            if task and (task.cancelled or self.closed):
                raise Cancelled

        return stop_if_cancelled

    def is_busy(self, lane: Lane) -> bool:
        """Return whether a task of this lane is running or due."""
        with self._changed:
            return any(task.lane == lane for task in self._active())

    def wait_until_idle(self, seconds: float, *, horizon: float = 0) -> bool:
        """Return whether, within `seconds`, no task is running or due in the next `horizon` seconds."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._active(horizon), seconds)

    def close(self, seconds: float) -> None:
        """Start nothing more, stop what is running, and wait `seconds` at most for that."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._running, seconds)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Pause other work at its next heartbeat, so that it takes no turns at the GIL and the cores."""
        with self._edit_ended:
            self._edits[threading.get_ident()] = time.monotonic() + _LONGEST_HOLD
        try:
            yield
        finally:
            with self._edit_ended:
                del self._edits[threading.get_ident()]
                self._edit_ended.notify_all()

    def pausing_for_edits(self) -> AbstractContextManager[None]:
        """Let this thread's work, and the threads that it starts, wait for edits at each heartbeat."""
        return on_heartbeat(partial(self._wait_for_edits, threading.get_ident(), self.watch()))

    def _wait_for_edits(self, thread: int, watch: Progress) -> None:
        """Edits do not wait for each other, and a stream of them cannot starve the rest."""
        watch(0)
        if (task := self._running.get(thread)) and task.lane.gives_way:
            self._give_way(watch)
        if self._edits and thread not in self._edits:
            latest = time.monotonic() + _LONGEST_HOLD
            with self._edit_ended:
                while (left := min(latest, max(self._edits.values(), default=0)) - time.monotonic()) > 0:
                    self._edit_ended.wait(left)

    def _give_way(self, watch: Progress) -> None:
        """A long awaited task is not waited out, as it may need something that this one holds."""
        with self._changed:
            while (left := self._awaited_since() + _LONGEST_WAY - time.monotonic()) > 0:
                self._changed.wait(left)
                watch(0)

    def _awaited_since(self) -> float:
        awaited = (task for task in self._running.values() if task.lane.priority is Priority.AWAITED)
        return max((task.started for task in awaited), default=-math.inf)

    def _active(self, horizon: float = 0) -> list[_Task]:
        soon = time.monotonic() + horizon
        return [*self._running.values(), *(task for task in self._queue.values() if task.due <= soon)]

    def _take(self, lane: Lane) -> _Task | None:
        with self._changed:
            while not self.closed:
                now, earliest = time.monotonic(), -math.inf
                if lane.priority is Priority.IDLE:
                    awaited = any(task.lane.priority is Priority.AWAITED for task in self._active())
                    earliest = now + _LULL if awaited else self._lull_ends
                starts = {task: max(task.due, earliest) for task in self._queue.values() if task.lane == lane}
                if due := [task for task, start in starts.items() if start <= now]:
                    task = (max if lane.newest_first else min)(due, key=lambda task: task.due)
                    self._running[threading.get_ident()] = self._queue.pop((lane, task.key))
                    task.started = now
                    return task
                self._changed.wait(min(starts.values()) - now if starts else None)
            return None

    def _work(self, lane: Lane) -> None:
        if sys.platform == "linux":  # where this yields only this thread, and those that it starts
            os.nice(3)  # Requests go first. Any nicer, and other programs would starve the learning.
        while task := self._take(lane):
            try:
                with self._app.app_context(), self.pausing_for_edits():
                    task.run()
                task.future.set_result(None)
            except Exception as error:
                if not (self.closed or isinstance(error, InputError | Cancelled)):
                    log.exception("Background work failed")
                task.future.set_exception(error)
            with self._changed:
                del self._running[threading.get_ident()]
                if lane.priority is Priority.AWAITED:
                    self._lull_ends = time.monotonic() + _LULL
                self._changed.notify_all()


def shorten_gil_turns() -> None:
    """Hand the GIL over sooner than after 5 ms: a request gives it up at each numpy or SQLite call."""
    # Windows waits in whole milliseconds, so with less a waiting thread would spin.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
