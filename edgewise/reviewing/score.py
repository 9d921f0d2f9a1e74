"""How well the model finds objects that it did not train on, and whether more tracing still helps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.image import Image
from edgewise.model import Model
from edgewise.progress import Progress, silent
from edgewise.reviewing.shapes import overlap, tidy
from edgewise.settings import Settings
from edgewise.training import train

FEWEST = 4
"""Below this many traced objects, a score would say nothing."""

HAND_MADE = ("snapped", "as_drawn", "edited", "imported")

_FOLDS = 3
_TILE = 512
_TILES_PER_FOLD = 4


@dataclass(frozen=True)
class Score:
    """The outcome of cross-validation.

    Attributes
    ----------
    outlines
        How many the project had.
    tested, found
        The hand-made outlines looked for, and those that a found object overlaps with an IoU above 0.5.
    found_with_half
        The same, by models that trained on half as much.
    overlap
        The mean IoU of those found.
    checked, false_objects
        The model's objects inside complete regions, and those of them that match no outline. None
        without a complete region, since an unmatched object elsewhere may be real.
    """

    outlines: int
    tested: int
    found: int
    found_with_half: int
    overlap: float | None
    checked: int | None
    false_objects: int | None

    @property
    def share(self) -> float:
        return self.found / self.tested

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for `share`."""
        z, n = 1.96, self.tested
        middle = (self.found + z**2 / 2) / (n + z**2)
        half = z * (self.found * (n - self.found) / n + z**2 / 4) ** 0.5 / (n + z**2)
        return max(middle - half, 0), min(middle + half, 1)


def is_truth(annotation: Annotation) -> bool:
    """Whether a person made this outline. An accepted proposal is the model's own answer: no test."""
    return annotation.kind == "object" and annotation.origin in HAND_MADE


def held_out_score(
    images: Sequence[Image],
    annotations: Sequence[Sequence[Annotation]],
    settings: Settings | None = None,
    *,
    progress: Progress = silent,
) -> Score | None:
    """Cross-validate quick models on three separate areas of the annotated images.

    Whole areas are held out, not scattered objects, because an object's neighbours give its edges away.
    Returns None if there are fewer than `FEWEST` hand-made outlines.
    """
    truth = sorted(
        (i, a.geometry.centroid.x) for i, own in enumerate(annotations) for a in own if is_truth(a)
    )
    if len(truth) < FEWEST:
        return None
    folds = _fold_areas(truth, images)
    overlaps: list[float] = []
    with_half: list[float] = []
    verdicts: list[bool] = []
    for fold, areas in enumerate(folds):
        half_areas = [a.union(b) for a, b in zip(areas, folds[fold - 1], strict=True)]
        for half, hidden in enumerate([areas, half_areas]):
            progress((2 * fold + half) / (2 * _FOLDS))
            known = [_without(own, area) for own, area in zip(annotations, hidden, strict=True)]
            if not any(a.is_outline for own in known for a in own):
                return None
            model = train(images, known, settings=settings, quick=True)
            for image, own, window in _windows(images, annotations, areas, _tile_side(annotations)):
                found = _find(model, image, own, window)
                wanted = [a.geometry for a in own if is_truth(a) and window.intersects(a.geometry.centroid)]
                (with_half if half else overlaps).extend(_best_overlaps(wanted, found))
                if not half:
                    verdicts += _are_real(found, own, window)
    matches = [value for value in overlaps if value > 0.5]
    return Score(
        outlines=sum(a.is_outline for own in annotations for a in own),
        tested=len(overlaps),
        found=len(matches),
        found_with_half=sum(value > 0.5 for value in with_half),
        overlap=float(np.mean(matches)) if matches else None,
        checked=len(verdicts) or None,
        false_objects=verdicts.count(False) if verdicts else None,
    )


