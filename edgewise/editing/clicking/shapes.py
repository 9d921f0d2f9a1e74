"""Shapes that could be the object under a click, by four ways that fail in different places."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numba
import numpy as np
from scipy import ndimage

from edgewise.editing.clicking.sam_prompts import SamMask
from edgewise.editing.clicking.surroundings import Surroundings
from edgewise.features.blur import blur
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.objects.watershed import watershed
from edgewise.papers.horn_berthold.best_path import best_path

Source = Literal["sam", "tree", "flood", "boundary", "colour", "proposal", "oval"]

_RAYS = 40
_RADIUS_STEP = 1.07
_RADII = 0.11, 0.17, 0.25, 0.37, 0.55, 0.8, 1.2  # in typical diameters, of the objects that are tried
_BAND = 11  # steps of radius to each side of the one that is tried
_WITHIN_GAP = 0.7  # of a shape; with less in the gap, it strays from it
_GROWTH, _LARGEST_NODE = 1.12, 0.6  # of a union over the last that was offered, and its share of the window
_BOUNDARY, _EDGE, _DEPTH = 0.75, 0.25, 0.3  # their weights in the relief that is flooded
_SEED = 0.55  # of the radius that is tried: the disc that a flood starts from
_PASSED = 0.2  # the cost of each boundary that a ray has crossed
_COLOUR, _WITH_COLOUR = 0.6, 0.4  # the weights of a change of colour, and of the boundary beside it
_WALL, _INTO_WALL = 0.8, 0.3  # the score where a ray is blocked, and its loss with each further step
_OFF_MIDDLE, _STEP_COST = 0.25, 0.03  # a contour's costs at the band's rim, and for a step of radius
_SMALLEST = 7  # pixels


@dataclass(frozen=True)
class Shape:
    """A mask on the surroundings' window, and the way that gave it."""

    mask: np.ndarray
    source: Source
    sam: SamMask | None = None

    def softened(self) -> np.ndarray:
        """The mask as values from 0 outside to 1 inside, with a half on a smooth rim."""
        return blur(self.mask, 0.9)


def shapes_round(
    around: Surroundings,
    sam_masks: Sequence[SamMask],
    box: np.ndarray | None = None,
    oval: np.ndarray | None = None,
) -> list[Shape]:
    """The connected shapes that hold the click and keep off what is taken. Many are alike.

    They are cut to the mask of a dragged `box`, and its `oval` is one of them.
    """
    shapes = [Shape(mask.logits > 0, "sam", mask) for mask in sam_masks]
    shapes += [*_tree_nodes(around), *_floods(around), *_contours(around)]
    if around.model.exists:
        shapes += _among_proposals(around, shapes)
    if oval is not None:
        shapes.append(Shape(oval, "oval"))
    free = around.free if box is None else around.free & box
    pieces = [Shape(piece_at(each.mask & free, *around.seed), each.source, each.sam) for each in shapes]
    return [each for each in pieces if np.count_nonzero(each.mask) >= _SMALLEST]


def _among_proposals(around: Surroundings, shapes: list[Shape]) -> list[Shape]:
    """The proposal or gap under the click; and the shapes that stray from a gap, kept within it."""
    under = around.proposed[around.seed]
    own = around.proposed == under
    if under:
        return [Shape(own, "proposal"), Shape(ndimage.binary_fill_holes(own), "proposal")]
    gap = blur(own, 1.5) > 0.8
    if not gap[around.seed]:
        gap = own
    areas = np.array([[np.count_nonzero(mask) for mask in (s.mask & gap, s.mask)] for s in shapes])
    strays = [shape for shape, (kept, area) in zip(shapes, areas, strict=True) if kept < _WITHIN_GAP * area]
    return [Shape(gap, "proposal"), *(Shape(shape.mask & gap, "proposal") for shape in strays[::2])]


def _tree_nodes(around: Surroundings) -> Iterator[Shape]:
    """The click's basin and the unions that hold it. The model's `inside` has no say: it missed this one."""
    basins = basins_of(around.maps, True)
    tree = candidates_of(around.maps, basins)
    owner, last = np.arange(len(tree.area)), 0
    nodes = [basins[around.seed]]
    yield Shape(basins == nodes[0], "tree")
    for first, second, union in tree.merges:
        renamed = np.arange(len(owner))
        renamed[first] = renamed[second] = union
        owner = renamed[owner]
        node = owner[nodes[0]]
        if node != nodes[-1] and _GROWTH * last < tree.area[node] < _LARGEST_NODE * basins.size:
            last = tree.area[node]
            nodes.append(node)
            yield Shape((owner == node).take(basins), "tree")


