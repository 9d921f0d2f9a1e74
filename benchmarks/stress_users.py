"""The clients of `stress`. Each makes random edits, and remembers what the server has acknowledged."""

import hashlib
import io
import random
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import requests
import tifffile
from shapely import LineString
from shapely.geometry import mapping

from benchmarks.generated.classed import cells_with_nuclei
from benchmarks.running import Server
from edgewise import synthetic

PROJECT = "/api/projects/1"
CELL, PALE, NUCLEUS, LARGE = range(1, 5)
_SHAPE = 192, 192
_MOST_SHAPES = 30
_MOST_CLASSES = 40

Json = dict[str, Any]
Shapes = dict[str, Json]


class Edit(NamedTuple):
    kind: str
    route: str
    plane: int
    body: Json


class Step(NamedTuple):
    """A step of the history, with the image's annotations on its other side."""

    id: str
    plane: int
    other: Shapes


def unless_refused(server: Server, method: str, path: str, **request: Any) -> Any:
    """The answer, or None if another client has changed what the request was about."""
    try:
        return server.call(method, path, **request)
    except requests.HTTPError as error:
        if error.response is None or error.response.status_code not in (404, 409):
            raise
        return None


def _by_id(annotations: list[Json]) -> Shapes:
    """Without what other edits change: revisions, and the names of classes."""
    return {each["id"]: each | {"revision": None, "class_name": None} for each in annotations}


