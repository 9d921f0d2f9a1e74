"""Time functions, commands and a server. Peak memory is read from /proc, so these need Linux."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

import requests
import shapely

Result = TypeVar("Result")

# A child's ru_maxrss starts from its parent's, so the command reports its own peak.
_EDGEWISE = (
    "import atexit, sys; atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read())); "
    "from edgewise.webapp.cli import main; main()"
)


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def table(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of one `edgewise` command."""
    line = [sys.executable, "-c", _EDGEWISE, *map(str, arguments)]
    seconds, ended = timed(lambda: subprocess.run(line, capture_output=True, text=True, check=False))
    if ended.returncode:
        raise RuntimeError(ended.stderr.partition("Name:")[0])
    return seconds, _peak_gigabytes(ended.stderr)


@dataclass(frozen=True)
class Server:
    pid: int
    address: str
    session: requests.Session

    def call(self, method: str, path: str, **request: Any) -> Any:
        answer = self.session.request(method, self.address + path, timeout=600, **request)
        if not answer.ok:
            raise requests.HTTPError(f"{method} {path}: {answer.status_code} {answer.text}", response=answer)
        return (
            json.loads(answer.content)
            if "json" in answer.headers.get("Content-Type", "") and answer.content
            else answer.content
        )

    def trace(self, image_id: int, shape: shapely.Geometry) -> None:
        """Send one stroke, and wait for its outline."""
        stroke = {"id": uuid.uuid4().hex, "geometry": shapely.geometry.mapping(shape)}
        self.call(
            "POST", f"/api/images/{image_id}/changes", json={"id": uuid.uuid4().hex, "created": [stroke]}
        )

    def await_proposals(self, image_id: int, **view: float) -> None:
        path = f"/api/images/{image_id}/proposals"
        while (answer := self.call("GET", path, params=view))["pending"] or not answer["model_id"]:
            time.sleep(0.02)

    def upload(self, project_id: int, path: Path) -> Any:
        with path.open("rb") as file:
            return self.call("POST", f"/api/projects/{project_id}/images", files={"file": file})

    def finish(self, path: str, **arguments: Any) -> int:
        """Start a job, wait for its end, and return its id."""
        job = self.call("POST", path, json=arguments)
        while job["state"] in ("queued", "running"):
            time.sleep(0.03)
            job = self.call("GET", f"/api/jobs/{job['id']}")
        if job["state"] != "done" or job["result"].get("failed"):
            raise RuntimeError(job)
        return job["id"]

    def peak_gigabytes(self) -> float:
        return _peak_gigabytes(Path(f"/proc/{self.pid}/status").read_text())


@contextmanager
def server(
    *arguments: object, log: IO[str] | int = subprocess.DEVNULL, **environment: str
) -> Iterator[Server]:
    """`edgewise serve` or `edgewise demo`, from the moment that it has served its page."""
    line = [sys.executable, "-c", _EDGEWISE, *map(str, arguments), "--port=0", "--no-browser"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | environment
    ) as process:
        try:
            links = (re.search(r"(http://\S+)/\?token=(\w+)", text) for text in process.stdout or ())
            address, token = next(filter(None, links)).groups()
            with requests.Session() as session:
                session.trust_env = False
                session.headers["Authorization"] = f"Bearer {token}"
                running = Server(process.pid, address, session)
                running.call("GET", "/")
                yield running
        finally:
            process.terminate()


def _peak_gigabytes(status: str) -> float:
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
