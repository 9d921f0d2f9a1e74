"""Working the page in Chromium as a user does, for tests, timings and the manual's pictures."""

import io
import json
import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np
import tifffile
from playwright.sync_api import Download, FilePayload, Page
from shapely import get_coordinates
from waitress.wasyncore import close_all

from edgewise.annotations import Annotation
from edgewise.webapp.app import close_app, create_app
from edgewise.webapp.serving import listen

PATIENCE = 90
"""Seconds to wait for anything: the first training may have to compile its kernels."""

Point = Sequence[float]

IN_PAGE = """async (argument) => {{
    const {{ store }} = await import("/static/js/store.js");
    const {{ map, zoom }} = await import("/static/js/map/map.js");
    return {};
}}"""
ON_SCREEN = """(map.renderSync(), argument.map(([x, y]) => {
    const { left, top } = map.getViewport().getBoundingClientRect();
    const pixel = map.getPixelFromCoordinate([x, -y]);
    return [left + pixel[0], top + pixel[1]];
}))"""


def system_chromium() -> str | None:
    """None makes Playwright use its own."""
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


def as_upload(name: str, pixels: np.ndarray, **options: Any) -> FilePayload:
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return {"name": name, "mimeType": "image/tiff", "buffer": file.getvalue()}


class Server:
    """The app on a thread of this process. After `stop`, `start` takes the same port again."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.port = 0

    def start(self) -> "Server":
        self.app = create_app(self.workspace)
        self._waitress = listen(self.app, "127.0.0.1", self.port)
        self.port = self._waitress.socket.getsockname()[1]
        self.link = f"http://127.0.0.1:{self.port}/?token={self.app.config['TOKEN']}"
        self._thread = Thread(target=self._waitress.run, daemon=True)
        self._thread.start()
        return self

    def stop(self) -> None:
        self._waitress.trigger.pull_trigger(lambda: close_all(self._waitress._map))
        self._thread.join()
        self._waitress.task_dispatcher.shutdown(timeout=0)
        close_app(self.app)


class Editor:
    """One tab. Points are (x, y) in image pixels."""

    def __init__(self, page: Page, link: str) -> None:
        self.page = page
        self.origin = link.split("/?")[0]
        page.set_default_timeout(1000 * PATIENCE)
        page.request.get(link)

    def api(self, method: str, path: str, data: Any = None, **options: Any) -> Any:
        response = self.page.request.fetch(f"{self.origin}/api{path}", method=method, data=data, **options)
        if not response.ok:
            raise RuntimeError(f"{method} {path}: {response.status} {response.text()}")
        return response.json() if response.status != 204 else None

    def create(self, *files: FilePayload, name: str = "Nuclei") -> None:
        """Make a project of these images, and open it."""
        self.project_id = self.api("POST", "/projects", {"name": name})["id"]
        images = [self.upload(file) for file in files]
        self.open(self.project_id, images[0]["id"] if images else None)

    def upload(self, file: FilePayload | Path, route: str = "images") -> Any:
        """Add an image to the project or, by their routes, "models" or "imports"."""
        if isinstance(file, Path):
            file = {"name": file.name, "mimeType": "application/octet-stream", "buffer": file.read_bytes()}
        return self.api("POST", f"/projects/{self.project_id}/{route}", multipart={"file": file})

    def pause_learning(self) -> None:
        self.api("PATCH", f"/projects/{self.project_id}", {"auto_train": False})

    def download(self, button: str = "Download") -> Download:
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=button, exact=True).click()
        return started.value

    def export(self, choice: str, folder: Path, *, zipped: bool = False) -> Path:
        """Save a file from the Export dialog."""
        self.press("e")
        if zipped:
            self.page.get_by_role("button", name="as a zip").click()
        self.page.get_by_role("radio", name=choice).check()
        file = self.download()
        file.save_as(path := folder / file.suggested_filename)
        self.page.get_by_role("dialog").wait_for(state="detached")
        return path

    def open(self, project_id: int, image_id: int | None) -> None:
        self.project_id, self.image_id = project_id, image_id
        self.page.goto(f"{self.origin}/#/projects/{project_id}" + (f"/images/{image_id}" if image_id else ""))
        opened = f"store.image.value?.id === {image_id} && store.history.value" if image_id else "true"
        self.until(f"store.project.value?.id === {project_id} && {opened}")

    def read(self, expression: str, argument: Any = None) -> Any:
        """The value of a JavaScript expression that may use `store`, `map`, `zoom` and `argument`."""
        return self.page.evaluate(IN_PAGE.format(expression), argument)

    def until(self, condition: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self.read(f"Boolean({condition})"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"never true: {condition}")
            self.page.wait_for_timeout(30)

    def on_screen(self, points: Iterable[Point]) -> list[Point]:
        self.until("!map.getView().getAnimating()")
        return self.read(ON_SCREEN, [[float(x), float(y)] for x, y in points])

    def draw(self, points: Iterable[Point], *, release: bool = True) -> None:
        """Drag the mouse along the points."""
        first, *rest = self.on_screen(points)
        self.page.mouse.move(first[0], first[1])
        self.page.mouse.down()
        for x, y in rest:
            self.page.mouse.move(x, y)
        if release:
            self.page.mouse.up()

    def click(self, *points: Point) -> None:
        for x, y in self.on_screen(points):
            self.page.mouse.click(x, y)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def saved(self) -> list[dict[str, Any]]:
        """The open image's annotations on the server, oldest first, once the page has sent everything."""
        self.until("!store.outbox.entries.value.length")
        answer = self.api("GET", f"/images/{self.read('store.imageId.value')}/annotations")
        return sorted(answer["annotations"], key=lambda annotation: annotation["order"])

    def add(self, annotations: Iterable[Annotation]) -> None:
        """Save shapes as one edit, without the time that the mouse takes."""
        created = [
            {"kind": shape.kind, "origin": shape.origin, "geometry": shape.geometry.__geo_interface__}
            for shape in annotations
        ]
        self.read("store.submit({ label: 'Trace', created: JSON.parse(argument) })", json.dumps(created))

    def proposals(self) -> list[dict[str, Any]]:
        """The proposals on show, once there are some."""
        self.until("store.proposals.value.size")
        return self.read("[...store.proposals.value.values()]")


def stroke_of(tracing: Annotation, points: int = 16) -> np.ndarray:
    """About so many points along a tracing, (N, 2) as x, y."""
    xy = get_coordinates(tracing.geometry)
    return xy[:: max(1, len(xy) // points)]
