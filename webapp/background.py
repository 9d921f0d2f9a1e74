"""Threads that work through a queue in which only the latest request for a thing counts."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass

from flask import Flask, current_app

from edgewise.errors import InputError

from .state import per_app

log = logging.getLogger(__name__)

_LULL = 0.3  # seconds; enough for the page to ask for what comes next


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


@dataclass
class _Task:
    run: Callable[[], object]
    due: float
    future: Future[None]


class Worker:
    """Runs tasks in the app's context, oldest first unless `newest_first`.

    A user is waiting for what an `awaited` worker does, so `patient` ones start nothing meanwhile.
    """

    def __init__(
        self,
        name: str,
        *,
        threads: int = 1,
        newest_first: bool = False,
        awaited: bool = False,
        patient: bool = False,
    ) -> None:
        self.closed, self.awaited, self._patient = False, awaited, patient
        self._ended = -math.inf
        self._pick = max if newest_first else min
        self._queue: dict[Hashable, _Task] = {}
        self._running = 0
        self._changed = threading.Condition()
        app = current_app._get_current_object()  # type: ignore[attr-defined]
        self._all = workers()
        self._threads = [
            threading.Thread(target=self._work, args=[app], name=name, daemon=True) for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()
        self._all.append(self)

    def is_busy(self, *, within: float = 0) -> bool:
        """Whether a task is running, or is due within so many seconds."""
        with self._changed:
            soon = time.monotonic() + within
            return self._running > 0 or any(task.due <= soon for task in self._queue.values())

    def put(self, key: Hashable, run: Callable[[], object], *, delay: float = 0) -> Future[None]:
        """Queue a task in place of the one with the same key, unless that has already started."""
        with self._changed:
            future = self._queue[key].future if key in self._queue else Future()
            self._queue[key] = _Task(run, time.monotonic() + delay, future)
            self._changed.notify_all()
            return future

    def check(self, share: float) -> None:
        """A progress callback that stops the work when the server does."""
        if self.closed:
            raise Cancelled

    def close(self) -> None:
        """Start nothing more."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def join(self, seconds: float) -> None:
        for thread in self._threads:
            thread.join(seconds)

    def _was_busy(self) -> bool:
        return self.is_busy() or time.monotonic() < self._ended + _LULL

    def _take(self) -> _Task | None:
        with self._changed:
            while not self.closed:
                now = time.monotonic()
                due = [key for key, task in self._queue.items() if task.due <= now]
                if due and self._patient and any(each.awaited and each._was_busy() for each in self._all):
                    self._changed.wait(_LULL / 3)
                    continue
                if due:
                    self._running += 1
                    return self._queue.pop(self._pick(due, key=lambda key: self._queue[key].due))
                self._changed.wait(min((task.due - now for task in self._queue.values()), default=None))
            return None

    def _work(self, app: Flask) -> None:
        if sys.platform == "linux":  # where this yields only this thread, and those that it starts
            os.nice(3)  # Requests go first. Any nicer, and other programs would starve the learning.
        while task := self._take():
            try:
                with app.app_context():
                    task.run()
                task.future.set_result(None)
            except Exception as error:
                if not (self.closed or isinstance(error, InputError | Cancelled)):
                    log.exception("Background work failed")
                task.future.set_exception(error)
            with self._changed:
                self._running -= 1
                self._ended = time.monotonic()


workers = per_app(list[Worker])
