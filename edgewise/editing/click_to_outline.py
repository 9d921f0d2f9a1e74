"""Outline the object that clicks or a box point out."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage
from shapely import Point, affinity
from shapely.geometry.base import BaseGeometry
from skimage import measure

from edgewise import geometry
from edgewise.editing.clicking import ranking
from edgewise.editing.clicking.prompt import Prompt
from edgewise.editing.clicking.sam_prompts import SamPyramid
from edgewise.editing.clicking.shapes import Shape, piece_at, shapes_round
from edgewise.editing.clicking.surroundings import Scene, Surroundings
from edgewise.errors import InputError
from edgewise.geometry import polygons
from edgewise.geometry.curves import diameter
from edgewise.geometry.polygons import middle, parts, tidy
from edgewise.runtime.threads import serial_blas

_ALTERNATIVES = 4
_SAME, _ALIKE = 0.7, 0.85  # IoU between two shapes that give one answer, and between two answers
_SHARPNESS = 12  # of the shapes' votes, per unit of merit
_FARTHER = 3  # times the usual reach, for an object that does not fit in it
_AKIN = 0.35  # IoU with the best shape, from which another has a say in the outline
_DISOBEYING = 0.3  # the merit that a shape loses for each click that it goes against
_SUPPORTING = 0.4, 0.85  # IoU from which one shape supports another, and does so fully
_OWN_VOTE = 0.3  # the power of a shape's own vote, beside its support
_TOWARDS_PART = 0.3  # of the way from an outline's middle to the part that is added
_PLAIN = 1e-3  # the range of colours below which nothing shows


@serial_blas()
def pick(scene: Scene, prompt: Prompt, sam: SamPyramid | None = None) -> list[BaseGeometry]:
    """The outlines that a prompt may mean, the likeliest first. Raises `InputError` if there is none.

    They keep off what is taken. SAM has a say only where its embeddings are ready, so this never waits.
    """
    if not geometry.image_box(scene.map_cache.image.shape).intersects(Point(prompt.latest or prompt.middle)):
        raise InputError("Click inside the image.")
    if prompt.outline:
        return _changed(scene, prompt, sam)
    if shapely.intersects(scene.taken, Point(prompt.middle)).any():
        raise InputError("This spot is already outlined or excluded.")
    around = surroundings_of(scene, prompt)
    fields = _ranked(around, shapes_of(around, prompt, sam), prompt)
    if fields and not prompt.box and around.cuts(fields[0] > 0):
        around = scene.round_about(prompt.middle, _FARTHER * scene.reach)
        around = replace(around, size=2 * around.size)
        fields = _ranked(around, shapes_of(around, prompt, sam), prompt)
    outlines = [area for field in fields if (area := _outline(field, around, scene))]
    if not outlines or np.ptp(around.colours, axis=(1, 2)).max() < _PLAIN:
        raise InputError("No boundary shows round this spot. Trace the object instead.")
    return _distinct(outlines)


def _distinct(outlines: list[BaseGeometry]) -> list[BaseGeometry]:
    kept: list[BaseGeometry] = []
    for area in filter(None, outlines):
        if all(polygons.overlap(area, other) < _ALIKE for other in kept):
            kept.append(area)
    return kept


def surroundings_of(scene: Scene, prompt: Prompt) -> Surroundings:
    """The surroundings of a first click, or of a box. A box tells the size better than the model does."""
    extent = np.diff(prompt.bounds.reshape(2, 2), axis=0)[0]
    around = scene.round_about(prompt.middle, 0.6 * extent.max())
    return (
        replace(around, size=max(extent.prod() ** 0.5 / around.window.downscale, 3)) if prompt.box else around
    )


def shapes_of(around: Surroundings, prompt: Prompt, sam: SamPyramid | None) -> list[Shape]:
    """The shapes that a prompt may mean."""
    masks = sam.masks(prompt, around.window) if sam else []
    if not prompt.box:
        return shapes_round(around, masks)
    left, top, right, bottom = prompt.box
    box = shapely.box(*prompt.box).buffer(around.window.downscale, join_style="mitre")
    oval = affinity.scale(Point(prompt.middle).buffer(0.5), right - left, bottom - top)
    within, oval = (around.window.rasterize([each]) > 0 for each in (box, oval))
    return shapes_round(around, masks, within, oval)


def _changed(scene: Scene, prompt: Prompt, sam: SamPyramid | None) -> list[BaseGeometry]:
    """The outline with a part added round the latest click, or taken away there."""
    outline, latest = prompt.outline, prompt.latest
    assert outline and latest
    is_added = latest in prompt.inside
    if outline.intersects(Point(latest)) == is_added:
        raise InputError(
            "Click outside the outline to add to it."
            if is_added
            else "Click inside the outline to take from it."
        )
    if is_added and shapely.intersects(scene.taken, Point(latest)).any():
        raise InputError("This spot is already outlined or excluded.")
    heart = middle(
        outline if is_added else outline - Point(latest).buffer(0.4 * diameter(outline)) or outline
    )
    prompt = replace(prompt, inside=(heart.coords[0], *prompt.inside))
    around = scene.round_about(prompt.middle, 1.2 * np.abs(prompt.bounds - np.tile(prompt.middle, 2)).max())
    own = around.window.rasterize([outline]) > 0
    around = replace(around, free=around.free | own)
    there = replace(around, point=around.point_of(latest), free=around.free & (own != is_added))

    shapes = [
        replace(s, mask=s.mask | own if is_added else s.mask & own) for s in shapes_of(around, prompt, sam)
    ]
    for part in shapes_of(there, Prompt(inside=(latest,)), sam):
        mask = own | _closed(own | part.mask) & around.free if is_added else ~_closed(~own | part.mask)
        shapes.append(replace(part, mask=mask))
    shapes = [replace(each, mask=piece_at(each.mask, *around.seed)) for each in shapes]
    shapes = [each for each in shapes if each.mask.any() and each.mask[there.seed] == is_added]
    # The ranking expects a click near the middle of the object.
    around = replace(
        around, point=around.point + (there.point - around.point) * (_TOWARDS_PART if is_added else 0)
    )
    outlines = []
    for field in _ranked(around, shapes, prompt):
        if area := _outline(field, around, scene):
            changed = outline | area if is_added else outline & area.buffer(around.window.downscale / 2)
            outlines.append(tidy(changed))
    if not any(outlines):
        raise InputError("No part of the object shows here. Redraw that stretch instead.")
    return _distinct(outlines)


def _closed(mask: np.ndarray) -> np.ndarray:
    """The mask without cracks."""
    return ndimage.minimum_filter(ndimage.maximum_filter(mask, 3), 3)


def _ranked(around: Surroundings, shapes: list[Shape], prompt: Prompt) -> list[np.ndarray]:
    """Distinct answers as fields that are above 0 inside, the best first."""
    if not shapes:
        return []
    masks = np.array([shape.mask for shape in shapes])
    overlap = ranking.overlaps(masks)
    merit = ranking.merits(ranking.ranking_inputs(around, shapes, overlap, prompt.box))
    for wanted, points in ((True, prompt.inside[1:]), (False, prompt.outside)):
        for xy in points:
            merit -= _DISOBEYING * (masks[:, *np.rint(around.point_of(xy)).astype(int)] != wanted)
    return [_blend(shapes, votes) for votes in _elect(merit, overlap)]


def _elect(merit: np.ndarray, overlap: np.ndarray) -> list[np.ndarray]:
    """For each answer in turn, the shapes' shares in it: those that are like the best that is left."""
    votes, is_left = np.exp(_SHARPNESS * (merit - merit.max()).astype(float)), np.ones(len(merit), bool)
    answers: list[np.ndarray] = []
    while is_left.any() and len(answers) < _ALTERNATIVES:
        support = np.interp(overlap, _SUPPORTING, (0, 1)) @ (votes * is_left)
        best = (support * votes**_OWN_VOTE * is_left).argmax()
        # The first answer hedges between rivals. The others must differ from it.
        akin = is_left & (overlap[best] > (_SAME if answers else _AKIN))
        answers.append(votes * akin / (votes @ akin))
        is_left &= overlap[best] <= _SAME
    return answers


