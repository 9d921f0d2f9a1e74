"""Measure a linked stack plane by plane, before any rule or filter is applied."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from shapely.geometry.base import BaseGeometry

from edgewise.geometry import rasterize
from edgewise.geometry.runs import find_runs
from edgewise.linking.stack import Arrangement, LinkedStack
from edgewise.measuring.measurement import Measurement, ObjectOrigin, measure_labels
from edgewise.measuring.surfaces import count_entries
from edgewise.runtime.progress import Progress, silent


@dataclass(frozen=True)
class StackMeasurement:
    """All that the tables need of one stack.

    Attributes
    ----------
    planes
        Each plane's sections, whose `object` is their number through the stack. Where there is a z, they
        also have the columns `entries` (see `count_entries`) and `box`: top, left, bottom and right.
    z_spacing, time_step
        In µm and in seconds, if they are known.
    """

    planes: Sequence[Measurement]
    pages: Arrangement
    guessed: bool
    z_spacing: float | None
    time_step: float | None
    parents: Mapping[int, int]

    @property
    def name(self) -> str:
        """The image's name."""
        return self.planes[0].name

    @property
    def count(self) -> int:
        """The number of objects through z, or of tracks."""
        numbers = np.concatenate([plane.objects["object"] for plane in self.planes])
        return len(numbers if self.pages == "separate" else np.unique(numbers))

    def with_planes(self, **changes: Any) -> "StackMeasurement":
        """Return it with these fields of each plane's `Measurement` changed, such as `name` or `folder`."""
        return replace(self, planes=[replace(plane, **changes) for plane in self.planes])

    def save(self, file: Path | BinaryIO) -> None:
        """Write plain arrays. A path should end in .npz."""
        header = {**vars(self), "planes": len(self.planes), "parents": list(self.parents.items())}
        packed = {}
        for index, plane in enumerate(self.planes):
            plane.save(buffer := io.BytesIO())
            packed[str(index)] = np.frombuffer(buffer.getvalue(), np.uint8)
        np.savez(file, allow_pickle=False, stack=json.dumps(header), **packed)

    @classmethod
    def load(cls, file: Path | BinaryIO) -> "StackMeasurement":
        """Return the measurement that `save` wrote."""
        with np.load(file) as stored:
            header = json.loads(str(stored["stack"]))
            planes = [Measurement.load(io.BytesIO(stored[str(index)])) for index in range(header["planes"])]
        return cls(**header | {"planes": planes, "parents": dict(header["parents"])})


def load_measured(path: Path) -> Measurement | StackMeasurement:
    """Return whichever kind of measurement was saved in a file."""
    with np.load(path) as stored:
        return (StackMeasurement if "stack" in stored else Measurement).load(path)


def measure_stack(
    stack: LinkedStack,
    *,
    excluded: Callable[[int], Sequence[BaseGeometry]] = lambda plane: (),
    origin: ObjectOrigin = "model",
    progress: Progress = silent,
) -> StackMeasurement:
    """Return the measurement of every plane of a stack.

    `excluded` gives the regions that are left out of a plane. `origin` is who stands behind the objects
    that are not the user's outlines.
    """
    image, planes = stack.image, []
    before = np.zeros(image.shape, np.uint32)
    for plane, labels in enumerate(stack.labels):
        t, z = divmod(plane, image.depth)
        regions = excluded(plane)
        measured = measure_labels(replace(image, plane=plane), labels, excluded=regions)
        numbers = measured.objects["object"]
        columns = {
            "class": np.array([stack.classes.get(number, "") for number in numbers.tolist()], str),
            "origin": np.where(np.isin(numbers, stack.reviewed.get(plane, [])), "reviewed", origin),
        }
        if stack.pages in ("z", "both"):
            if outside := [*regions, *image.data_bar_regions]:
                labels = np.where(rasterize(outside, image.shape), 0, labels)
            columns["entries"] = count_entries(labels, before if z else np.zeros_like(labels), numbers)
            columns["box"], before = _boxes(labels, numbers), labels
        part = {"z": f"z {z}", "time": f"t {t}", "both": f"t {t}, z {z}", "separate": f"page {plane}"}
        measured = replace(measured, objects=measured.objects | columns, part=part[stack.pages])
        planes.append(measured if stack.pages == "separate" else replace(measured, z=z, t=t))
        progress((plane + 1) / image.planes)
    return StackMeasurement(
        planes, stack.pages, stack.guessed, image.z_spacing, image.time_step, dict(stack.parents)
    )


def _boxes(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    runs = find_runs(labels)
    runs = runs[np.flatnonzero(runs.label > 0)]
    owner, boxes = np.searchsorted(numbers, runs.label), np.tile([*labels.shape, 0, 0], (len(numbers), 1))
    np.minimum.at(boxes[:, :2], owner, np.c_[runs.row, runs.start])
    np.maximum.at(boxes[:, 2:], owner, np.c_[runs.row + 1, runs.stop])
    return boxes.astype(np.int32)
