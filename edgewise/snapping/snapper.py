"""Snapping: learn what the boundary looks like from all tracings, and move each onto it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from shapely.geometry.base import BaseGeometry

from edgewise import curves
from edgewise.annotations import Annotation
from edgewise.contrast import Contrast
from edgewise.image import Image, as_image
from edgewise.progress import Progress, silent
from edgewise.settings import Settings, choose_settings
from edgewise.sheets import Annotations, Images, Sheet, sheets_of
from edgewise.snapping import published, selection
from edgewise.snapping.appearance import Look
from edgewise.snapping.grid import Selection, Strip
from edgewise.snapping.strokes import Snapped, Stroke
from edgewise.threads import parallel_map

_BATCH = 64  # tracings that are snapped together; more would teach nothing new
_COMPANIONS = 10  # strips that the papers' selection compares a new stroke with

Drawn = tuple[Sheet, Annotation]


@dataclass(frozen=True)
class Snapper:
    """What the boundary looks like in one project, for snapping further strokes quickly."""

    settings: Settings
    look: Look | None = None
    companions: Sequence[Strip] = ()

    @classmethod
    def fit(cls, images: Images, annotations: Annotations, settings: Settings) -> "Snapper":
        """Learn from tracings and outlines, if there are any."""
        drawn = [
            (sheet, each)
            for sheet in sheets_of(images, annotations)
            for each in sheet.annotations
            if each.is_trusted and each.kind in ("object", "boundary")
        ]
        drawn.sort(key=lambda pair: pair[1].origin not in ("traced", "snapped"))
        if not drawn:
            return cls(settings)
        strokes = cls(settings)._lay(drawn[:_BATCH])
        _, look = cls(settings)._select(strokes)
        return cls(settings, look, [stroke.strips[0] for stroke in strokes[:_COMPANIONS]])

    def snap(
        self, image: Image | np.ndarray, annotation: Annotation, excluded: Sequence[BaseGeometry] = ()
    ) -> Snapped:
        """Snap one tracing, or an outline's source tracing again."""
        regions = [Annotation(region, "excluded", "as_drawn") for region in excluded]
        (stroke,) = self._lay([(Sheet(as_image(image).at_plane(annotation.plane), regions), annotation)])
        chosen, _ = self._select([stroke])
        count = len(stroke.strips)
        return stroke.explain(chosen.paths[:count], chosen.confidences[:count], chosen.homogeneity)

    def _outlines(self, drawn: Sequence[Drawn], progress: Progress) -> Iterator[Annotation]:
        snapper = self
        for batch in np.array_split(np.arange(len(drawn)), -(-len(drawn) // _BATCH)):
            strokes = snapper._lay([drawn[index] for index in batch])
            chosen, look = snapper._select(strokes)
            paths = iter(chosen.paths)
            yield from (stroke.outline(list(islice(paths, len(stroke.strips)))) for stroke in strokes)
            snapper = replace(snapper, look=look)
            progress((batch[-1] + 1) / len(drawn))

    def _lay(self, drawn: Sequence[Drawn]) -> list[Stroke]:
        sheets = {id(sheet): sheet for sheet, _ in drawn}
        contrast = Contrast.fit([sheet.image for sheet in sheets.values()], self.settings.channels)
        views = {key: contrast.view(sheet.image) for key, sheet in sheets.items()}
        return [Stroke.lay(each, views[id(sheet)], sheet.ground, _step(each)) for sheet, each in drawn]

    def _select(self, strokes: Sequence[Stroke]) -> tuple[Selection, Look | None]:
        strips = [strip for stroke in strokes for strip in stroke.strips]
        match self.settings.selection:
            case "auto":
                return selection.select(strips, self.look)
            case "none":
                rows = [len(strip.grid.free) for strip in strips]
                return Selection([np.zeros(n) for n in rows], [np.ones(n) for n in rows], []), None
            case _:
                return published.select([*strips, *self.companions], self.settings), None


def _step(annotation: Annotation) -> float:
    return max(1.0, annotation.geometry.length / 600, 0.5 / (annotation.zoom or 1))


def snap(
    images: Images,
    annotations: Annotations,
    *,
    settings: Settings | None = None,
    progress: Progress = silent,
    **options: object,
) -> list[list[Annotation]]:
    """Move each image's rough tracings onto the true boundary.

    The lists keep their order, and whatever is not a rough tracing comes back unchanged. `options` are
    fields of `Settings`.
    """
    snapper = Snapper(choose_settings(settings, options))
    rough = [
        (sheet, each)
        for sheet in sheets_of(images, annotations)
        for each in sheet.annotations
        if each.is_rough
    ]
    outlines = snapper._outlines(rough, progress) if rough else ()
    moved = {(id(each)): outline for (_, each), outline in zip(rough, outlines, strict=True)}
    return [[moved.get(id(each), each) for each in drawn] for drawn in annotations]
