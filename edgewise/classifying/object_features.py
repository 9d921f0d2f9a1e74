"""What the classifier sees of an object: its shape, intensities, texture and surroundings.

An object's features depend only on its outline and the pixels round it. So a traced and a found object are
described alike, in any window, and the features can be cached.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numba
import numpy as np
import shapely

from edgewise import geometry
from edgewise.features.blur import blur
from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.runtime.threads import parallel_map


class Kind(IntEnum):
    """The kinds of feature. Each kind has its say, however many columns it has."""

    SHAPE = 0
    INTENSITY = 1
    CONTRAST = 2
    TEXTURE = 3
    SURROUNDINGS = 4
    CONTEXT = 5
    PRETRAINED = 6


_CORE, _BODY, _RIM, _HALO, _NEAR, _FAR = range(6)  # zones, from an object's middle outwards
_REACH = 0.12, 0.45, 2  # of the three outer zones, in typical diameters
_STRIDE = 3  # pixels between the samples of the far zone
_BLURS = 0.8, 1.6, 3.2, 6.4
_SOFTENING = 0.65  # Finer texture than this is noise, and does not survive resampling,
_RESAMPLING = 0.45  # which blurs about so much by itself.
_SUPPORT = 22  # pixels that the filters reach
_BLOCK = 384  # pixels along the squares whose objects are described together
_OPENING = 0.7  # of area over perimeter, which is half a disc's radius
_DARK = 0.02  # of full scale, added before logarithms are taken
_FAINT = 1e-3  # the same for texture
_QUANTILES = np.array([0.03, 0.2, 0.5, 0.8, 0.97])


def kinds(channels: int) -> np.ndarray:
    """The `Kind` of each column that `describe` gives."""
    widths = 9, 5 * channels + 1, 2 * channels + 2, 2 * channels + 16, 4 * channels + 10, 2 * channels + 14
    return np.repeat(np.arange(len(widths), dtype=np.int8), widths)


@dataclass(frozen=True)
class View:
    """An image as the classifier sees it.

    Attributes
    ----------
    pixels
        All channels, on a scale that is the same for all images: a dim object stays dim.
    downscale
        Image pixels per pixel of the view.
    size
        A typical object's diameter, in pixels of the view.
    """

    pixels: Stretched
    downscale: float
    size: float

    def describe(self, shapes: np.ndarray) -> np.ndarray:
        """The (n, F) float32 features of n areas on the image."""
        blocks = defaultdict(list)
        for index, block in enumerate((shapely.bounds(shapes)[:, :2] // (_BLOCK * self.downscale)).tolist()):
            blocks[*block].append(index)
        features = np.empty((len(shapes), len(kinds(len(self.pixels.channels)))), np.float32)
        described = parallel_map(lambda some: self._describe_block(shapes[some]), blocks.values())
        for some, rows in zip(blocks.values(), described, strict=True):
            features[some] = rows
        return features

    def _describe_block(self, shapes: np.ndarray) -> np.ndarray:
        reach = np.maximum(np.multiply(_REACH, self.size), (2, 5, 16))
        window = ScaledWindow.around(
            shapely.total_bounds(shapes), self.downscale, math.ceil(reach[2]) + _SUPPORT
        )
        pixels = self.pixels.read(window)
        channels, origin = pixels.shape[2], (window.top, window.left)
        whole = shapely.transform(shapes, lambda xy: xy / self.downscale)
        scaled = _bodies(whole)
        runs = geometry.row_runs(scaled, window.shape, origin=origin)
        if len(np.unique(runs[0])) < len(shapes):  # Even the thinnest shape gets a pixel.
            seeds = shapely.buffer(shapely.point_on_surface(scaled), 0.8, quad_segs=2)
            scaled = np.where(np.isin(np.arange(len(shapes)), runs[0]), scaled, seeds)
            runs = geometry.row_runs(scaled, window.shape, origin=origin)
        starts = np.searchsorted(runs[0], np.arange(len(shapes) + 1))
        zones, quantiles, around, moments = _gather(
            _planes(pixels, is_resampled=self.downscale != 1), channels, starts, *runs[1:], reach, *origin
        )
        return np.hstack(
            [_shape(scaled, whole, moments), *_appearance(zones, quantiles, around, moments, channels)]
        )


def _bodies(areas: np.ndarray) -> np.ndarray:
    """The areas without stalks and steps, in which a traced and a found outline of one object differ most."""
    radii = _OPENING * shapely.area(areas) / shapely.length(areas)
    cores = shapely.buffer(shapely.simplify(areas, 0.4), -radii, quad_segs=3)
    return np.where(shapely.is_empty(cores), areas, shapely.buffer(cores, radii, quad_segs=3))


def _planes(pixels: np.ndarray, *, is_resampled: bool) -> np.ndarray:
    """(h, w, 2 C + 12): the channels, their texture, grey, its bands' sizes and cubes, and its tensor."""
    channels = np.moveaxis(pixels, 2, 0)
    channels = blur(channels, _SOFTENING if is_resampled else math.hypot(_SOFTENING, _RESAMPLING))
    smooth = blur(channels, _BLURS[0])
    levels = [channels.mean(axis=0), smooth.mean(axis=0)]
    levels += [blur(levels[0], sigma) for sigma in _BLURS[1:]]
    bands = -np.diff(levels, axis=0)
    down, right = np.gradient(levels[1])
    tensor = down**2 + right**2, right**2 - down**2, 2 * down * right
    fine = np.abs(smooth - blur(channels, 2 * _BLURS[1]))
    cubes = bands * bands * bands  # The power of a negative number is a hundred times slower.
    planes = np.array([*smooth, *fine, levels[1], *np.abs(bands), *cubes, *tensor])
    return np.ascontiguousarray(planes.transpose(1, 2, 0))


