"""What the image looks like across a tracing, sample by sample."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from edgewise.features.blur import blur
from edgewise.geometry import curves
from edgewise.image.scaled_window import bilinear
from edgewise.snapping.grid import Strip

_REACH = 5  # a profile runs this far to either side of its sample
_WINDOW = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / 4) ** 2)


@dataclass(frozen=True)
class Appearance:
    """The descriptors and colours of one grid's samples.

    Attributes
    ----------
    descriptors : (N, K, D) ndarray
        Profiles along the normal, freed of brightness and contrast.
    edge : (N, K) ndarray
        How sharply the colour changes, in standard deviations over the grid.
    """

    descriptors: np.ndarray
    edge: np.ndarray

    @classmethod
    def of(cls, strip: Strip) -> "Appearance":
        """The appearance of a strip, sampled along its grid's normals."""
        grid = strip.grid
        offsets = np.arange(-grid.half_width - _REACH, grid.half_width + _REACH + 1)
        points = grid.centres[:, None] + offsets[:, None] * grid.normals[:, None]
        band = curves.smooth(
            bilinear(np.dstack([strip.pixels, _texture(strip.pixels)]), points), grid.closed, 1
        )
        colour, texture = band[..., :-1], band[..., -1:]
        change = np.linalg.norm(np.gradient(ndimage.gaussian_filter1d(colour, 1, axis=1), axis=1), axis=2)
        # All but the first are blind to which side is brighter, which differs from object to object.
        roughness = np.log(texture + 0.3 * texture.mean() + 1e-6)
        cues = [colour, change[..., None], roughness, _insideness(colour)[..., None]]
        edge = change[:, _REACH:-_REACH]
        nearby = curves.smooth(edge.mean(axis=1, keepdims=True), grid.closed, 3)
        edge = edge / (edge + 0.8 * edge.mean() + 1.2 * nearby + 1e-4)
        descriptors = np.concatenate([_profiles(cue) for cue in cues], axis=2)
        return cls(descriptors, (edge - edge.mean()) / (edge.std() + 1e-3))


def _texture(pixels: np.ndarray) -> np.ndarray:
    planes = np.moveaxis(pixels, 2, 0)
    return blur(np.linalg.norm(planes - blur(planes, 1.2), axis=0), 1)


def _insideness(band: np.ndarray) -> np.ndarray:
    """From -1 where a colour is like those outside the tracing, to 1 where it is like those inside."""
    middle, channels = band.shape[1] // 2, band.shape[2]
    likelihoods = []
    for side in (band[:, 3 : middle - 2], band[:, middle + 3 : -3]):
        colours = side.reshape(-1, channels)
        spread = np.linalg.cholesky(np.cov(colours.T) + 1e-4 * np.eye(channels))
        distances = (band - colours.mean(axis=0)) @ np.linalg.inv(spread).T.astype(np.float32)
        likelihoods.append(-0.5 * (distances**2).sum(axis=2) - float(np.log(spread.diagonal()).sum()))
    return np.tanh((likelihoods[0] - likelihoods[1]) / 2)


def _profiles(cue: np.ndarray) -> np.ndarray:
    rows, width, channels = cue.shape
    profiles = cue.reshape(rows, -1) @ _profiler(width, channels)
    profiles = profiles.reshape(rows, width - 2 * _REACH, -1)
    norms = np.sqrt(np.einsum("nkd,nkd->nk", profiles, profiles))[..., None]
    return profiles / (norms + np.median(norms[::3]) + 1e-4)


@cache
def _profiler(width: int, channels: int) -> np.ndarray:
    """The matrix that cuts a row into each sample's profile, less its mean and faded towards its ends."""
    length = len(_WINDOW)
    matrix = np.zeros((width, width - 2 * _REACH, length))
    profile = (np.eye(length) - _WINDOW[:, None] / _WINDOW.sum()) * _WINDOW
    for column in range(matrix.shape[1]):
        matrix[column : column + length, column] = profile
    return np.kron(matrix.reshape(width, -1), np.eye(channels)).astype(np.float32)
