"""Whether a file's pages are z, time or unrelated images, where the file does not say."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from scipy.spatial import KDTree

from edgewise.errors import InputError
from edgewise.image import Image
from edgewise.linking.motion import mutual_nearest
from edgewise.linking.sections import Sections

Pages = Literal["z", "time", "separate"]

_RELATED = 0.65  # the distance to the nearest object on the next page, over that by chance
_STILL = 0.3  # the same distance in radii, below which chance is no explanation
_SWELLING = 0.3  # the change in an object's radius, over the distance that it moves
_STEADY = 0.12  # the change in the logarithm of its area
_DISPLACED = 0.38  # the share of the field by which objects are moved, to see what chance gives
_LAG = 4  # pages


def is_unstated(image: Image) -> bool:
    """Return whether an image has one row of pages, and its file does not say what they are."""
    return image.planes > 1 and image.axes_guessed and image.time_points == 1


def with_pages(image: Image, pages: Pages | None) -> Image:
    """Return the image with its one row of pages along z, or along time. One with both axes keeps them."""
    if pages not in (None, *get_args(Pages)):
        raise InputError(f"pages are one of {', '.join(get_args(Pages))}, not {pages!r}")
    if pages is None or 1 < image.depth < image.planes:
        return image
    return replace(image, time_points=image.planes if pages == "time" else 1, axes_guessed=False)


def calibrated_like(image: Image, other: Image) -> Image:
    """Return the image with the pixel size, z spacing and time step of another, where it has none."""
    return replace(
        image,
        pixel_size=image.pixel_size or other.pixel_size,
        z_spacing=image.z_spacing or other.z_spacing,
        time_step=image.time_step or other.time_step,
    )


def guess_pages(sections: Sections) -> Pages:
    """Return what the pages seem to be: in z objects swell and shrink in place, and in time they move."""
    if not sections.area.any():
        return "separate"
    following, near, by_chance = np.full(len(sections.area) + 1, -1), [], []
    believed = (sections.area > 0) & (sections.score >= np.median(sections.score))
    low, extent = sections.centre.min(axis=0), np.ptp(sections.centre, axis=0) + 1
    for plane in range(sections.planes - 1):
        here, there = (np.arange(*sections.starts[at : at + 2]) for at in (plane, plane + 1))
        first, second = mutual_nearest(sections.centre[here], sections.centre[there])
        following[here[first]] = there[second]
        if believed[here].any() and len(there):
            tree, centres = KDTree(sections.centre[there]), sections.centre[here[believed[here]]]
            near += tree.query(centres)[0].tolist()
            by_chance += tree.query((centres - low + _DISPLACED * extent) % extent + low)[0].tolist()
    radius = np.sqrt(np.maximum(sections.area, 1) / np.pi)
    if not near or np.median(near) > max(_RELATED * np.median(by_chance), _STILL * np.median(radius)):
        return "separate"
    first = later = np.flatnonzero(believed & (following[:-1] >= 0))
    if not len(first):
        return "separate"
    for _ in range(_LAG):
        later = np.where(following[later] >= 0, following[later], later)
    moved = np.median(np.linalg.norm(sections.centre[later] - sections.centre[first], axis=1))
    swollen = np.median(np.abs(radius[later] - radius[first]))
    steady = np.median(2 * np.abs(np.log(radius[later] / radius[first]))) < _STEADY
    return "time" if steady or swollen < _SWELLING * moved else "z"
