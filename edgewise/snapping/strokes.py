"""From an annotation to strips, and from the chosen paths back to an outline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import LineString
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.geometry import curves
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow, bilinear
from edgewise.runtime.progress import heartbeat
from edgewise.snapping.cut_by_border import reach_edges
from edgewise.snapping.grid import Grid, Strip

HALF_WIDTH = 8
_CONTEXT = 16


@dataclass(frozen=True)
class Snapped:
    """An outline, and how its longest curve came about. Points are (row, col) in the image.

    Attributes
    ----------
    grid, corrected_grid : (N, K, 2) ndarray
        The samples round the tracing, and the same rows centred on the outline.
    curve : (N, 2) ndarray
    confidence : (N,) ndarray
        0 to 1.
    path : (N,) ndarray
        The column of `grid` that the outline passes through.
    before, after : (N, K, C) ndarray
        The image under the two grids, 0 to 1.
    band : float
        How far the grid reaches to either side, in pixels.
    """

    outline: Annotation
    grid: np.ndarray
    corrected_grid: np.ndarray
    curve: np.ndarray
    confidence: np.ndarray
    path: np.ndarray
    before: np.ndarray
    after: np.ndarray
    homogeneity: list[float]
    band: float
    closed: bool


@dataclass(frozen=True)
class Stroke:
    """An annotation with a strip for each of its curves, all in one window."""

    annotation: Annotation
    drawn: BaseGeometry
    image_shape: tuple[int, int]
    window: ScaledWindow
    strips: list[Strip]

    @classmethod
    def lay(
        cls, annotation: Annotation, source: Stretched, ground: BaseGeometry, downscale: float
    ) -> "Stroke":
        """A stroke with grids whose columns are `downscale` pixels apart, unless it asks for a band."""
        heartbeat()
        drawn = _joined(as_drawn(annotation, source.image.shape), source.image.shape)
        half_width = HALF_WIDTH
        if annotation.band is not None:
            downscale = max(annotation.band / HALF_WIDTH, 1)
            half_width = max(round(annotation.band / downscale), 1)
        window = ScaledWindow.around(drawn.bounds, downscale, half_width + _CONTEXT)
        pixels = source.read(window)
        strips = []
        for points, closed in curves.curves_of(drawn):
            centres = curves.resample(window.from_image(points), closed)
            free = curves.lies_on(ground, window.to_image(centres))
            grid = Grid(centres, curves.normals(centres, closed, 3), half_width, closed, free)
            strips.append(Strip(pixels, grid))
        return cls(annotation, drawn, source.image.shape, window, strips)

    def outline(self, paths: Sequence[np.ndarray]) -> Annotation:
        """The annotation moved onto the paths. One that they would ruin stays where it was drawn."""
        lines = iter(self._placed(strip, path) for strip, path in zip(self.strips, paths, strict=True))
        tolerance = 0.05 * self.window.downscale
        if isinstance(self.drawn, LineString):
            shape = LineString(geometry.to_xy(next(lines)).round(2)).simplify(tolerance)
        else:
            parts = []
            for part in shapely.get_parts(self.drawn):
                shell, *holes = (
                    geometry.clean_polygon(geometry.to_xy(next(lines)), self.image_shape)
                    for _ in shapely.get_rings(part)
                )
                parts.append(_joined(_lobes(shell), self.image_shape).difference(shapely.union_all(holes)))
            shape = shapely.set_precision(shapely.union_all(parts).simplify(tolerance), 0.01)
            shape = shapely.set_precision(geometry.polygons_of(shape), 0)
            if shape.area < 0.2 * self.drawn.area:
                shape = self.drawn
        tracing = self.annotation.tracing or _single_curve(self.drawn)
        return replace(self.annotation, geometry=shape, origin="snapped", tracing=tracing)

    def explain(
        self, paths: Sequence[np.ndarray], confidences: Sequence[np.ndarray], homogeneity: list[float]
    ) -> Snapped:
        """The outline, with the grids and the confidence of its longest curve."""
        longest = int(np.argmax([len(path) for path in paths]))
        strip, path = self.strips[longest], paths[longest]
        grid = strip.grid
        corrected = replace(grid, centres=grid.follow(path))
        return Snapped(
            outline=self.outline(paths),
            grid=self.window.to_image(grid.points),
            corrected_grid=self.window.to_image(corrected.points),
            curve=self._curve(grid, path),
            confidence=confidences[longest],
            path=path + grid.half_width,
            before=bilinear(strip.pixels, grid.points).clip(0, 1),
            after=bilinear(strip.pixels, corrected.points).clip(0, 1),
            homogeneity=homogeneity,
            band=grid.half_width * self.window.downscale,
            closed=grid.closed,
        )

    def _placed(self, strip: Strip, path: np.ndarray) -> np.ndarray:
        """The curve along a path. Where snapping has moved a ring, it may also reach the image's edge."""
        curve = self._curve(strip.grid, path)
        if strip.grid.closed and path.any():
            return reach_edges(curve, strip.pixels, self.window, self.image_shape)
        return curve

    def _curve(self, grid: Grid, path: np.ndarray) -> np.ndarray:
        return self.window.to_image(grid.follow(curves.smooth(path, grid.closed, 1) * grid.free))


def as_drawn(annotation: Annotation, shape: tuple[int, int]) -> BaseGeometry:
    """The part of the user's own stroke that lies on the image."""
    if annotation.kind == "boundary":
        line = annotation.tracing or annotation.geometry
        drawn = LineString(np.clip(shapely.get_coordinates(line), 0, shape[::-1]))
    else:
        stroke = None if annotation.is_rough else annotation.tracing
        drawn = geometry.clean_polygon(stroke or annotation.geometry, shape)
    if drawn.length == 0:
        raise InputError("the stroke encloses nothing on the image: draw round an object")
    return drawn


def _joined(shape: BaseGeometry, image_shape: tuple[int, int]) -> BaseGeometry:
    """Where a stroke crosses itself at a narrow waist, its lobes are still one object with one outline."""
    if not isinstance(shape, shapely.MultiPolygon):
        return shape
    vertices = np.concatenate([shapely.get_coordinates(part.exterior)[1:] for part in shape.geoms])
    corners, counts = np.unique(vertices, axis=0, return_counts=True)
    waists = shapely.buffer(shapely.points(corners[counts > 1]), 1, quad_segs=2)
    return geometry.clean_polygon(shapely.union_all([shape, *waists]), image_shape)


def _lobes(area: BaseGeometry) -> BaseGeometry:
    """Without the small loops that a moved curve throws off where its normals cross."""
    parts = shapely.get_parts(area)
    return shapely.union_all(parts[shapely.area(parts) >= 0.1 * area.area])


def _single_curve(drawn: BaseGeometry) -> LineString | None:
    rings = [drawn] if isinstance(drawn, LineString) else shapely.get_rings(shapely.get_parts(drawn))
    return LineString(rings[0].coords) if len(rings) == 1 else None
