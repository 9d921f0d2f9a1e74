"""Snapping: learn what the boundary looks like from all tracings, and move each onto it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

import numpy as np
from shapely.geometry.base import BaseGeometry

from edgewise.annotated_plane import AnnotatedPlane, Annotations, Images, annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.classes import nesting
from edgewise.geometry import curves
from edgewise.image import Image, as_image
from edgewise.image.channels import narrow_channels
from edgewise.image.contrast import Contrast, Stretched
from edgewise.papers.horn_berthold import sample_selection
from edgewise.pretrained import weights
from edgewise.pretrained.loading import sam_if_available
from edgewise.runtime.progress import Progress, part_of, silent
from edgewise.runtime.threads import serial_blas
from edgewise.settings import Settings, choose_settings
from edgewise.snapping import path_selection
from edgewise.snapping.boundary_statistics import BoundaryStatistics
from edgewise.snapping.grid import Selection, Strip
from edgewise.snapping.strokes import Snapped, Stroke

_BATCH = 64  # tracings that are snapped together; more would teach nothing new
_COMPANIONS = 10  # strips that the papers' selection compares a new stroke with
_SCOUTS = 8  # tracings whose error sets the width of the band
_FINEST = 200  # columns across an object; nobody traces more finely
_MOST_ROWS = 4000
_BAND_ERROR = 2.8  # columns of mean error that a band still holds
_HAND = 2  # screen pixels that even a steady hand is off by

Drawn = tuple[AnnotatedPlane, Annotation]


@dataclass(frozen=True)
class Snapper:
    """What the boundary looks like in one project, for snapping further strokes quickly.

    Attributes
    ----------
    error : float or None
        How far tracings lie from the boundary, over the object's size to the power `selection.GROWTH`.
    adviser : callable or None
        Gives SAM for a second opinion. With None, the snapper works alone.
    """

    settings: Settings
    error: float | None = None
    statistics: BoundaryStatistics | None = None
    companions: Sequence[Strip] = ()
    channels: Sequence[int] | None = None
    adviser: path_selection.Adviser | None = None

    @classmethod
    def fit(cls, images: Images, annotations: Annotations, settings: Settings) -> "Snapper":
        """A snapper that has learned from the user's own strokes, if there are any.

        It asks SAM only if that is loaded by now, so that no stroke waits for a download or a start.
        """
        planes = annotated_planes_of(images, annotations)
        drawn = [
            (annotated, each) for annotated in planes for each in annotated.annotations if is_traced(each)
        ]
        if not drawn:
            return cls(settings)
        *_, snapper = cls(settings)._snap_together(drawn[:: math.ceil(len(drawn) / _BATCH)])
        is_unsure = snapper.statistics and snapper.statistics.is_unsure
        if is_unsure and settings.wants_sam and weights.is_here() and (sam := sam_if_available()):
            return replace(snapper, adviser=lambda: sam)
        return snapper

    def snap(
        self, image: Image | np.ndarray, annotation: Annotation, excluded: Sequence[BaseGeometry] = ()
    ) -> Snapped:
        """The outline of one tracing, or of an outline's source tracing again, and how it came about."""
        regions = [Annotation(region, "excluded", "as_drawn") for region in excluded]
        annotated = AnnotatedPlane(as_image(image).at_plane(annotation.plane), regions)
        (stroke,), chosen, _ = self._snap_together([(annotated, annotation)])
        count = len(stroke.strips)
        return stroke.explain(chosen.paths[:count], chosen.confidences[:count], chosen.homogeneity)

    def outlines(self, drawn: Sequence[Drawn], progress: Progress) -> Iterator[Annotation]:
        """The outline of each tracing, in order. Each batch learns from those before it."""
        snapper = self
        for batch in np.array_split(np.arange(len(drawn)), math.ceil(len(drawn) / _BATCH)):
            strokes, chosen, snapper = snapper._snap_together([drawn[index] for index in batch])
            paths = iter(chosen.paths)
            yield from (stroke.outline(list(islice(paths, len(stroke.strips)))) for stroke in strokes)
            progress((batch[-1] + 1) / len(drawn))

    @serial_blas()
    def _snap_together(self, drawn: Sequence[Drawn]) -> tuple[list[Stroke], Selection, "Snapper"]:
        """The strokes, the paths through their strips in order, and a snapper that has learned from them."""
        planes = {id(annotated): annotated for annotated, _ in drawn}
        shapes = [(annotated.image, each.geometry) for annotated, each in drawn]
        channels = self.channels or narrow_channels(self.settings.channels, shapes)
        contrast = Contrast.fit([annotated.image for annotated in planes.values()], channels, shapes)
        stretched = {key: contrast.stretch(annotated.image) for key, annotated in planes.items()}
        seen = [(each, stretched[id(annotated)], annotated.ground) for annotated, each in drawn]
        error = _scout(seen) if self.error is None else self.error
        strokes = [Stroke.lay(each, source, ground, _step(each, error)) for each, source, ground in seen]
        strips = [strip for stroke in strokes for strip in stroke.strips]
        statistics = self.statistics
        match self.settings.selection:
            case "auto":
                alike = statistics is not None and statistics.colours.shape[1] == len(contrast.channels)
                chosen, statistics = path_selection.select(
                    strips, statistics if alike else None, self.adviser
                )
            case "none":
                rows = [len(strip.grid.free) for strip in strips]
                chosen = Selection([np.zeros(n) for n in rows], [np.ones(n) for n in rows], [])
            case _:
                alike_strips = [s for s in self.companions if s.pixels.shape[2] == len(contrast.channels)]
                chosen = sample_selection.select(strips + alike_strips, self.settings)
        learned = Snapper(self.settings, error, statistics, strips[:_COMPANIONS], channels, self.adviser)
        return strokes, chosen, learned


