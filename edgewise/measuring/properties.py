"""Shape and intensity of every object, defined as in scikit-image's `regionprops`.

Each property comes from sums, extremes and a convex hull. Those of an image's strips combine exactly,
so no object has to be in memory whole, and all objects are handled at once.
"""

from dataclasses import dataclass, replace

import numpy as np

from edgewise.geometry import to_xy
from edgewise.geometry.runs import find_runs
from edgewise.measuring.hulls import Hulls

Columns = dict[str, np.ndarray]
"""A table with one row per object. Intensities are (n, channels) and everything else is (n,)."""

LENGTH_POWERS = {
    "area": 2,
    "equivalent_diameter": 1,
    "major_axis": 1,
    "minor_axis": 1,
    "max_feret": 1,
    "min_feret": 1,
    "perimeter": 1,
    "circularity": 0,
    "solidity": 0,
    "angle": 0,
}
"""The shape properties, each with the power of length in its unit."""

INTENSITIES = ("mean", "total", "min", "max")

_STEPS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])
_COMBINE: dict[str, np.ufunc] = {"min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class Tally:
    """What one strip holds of each object that it meets."""

    labels: np.ndarray
    sums: Columns
    hull_points: np.ndarray
    hull_labels: np.ndarray


def tally(labels: np.ndarray, above: np.ndarray, pixels: np.ndarray, rim: np.ndarray, top: int) -> Tally:
    """The sums over each object in a strip of an image.

    Parameters
    ----------
    labels : (h, W) ndarray of int
        Objects are positive.
    above : (W,) ndarray of int
        The row of labels before the strip; zeros at the top of the image.
    pixels : (h, W, C) ndarray
        Raw values.
    rim : (h, W) ndarray of bool
        Pixels on the edge of the measured area.
    top : int
        The strip's first row in the image.
    """
    height, width = labels.shape
    runs = find_runs(labels)
    first = runs.row * width + runs.start
    inside = np.flatnonzero(runs.label > 0)
    order = inside[np.argsort(runs.label[inside], kind="stable")]
    runs = replace(runs, row=runs.row + top)[order]
    channels = np.ascontiguousarray(pixels.reshape(labels.size, -1).T)

    def along_runs(combine: np.ufunc, dtype: type | None = None) -> np.ndarray:
        return np.array([combine.reduceat(each, first, dtype=dtype)[order] for each in channels], float).T

    def count(is_set: np.ndarray) -> np.ndarray:
        return np.diff(np.searchsorted(np.flatnonzero(is_set), np.r_[first, labels.size]))[order]

    padded = np.zeros((height + 1, width + 2), labels.dtype)
    padded[0, 1:-1], padded[1:, 1:-1] = above, labels
    entries = [count(labels != padded[1 - down :, 1 - across :][:height, :width]) for down, across in _STEPS]
    length = (runs.stop - runs.start).astype(float)
    row, col = runs.row.astype(float), (runs.start + runs.stop - 1) / 2
    moments = np.stack([row, col, row**2, col**2 + (length**2 - 1) / 12, row * col], axis=1)
    found, owner, sums = _by_label(
        runs.label,
        {
            "pixels": length,
            "moments": moments * length[:, None],
            "entries": np.column_stack(entries),
            "rim": count(rim),
            "total": along_runs(np.add, float),
            **{name: along_runs(combine) for name, combine in _COMBINE.items()},
        },
    )
    hulls = Hulls.of_runs(runs, owner)
    return Tally(found, sums, hulls.points, found[hulls.owner])


def properties(tallies: list[Tally], spacing: np.ndarray) -> Columns:
    """One row of properties per object, in the order of the labels, from the tallies of an image's strips.

    `spacing` is a pixel's (height, width), and gives the lengths their unit. `x`, `y`, `box_width` and
    `box_height` stay in pixels. `angle` runs anticlockwise from the x axis to the major axis, in degrees.
    """
    labels, _, sums = _by_label(
        np.concatenate([part.labels for part in tallies]),
        {name: np.concatenate([part.sums[name] for part in tallies]) for name in tallies[0].sums},
    )
    owner = np.searchsorted(labels, np.concatenate([part.hull_labels for part in tallies]))
    order = np.argsort(owner, kind="stable")
    hulls = Hulls(np.concatenate([part.hull_points for part in tallies])[order], owner[order])
    least, greatest = hulls.bounds()
    min_feret, max_feret = hulls.feret_diameters(spacing)

    area = sums["pixels"] * spacing.prod()
    perimeter = sums["entries"] @ _crofton_weights(spacing)
    return {
        "object": labels,
        **_ellipses(sums["moments"] / sums["pixels"][:, None], spacing),
        "area": area,
        "equivalent_diameter": np.sqrt(4 * area / np.pi),
        "max_feret": max_feret,
        "min_feret": min_feret,
        "perimeter": perimeter,
        "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),
        "solidity": sums["pixels"] / hulls.pixel_counts(),
        "box_height": (greatest - least)[:, 0],
        "box_width": (greatest - least)[:, 1],
        "on_border": sums["rim"] > 0,
        "mean": sums["total"] / sums["pixels"][:, None],
        **{name: sums[name] for name in ("total", "min", "max")},
    }


def _by_label(labels: np.ndarray, columns: Columns) -> tuple[np.ndarray, np.ndarray, Columns]:
    """The distinct labels, the index among them of each sorted row, and the rows of each label combined."""
    order = np.argsort(labels, kind="stable")
    distinct, first, owner = np.unique(labels[order], return_index=True, return_inverse=True)
    combined = {
        name: _COMBINE.get(name, np.add).reduceat(rows[order], first) for name, rows in columns.items()
    }
    return distinct, owner, combined


def _ellipses(moments: np.ndarray, spacing: np.ndarray) -> Columns:
    row, col, row_row, col_col, row_col = moments.T
    yy, xx = (row_row - row**2) * spacing[0] ** 2, (col_col - col**2) * spacing[1] ** 2
    xy = (row_col - row * col) * spacing.prod()
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    x, y = to_xy(moments[:, :2]).T
    return {
        "x": x,
        "y": y,
        "major_axis": 4 * np.sqrt(np.maximum(middle + spread, 0)),
        "minor_axis": 4 * np.sqrt(np.maximum(middle - spread, 0)),
        "angle": np.degrees(np.arctan2(-2 * xy, xx - yy) / 2).round(6) % 180,
    }


def _crofton_weights(spacing: np.ndarray) -> np.ndarray:
    """What one entry into an object along each of `_STEPS` adds to its perimeter.

    By Crofton's formula that is the distance between the lines of a direction times the range of angles
    that it stands for. Only with square pixels are the four ranges equal.
    """
    diagonal = np.arctan2(*spacing)
    angles = np.array([diagonal, np.pi / 4, np.pi / 2 - diagonal, np.pi / 4])
    return angles * spacing.prod() / np.hypot(*(_STEPS * spacing).T)