def _shape(areas: np.ndarray, whole: np.ndarray, moments: np.ndarray) -> np.ndarray:
    along, across, twist, depth = moments.T
    middle, spread = (along + across) / 2, np.hypot((along - across) / 2, twist)
    major, minor = np.log(middle + spread) / 2, np.log(np.maximum(middle - spread, 0.05)) / 2
    hulls = shapely.convex_hull(areas)
    area, hull_area = shapely.area(areas), shapely.area(hulls)
    length = shapely.length(areas)
    return np.column_stack(
        [
            np.log(area),
            major,
            minor,
            np.log(major - minor + 0.3),
            np.log(depth),
            np.log(shapely.length(whole) / length),
            np.log(1.04 - area / hull_area),
            np.log(np.maximum(length / np.sqrt(4 * np.pi * area) - 0.93, 0.03)),
            np.log(shapely.length(hulls) / np.sqrt(4 * np.pi * hull_area) - 0.95),
        ]
    )


def _appearance(
    zones: np.ndarray, quantiles: np.ndarray, around: np.ndarray, moments: np.ndarray, channels: int
) -> list[np.ndarray]:
    """The columns of all kinds but shape, from what `_gather` found."""

    def log(values: np.ndarray) -> np.ndarray:
        return np.arcsinh(values / (2 * _DARK))  # Floats may be negative.

    def hue(logs: np.ndarray) -> np.ndarray:
        return logs - logs.mean(axis=1, keepdims=True)

    colour, fine, grey, bands, cubes, tensor = np.split(
        zones, np.cumsum([channels, channels, 1, 4, 4]), axis=2
    )
    colour, grey, fine = log(colour), log(grey), np.log(fine + _FAINT)
    skew, bands = np.arcsinh(cubes / (bands + _FAINT) ** 3 / 2), np.log(bands + _FAINT)
    energy, grain = tensor[..., :1] + _FAINT**2, tensor[..., 1:]
    coherence, slope = np.linalg.norm(grain / energy, axis=2, keepdims=True), np.log(energy) / 2
    along, across, twist, _ = moments.T
    axis = np.column_stack([across - along, 2 * twist]) / (along + across)[:, None]
    aligned = (grain / energy * axis[:, None]).sum(axis=2, keepdims=True)
    low, _, median, _, high = np.moveaxis(log(quantiles), 2, 0)
    spread = np.log(quantiles[..., 3] - quantiles[..., 1] + 5 * _FAINT)
    rising = np.log(
        (quantiles[..., 4] - quantiles[..., 2] + 0.01) / (np.ptp(quantiles[..., :3], axis=2) + 0.01)
    )
    own = colour[:, _BODY]
    saturation = np.linalg.norm(hue(own), axis=1, keepdims=True)
    # Texture grows with brightness: in proportion under other light, and not at all if it is noise.
    level = median[:, -1:] / 2
    fine, bands, slope = (
        each - level[:, None] * (np.arange(6) <= _RIM)[:, None] for each in (fine, bands, slope)
    )
    return [
        *(own, hue(own), hue(own) / (saturation + 0.05), saturation, low[:, :-1], high[:, :-1]),
        *(own - colour[:, _NEAR], own - colour[:, _FAR], median[:, -1:], grey[:, _CORE] - grey[:, _RIM]),
        *(fine[:, _CORE], spread - level, rising[:, -1:], bands[:, _CORE], np.diff(bands[:, _CORE, :3])),
        *(skew[:, _CORE, :3], bands[:, _BODY, :2], slope[:, _CORE], coherence[:, _CORE], slope[:, _RIM]),
        *(colour[:, _HALO] - colour[:, _FAR], colour[:, _NEAR], hue(colour[:, _NEAR]), fine[:, _NEAR]),
        *(bands[:, _NEAR], skew[:, _NEAR, 1:3], coherence[:, _NEAR], aligned[:, _NEAR]),
        *(grey[:, _HALO] - grey[:, _NEAR], slope[:, _HALO] - slope[:, _NEAR]),
        *(colour[:, _FAR], hue(colour[:, _FAR]), bands[:, _FAR], skew[:, _FAR, 2:]),
        *(coherence[:, _FAR], aligned[:, _FAR], log(around[:, :-1]), np.sqrt(around[:, -1:])),
    ]