class Annotator:
    """Works on one image or stack."""

    def __init__(self, server: Server, seed: int, planes: int, classes: "Curator") -> None:
        self.random, self.planes, self.classes = random.Random(seed), planes, classes
        pixels, cells, nuclei = cells_with_nuclei(_SHAPE, seed, diameter=36)
        self.cells, self.nuclei = (synthetic.rough_tracings(each, 12, seed) for each in (cells, nuclei))
        self.uploads: dict[int, str] = {}
        self.image_id = self.upload(server, np.stack([np.roll(pixels, t, 1) for t in range(planes)]))
        self.path = f"/api/images/{self.image_id}"
        self.shapes: Shapes = {}
        self.done: list[Step] = []
        self.undone: list[Step] = []
        self.unanswered: Edit | None = None
        self.edits, self.lock = Counter[str](), RLock()

    def upload(self, server: Server, pixels: np.ndarray | None = None) -> int:
        """Add an image. By default it is a small stack, which gets no spot checks."""
        pixels = (
            np.frombuffer(self.random.randbytes(2048), np.uint8).reshape(2, 32, 32)
            if pixels is None
            else pixels
        )
        tifffile.imwrite(data := io.BytesIO(), pixels.squeeze(), photometric="minisblack")
        image = server.call("POST", f"{PROJECT}/images", files={"file": (f"{uuid4()}.tif", data.getvalue())})
        self.uploads[image["id"]] = hashlib.sha256(data.getvalue()).hexdigest()
        return image["id"]

    def edit(self, server: Server) -> None:
        """Make one random edit, if there is something to make it on."""
        kinds: list[Callable[[Server, int], Edit | None]] = [self.stroke, self.stroke, self.inner, self.click]
        kinds += [self.accept, self.assign, self.undo, self.undo, self.redo, self.redo, self.link, self.link]
        with self.lock:
            kind = self.delete if len(self.shapes) > _MOST_SHAPES else self.random.choice(kinds)
            self.send(server, kind(server, self.random.randrange(self.planes)))

    def send(self, server: Server, edit: Edit | None) -> None:
        """Send an edit, and take the answer in. Undo and redo must give exactly the earlier state."""
        if edit is None:
            return
        edit.body.setdefault("id", uuid4().hex)
        self.unanswered, path = edit, f"{self.path}/{edit.route}?plane={edit.plane}"
        call = unless_refused if edit.route == "check" else Server.call
        answer = call(server, "POST", path, json=edit.body)
        self.unanswered, before = None, self.shapes
        if answer is None:
            return
        kept = {id: each for id, each in before.items() if id not in answer["deleted"]}
        self.shapes = kept | _by_id(answer["annotations"])
        self.edits[edit.kind] += 1
        if edit.route in ("undo", "redo"):
            source, target = (self.done, self.undone) if edit.route == "undo" else (self.undone, self.done)
            if (step := source.pop()).other != self.shapes:
                raise RuntimeError(f"{edit} did not bring back the state on the other side of its step")
            target.append(step._replace(other=before))
        elif edit.body["id"] in answer["done"]:
            self.done, self.undone = [*self.done, Step(edit.body["id"], edit.plane, before)], []

    def verify(self, server: Server, workspace: Path) -> None:
        """Send what got no answer again, as the page would. Then all must be exactly as acknowledged."""
        self.send(server, self.unanswered)
        stored = _by_id([each for plane in range(self.planes) for each in self._stored(server, plane)])
        if wrong := [id for id in stored | self.shapes if stored.get(id) != self.shapes.get(id)]:
            raise RuntimeError(f"acknowledged edits of image {self.image_id} are lost: {wrong}")
        listed = server.call("GET", f"{self.path}/annotations")["done"]
        if listed != [step.id for step in reversed(self.done)][: max(len(listed), 1)]:
            raise RuntimeError(f"the history of image {self.image_id} is not as acknowledged")
        images = {image["id"] for image in server.call("GET", f"{PROJECT}/images")}
        for image_id, digest in self.uploads.items():
            content = (workspace / "images" / digest).read_bytes()
            if image_id not in images or hashlib.sha256(content).hexdigest() != digest:
                raise RuntimeError(f"acknowledged image {image_id} is lost")

    def stroke(self, server: Server, plane: int) -> Edit:
        geometry = mapping(self.random.choice(self.cells).geometry)
        return _creating("stroke", plane, {"geometry": geometry, "class_id": self._some_class()})

    def inner(self, server: Server, plane: int) -> Edit:
        geometry = mapping(self.random.choice(self.nuclei).geometry)
        return _creating("inner stroke", plane, {"geometry": geometry, "class_id": NUCLEUS})

    def click(self, server: Server, plane: int) -> Edit | None:
        inner = self.random.random() < 0.3
        spot = self.random.choice(self.nuclei if inner else self.cells).geometry.centroid
        prompt = {"clicks": [{"x": spot.x, "y": spot.y}], "inner": inner}
        found = server.call("POST", f"{self.path}/pick?plane={plane}", json=prompt)["geometry"]
        fields = {"origin": "accepted", "class_id": NUCLEUS if inner else CELL}
        return found and _creating("click", plane, {"geometry": found} | fields)

    def accept(self, server: Server, plane: int) -> Edit | None:
        proposals = server.call("GET", f"{self.path}/proposals?plane={plane}&wait=1")["proposals"]
        new = [
            {"geometry": p["geometry"], "class_id": p["class_id"], "origin": "accepted"} for p in proposals
        ]
        return _creating("bulk accept", plane, *new) if new else None

    def link(self, server: Server, plane: int) -> Edit | None:
        if not plane:
            return None
        ends = LineString([self.random.choice(self.cells).geometry.centroid for _ in range(2)])
        fields = {
            "kind": "link",
            "origin": self.random.choice(["accepted", "rejected"]),
            "to_plane": plane - 1,
        }
        return _creating("link", plane, {"geometry": mapping(ends)} | fields)

    def assign(self, server: Server, plane: int) -> Edit | None:
        outer = [a for a in self._stored(server, plane) if a["kind"] == "object" and a["class_id"] != NUCLEUS]
        updated = [each | {"class_id": self._some_class()} for each in self._some(outer, 3)]
        return Edit("assign", "changes", plane, {"updated": updated}) if updated else None

    def delete(self, server: Server, plane: int) -> Edit | None:
        doomed = self._some([each for each in self._stored(server, plane) if each["kind"] != "check"], 8)
        return Edit("delete", "changes", plane, {"deleted": doomed}) if doomed else None

    def undo(self, server: Server, _plane: int) -> Edit | None:
        return Edit("undo", "undo", self.done[-1].plane, {}) if self.done else None

    def redo(self, server: Server, _plane: int) -> Edit | None:
        return Edit("redo", "redo", self.undone[-1].plane, {}) if self.undone else None

    def _some(self, annotations: list[Json], most: int) -> list[Json]:
        chosen = self.random.sample(annotations, min(most, len(annotations)))
        return [{"id": each["id"], "revision": each["revision"]} for each in chosen]

    def _some_class(self) -> int:
        """Any of outer objects, even one that has been merged or deleted meanwhile."""
        return self.random.choice([id for id in self.classes.state["classes"] if id not in (NUCLEUS, LARGE)])

    def _stored(self, server: Server, plane: int) -> list[Json]:
        return server.call("GET", f"{self.path}/annotations?plane={plane}")["annotations"]


