"""Nothing is lost: kill a real server at random moments, and let eight clients work on one at once.

    python -m benchmarks.stress [KILLS] [SECONDS]

It makes its own images, talks only to servers that it starts on 127.0.0.1, and exits non-zero on any loss.
"""

import hashlib
import io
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
from uuid import uuid4

import PIL.Image
import requests
from shapely.geometry import mapping

from benchmarks import running
from benchmarks.running import Server
from edgewise import synthetic

_CLIENTS = 8
_SHAPE = (256, 256)

Action = Callable[[Server], object]


class User:
    """Draws on one image, and remembers what the server has acknowledged and what it has yet to."""

    def __init__(self, server: Server, seed: int) -> None:
        self.random = random.Random(seed)
        self.uploads: dict[int, str] = {}
        self.image_id = self.upload(server, seed)
        self.tracings = synthetic.rough_tracings(synthetic.cells(_SHAPE, seed)[1], 15, seed)
        self.outlines: set[str] = set()
        self.unanswered: dict[str, Any] | None = None
        self.edits = 0

    def upload(self, server: Server, seed: int | None = None) -> int:
        pixels, _ = synthetic.cells(_SHAPE, self.random.getrandbits(30) if seed is None else seed)
        PIL.Image.fromarray(pixels.squeeze()).save(data := io.BytesIO(), "PNG")
        image = server.call(
            "POST", "/api/projects/1/images", files={"file": (f"{uuid4()}.png", data.getvalue())}
        )
        self.uploads[image["id"]] = hashlib.sha256(data.getvalue()).hexdigest()
        return image["id"]

    def edit(self, server: Server) -> None:
        """One stroke or deletion, or the one that got no answer again, as the page would."""
        if self.unanswered is None:
            change: dict[str, Any] = {"id": uuid4().hex, "created": [], "deleted": []}
            if len(self.outlines) > self.random.randrange(4, 15):
                doomed = self.random.choice(self._stored(server))
                change["deleted"] = [{"id": doomed["id"], "revision": doomed["revision"]}]
            else:
                stroke = mapping(self.random.choice(self.tracings).geometry)
                change["created"] = [{"id": uuid4().hex, "geometry": stroke}]
            self.unanswered = change
        answer = server.call("POST", f"/api/images/{self.image_id}/changes", json=self.unanswered)
        self.outlines |= {each["id"] for each in answer["annotations"]}
        self.outlines -= set(answer["deleted"])
        self.unanswered = None
        self.edits += 1

    def check(self, server: Server, workspace: Path) -> None:
        """All that was acknowledged is there, and only the unanswered edit may or may not be."""
        pending = self.unanswered or {"created": [], "deleted": []}
        unsure = {each["id"] for each in pending["created"] + pending["deleted"]}
        if lost := ({each["id"] for each in self._stored(server)} ^ self.outlines) - unsure:
            raise RuntimeError(f"acknowledged edits are lost: {lost}")
        listed = {image["id"] for image in server.call("GET", "/api/projects/1/images")}
        for image_id, digest in self.uploads.items():
            stored = (workspace / "images" / digest).read_bytes()
            if image_id not in listed or hashlib.sha256(stored).hexdigest() != digest:
                raise RuntimeError(f"acknowledged image {image_id} is lost")

    def _stored(self, server: Server) -> list[dict[str, Any]]:
        return server.call("GET", f"/api/images/{self.image_id}/annotations")["annotations"]


@contextmanager
def _running(workspace: Path) -> Iterator[Server]:
    """A server that ends by being killed, after which its database must be sound."""
    with running.server("serve", workspace) as server:
        yield server
        os.kill(server.pid, signal.SIGKILL)
    # Read-only, so that the next server still has the write-ahead log to recover from.
    address = (workspace / "edgewise.sqlite").as_uri() + "?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        faults = [*database.execute("PRAGMA integrity_check"), *database.execute("PRAGMA foreign_key_check")]
    if faults != [("ok",)]:
        raise RuntimeError(f"the database is damaged: {faults}")


