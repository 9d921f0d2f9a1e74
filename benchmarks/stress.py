"""Nothing is lost: kill a real server at random moments, and let eight clients work on one at once.

    python -m benchmarks.stress [KILLS] [SECONDS]

It makes its own images, talks only to servers that it starts on 127.0.0.1, and exits non-zero on any loss.
"""

import hashlib
import io
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import PIL.Image
import requests
from shapely.geometry import mapping

from edgewise import samples

_CLIENTS = 8
_SHAPE = (256, 256)
_ACTIVE = ("queued", "running")


class Server:
    """`edgewise serve` in a process of its own, on a free port."""

    def __init__(self, workspace: Path, log: Path) -> None:
        command = [sys.executable, "-c", "from webapp.cli import main; main()", "serve", str(workspace)]
        with log.open("a") as errors:
            self.process = subprocess.Popen(
                [*command, "--port", "0", "--no-browser"], stdout=subprocess.PIPE, stderr=errors, text=True
            )
        links = (re.search(r"(http://\S+)/\?token=(\w+)", line) for line in self.process.stdout or ())
        if (link := next(filter(None, links), None)) is None:
            raise RuntimeError(f"the server did not start: {log.read_text()}")
        self.address, self.token = link.groups()

    def call(self, method: str, path: str, **options: Any) -> Any:
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {self.token}"
            response = session.request(method, f"{self.address}/api{path}", timeout=600, **options)
        if not response.ok:
            raise RuntimeError(f"{method} {path}: {response.status_code} {response.text}")
        return response.json() if "json" in response.headers.get("Content-Type", "") else response.content

    def finish_jobs(self) -> list[dict[str, Any]]:
        while any(job["state"] in _ACTIVE for job in self.call("GET", "/projects/1/jobs")):
            time.sleep(0.2)
        return self.call("GET", "/projects/1/jobs")


class User:
    """Draws on one image, and remembers what the server has acknowledged and what it has yet to."""

    def __init__(self, server: Server, seed: int) -> None:
        self.random = random.Random(seed)
        self.uploads: dict[int, str] = {}
        self.image_id = self.upload(server, seed)
        self.tracings = samples.rough_tracings(samples.cells(_SHAPE, seed)[1], 15, seed)
        self.outlines: set[str] = set()
        self.unanswered: dict[str, Any] | None = None
        self.edits = 0

    def upload(self, server: Server, seed: int | None = None) -> int:
        pixels, _ = samples.cells(_SHAPE, self.random.getrandbits(30) if seed is None else seed)
        PIL.Image.fromarray(pixels.squeeze()).save(data := io.BytesIO(), "PNG")
        image = server.call("POST", "/projects/1/images", files={"file": (f"{uuid4()}.png", data.getvalue())})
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
        answer = server.call("POST", f"/images/{self.image_id}/changes", json=self.unanswered)
        self.outlines = (self.outlines | {each["id"] for each in answer["annotations"]}) - {
            *answer["deleted"]
        }
        self.unanswered = None
        self.edits += 1

    def check(self, server: Server, workspace: Path) -> None:
        """All that was acknowledged is there, and only the unanswered edit may or may not be."""
        pending = self.unanswered or {"created": [], "deleted": []}
        unsure = {each["id"] for each in pending["created"] + pending["deleted"]}
        if lost := ({each["id"] for each in self._stored(server)} ^ self.outlines) - unsure:
            raise RuntimeError(f"acknowledged edits are lost: {lost}")
        listed = {image["id"] for image in server.call("GET", "/projects/1/images")}
        for image_id, digest in self.uploads.items():
            stored = (workspace / "images" / digest).read_bytes()
            if image_id not in listed or hashlib.sha256(stored).hexdigest() != digest:
                raise RuntimeError(f"acknowledged image {image_id} is lost")

    def _stored(self, server: Server) -> list[dict[str, Any]]:
        return server.call("GET", f"/images/{self.image_id}/annotations")["annotations"]


