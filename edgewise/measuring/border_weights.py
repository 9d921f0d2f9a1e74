"""How much an object that is clear of the border stands for, since large ones are cut more often."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise.geometry import image_box

MOST_WEIGHT = 20
"""An object that only just fits the field would otherwise outweigh all others."""

_NODES = 8


def border_weights(boxes: np.ndarray, shape: tuple[int, int], excluded: Sequence[BaseGeometry]) -> np.ndarray:
    """Miles-Lantuéjoul weights: the field's area over the area in which an object could lie uncut.

    `boxes` are the (n, 2) heights and widths of the objects' bounding boxes. The field is an image of
    `shape` less its `excluded` regions, round which an object is taken as the ellipse in its box.
    """
    field = image_box(shape).difference(shapely.union_all([shapely.Polygon(), *excluded]))
    room = _room(field.simplify(0.5), boxes) if excluded and len(boxes) else (shape - boxes).prod(axis=1)
    return np.clip(field.area / np.maximum(room, 1e-9), 1, MOST_WEIGHT)


def _room(field: BaseGeometry, boxes: np.ndarray) -> np.ndarray:
    """The field's area after erosion by each ellipse. It is nearly bilinear, so a few erosions will do."""
    heights, widths = (np.unique(np.geomspace(side.min(), side.max(), _NODES)) for side in boxes.T)
    eroded = np.array([[_eroded_area(field, height, width) for width in widths] for height in heights])
    by_height, by_width = (
        np.array([np.interp(side, nodes, hat) for hat in np.eye(len(nodes))])
        for side, nodes in zip(boxes.T, (heights, widths), strict=True)
    )
    return (by_height * (eroded @ by_width)).sum(axis=0)


def _eroded_area(field: BaseGeometry, height: float, width: float) -> float:
    squeezed = shapely.transform(field, lambda xy: xy / (width, height))
    return squeezed.buffer(-0.5).area * width * height
