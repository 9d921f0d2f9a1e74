"""Shapes, curves and contours, and the conversion between shapes and label arrays."""

from edgewise.geometry.conversion import (
    are_clean,
    checked_xy,
    clean_polygon,
    image_box,
    polygons_of,
    rasterize,
    renumbered,
    row_runs,
    to_points,
    to_xy,
    vectorize,
)

__all__ = [
    "are_clean",
    "checked_xy",
    "clean_polygon",
    "image_box",
    "polygons_of",
    "rasterize",
    "renumbered",
    "row_runs",
    "to_points",
    "to_xy",
    "vectorize",
]