@contextmanager
def _running(folder: Path) -> Iterator[Server]:
    """A server that ends by being killed, after which its database and log must be clean."""
    server = Server(folder / "workspace", folder / "log")
    try:
        yield server
    finally:
        server.process.kill()
        server.process.communicate()
    # Read-only, so that the next server still has the write-ahead log to recover from.
    address = f"{(folder / 'workspace/edgewise.sqlite').as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        faults = [*database.execute("PRAGMA integrity_check"), *database.execute("PRAGMA foreign_key_check")]
    if faults != [("ok",)] or "Traceback" in (folder / "log").read_text():
        raise RuntimeError(f"{faults}\n{(folder / 'log').read_text()}")


def _repeat(action: Callable[[Server], object], server: Server, until: float, pause: float) -> None:
    """Until the time is up, or the server has been killed."""
    while time.monotonic() < until:
        try:
            action(server)
        except requests.RequestException:
            server.process.wait(5)
            return
        time.sleep(pause)


def _export(server: Server) -> dict[str, Any]:
    return server.call(
        "POST", "/projects/1/exports", json={"formats": ["labels", "geojson"], "image_ids": [1, 2]}
    )


def kill_repeatedly(folder: Path, kills: int) -> str:
    with _running(folder) as server:
        server.call("POST", "/projects", json={"name": "Kills"})
        users = [User(server, seed) for seed in range(2)]
    moments, interrupted = random.Random(0), Counter[str]()
    for kill in range(kills):
        with _running(folder) as server, ThreadPoolExecutor() as pool:
            for user in users:
                user.check(server, folder / "workspace")
            if kill % 5 == 0:
                _export(server)
            actions = [(users[0].edit, 0.0), (users[1].edit, 0.1), (users[1].upload, 0.3)]
            work = [pool.submit(_repeat, action, server, float("inf"), pause) for action, pause in actions]
            time.sleep(moments.uniform(0.05, 3))
            interrupted.update(
                job["kind"] for job in server.call("GET", "/projects/1/jobs") if job["state"] in _ACTIVE
            )
            server.process.kill()
            for each in work:
                each.result()
    with _running(folder) as server:
        for user in users:
            user.edit(server)
            user.check(server, folder / "workspace")
        server.call("GET", "/projects/1/model")
        # A job that was killed three times is given up on purpose.
        if failed := [job for job in server.finish_jobs() if job["error"] and "stopped" not in job["error"]]:
            raise RuntimeError(f"jobs did not recover: {failed}")
    edits, uploads = sum(user.edits for user in users), sum(len(user.uploads) for user in users)
    return (
        f"{kills} kills, {edits} edits, {uploads} uploads, jobs interrupted {dict(interrupted)}: nothing lost"
    )


def crowd(folder: Path, seconds: float) -> str:
    with _running(folder) as server, ThreadPoolExecutor(3 * _CLIENTS) as pool:
        server.call("POST", "/projects", json={"name": "Crowd"})
        users = [User(server, seed) for seed in range(_CLIENTS)]
        users[0].edit(server)

        def look(server: Server) -> None:
            server.call("GET", "/projects/1/status")
            server.call("GET", f"/images/{random.choice(users).image_id}/proposals")

        until = time.monotonic() + seconds
        actions = [*((user.edit, 0.05) for user in users), (look, 0.1), (look, 0.1), (_export, seconds / 3)]
        for each in [pool.submit(_repeat, action, server, until, pause) for action, pause in actions]:
            each.result()
        for user in users:
            user.check(server, folder / "workspace")
        jobs = server.finish_jobs()
        if failed := [job for job in jobs if job["error"]]:
            raise RuntimeError(f"jobs failed: {failed}")
    exports = sum(job["kind"] == "export" for job in jobs)
    return f"{_CLIENTS} clients, {sum(user.edits for user in users)} edits, {exports} exports: no error"


def main(data: Path | None = None, kills: int = 100, seconds: int = 30) -> None:
    for trial, size in (kill_repeatedly, kills), (crowd, seconds):
        with tempfile.TemporaryDirectory() as folder:
            print(trial(Path(folder), size), flush=True)


if __name__ == "__main__":
    main(None, *map(int, sys.argv[1:]))