def _creating(kind: str, plane: int, *annotations: Json) -> Edit:
    return Edit(kind, "changes", plane, {"created": [{"id": uuid4().hex} | each for each in annotations]})


def check_frame(server: Server, annotators: list[Annotator]) -> None:
    """Have the owner of the next frame's image check it, or start the checks again."""
    frame = server.call("POST", f"{PROJECT}/checks/frame")["frame"]
    if frame is None:
        server.call("POST", f"{PROJECT}/checks", json={"again": True})
        return
    owner = next(each for each in annotators if each.image_id == frame["image_id"])
    with owner.lock:
        body = {"box": frame["box"], "accept_model_id": server.call("GET", PROJECT)["model_id"]}
        owner.send(server, owner.unanswered)
        owner.send(server, Edit("spot check", "check", 0, body))
    server.call("DELETE", f"{PROJECT}/checks/frame")


class Curator:
    """Changes the project's classes and moves its slider. What got no answer may or may not have happened."""

    def __init__(self, server: Server) -> None:
        large = {"name": "large", "threshold": {"column": "area", "value": 1000, "among": CELL}}
        for new in {"name": "cell"}, {"name": "pale"}, {"name": "nucleus", "inside": CELL}, large:
            server.call("POST", f"{PROJECT}/classes", json=new)
        self.random, self.edits = random.Random(0), Counter[str]()
        self.state = self.wanted = self._stored(server)

    def edit(self, server: Server) -> None:
        self.verify(server)
        self.wanted = deepcopy(self.state)
        kind, method, path, body = self._change(self.wanted)
        server.call(method, f"{PROJECT}/{path}", json=body)
        self.state = self.wanted
        self.edits[kind] += 1

    def verify(self, server: Server) -> None:
        if (stored := self._stored(server)) not in (self.state, self.wanted):
            raise RuntimeError(f"acknowledged: {self.state}; stored: {stored}")
        self.state = self.wanted = stored

    def _change(self, state: Json) -> tuple[str, str, str, Json | None]:
        """Make a random change to a state, and return its kind and its request."""
        classes, name, chance = state["classes"], uuid4().hex[:8], self.random.random()
        id = self.random.choice(list(classes))
        own, path = classes[id], f"classes/{id}"
        if chance < 0.3:
            state["amount"] = self.random.randrange(-10, 11) / 10
            return "slider", "PUT", "model/amount", {"amount": state["amount"]}
        if chance < 0.4 and len(classes) < _MOST_CLASSES:
            classes[len(classes) + 1] = {"name": name, "removed": False, "merged_into": None, "limit": None}
            return "new class", "POST", "classes", {"name": name}
        if chance < 0.5:
            limit = classes[LARGE]["limit"] = self.random.randrange(500, 1500)
            rule = {"column": "area", "value": limit, "among": CELL}
            return "threshold", "PATCH", f"classes/{LARGE}", {"threshold": rule}
        if own["removed"]:
            own |= {"removed": False, "merged_into": None}
            return "restore", "POST", f"{path}/restore", None
        if chance < 0.65 or id in (CELL, NUCLEUS, LARGE):
            own["name"] = name
            return "rename", "PATCH", path, {"name": name}
        own |= {"removed": True, "merged_into": CELL if chance < 0.85 else None}
        if own["merged_into"]:
            return "merge", "DELETE", f"{path}?into={CELL}", None
        return "delete class", "DELETE", path, None

    @staticmethod
    def _stored(server: Server) -> Json:
        model = server.call("GET", f"{PROJECT}/status")["model"]
        classes = {
            each["id"]: {name: each[name] for name in ("name", "removed", "merged_into")}
            | {"limit": each["threshold"] and each["threshold"]["value"]}
            for each in server.call("GET", PROJECT)["classes"]
        }
        return {"amount": model["description"]["amount"] if model else 0, "classes": classes}