def _blend(shapes: list[Shape], shares: np.ndarray) -> np.ndarray:
    voters = np.flatnonzero(shares > 0.02)
    return sum(shares[index] * shapes[index].softened() for index in voters) / shares[voters].sum() - 0.5


def _outline(field: np.ndarray, around: Surroundings, scene: Scene) -> BaseGeometry | None:
    """The largest area in which a field is above 0, without holes and less what is taken."""
    boxes = ndimage.find_objects((field > 0).astype(np.uint8))
    if not boxes:
        return None
    rows, cols = (slice(max(side.start - 1, 0), side.stop + 1) for side in boxes[0])
    # An object that the image's edge cuts reaches that edge.
    padded = np.pad(np.pad(field[rows, cols], 1, "edge"), 1, constant_values=-1)
    ring = np.add(max(measure.find_contours(padded, 0), key=len), (rows.start - 2, cols.start - 2))
    drawn = geometry.to_xy(around.window.to_image(ring))
    area = geometry.clean_polygon(drawn, scene.map_cache.image.shape).simplify(0.1 * around.window.downscale)
    near = [
        each for each, meets in zip(scene.taken, shapely.intersects(area, scene.taken), strict=True) if meets
    ]
    return next(iter(parts(tidy(area - shapely.union_all(near) if near else area))), None)