def _floods(around: Surroundings) -> Iterator[Shape]:
    """Watersheds between a disc round the click and all that is far away, or the core of a sure neighbour."""
    distance, own = around.polar[0], around.proposed[around.seed]
    is_sure = (around.scores > 0.5) & (np.arange(len(around.scores)) != own)
    others = ~around.free | (blur(is_sure[around.proposed] & (around.maps.boundary < 0.5), 2) > 0.9)
    elevation = _BOUNDARY * around.maps.boundary + _EDGE * around.edges - _DEPTH * around.maps.depth
    for radius in np.multiply(_RADII, around.size):
        box = tuple(slice(max(at - int(2 * radius) - 2, 0), at + int(2 * radius) + 3) for at in around.seed)
        seeds = np.where(
            distance[box] < max(_SEED * radius, 1), 1, 2 * (others[box] | (distance[box] > 2 * radius))
        )
        mask = np.zeros(distance.shape, bool)
        mask[box] = watershed(elevation[box], seeds, np.ones(seeds.shape, bool)) == 1
        yield Shape(mask, "flood")


def _contours(around: Surroundings) -> Iterator[Shape]:
    """The best closed paths in polar coordinates: on the boundaries, and where the click's colour ends."""
    distance, turn = around.polar
    middles = np.rint(np.log(np.maximum(np.multiply(_RADII, around.size), 2)) / np.log(_RADIUS_STEP)).astype(
        int
    )
    steps = np.arange(middles[0] - _BAND, middles[-1] + _BAND + 1)
    radii, angles = _RADIUS_STEP**steps, np.arange(_RAYS) * (2 * np.pi / _RAYS)
    points = around.point[:, None, None] + np.array([np.sin(angles), np.cos(angles)])[..., None] * radii

    def sampled(plane: np.ndarray, mode: Literal["nearest", "constant"] = "nearest") -> np.ndarray:
        return ndimage.map_coordinates(plane.astype(np.float32), points, order=1, mode=mode)

    # An object may end where the image ends or a neighbour begins, though nothing shows there.
    blocked = np.maximum.accumulate(sampled(around.free, "constant") < 0.5, axis=1)
    depth_in_wall = blocked.cumsum(axis=1)
    boundary, colours = sampled(around.maps.boundary), np.array(list(map(sampled, around.colours[:4])))
    passed = np.cumsum(np.maximum(-np.diff(boundary, axis=1, prepend=0), 0), axis=1)
    offsets = np.arange(-_BAND, _BAND + 1)
    ray = turn * _RAYS
    first = ray.astype(np.intp) % _RAYS
    for middle in np.unique(middles) - steps[0]:
        band = middle + offsets
        own = colours[..., max(middle - 2 * _BAND, 0) : middle - _BAND // 2].mean(axis=(1, 2))
        change = np.gradient(np.linalg.norm(colours[..., band] - own[:, None, None], axis=0), axis=1)
        change = np.tanh(change / max(2 * change.std(), 1e-4))
        evidence: dict[Source, np.ndarray] = {
            "boundary": (boundary - _PASSED * passed)[:, band],
            "colour": _COLOUR * change + _WITH_COLOUR * boundary[:, band],
        }
        for source, strength in evidence.items():
            score = np.where(blocked[:, band], _WALL - _INTO_WALL * depth_in_wall[:, band], strength)
            path = best_path(
                score - _OFF_MIDDLE * (offsets / _BAND) ** 2, closed=True, max_step=3, step_cost=_STEP_COST
            )
            reach = ndimage.gaussian_filter1d(radii[band][path], 0.7, mode="wrap").astype(np.float32)
            yield Shape(_within(distance, first, ray, reach), source)


@numba.njit(cache=True, nogil=True)
def _within(distance: np.ndarray, first: np.ndarray, ray: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The pixels that are nearer than the `reach` between their two rays."""
    mask, farthest = np.zeros(distance.shape, np.bool_), reach.max()
    for r in range(distance.shape[0]):
        for c in range(distance.shape[1]):
            if distance[r, c] < farthest:
                before, after = reach[first[r, c]], reach[(first[r, c] + 1) % len(reach)]
                mask[r, c] = distance[r, c] < before + (after - before) * (ray[r, c] % 1)
    return mask


@numba.njit(cache=True, nogil=True)
def piece_at(mask: np.ndarray, row: int, col: int) -> np.ndarray:
    """The part of a mask that hangs together with one of its pixels. It is empty if that is not set."""
    piece, (height, width) = np.zeros(mask.shape, np.bool_), mask.shape
    piece[row, col], pending = mask[row, col], [(row, col)]
    while pending and piece[row, col]:
        row, col = pending.pop()
        for i, j in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
            if 0 <= i < height and 0 <= j < width and mask[i, j] and not piece[i, j]:
                piece[i, j] = True
                pending.append((i, j))
    return piece
