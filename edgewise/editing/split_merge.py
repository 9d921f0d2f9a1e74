"""Split, merge and holes: what one stroke does to the objects under it.

Each function takes the objects' shapes and returns what becomes of those that it changes. A stroke that
changes nothing raises InputError, with a line that says how the gesture is made.
"""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.ops import split as cut_by

from edgewise.errors import InputError
from edgewise.geometry.curves import diameter
from edgewise.geometry.polygons import SPECK, holes, parts, tidy, weld

Replacements = dict[int, list[BaseGeometry]]
"""From an object's index to the shapes that take its place: none, one or several."""

_SLIVER = 0.04


def split(shapes: Sequence[BaseGeometry], stroke: LineString) -> Replacements:
    """The pieces of every object that the stroke crosses.

    A stroke that covers two thirds of the way across is carried on to the edge, so stopping short does no
    harm, and neither does running a little way into a neighbour.
    """
    cut = {index: _pieces(shape, stroke) for index, shape in enumerate(shapes)}
    cut = {index: pieces for index, pieces in cut.items() if len(pieces) > 1}
    if not cut:
        raise InputError("Nothing was split: draw the cut right across an object.")
    return cut


def _pieces(shape: BaseGeometry, stroke: LineString) -> list[BaseGeometry]:
    inside = stroke.intersection(shape.convex_hull).length
    if inside == 0:
        return [shape]
    pieces = parts(cut_by(shape, _lengthen(stroke, shape, inside / 2)))
    kept: list[BaseGeometry] = [p for p in pieces if p.area >= max(_SLIVER * shape.area, 2 * SPECK)]
    if len(kept) < 2:
        return [shape]
    for sliver in pieces[len(kept) :]:
        nearest = int(np.argmin(shapely.distance(sliver, kept)))
        kept[nearest] = kept[nearest].union(sliver)
    return kept


def _lengthen(stroke: LineString, shape: BaseGeometry, length: float) -> LineString:
    """Carry on straight from each end that lies in the shape."""
    points = shapely.get_coordinates(stroke)
    for _ in range(2):
        if shape.intersects(Point(points[-1])):
            behind = LineString(points).interpolate(-min(length, stroke.length / 3))
            heading = points[-1] - shapely.get_coordinates(behind)[0]
            points = np.vstack([points, points[-1] + heading * length / max(np.hypot(*heading), 1e-9)])
        points = points[::-1]
    return LineString(points)


def merge(shapes: Sequence[BaseGeometry], stroke: LineString) -> Replacements:
    """One object made of all that the stroke runs through; it takes the place of the largest.

    Narrow gaps between them are filled. Objects that lie far apart become parts of one object.
    """
    ends = shapely.multipoints(shapely.get_coordinates(stroke)[[0, -1]])
    crossed = [
        index
        for index, shape in enumerate(shapes)
        if shape.intersects(ends) or stroke.intersection(shape).length > 0.2 * diameter(shape)
    ]
    if len(crossed) < 2:
        raise InputError("Nothing was merged: drag from inside one object into another.")
    crossed.sort(key=lambda index: -shapes[index].area)
    chosen = [shapes[index] for index in crossed]
    for gap in np.geomspace(3, max(diameter(chosen[0]) / 2, 3), 4):
        merged = weld(chosen, gap)
        if isinstance(merged, Polygon):
            break
    own_holes = shapely.union_all([hole for shape in chosen for hole in holes(shape)])
    trapped = [hole for hole in holes(merged) if hole.intersection(own_holes).area < SPECK]
    others = [shape for index, shape in enumerate(shapes) if index not in crossed]
    filling = shapely.union_all([merged, *trapped]).difference(shapely.union_all(others))
    return {crossed[0]: [tidy(shapely.union_all([filling, *chosen]))]} | {index: [] for index in crossed[1:]}


def cut_hole(shapes: Sequence[BaseGeometry], hole: BaseGeometry) -> Replacements:
    """The object that holds most of an area, with that area taken out."""
    shares = [shape.intersection(hole).area for shape in shapes]
    if max(shares, default=0) < SPECK:
        raise InputError("No hole was cut: draw round the hole, inside an object.")
    index = int(np.argmax(shares))
    rest = tidy(shapes[index].difference(hole))
    if rest.is_empty:
        raise InputError("That hole would leave nothing of the object: draw it inside the outline.")
    return {index: [rest]}


def fill_hole(shapes: Sequence[BaseGeometry], point: Point) -> Replacements:
    """The object with its hole under a point closed, round any objects that lie in it."""
    for index, shape in enumerate(shapes):
        for hole in holes(shape):
            if hole.intersects(point):
                tenants = shapely.union_all([other for other in shapes if other is not shape])
                return {index: [tidy(shape.union(hole.difference(tenants)))]}
    raise InputError("There is no hole here. Draw round an area to cut one; click in a hole to fill it.")
