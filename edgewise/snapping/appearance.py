"""What a boundary looks like across a tracing, and how much each sample of a grid looks like that."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from edgewise import curves
from edgewise.snapping.grid import Strip, bilinear

_REACH = 5  # a profile runs this far to either side of its sample
_WINDOW = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / 3.0) ** 2, dtype=np.float32)
_RIDGE = 0.05


def describe(strip: Strip) -> np.ndarray:
    """Each sample's (N, K, D) descriptor: profiles along the normal, freed of brightness and contrast."""
    grid = strip.grid
    reach = grid.half_width + _REACH
    offsets = np.arange(-reach, reach + 1)
    band = bilinear(strip.pixels, grid.centres[:, None] + offsets[:, None] * grid.normals[:, None])
    colour = curves.smooth(band, grid.closed, 1.0)
    across = np.linalg.norm(np.gradient(ndimage.gaussian_filter1d(colour, 0.7, axis=1), axis=1), axis=2)
    texture = np.sqrt(curves.smooth(((band - colour) ** 2).sum(axis=2), grid.closed, 2.5))
    groups = [colour, across[..., None], texture[..., None], _insideness(colour, grid.closed)[..., None]]
    return np.concatenate([_profiles(group) for group in groups], axis=2)


def _insideness(band: np.ndarray, closed: bool) -> np.ndarray:
    """From -1 where a colour is like those outside this stretch of the tracing, to 1 where like inside."""
    middle = band.shape[1] // 2
    likelihoods = []
    for side in (band[:, : middle - 3], band[:, middle + 4 :]):
        mean = curves.smooth(side.mean(axis=1), closed, 12)[:, None]
        variance = curves.smooth(((side - mean) ** 2).mean(axis=1), closed, 12)[:, None] + 1e-4
        likelihoods.append(-0.5 * ((band - mean) ** 2 / variance + np.log(variance)).mean(axis=2))
    return np.tanh((likelihoods[0] - likelihoods[1]) / 2)


def _profiles(band: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(band, len(_WINDOW), axis=1)
    profiles = (windows - (windows @ _WINDOW / _WINDOW.sum())[..., None]) * _WINDOW
    profiles = profiles.reshape(*profiles.shape[:2], -1)
    norms = np.sqrt(np.einsum("nkd,nkd->nk", profiles, profiles))[..., None]
    return profiles / (norms + np.median(norms) + 1e-6)


@dataclass(frozen=True)
class Look:
    """Sums over descriptors, enough to tell boundary samples from all samples. They add across tracings."""

    rows: float
    boundary: np.ndarray
    mean: np.ndarray
    moment: np.ndarray

    def __add__(self, other: "Look") -> "Look":
        return Look(
            self.rows + other.rows,
            self.boundary + other.boundary,
            self.mean + other.mean,
            self.moment + other.moment,
        )

    def discriminant(self) -> np.ndarray:
        """The weights whose product with a descriptor is its log-likelihood ratio of being boundary."""
        mean = self.mean / self.rows
        covariance = self.moment / self.rows - np.outer(mean, mean)
        ridge = _RIDGE * np.trace(covariance) / len(mean) + 1e-9
        weights = np.linalg.solve(covariance + ridge * np.eye(len(mean)), self.boundary / self.rows - mean)
        return weights.astype(np.float32)
