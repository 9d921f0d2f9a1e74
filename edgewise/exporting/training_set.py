"""What is completely outlined, as a training set for another tool."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from edgewise.annotated_plane import Annotations, Images, annotated_planes_of
from edgewise.classes import classes_of, marked
from edgewise.errors import InputError
from edgewise.exporting.crops import LEAST_SIDE, Crop, crops_of
from edgewise.exporting.split import split
from edgewise.formats.annotations import vertices
from edgewise.image import Image
from edgewise.runtime.progress import Progress, silent, tracked

Named = dict[str, Crop]
"""Crops by the stem of their files."""


@dataclass(frozen=True)
class TrainingSet:
    """The crops of each side, "train" and "val", the classes in the order of their numbers, and notes."""

    sides: dict[str, Named]
    classes: list[str]
    notes: list[str]

    @classmethod
    def of(
        cls,
        images: Images,
        annotations: Annotations,
        *,
        validation: float = 0.2,
        seed: int = 0,
        order: Sequence[str] = (),
    ) -> "TrainingSet":
        """The set that finished outlines make, with about the share `validation` of the images held out.

        The classes in `order` are numbered first, with objects or not, so that a project's sets agree.
        """
        if not 0 < validation < 1:
            raise InputError(f"the share for validation must lie between 0 and 1, not {validation:g}")
        classes = classes_of(annotations)
        planes = annotated_planes_of(images, [marked(drawn, classes) for drawn in annotations])
        crops = sorted(
            (c for plane in planes for c in crops_of(plane)), key=lambda c: (c.image.name, c.image.plane)
        )
        used = {id(each): each for crop in crops for each in crop.outlines}
        if not used:
            raise InputError(
                f"no outline lies in a complete image, or a complete region {LEAST_SIDE} pixels across: mark "
                "one complete. Any other would teach that objects without an outline are background"
            )
        training, held_out, notes = split(crops, validation, seed)
        if unused := sum(len(plane.shapes("object")) for plane in planes) - len(used):
            notes.append(f"Left out {unused:,} of the outlines: only complete rectangles are used.")
        names = {each.class_name for each in used.values()}
        if None in names and len(names) > 1:
            notes.append(f"Outlines without a class have the class {vertices.UNCLASSIFIED}.")
        if untaught := names - {each.class_name for crop in training for each in crop.outlines}:
            notes.append(f"Only validation has objects of: {', '.join(_listed(untaught))}.")
        named = [(_stem(crop.image, number), crop) for number, crop in enumerate(training + held_out, 1)]
        sides = {"train": dict(named[: len(training)]), "val": dict(named[len(training) :])}
        return cls(sides, list(dict.fromkeys([*order, *_listed(names)])), notes)

    @property
    def summary(self) -> str:
        """A sentence on how much there is."""
        sides = [crops.values() for crops in self.sides.values()]
        images = " and ".join(f"{len(side):,}" for side in sides)
        objects = " and ".join(f"{sum(len(crop.outlines) for crop in side):,}" for side in sides)
        return f"Images for training and validation: {images}, with {objects} objects."

    def each(self, progress: Progress = silent) -> Iterator[tuple[str, str, Crop]]:
        """Each crop with its side and stem."""
        crops = [(side, stem, crop) for side, named in self.sides.items() for stem, crop in named.items()]
        yield from tracked(crops, progress)


def _listed(names: set[str | None]) -> list[str]:
    return sorted({name or vertices.UNCLASSIFIED for name in names})


def _stem(image: Image, number: int) -> str:
    """A crop's file stem. The number makes it unique, and keeps it from ending as in _masks."""
    plain = re.sub(r"[^\w-]+", "_", PurePath(image.name).stem)[:50].strip("_-")
    return f"{plain or 'image'}_{number:04d}"