def _fold_areas(truth: list[tuple[int, float]], images: Sequence[Image]) -> list[list[BaseGeometry]]:
    """For each fold, an upright slab of each image (often empty), with about a third of the truth in all."""
    folds: list[list[BaseGeometry]] = [[shapely.Polygon()] * len(images) for _ in range(_FOLDS)]
    ranked = [(i, x, rank * _FOLDS // len(truth)) for rank, (i, x) in enumerate(truth)]
    for i, group in groupby(ranked, key=lambda entry: entry[0]):
        _, xs, fold_of = np.array(list(group)).T
        edges = np.r_[0, (xs[1:] + xs[:-1]) / 2 + 1e-6, images[i].width]
        for fold in np.unique(fold_of):
            first, last = np.flatnonzero(fold_of == fold)[[0, -1]]
            folds[int(fold)][i] = shapely.box(edges[first], 0, edges[last + 1], images[i].height)
    return folds


def _without(annotations: Sequence[Annotation], area: BaseGeometry) -> list[Annotation]:
    """What is left to train on. Complete regions shrink, or the hidden objects would pass for background."""
    hidden = [a.kind in ("object", "boundary") and area.intersects(a.geometry.centroid) for a in annotations]
    unknown = shapely.union_all(
        [area, *(a.geometry.buffer(2) for a, hide in zip(annotations, hidden, strict=True) if hide)]
    )
    kept = []
    for annotation, hide in zip(annotations, hidden, strict=True):
        if annotation.kind == "complete":
            kept.append(replace(annotation, geometry=tidy(annotation.geometry.difference(unknown))))
        elif not hide:
            kept.append(annotation)
    return [a for a in kept if not a.geometry.is_empty]


def _tile_side(annotations: Sequence[Sequence[Annotation]]) -> float:
    """A side that holds a few hundred objects, which bounds the work on large images."""
    return max(
        _TILE,
        16 * float(np.median([a.geometry.area for own in annotations for a in own if is_truth(a)])) ** 0.5,
    )


def _windows(
    images: Sequence[Image],
    annotations: Sequence[Sequence[Annotation]],
    areas: list[BaseGeometry],
    side: float,
) -> Iterator[tuple[Image, Sequence[Annotation], BaseGeometry]]:
    """The few tiles of a fold that hold the most truth, each cut down to what can be checked."""
    tiles: dict[tuple[int, int, int], list[BaseGeometry]] = {}
    for i, own in enumerate(annotations):
        for centre in (a.geometry.centroid for a in own if is_truth(a)):
            if areas[i].intersects(centre):
                tiles.setdefault((i, int(centre.x // side), int(centre.y // side)), []).append(centre)
    for i, x, y in sorted(tiles, key=lambda key: -len(tiles[key]))[:_TILES_PER_FOLD]:
        tile = shapely.box(x * side, y * side, (x + 1) * side, (y + 1) * side).intersection(areas[i])
        checkable = shapely.union_all(
            [*tiles[i, x, y], _region(annotations[i], "complete").intersection(tile)]
        )
        yield images[i], annotations[i], checkable.buffer(1).envelope.intersection(tile)


def _find(model: Model, image: Image, own: Sequence[Annotation], window: BaseGeometry) -> list[BaseGeometry]:
    owned = [a.geometry for a in own if a.is_outline and window.intersects(a.geometry.centroid)]
    left, top, right, bottom = shapely.total_bounds([window, *owned])
    rows = slice(max(int(top - model.margin), 0), min(int(bottom + model.margin), image.height))
    cols = slice(max(int(left - model.margin), 0), min(int(right + model.margin), image.width))
    labels = model.find(image, rows, cols).labels
    return list(geometry.vectorize(labels, origin=(rows.start, cols.start)).values())


def _region(annotations: Sequence[Annotation], kind: str) -> BaseGeometry:
    return shapely.union_all([a.geometry for a in annotations if a.kind == kind])


def _are_real(found: list[BaseGeometry], own: Sequence[Annotation], window: BaseGeometry) -> list[bool]:
    """For each found object that lies in a complete region, whether it matches an outline."""
    complete = _region(own, "complete").difference(_region(own, "excluded"))
    checkable = [
        shape
        for shape in found
        if window.intersects(shape.centroid) and complete.intersection(shape).area > 0.9 * shape.area
    ]
    return [value > 0.5 for value in _best_overlaps(checkable, [a.geometry for a in own if a.is_outline])]


def _best_overlaps(shapes: list[BaseGeometry], others: list[BaseGeometry]) -> list[float]:
    tree = shapely.STRtree(others)
    return [max((overlap(shape, others[i]) for i in tree.query(shape)), default=0.0) for shape in shapes]
