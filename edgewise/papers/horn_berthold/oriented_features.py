"""Oriented feature images I(x, y, α) (Horn and Berthold, def. 1 and sect. 4).

Every feature is read from a line of samples along the direction α, so any angle costs the same.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numba
import numpy as np
from scipy import ndimage

MARGIN = 28
"""How far from a point a pixel can be and still change its features."""

_LINE = np.arange(-6.0, 7.0)
_LONG_LINE = np.array([-15.0, -10, -6, -3, 0, 3, 6, 10, 15])
_WINDOW = np.exp(-((_LINE / 4) ** 2) / 2).astype(np.float32)[:, None]
_CONTRAST_FLOOR = 0.15
_WAVELENGTHS = (4, 8, 16)
_QUARTER_WAVES = np.arange(-4.0, 5.0)
_PADDING = 17  # One more than the longest line reaches.


@dataclass(frozen=True)
class Cue:
    """A named group of `width` features.

    Attributes
    ----------
    plane
        From (H, W, C) pixels to the (H, W) plane that is sampled.
    offsets : (K,) ndarray
        Where it is sampled, in pixels along the direction.
    read
        From (K, N) samples to (width, N) features.
    """

    name: str
    plane: Callable[[np.ndarray], np.ndarray]
    offsets: np.ndarray
    read: Callable[[np.ndarray], np.ndarray]
    width: int


class FeatureImage:
    """The features of some cues, at any point and direction of (H, W, C) float32 pixels."""

    def __init__(self, pixels: np.ndarray, cues: Sequence[Cue]) -> None:
        self._planes = [(cue, np.pad(cue.plane(pixels), _PADDING, "edge").astype(np.float32)) for cue in cues]

    def at(self, points: np.ndarray, normals: np.ndarray, *, run: int = 1) -> np.ndarray:
        """The (d, N run) float32 features at (N, 2) points, along (N, 2) unit vectors or one for all.

        Each point starts a `run` of pixels along its row. That must stay in the image, and is far quicker.
        """
        points, normals = (np.array(v.T, np.float64, order="C") for v in np.broadcast_arrays(points, normals))
        points += _PADDING
        return np.vstack(
            [cue.read(_lines(plane, points, normals, cue.offsets, run)) for cue, plane in self._planes]
        )


def oriented_cues(features: str, channels: int) -> list[Cue]:
    """The cues of "profile" or "gabor"; for any other choice, the contrast-normalised profiles."""
    return list({"profile": _profiles, "gabor": _gabors}.get(features, _contrasts)(channels))


def surrounding_cues(channels: int) -> list[Cue]:
    """Long, coarse profiles: enough to tell an object's inside from its outside."""
    planes: dict[str, Callable] = {
        f"Channel {c}": partial(_smooth, channel=c, sigma=1.2) for c in range(channels)
    }
    planes["Gradient"] = lambda pixels: ndimage.gaussian_filter(_gradient(pixels), 1.5, mode="nearest")
    return [
        Cue(f"{name}: surroundings", plane, _LONG_LINE, np.asarray, len(_LONG_LINE))
        for name, plane in planes.items()
    ]


def _profiles(channels: int) -> Iterator[Cue]:
    for channel in range(channels):
        plane = partial(_smooth, channel=channel, sigma=0.7)
        yield Cue(f"Channel {channel}: line profile", plane, _LINE, np.asarray, len(_LINE))


def _gabors(channels: int) -> Iterator[Cue]:
    """A Gabor filter factors into a round Gaussian and a shorter Gabor filter along the direction."""
    for channel in range(channels):
        for wavelength in _WAVELENGTHS:
            plane = partial(_smooth, channel=channel, sigma=wavelength / 6)
            name = f"Channel {channel}: Gabor, {wavelength} px"
            yield Cue(name, plane, _QUARTER_WAVES * wavelength / 4, _gabor, 3)


def _contrasts(channels: int) -> Iterator[Cue]:
    """The gradient, which is blind to polarity, weighs as much as all channels together."""
    read = partial(_normalise, weight=channels**-0.5)
    for channel in range(channels):
        plane = partial(_smooth, channel=channel, sigma=0.7)
        yield Cue(f"Channel {channel}: contrast profile", plane, _LINE, read, len(_LINE))
    yield Cue("Gradient profile", _gradient, _LINE, _normalise, len(_LINE))


def _smooth(pixels: np.ndarray, channel: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(pixels[..., channel], sigma, mode="nearest")


def _gradient(pixels: np.ndarray) -> np.ndarray:
    slopes = [
        ndimage.gaussian_gradient_magnitude(plane, 1.0, mode="nearest") for plane in np.moveaxis(pixels, 2, 0)
    ]
    return 8 * np.linalg.norm(slopes, axis=0)


def _gabor(samples: np.ndarray) -> np.ndarray:
    """The even response, the odd one, and their energy."""
    even, odd = _gabor_kernels() @ samples
    return np.stack([even, odd, np.sqrt(even**2 + odd**2)])


@cache
def _gabor_kernels() -> np.ndarray:
    envelope = np.exp(-((_QUARTER_WAVES / 1.6) ** 2) / 2)
    wave = np.exp(0.5j * np.pi * _QUARTER_WAVES)
    kernel = envelope * (wave - np.average(wave, weights=envelope))
    return np.array([kernel.real, kernel.imag], np.float32)


def _normalise(samples: np.ndarray, weight: float = 1) -> np.ndarray:
    """The shape of a profile, whatever its brightness and, above a floor, its contrast."""
    shape = (samples - (_WINDOW / _WINDOW.sum()).T @ samples) * _WINDOW
    return shape * (weight / (np.sqrt(np.einsum("kn,kn->n", shape, shape)) + _CONTRAST_FLOOR))


@numba.njit(cache=True, nogil=True)
def _lines(
    plane: np.ndarray, points: np.ndarray, normals: np.ndarray, offsets: np.ndarray, run: int
) -> np.ndarray:
    """Bilinear (K, N run) samples for (2, N) points and normals. All of a run have the same weights."""
    samples = np.empty((len(offsets), points.shape[1], run), np.float32)
    for n in range(points.shape[1]):
        for k, offset in enumerate(offsets):
            row = min(plane.shape[0] - 2.0, max(0.0, points[0, n] + offset * normals[0, n]))
            col = min(plane.shape[1] - 1.0 - run, max(0.0, points[1, n] + offset * normals[1, n]))
            r, c = int(row), int(col)
            above, below = plane[r, c:], plane[r + 1, c:]
            for i in range(run):
                top = above[i] + (col - c) * (above[i + 1] - above[i])
                bottom = below[i] + (col - c) * (below[i + 1] - below[i])
                samples[k, n, i] = top + (row - r) * (bottom - top)
    return samples.reshape(len(offsets), points.shape[1] * run)