@numba.njit(cache=True, nogil=True)
def _gather(
    planes: np.ndarray,
    channels: int,
    starts: np.ndarray,
    rows: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    reach: np.ndarray,
    top: int,
    left: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Statistics of the objects whose runs begin at `starts`, in planes that reach `reach[2]` beyond them.

    Returns each zone's means; the quantiles of the channels and of grey in the body; those of grey in the
    far zone, with the share of it that looks like the object; and three second moments and the depth.
    """
    count, depth, grey = len(starts) - 1, planes.shape[2], 2 * channels
    zones, quantiles = np.zeros((count, 6, depth)), np.zeros((count, channels + 1, len(_QUANTILES)))
    around, moments = np.zeros((count, len(_QUANTILES) + 1)), np.zeros((count, 4))
    pad, far = int(reach[1]) + 1, int(reach[2])
    for n in range(count):
        first, last = starts[n], starts[n + 1]
        r0, c0 = rows[first] - pad, lefts[first:last].min() - pad
        mask = np.zeros((rows[last - 1] + 1 + pad - r0, rights[first:last].max() + pad - c0), np.bool_)
        for run in range(first, last):
            mask[rows[run] - r0, lefts[run] - c0 : rights[run] - c0] = True
        height, width = mask.shape
        inward, outward = _distances(mask, False), _distances(mask, True)
        deepest = inward.max()
        rim, counts = min(0.25 * deepest, deepest - 1), np.zeros(6)
        body = np.empty((channels + 1, mask.sum()), np.float32)
        r1 = c1 = rr = cc = rc = 0.0
        for r in range(height):
            for c in range(width):
                here = planes[r + r0, c + c0]
                if mask[r, c]:
                    r1, c1, rr, cc, rc = r1 + r, c1 + c, rr + r * r, cc + c * c, rc + r * c
                    if inward[r, c] > min(rim, 1):
                        for k in range(channels + 1):
                            body[k, int(counts[_BODY])] = here[k if k < channels else grey]
                        _add(zones[n], counts, _BODY, here)
                    _add(
                        zones[n],
                        counts,
                        _CORE if inward[r, c] > max(rim, min(1, deepest - 1)) else _RIM,
                        here,
                    )
                elif outward[r, c] <= reach[1]:
                    _add(zones[n], counts, _HALO if outward[r, c] <= reach[0] else _NEAR, here)
        area = body.shape[1]
        r1, c1 = r1 / area, c1 / area
        moments[n, 0], moments[n, 1] = rr / area - r1**2 + 1 / 12, cc / area - c1**2 + 1 / 12
        moments[n, 2], moments[n, 3] = rc / area - r1 * c1, deepest
        for k in range(channels + 1):
            _quantiles(body[k, : int(counts[_BODY])], quantiles[n, k])

        # The far zone is an ellipse, sampled on a lattice that starts at the image's corner.
        down, across = height / 2 - pad + far, width / 2 - pad + far
        samples = np.empty((int(2 * down) // _STRIDE + 2) * (int(2 * across) // _STRIDE + 2), np.float32)
        r2, c2 = r0 + pad - far, c0 + pad - far
        for i in range(r2 + -(r2 + top) % _STRIDE, r2 + int(2 * down), _STRIDE):
            for j in range(c2 + -(c2 + left) % _STRIDE, c2 + int(2 * across), _STRIDE):
                is_close = (
                    0 <= i - r0 < height and 0 <= j - c0 < width and outward[i - r0, j - c0] <= reach[0]
                )
                if not is_close and ((i - r2) / down - 1) ** 2 + ((j - c2) / across - 1) ** 2 <= 1:
                    samples[int(counts[_FAR])] = planes[i, j, grey]
                    _add(zones[n], counts, _FAR, planes[i, j])
        samples = samples[: int(counts[_FAR])]
        _quantiles(samples, around[n])
        own, ground = quantiles[n, channels, 2], around[n, 2]
        around[n, -1] = np.mean(np.abs(samples - own) < np.abs(samples - ground))
        for k in range(depth):  # numba takes seconds to compile this with whole rows
            for zone in range(6):
                zones[n, zone, k] /= max(counts[zone], 1)
            if counts[_RIM] == 0:
                zones[n, _RIM, k] = zones[n, _CORE, k]
    return zones, quantiles, around, moments


@numba.njit(cache=True, nogil=True)
def _add(sums: np.ndarray, counts: np.ndarray, zone: int, values: np.ndarray) -> None:
    counts[zone] += 1
    for k in range(len(values)):
        sums[zone, k] += values[k]


@numba.njit(cache=True, nogil=True)
def _quantiles(values: np.ndarray, out: np.ndarray) -> None:
    ordered = np.sort(values[:: len(values) // 512 + 1])
    for k in range(len(_QUANTILES)):
        out[k] = ordered[int(_QUANTILES[k] * len(ordered))]


@numba.njit(cache=True, nogil=True)
def _distances(mask: np.ndarray, value: bool) -> np.ndarray:
    """Each pixel's chamfer distance to the nearest that has this value."""
    height, width = mask.shape
    d = np.full((height + 2, width + 2), 1e6, np.float32)
    for r in range(1, height + 1):
        for c in range(1, width + 1):
            straight, diagonal = min(d[r - 1, c], d[r, c - 1]), min(d[r - 1, c - 1], d[r - 1, c + 1])
            d[r, c] = 0 if mask[r - 1, c - 1] == value else min(straight + 1, diagonal + 1.4)
    for r in range(height, 0, -1):
        for c in range(width, 0, -1):
            straight, diagonal = min(d[r + 1, c], d[r, c + 1]), min(d[r + 1, c - 1], d[r + 1, c + 1])
            d[r, c] = min(d[r, c], straight + 1, diagonal + 1.4)
    return d[1:-1, 1:-1]
