"""A training set's files, as Cellpose, YOLO and COCO's tools read them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
import yaml

from edgewise.annotations import Annotation
from edgewise.exporting.training_set import TrainingSet
from edgewise.formats.annotations import coco, vertices
from edgewise.formats.file_names import plane_name
from edgewise.formats.tables import write_rows
from edgewise.geometry import rasterize, renumbered
from edgewise.image import Image, as_image, display
from edgewise.runtime.progress import Progress, silent

_CELLPOSE_CHANNELS = 3


def write_training_set(folder: Path, tool: str, data: TrainingSet, progress: Progress = silent) -> list[str]:
    """Fill an empty folder for one of the `TOOLS`, and return notes."""
    write, usage = TOOLS[tool]
    notes = data.notes + write(folder, data, progress)
    header = ["file", "split", "image", "plane", "left", "top", "right", "bottom"]
    sources = [(stem, side, c.image.name, plane_name(c.image.plane), *c.box) for side, stem, c in data.each()]
    write_rows(folder / "sources.csv", header, sources)
    lines = [data.summary, *notes, "sources.csv says where each image was cut from.", "", usage]
    (folder / "README.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return notes


def _cellpose(folder: Path, data: TrainingSet, progress: Progress) -> list[str]:
    """Raw values, channels first, each beside its labels. Cellpose has no classes, so a table lists them."""
    classes, notes, levels = [], [], {"_masks": False}
    if any(each.inside for *_, crop in data.each() for each in crop.outlines):
        levels["_inner_masks"] = True
        notes.append(
            "Objects that lie inside others have labels of their own: use --mask_filter _inner_masks."
        )
    for side, stem, crop in data.each(progress):
        planes = np.moveaxis(crop.image.window(*crop.window), 2, 0)
        files = {stem: planes[0] if len(planes) == 1 else planes}
        for ending, is_inner in levels.items():
            objects = [each for each in crop.objects if bool(each.inside) == is_inner]
            labels = rasterize([each.geometry for each in objects], crop.shape)
            files[stem + ending] = renumbered(labels, dtype=np.uint16 if len(objects) < 2**16 else np.uint32)
            owners = enumerate(np.unique(labels[labels > 0]).tolist(), 1)
            classes += [(stem + ending, label, _class_of(objects[owner - 1])) for label, owner in owners]
        for name, values in files.items():
            path = _new(folder / side / f"{name}.tif")
            tifffile.imwrite(path, values, photometric="minisblack", compression="zlib")
    write_rows(folder / "classes.csv", ["file", "label", "class"], classes)
    if any(crop.image.channels > _CELLPOSE_CHANNELS for *_, crop in data.each()):
        notes.append(f"All channels are kept, but Cellpose reads only the first {_CELLPOSE_CHANNELS}.")
    return notes


def _yolo(folder: Path, data: TrainingSet, progress: Progress) -> list[str]:
    for side, stem, crop in data.each():
        lines, rings = [], vertices.rings_of([each.geometry for each in crop.objects])
        for each, parts in zip(crop.objects, rings, strict=True):
            shares = _one_ring([ring for part in parts for ring in part]) / crop.shape[::-1]
            numbers = " ".join(f"{share:.6f}" for share in shares.clip(0, 1).ravel())
            lines.append(f"{data.classes.index(_class_of(each))} {numbers}\n")
        _new(folder / "labels" / side / f"{stem}.txt").write_text("".join(lines), "ascii")
    description = {side: f"images/{side}" for side in data.sides} | {"names": dict(enumerate(data.classes))}
    (folder / "data.yaml").write_text(
        yaml.safe_dump(description, allow_unicode=True, sort_keys=False), "utf-8"
    )
    return _pictures(folder, data, progress)


def _coco(folder: Path, data: TrainingSet, progress: Progress) -> list[str]:
    def entries(side: str) -> Iterator[tuple[Image, list[Annotation]]]:
        for stem, crop in data.sides[side].items():
            blank = replace(as_image(np.broadcast_to(0, crop.shape)), name=f"{stem}.png")
            yield blank, [replace(each, plane=None, tracing=None) for each in crop.objects]

    for side in data.sides:
        coco.write_dataset(
            folder / "annotations" / f"instances_{side}.json", entries(side), classes=data.classes
        )
    return _pictures(folder, data, progress)


def _pictures(folder: Path, data: TrainingSet, progress: Progress) -> list[str]:
    """Write each crop as a PNG of 8-bit RGB, which is all that most detectors read."""
    notes = set()
    for side, stem, crop in data.each(progress):
        if _is_a_picture(crop.image):
            pixels = np.broadcast_to(crop.image.window(*crop.window)[..., :3], (*crop.shape, 3))
        else:
            pixels = display.render(crop.image, *crop.window)
            shown = sum(each.visible for each in display.default_channels(crop.image))
            some = f", from the first {shown} channels only" if shown < crop.image.channels else ""
            notes.add(f"What was not 8-bit grey or RGB became RGB at the default contrast{some}.")
        PIL.Image.fromarray(pixels).save(_new(folder / "images" / side / f"{stem}.png"), compress_level=1)
    return sorted(notes)


def _is_a_picture(image: Image) -> bool:
    return image.dtype == np.uint8 and not image.inverted and (image.channels == 1 or image.is_rgb)


def _one_ring(rings: list[np.ndarray]) -> np.ndarray:
    """One polygon for closed rings. YOLO has no holes or parts, so each joins by a cut of no width."""
    from scipy.spatial import KDTree

    joined, *others = (ring[:-1] for ring in rings)
    for ring in others:
        distances, nearest = KDTree(joined).query(ring)
        there = distances.argmin()
        here = nearest[there]
        joined = np.vstack([joined[: here + 1], ring[there:], ring[: there + 1], joined[here:]])
    return joined


def _class_of(outline: Annotation) -> str:
    return outline.class_name or vertices.UNCLASSIFIED


def _new(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


TOOLS: dict[str, tuple[Callable[[Path, TrainingSet, Progress], list[str]], str]] = {
    "cellpose": (_cellpose, "python -m cellpose --train --dir train --test_dir val --min_train_masks 1"),
    "yolo": (_yolo, "yolo segment train data=data.yaml model=yolo11n-seg.pt"),
    "coco": (_coco, "annotations/instances_train.json describes images/train, and likewise for val."),
}
"""Each tool's writer, and how to use what it wrote."""