def is_traced(annotation: Annotation) -> bool:
    """Whether it comes from a stroke along a boundary, which is what a snapper learns from."""
    return annotation.is_rough or bool(annotation.tracing and annotation.origin in ("snapped", "as_drawn"))


def _scout(seen: Sequence[tuple[Annotation, Stretched, BaseGeometry]]) -> float:
    """Estimate `Snapper.error`: double the band for as long as that finds the boundary much further off."""
    every = math.ceil(len(seen) / _SCOUTS)
    scouts = [(replace(each, band=None), source, ground) for each, source, ground in seen[::every]]
    size = float(np.median([_size(each) for each, _, _ in scouts]))

    @cache
    def distance(downscale: float) -> float:
        strips = [
            Stroke.lay(each, source, ground, _fitting_downscale(each, downscale)).strips[0]
            for each, source, ground in scouts
        ]
        return path_selection.distance(strips) * downscale

    downscale = max(size / _FINEST, 1)
    while size / downscale > 40:
        wider = distance(2 * downscale)
        if wider <= 5 * downscale or wider <= 1.6 * distance(downscale):
            break
        downscale *= 2
    return distance(downscale) / size**path_selection.GROWTH if downscale > 1 else 0


def _step(annotation: Annotation, error: float) -> float:
    """The distance between a grid's columns: pixels, unless the tracing is too rough for a band of those."""
    expected = max(error * _size(annotation) ** path_selection.GROWTH, _HAND / (annotation.zoom or np.inf))
    return _fitting_downscale(annotation, min(expected / _BAND_ERROR, _size(annotation) / 12))


def _fitting_downscale(annotation: Annotation, downscale: float) -> float:
    downscale = max(downscale, annotation.geometry.length / _MOST_ROWS)
    return downscale if downscale > 1.25 else 1


def _size(annotation: Annotation) -> float:
    return max(curves.diameter(annotation.geometry) or annotation.geometry.length / 3, 1)


def snap(
    images: Images,
    annotations: Annotations,
    *,
    settings: Settings | None = None,
    progress: Progress = silent,
    **options: object,
) -> list[list[Annotation]]:
    """Each image's annotations, with the rough tracings moved onto the true boundary.

    Parameters
    ----------
    images : list of Image, or of (H, W) or (H, W, C) ndarray
    annotations : list of lists of Annotation
        One list for each image.
    settings : Settings, optional
    progress : callable, optional
        Called with the share that is done, from 0 to 1.
    **options
        Fields of `Settings`, such as `selection="extended"`.

    Returns
    -------
    list of lists of Annotation
        In the same order. Whatever is not a rough tracing comes back unchanged.

    Examples
    --------
    >>> from edgewise import synthetic
    >>> image, truth = synthetic.cells()
    >>> (outlines,) = edgewise.snap([image], [synthetic.rough_tracings(truth, 3)])
    >>> [each.origin for each in outlines]
    ['snapped', 'snapped', 'snapped']
    """
    settings = choose_settings(settings, options)
    adviser = partial(sam_if_available, part_of(progress, 0, 0.5)) if settings.wants_sam else None
    snapper = Snapper(settings, adviser=adviser)
    # Copies tell apart one annotation that is listed for two images.
    copies = [[replace(each) if each.is_rough else each for each in drawn] for drawn in annotations]
    planes = annotated_planes_of(images, copies)
    rough = [(annotated, each) for annotated in planes for each in annotated.annotations if each.is_rough]
    # The edge of a nucleus does not look like that of its cell.
    nested, moved = nesting(annotations), dict[int, Annotation]()
    for is_inner in False, True:
        level = [pair for pair in rough if bool(pair[1].inside or pair[1].class_name in nested) == is_inner]
        shares = (0.5 + 0.5 * count / max(len(rough), 1) for count in (len(moved), len(moved) + len(level)))
        outlines = snapper.outlines(level, part_of(progress, *shares)) if level else ()
        moved |= {id(each): outline for (_, each), outline in zip(level, outlines, strict=True)}
    return [[moved.get(id(each), each) for each in drawn] for drawn in copies]
