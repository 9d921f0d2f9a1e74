"""Reads a benchmark set: its images, true labels and rough tracings."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry
from skimage import measure

import edgewise
from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.formats.annotations.masks import read_labels
from edgewise.image import Image
from edgewise.measuring.accuracy import average_precision, mean_distance, overlaps

Scene = tuple[Image, np.ndarray]
"""An image and its true labels."""


def sets(data: Path) -> list[Path]:
    """The sets that have unseen images as well as tracings."""
    return [test.parent for test in sorted(data.glob("*/test"))]


def read_part(folder: Path, part: str) -> list[Scene]:
    """The "train" or "test" images, each with its true labels."""
    paths = sorted((folder / part / "images").iterdir())
    return [
        (edgewise.read_image(path), read_labels(folder / part / "truth" / f"{path.stem}.png"))
        for path in paths
    ]


def read_tracings(folder: Path, budget: str = "more") -> tuple[list[Image], list[list[Annotation]]]:
    """The training images, and what is drawn on each."""
    paths = sorted((folder / "train" / "images").iterdir())
    images = [edgewise.read_image(path) for path in paths]
    files = [folder / f"tracings-{budget}" / f"{path.stem}.geojson" for path in paths]
    return images, list(map(edgewise.read_annotations, files, images))


def precisions(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The AP of (truth, found) label images together, at each IoU: the first is `ap50`, the mean `map`."""
    return average_precision(np.sum([overlaps(*pair).counts() for pair in pairs], axis=0))


def precisions_of(model: edgewise.Model, scenes: Iterable[Scene]) -> np.ndarray:
    """The `precisions` of what a model finds."""
    return precisions((truth, model.segment(image)) for image, truth in scenes)


def outline_error(a: np.ndarray, b: np.ndarray) -> float:
    """Mean distance between two closed (N, 2) curves, taken both ways."""
    return mean_distance(_densified(a), _densified(b))


def _densified(ring: np.ndarray) -> np.ndarray:
    closed = shapely.LinearRing(ring)
    return shapely.get_coordinates(closed.interpolate(np.arange(0, closed.length, 0.25)))


def snap_errors(folder: Path, budget: str = "more", **options: Any) -> np.ndarray:
    """Each tracing's mean distance in pixels from its true outline, before and after snapping: (N, 2)."""
    images, tracings = read_tracings(folder, budget)
    snapped = edgewise.snap(images, tracings, **options)
    errors = []
    for (_, truth), drawn, outlines in zip(read_part(folder, "train"), tracings, snapped, strict=True):
        for rough, outline in zip(drawn, outlines, strict=True):
            if rough.kind == "object":
                target = _true_outline(truth, rough.geometry)
                errors.append([outline_error(outer_ring(each.geometry), target) for each in (rough, outline)])
    return np.array(errors)


def _true_outline(truth: np.ndarray, tracing: BaseGeometry) -> np.ndarray:
    """The outline of the labelled object that a tracing overlaps best."""
    pairs = overlaps(truth, geometry.rasterize([tracing], truth.shape))
    mask = truth == pairs.true_ids[pairs.true_index[pairs.iou.argmax()]]
    (box,) = ndimage.find_objects(mask.astype(np.uint8))
    filled = ndimage.binary_fill_holes(np.pad(mask[box], 1))
    return max(measure.find_contours(filled, 0.5), key=len)[:-1] - 1 + (box[0].start, box[1].start)


def outer_ring(area: BaseGeometry) -> np.ndarray:
    return max((geometry.to_points(part.exterior) for part in shapely.get_parts(area)), key=len)[:-1]