def _repeat(action: Action, server: Server, stop: Event, pause: float) -> None:
    """Until `stop`. Only after that may the server fail to answer, and it may never answer with an error."""
    try:
        action(server)
        while not stop.wait(pause):
            action(server)
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        if not stop.is_set():
            raise


def _active_jobs(server: Server) -> list[str]:
    jobs = server.call("GET", "/api/projects/1/jobs")
    return [job["kind"] for job in jobs if job["state"] in ("queued", "running")]


def _finish_jobs(server: Server) -> list[dict[str, Any]]:
    """Wait for them all. None may fail, but for one that was killed three times and is given up."""
    while _active_jobs(server):
        time.sleep(0.2)
    jobs = server.call("GET", "/api/projects/1/jobs")
    if failed := [job for job in jobs if job["error"] and "server stopped" not in job["error"]]:
        raise RuntimeError(f"jobs failed: {failed}")
    return jobs


def _export(server: Server) -> dict[str, Any]:
    return server.call(
        "POST", "/api/projects/1/exports", json={"formats": ["labels", "geojson"], "image_ids": [1, 2]}
    )


def kill_repeatedly(workspace: Path, kills: int) -> str:
    with _running(workspace) as server:
        server.call("POST", "/api/projects", json={"name": "Kills"})
        users = [User(server, seed) for seed in range(2)]
    moments, interrupted = random.Random(0), Counter[str]()
    actions: list[tuple[Action, float]] = [(users[0].edit, 0.0), (users[1].edit, 0.1), (users[1].upload, 0.3)]
    for kill in range(kills):
        with ThreadPoolExecutor() as pool, _running(workspace) as server:
            for user in users:
                user.check(server, workspace)
            if kill % 4:  # Most kills should hit a server that is already warm and training.
                users[0].edit(server)
            if kill % 5 == 0:
                _export(server)
            stop = Event()
            work = [pool.submit(_repeat, action, server, stop, pause) for action, pause in actions]
            time.sleep(moments.uniform(0.05, 3))
            interrupted.update(_active_jobs(server))
            stop.set()
        for each in work:
            each.result()
    with _running(workspace) as server:
        for user in users:
            user.edit(server)
            user.check(server, workspace)
        server.call("GET", "/api/projects/1/model")
        _finish_jobs(server)
    edits, uploads = sum(user.edits for user in users), sum(len(user.uploads) for user in users)
    return f"{kills} kills, {edits} edits, {uploads} uploads, interrupted {dict(interrupted)}: nothing lost"


def crowd(workspace: Path, seconds: float) -> str:
    with ThreadPoolExecutor(2 * _CLIENTS) as pool, _running(workspace) as server:
        server.call("POST", "/api/projects", json={"name": "Crowd"})
        users = [User(server, seed) for seed in range(_CLIENTS)]
        users[0].edit(server)

        def look(server: Server) -> None:
            server.call("GET", "/api/projects/1/status")
            server.call("GET", f"/api/images/{random.choice(users).image_id}/proposals")

        actions = [*((user.edit, 0.05) for user in users), (look, 0.1), (look, 0.1), (_export, seconds / 3)]
        stop = Event()
        work = [pool.submit(_repeat, action, server, stop, pause) for action, pause in actions]
        time.sleep(seconds)
        stop.set()
        for each in work:
            each.result()
        for user in users:
            user.check(server, workspace)
        exports = sum(job["kind"] == "export" for job in _finish_jobs(server))
    return f"{_CLIENTS} clients, {sum(user.edits for user in users)} edits, {exports} exports: no error"


def main(data: Path | None = None, kills: int = 100, seconds: int = 30) -> None:
    for trial, size in (kill_repeatedly, kills), (crowd, seconds):
        with tempfile.TemporaryDirectory() as folder:
            print(trial(Path(folder), size), flush=True)


if __name__ == "__main__":
    main(None, *map(int, sys.argv[1:]))
