"""Roundish objects as best closed paths in polar images round seed points (Horn and Berthold, sect. 4)."""

from functools import partial

import numpy as np
from scipy import ndimage
from skimage import draw, segmentation

from edgewise.learning.detector import Maps
from edgewise.papers.horn_berthold.best_path import best_path

_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_RAYS = np.c_[np.sin(_ANGLES), np.cos(_ANGLES)]
# Radii grow by a constant factor, so that one step between rays bends small and large contours alike.
_RADII = np.geomspace(0.2, 2.8, 56)
_SHADOW = 0.2
_LEAST_RIM = 0.2
_MOST_OVERLAP = 0.3


def polar_contour(
    boundary: np.ndarray,
    centre: tuple[float, float] | np.ndarray,
    radius: float,
    *,
    angle: np.ndarray | None = None,
    inside: np.ndarray | None = None,
) -> np.ndarray:
    """The best closed contour round a point, by dynamic programming in polar coordinates.

    Parameters
    ----------
    boundary : (H, W) ndarray
        Boundary strength, 0 to 1, not thinned.
    centre
        A (row, col) inside the object, from which all of its rim can be seen.
    radius
        A typical object's radius in pixels. The contour lies between 0.2 and 2.8 times that.
    angle, inside : (H, W) ndarray, optional
        As in `Maps`. With them, boundaries that run along a ray count less, and background is kept out.

    Returns
    -------
    (N, 2) ndarray
        A closed curve as (row, col), which may reach past the edge of the map.
    """
    radii = radius * _RADII
    points = np.asarray(centre, float)[:, None, None] + _RAYS.T[:, :, None] * radii
    strength = ndimage.map_coordinates(boundary, points, order=1)
    if angle is not None:
        normal = ndimage.map_coordinates(angle, points, order=0)
        strength = strength * np.abs(np.cos(normal - _ANGLES[:, None]))
    # Each boundary that a ray has left behind counts against what follows: the nearest rim wins.
    passed = np.cumsum(np.maximum(-np.diff(strength, axis=1, prepend=0), 0), axis=1)
    score = strength - _SHADOW * passed
    if inside is not None:
        belongs = ndimage.map_coordinates(inside, points, order=1)
        score += np.cumsum((belongs - 0.5) * np.gradient(_RADII), axis=1)
    chosen = radii[best_path(score, closed=True, max_step=3, step_cost=0.02)]
    return np.asarray(centre) + ndimage.gaussian_filter1d(chosen, 0.7, mode="wrap")[:, None] * _RAYS


def polar_objects(maps: Maps, size: float, fills_image: bool) -> np.ndarray:
    """Labels with an object round each peak of depth. Where contours compete, the stronger rim wins.

    `size` is a typical object's diameter in pixels of the maps. Returns int32 labels numbered from 1.
    """
    inside = None if fills_image else maps.inside
    contour_from = partial(polar_contour, maps.boundary, radius=size / 2, angle=maps.angle, inside=inside)
    contours = []
    for seed in _seeds(maps, size, fills_image):
        # A seed near the rim sees the object askew, so the contour is found again from its middle.
        contours.append(contour_from(contour_from(seed).mean(0)))
    rims = np.array([ndimage.map_coordinates(maps.boundary, c.T, order=1).mean() for c in contours])

    labels = np.zeros(maps.boundary.shape, np.int32)
    count = 0
    for index in np.argsort(-rims, kind="stable")[: np.count_nonzero(rims >= _LEAST_RIM)]:
        rows, cols = draw.polygon(contours[index][:, 0], contours[index][:, 1], shape=labels.shape)
        free = labels[rows, cols] == 0
        if free.sum() > (1 - _MOST_OVERLAP) * len(free):
            count += 1
            labels[rows[free], cols[free]] = count
    return segmentation.expand_labels(labels, size) if fills_image else labels


def _seeds(maps: Maps, size: float, fills_image: bool) -> np.ndarray:
    """The (N, 2) middles of the peaks of depth."""
    height = ndimage.gaussian_filter(maps.depth - maps.boundary / 2, size / 16)
    peaks = (height == ndimage.maximum_filter(height, 2 * int(size / 6) + 3)) & (height > 0.2)
    if not fills_image:
        peaks &= maps.inside > 0.5
    plateaus, count = ndimage.label(peaks)
    return np.reshape(ndimage.center_of_mass(peaks, plateaus, range(1, count + 1)), (-1, 2))
