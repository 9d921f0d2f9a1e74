"""How well the model finds objects that it did not train on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotated_plane import AnnotatedPlane, Annotations, Images, annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.class_training import levels
from edgewise.errors import InputError
from edgewise.geometry.polygons import overlap, tidy
from edgewise.model import Model
from edgewise.runtime.progress import Progress, part_of, silent
from edgewise.settings import Settings
from edgewise.training import train

FEWEST = 4
"""Below this many traced objects, a score would say nothing."""

HAND_MADE = ("snapped", "as_drawn", "edited", "imported")

_FOLDS = 3
_RUNS = 2 * _FOLDS  # Each fold is tested twice: trained on both of the others, and on only one.
_TILE = 512
_TILES_PER_FOLD = 4

Shapes = list[BaseGeometry]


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
        """The recall: the share of the held-out outlines that were found."""
        return self.found / self.tested

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for `share`."""
        from scipy.stats import binomtest  # slow to import

        low, high = binomtest(self.found, self.tested).proportion_ci(method="wilson")
        return float(low), float(high)


def held_out_score(
    images: Images,
    annotations: Annotations,
    settings: Settings | None = None,
    *,
    base: Model | None = None,
    progress: Progress = silent,
) -> Score | None:
    """The score of quick models, by spatial cross-validation on three areas of the annotated images.

    Whole areas are held out, not scattered objects, because an object's neighbours give its edges away.
    None if there are fewer than `FEWEST` hand-made outlines, or a part of them cannot be learned from.
    With a `base`, each of the models is built on it. Objects that lie inside others are not scored.
    """
    planes = annotated_planes_of(images, levels(annotations)[0])
    truth = [shape for annotated in planes for shape in _truth(annotated)]
    if len(truth) < FEWEST:
        return None
    tile = max(_TILE, 16 * float(np.median(shapely.area(truth))) ** 0.5)
    folds = _fold_areas(planes, len(truth))
    overlaps: list[float] = []
    with_half: list[float] = []
    are_real: list[bool] = []
    for run in range(_RUNS):
        fold, half = divmod(run, 2)
        hidden = shapely.union(folds[fold], folds[fold - 1]) if half else folds[fold]
        known = [_without(annotated, area) for annotated, area in zip(planes, hidden, strict=True)]
        report = part_of(progress, run / _RUNS, (run + 1) / _RUNS)
        try:
            model = train(
                [s.image for s in planes], known, base=base, settings=settings, quick=True, progress=report
            )
        except InputError:
            return None
        for annotated, window in _windows(planes, folds[fold], tile):
            report(1)
            found = _find(model, annotated, window)
            best = _best_overlaps(_centred(_truth(annotated), window), found)
            if half:
                with_half += best
            else:
                overlaps += best
                are_real += _are_real(_centred(found, window), annotated)
    matches = [value for value in overlaps if value > 0.5]
    return Score(
        outlines=sum(len(annotated.shapes("object")) for annotated in planes),
        tested=len(overlaps),
        found=len(matches),
        found_with_half=sum(value > 0.5 for value in with_half),
        overlap=float(np.mean(matches)) if matches else None,
        checked=len(are_real) or None,
        false_objects=are_real.count(False) if are_real else None,
    )


def _truth(annotated: AnnotatedPlane) -> Shapes:
    """The outlines that a person made. An accepted proposal is the model's own answer, and no test of it."""
    return [a.geometry for a in annotated.annotations if a.kind == "object" and a.origin in HAND_MADE]


def _centred(shapes: Shapes, area: BaseGeometry) -> Shapes:
    return list(compress(shapes, shapely.intersects(area, shapely.centroid(shapes))))


def _fold_areas(planes: list[AnnotatedPlane], total: int) -> list[Shapes]:
    """For each fold, an upright slab of each plane (often empty), with about a third of the truth in all."""
    folds: list[Shapes] = [[shapely.Polygon()] * len(planes) for _ in range(_FOLDS)]
    passed = 0
    for index, annotated in enumerate(planes):
        xs = np.sort([shape.centroid.x for shape in _truth(annotated)])
        fold_of = (passed + np.arange(len(xs))) * _FOLDS // total
        passed += len(xs)
        edges = np.r_[0, (xs[1:] + xs[:-1]) / 2 + 1e-6, annotated.image.width]
        for fold in np.unique(fold_of):
            first, last = np.flatnonzero(fold_of == fold)[[0, -1]]
            folds[fold][index] = shapely.box(edges[first], 0, edges[last + 1], annotated.image.height)
    return folds


def _without(annotated: AnnotatedPlane, area: BaseGeometry) -> list[Annotation]:
    """What is left to train on. Complete regions shrink, or the hidden objects would pass for background."""
    kept, hidden = [], [area]
    for annotation in annotated.annotations:
        if annotation.kind in ("object", "boundary") and area.intersects(annotation.geometry.centroid):
            hidden.append(annotation.geometry)
        else:
            kept.append(annotation)
    if not annotated.shapes("complete"):
        return kept
    unknown = shapely.union_all(shapely.buffer(hidden, 2, quad_segs=1))
    return [
        replace(a, geometry=tidy(a.geometry.difference(unknown))) if a.kind == "complete" else a for a in kept
    ]


def _windows(
    planes: list[AnnotatedPlane], areas: Shapes, side: float
) -> Iterator[tuple[AnnotatedPlane, BaseGeometry]]:
    """The few tiles of a fold that hold the most truth, each cut down to what can be checked."""
    tiles: dict[tuple[int, int, int], Shapes] = {}
    for index, annotated in enumerate(planes):
        for centre in (shape.centroid for shape in _centred(_truth(annotated), areas[index])):
            tiles.setdefault((index, int(centre.x // side), int(centre.y // side)), []).append(centre)
    for index, x, y in sorted(tiles, key=lambda key: -len(tiles[key]))[:_TILES_PER_FOLD]:
        tile = shapely.box(x * side, y * side, (x + 1) * side, (y + 1) * side).intersection(areas[index])
        checkable = [*tiles[index, x, y], *shapely.intersection(tile, planes[index].shapes("complete"))]
        yield planes[index], shapely.GeometryCollection(checkable).buffer(1).envelope.intersection(tile)


def _find(model: Model, annotated: AnnotatedPlane, window: BaseGeometry) -> Shapes:
    model = model.suited_to(annotated.image)
    left, top, right, bottom = shapely.total_bounds([window, *_centred(annotated.shapes("object"), window)])
    rows = slice(max(int(top - model.margin), 0), min(int(bottom + model.margin), annotated.image.height))
    cols = slice(max(int(left - model.margin), 0), min(int(right + model.margin), annotated.image.width))
    labels = model.find(annotated.image, rows, cols).labels
    return list(geometry.vectorize(labels, origin=(rows.start, cols.start)).values())


def _are_real(found: Shapes, annotated: AnnotatedPlane) -> list[bool]:
    """For each found object that lies in a complete region, whether it matches an outline."""
    excluded = shapely.union_all(annotated.shapes("excluded"))
    complete = shapely.union_all(annotated.shapes("complete")).difference(excluded)
    checkable = [shape for shape in found if complete.intersection(shape).area > 0.9 * shape.area]
    return [value > 0.5 for value in _best_overlaps(checkable, annotated.shapes("object"))]


def _best_overlaps(shapes: Shapes, others: Shapes) -> list[float]:
    tree = shapely.STRtree(others)
    return [max((overlap(shape, others[i]) for i in tree.query(shape)), default=0.0) for shape in shapes]
