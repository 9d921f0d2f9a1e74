"""Label stacks: a hyperstack for Fiji and napari, and the folder of the Cell Tracking Challenge."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
import tifffile
from pydantic import Field

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.formats.annotations.json_files import Record
from edgewise.formats.files import replacing
from edgewise.linking.stack import Arrangement, LinkedStack
from edgewise.units import PixelSize, conversion

_AXES: dict[Arrangement, str] = {"z": "ZYX", "time": "TYX", "both": "TZYX", "separate": "ZYX"}
_KEY = "edgewise"
_COMPRESSED: dict[str, Any] = {
    "photometric": "minisblack",
    "compression": "zlib",
    "compressionargs": {"level": 1},
}
_Number = Annotated[int, Field(ge=0, lt=2**32)]
_Step = Annotated[float, Field(ge=limits.MIN_STEP, le=limits.MAX_STEP)]
_Coordinate = Annotated[float, Field(ge=-limits.MAX_COORDINATE, le=limits.MAX_COORDINATE)]


class _Link(Record):
    """A link that the user has cut or joined."""

    origin: Literal["accepted", "rejected"]
    plane: _Number
    to_plane: _Number
    ends: tuple[tuple[_Coordinate, _Coordinate], tuple[_Coordinate, _Coordinate]]

    @classmethod
    def of(cls, link: Annotation) -> Self:
        ends, origin = shapely.get_coordinates(link.geometry), "accepted" if link.is_trusted else "rejected"
        planes = {"plane": link.plane, "to_plane": link.to_plane}
        return cls.model_validate({"origin": origin, "ends": ends[[0, -1]].tolist(), **planes})

    def annotation(self) -> Annotation:
        return Annotation(
            shapely.LineString(self.ends), "link", self.origin, plane=self.plane, to_plane=self.to_plane
        )


class StackFacts(Record):
    """What Edgewise's own label stacks say of themselves.

    `reviewed` has the numbers of the user's outlines, by plane. All else is the model's.
    """

    edgewise: Literal["stack"]
    pages: Arrangement
    guessed: bool
    pixel_size: PixelSize | None = None
    z_spacing: _Step | None
    time_step: _Step | None
    parents: dict[_Number, _Number]
    classes: dict[_Number, str]
    reviewed: dict[int, list[_Number]]
    links: list[_Link] = Field(default_factory=list)


def stack_facts(path: Path) -> StackFacts | None:
    """Return what a label stack says of itself, or None if another program made it."""
    # Whatever is wrong with a file shows when its pixels are read.
    with suppress(Exception), tifffile.TiffFile(path) as tiff:
        return StackFacts.model_validate_json((tiff.imagej_metadata or {})[_KEY])
    return None


def write_label_stack(
    path: Path, stack: LinkedStack, planes: Iterable[np.ndarray], links: Sequence[Annotation]
) -> None:
    """Write a stack's labels, given as `planes`, in 32 bits, with its calibration and the user's `links`."""
    facts = StackFacts(
        edgewise="stack",
        pages=stack.pages,
        guessed=stack.guessed,
        pixel_size=stack.image.pixel_size,
        z_spacing=stack.image.z_spacing,
        time_step=stack.image.time_step,
        parents=dict(stack.parents),
        classes=dict(stack.classes),
        reviewed={plane: list(numbers) for plane, numbers in stack.reviewed.items()},
        links=[_Link.of(each) for each in links],
    ).model_dump()
    # Each line of the description is split at its equals sign.
    write_hyperstack(path, stack, planes, np.uint32, **{_KEY: json.dumps(facts).replace("=", r"\u003d")})


def write_hyperstack(
    path: Path, stack: LinkedStack, planes: Iterable[np.ndarray], dtype: type[np.integer], **more: str
) -> None:
    """Write planes one at a time as ImageJ does, in a stack's shape and with its calibration."""
    image, resolution = stack.image, None
    size, fields = image.pixel_size, dict[str, Any](more)
    if size:
        in_microns = conversion(size.unit, "µm")
        unit = "um" if in_microns else size.unit.encode("ascii", "replace").decode()
        resolution = (1 / (size.x * (in_microns or 1)), 1 / (size.y * (in_microns or 1)))
        fields["unit"] = unit
    if image.z_spacing and stack.pages in ("z", "both"):
        fields |= {"spacing": image.z_spacing} | ({} if fields.get("unit") == "um" else {"zunit": "um"})
    if image.time_step and stack.pages in ("time", "both"):
        fields["finterval"] = image.time_step
    # tifffile's own ImageJ mode has no 32-bit integers, which ImageJ reads and napari takes for labels.
    with replacing(path) as partial, tifffile.TiffWriter(partial) as tiff:
        tiff.write(
            (plane.astype(dtype) for plane in planes),
            shape=stack.shape,
            dtype=dtype,
            description=tifffile.imagej_description(stack.shape, _AXES[stack.pages], **fields),
            resolution=resolution,
            resolutionunit="NONE",
            metadata=None,
            **_COMPRESSED,
        )


def write_tracking_folder(folder: Path, stack: LinkedStack, planes: Iterable[np.ndarray]) -> list[str]:
    """Write a 16-bit maskNNN.tif for each time point and res_track.txt, and return their names.

    The layout has no gaps, so a track that comes back after one goes on as its own child, with a new number.
    """
    frames, depth = stack.image.time_points, stack.image.depth
    spare = _highest(stack) + 1
    names, spans, current = [], dict[int, list[int]](), dict[int, int]()
    planes = iter(planes)
    folder.mkdir(parents=True, exist_ok=True)
    for t in range(frames):
        volume = np.stack([next(planes) for _ in range(depth)])
        numbers = np.union1d(np.concatenate([np.unique(plane) for plane in volume]), [0]).astype(int)
        for number in numbers[1:].tolist():
            if number not in current:
                mother = current.get(stack.parents.get(number, 0), 0)
                current[number], spans[number] = number, [t, t, mother]
            elif spans[current[number]][1] < t - 1:
                current[number], spans[spare], spare = spare, [t, t, current[number]], spare + 1
            spans[current[number]][1] = t
        values = np.array([current.get(number, 0) for number in numbers.tolist()])
        values = values.astype(np.uint16 if spare <= 2**16 else np.uint32)
        names.append(f"mask{t:0{max(3, len(str(frames - 1)))}d}.tif")
        masks = np.stack([values[np.searchsorted(numbers, plane)] for plane in volume])
        tifffile.imwrite(folder / names[-1], masks if depth > 1 else masks[0], **_COMPRESSED)
    lines = (f"{number} {begin} {end} {parent}\n" for number, (begin, end, parent) in sorted(spans.items()))
    (folder / "res_track.txt").write_text("".join(lines))
    return [*names, "res_track.txt"]


def _highest(stack: LinkedStack) -> int:
    if stack.linking:
        return int(stack.linking.number.max(initial=0))
    return max(int(plane.max()) for plane in stack.labels)
