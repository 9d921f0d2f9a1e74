"""Redraw part of an outline. Neighbours that shared the old stretch share the new one."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import LinearRing, LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.ops import substring

from edgewise.editing.split_merge import Replacements
from edgewise.errors import InputError
from edgewise.geometry.curves import diameter
from edgewise.geometry.polygons import SPECK, overlap, parts, tidy, weld

_TOUCHING = 1.5
"""Outlines that were snapped one by one share an edge to within this many pixels."""


def redraw(
    shapes: Sequence[BaseGeometry], stroke: LineString, *, preferred: int | None = None
) -> Replacements:
    """The objects that change when the stroke replaces the stretch of outline between its ends.

    Parameters
    ----------
    preferred
        The index of the object to change, if the stroke starts and ends near it. Otherwise it is the one
        whose outline passes nearest to both ends. It comes first in the result.
    """
    index, part, ring = _target(shapes, stroke, preferred)
    old, before = shapes[index], Polygon(ring)
    after = _reroute(before, _trim(stroke, ring))
    outside, inside = after.difference(before), before.difference(after)
    gained, lost = (outside, inside) if ring == part.exterior else (inside, outside)
    lost = lost.intersection(part)
    new = tidy(_with_ring(part, ring, after).union(old.difference(part)))
    if new.is_empty or gained.area + lost.area < SPECK:
        raise InputError("The outline already runs there.")

    neighbours = {i: shape for i, shape in enumerate(shapes) if i != index}
    inherited = _share_out(tidy(lost), ring, neighbours)
    changed: Replacements = {index: [new]}
    for i, shape in neighbours.items():
        if i in inherited or shape.intersection(gained).area >= SPECK:
            grown = weld([shape, inherited[i]], 2 * _TOUCHING) if i in inherited else shape
            rest = parts(tidy(grown.difference(new)))[: len(parts(shape))]
            changed[i] = [shapely.union_all(rest)] if rest else []
    return changed


def _target(
    shapes: Sequence[BaseGeometry], stroke: LineString, preferred: int | None
) -> tuple[int, Polygon, LinearRing]:
    """The object that the stroke starts and ends on: its index, the part, and its outer edge or a hole's."""
    candidates = []
    ends = shapely.points(shapely.get_coordinates(stroke)[[0, -1]])
    for index, shape in enumerate(shapes):
        for part in parts(shape):
            for ring in shapely.get_rings(part):
                trimmed = shapely.points(shapely.get_coordinates(_trim(stroke, ring))[[0, -1]])
                if ring.distance(trimmed).max() <= max(4, 0.25 * diameter(Polygon(ring))):
                    candidates.append((index != preferred, ring.distance(ends).sum(), index, part, ring))
    if not candidates:
        raise InputError("Nothing was redrawn: start and end the stroke on the same outline.")
    return min(candidates, key=lambda candidate: candidate[:3])[2:]


def _with_ring(part: Polygon, ring: LinearRing, area: BaseGeometry) -> BaseGeometry:
    """The part, with the edge of `area` in the place of one of its rings."""
    shell, *holes = (area if each == ring else Polygon(each) for each in shapely.get_rings(part))
    return shell.difference(shapely.union_all(holes))


def _trim(stroke: LineString, ring: LinearRing) -> LineString:
    """Drop the short tails by which the stroke overshoots the outline."""
    along = stroke.project(shapely.points(shapely.get_coordinates(stroke.intersection(ring))))
    start = min(along[along < 0.3 * stroke.length], default=0)
    end = max(along[along > 0.7 * stroke.length], default=stroke.length)
    return substring(stroke, start, end)


def _reroute(part: Polygon, stroke: LineString) -> BaseGeometry:
    """The stroke closed by one of the two arcs between its ends: whichever changes the object less."""
    ring, points = LineString(part.exterior), shapely.get_coordinates(stroke)
    start, end = (ring.project(Point(point)) for point in points[[0, -1]])
    if start > end:
        start, end, points = end, start, points[::-1]
    ways_back = [[(end, start)], [(end, ring.length), (0, start)]]
    closed = []
    for way in ways_back:
        arc = shapely.get_coordinates([substring(ring, *stretch) for stretch in way])
        filled = shapely.make_valid(Polygon(np.vstack([points, arc])), method="structure")
        closed.append(next(iter(parts(filled)), Polygon()))
    return max(closed, key=lambda shape: overlap(shape, part))


def _share_out(
    lost: BaseGeometry, old: LinearRing, neighbours: dict[int, BaseGeometry]
) -> dict[int, BaseGeometry]:
    """Share out a lost area: each point goes to whoever lay across the nearest bit of the old edge."""
    edge = old.intersection(lost.buffer(0.01)).segmentize(1)
    sites = shapely.points(np.unique(shapely.get_coordinates(edge).round(2), axis=0))
    if len(sites) < 2 or not neighbours:
        return {}
    distances = np.array([shape.distance(sites) for shape in neighbours.values()])
    owners = np.where(distances.min(0) <= _TOUCHING, np.array(list(neighbours))[distances.argmin(0)], -1)
    cells = shapely.get_parts(
        shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=lost, ordered=True)
    )
    shares = {
        int(owner): tidy(shapely.union_all(shapely.make_valid(cells[owners == owner])).intersection(lost))
        for owner in np.unique(owners[owners >= 0])
        if (owners == owner).sum() > 2 * _TOUCHING  # more than a corner that happens to be near
    }
    return {owner: share for owner, share in shares.items() if not share.is_empty}
