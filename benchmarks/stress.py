"""Nothing is lost: kill a real server at random moments, and let eight clients work on one at once.

    python -m benchmarks.stress [KILLS] [EDITS]

It makes its own images, talks only to servers that it starts on 127.0.0.1, and exits non-zero on any loss,
any failed job and any error in the server's log.
"""

import os
import random
import signal
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import requests

from benchmarks import running
from benchmarks.running import Server
from benchmarks.stress_users import PROJECT, Annotator, Curator, check_frame, unless_refused

_CLIENTS = 8
_PLANES = 3
_OF_IMAGES = "proposals", "classes", "places", "measurements?plane=0"
_OF_STACKS = "stack", "sections?plane=1", "sections/mended?plane=1", "measurements"
_OF_PROJECT = "status", "score", "measurements"

Action = Callable[[Server], object]


class Team:
    """A new project with a model and spot checks, and those who work on it. Every third image is a stack."""

    def __init__(self, server: Server, annotators: int, **settings: str) -> None:
        server.call("POST", "/api/projects", json={"name": "Stress", "settings": settings})
        self.curator = Curator(server)
        self.annotators = [
            Annotator(server, seed, _PLANES if seed % 3 == 1 else 1, self.curator)
            for seed in range(annotators)
        ]
        self.random = random.Random(0)
        # Its strokes are never undone, so there is always something to learn from.
        first = Annotator(server, annotators, 1, self.curator)
        for _ in range(4):
            first.send(server, first.stroke(server, 0))
        self.everyone = [*self.annotators, first]
        server.finish(f"{PROJECT}/checks")

    @property
    def edits(self) -> Counter[str]:
        return sum((each.edits.copy() for each in self.everyone), self.curator.edits.copy())

    @property
    def actions(self) -> list[tuple[Action, float]]:
        """What each thread repeats, and its pause in seconds."""
        return [
            *((each.edit, 0.1) for each in self.annotators),
            (self.curator.edit, 0.3),
            (lambda server: check_frame(server, self.everyone), 1),
            (self.look, 0.1),
            (self.start_job, 3),
        ]

    def look(self, server: Server) -> None:
        seen = self.random.choice(self.annotators)
        routes = _OF_IMAGES + (_OF_STACKS if seen.planes > 1 else ())
        paths = [f"{seen.path}/{each}" for each in routes] + [f"{PROJECT}/{each}" for each in _OF_PROJECT]
        unless_refused(server, "GET", self.random.choice(paths))

    def start_job(self, server: Server) -> None:
        export = {"formats": ["labels", "geojson"], "image_ids": [1, 2]}
        jobs = [(f"{PROJECT}/exports", export), (f"{PROJECT}/archive", None), ("/api/images/2/link", None)]
        path, body = self.random.choice(jobs)
        server.call("POST", path, json=body)

    def verify(self, server: Server, workspace: Path) -> None:
        self.curator.verify(server)
        for each in self.everyone:
            each.verify(server, workspace)


@contextmanager
def _running(workspace: Path) -> Iterator[Server]:
    """A server that ends by being killed, after which its database must be sound and its log clean."""
    with tempfile.TemporaryFile("w+") as log:
        try:
            with running.server("serve", workspace, log=log) as server:
                yield server
                os.kill(server.pid, signal.SIGKILL)
        finally:
            log.seek(0)
            if "Traceback" in (said := log.read()):
                raise RuntimeError(f"the server logged an error:\n{said}")
    # Read-only, so that the next server still has the write-ahead log to recover from.
    address = (workspace / "edgewise.sqlite").as_uri() + "?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        faults = [*database.execute("PRAGMA integrity_check"), *database.execute("PRAGMA foreign_key_check")]
    if faults != [("ok",)]:
        raise RuntimeError(f"the database is damaged: {faults}")


@contextmanager
def _working(server: Server, actions: list[tuple[Action, float]]) -> Iterator[Event]:
    """Repeat each action in a thread until the event is set, which an error does too."""
    stop = Event()

    def repeat(action: Action, pause: float) -> None:
        try:
            action(server)
            while not stop.wait(pause):
                action(server)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            if not stop.is_set():  # Only after that may the server fail to answer.
                raise
        finally:
            stop.set()

    with ThreadPoolExecutor(len(actions)) as pool:
        work = [pool.submit(repeat, *each) for each in actions]
        try:
            yield stop
        finally:
            stop.set()
    for each in work:
        each.result()


def _await_edits(team: Team, count: int, stop: Event) -> None:
    wanted = team.edits.total() + count
    while team.edits.total() < wanted and not stop.wait(0.05):
        pass


def _active_jobs(server: Server) -> list[str]:
    """Return their kinds. None may have failed, but for one that was killed three times and is given up."""
    jobs: list[dict[str, Any]] = server.call("GET", f"{PROJECT}/jobs")
    if failed := [job for job in jobs if job["error"] and "server stopped" not in job["error"]]:
        raise RuntimeError(f"jobs failed: {failed}")
    return [job["kind"] for job in jobs if job["state"] in ("queued", "running")]


def _finish(server: Server, team: Team, workspace: Path) -> None:
    """All is there, the full model can be had, and every job ends."""
    team.verify(server, workspace)
    server.call("GET", f"{PROJECT}/model")
    while _active_jobs(server):
        time.sleep(0.2)
    team.verify(server, workspace)


def kill_repeatedly(workspace: Path, kills: int) -> str:
    with _running(workspace) as server:
        team = Team(server, 3, pretrained="off")
    moments, interrupted = random.Random(0), Counter[str]()
    for _ in range(kills):
        with _running(workspace) as server:
            team.verify(server, workspace)
            with _working(server, [*team.actions, (team.annotators[0].upload, 5)]) as stop:
                _await_edits(team, moments.randrange(1, 40), stop)
                interrupted.update(_active_jobs(server))
                time.sleep(moments.uniform(0, 0.1))
                stop.set()
                os.kill(server.pid, signal.SIGKILL)
        interrupted["edit"] += sum(each.unanswered is not None for each in team.annotators)
    with _running(workspace) as server:
        _finish(server, team, workspace)
    return f"{kills} kills, edits {dict(team.edits)}, interrupted {dict(interrupted)}: nothing lost"


def crowd(workspace: Path, edits: int) -> str:
    with _running(workspace) as server:
        team = Team(server, _CLIENTS)
        with _working(server, team.actions) as stop:
            _await_edits(team, edits, stop)
        _finish(server, team, workspace)
    return f"{_CLIENTS} clients, edits {dict(team.edits)}: nothing lost, no error"


def main(kills: int = 100, edits: int = 2000) -> None:
    for trial, size in (kill_repeatedly, kills), (crowd, edits):
        with tempfile.TemporaryDirectory() as folder:
            print(trial(Path(folder), size), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
