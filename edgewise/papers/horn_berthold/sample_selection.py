"""Boundary sample selection as published: Algorithms 1 and 2 of Horn and Berthold."""

from collections.abc import Sequence

import numpy as np

from edgewise.papers.horn_berthold.constraints import Contours
from edgewise.papers.horn_berthold.gauss_transform import exact_sum, gauss_transform
from edgewise.papers.horn_berthold.oriented_features import FeatureImage, oriented_cues
from edgewise.settings import Settings
from edgewise.snapping.grid import Selection, Strip

_DIMENSIONS = 6
_PROJECTION_STRIPS = 64
_MAX_ITERATIONS = 20
_NEIGHBOUR_SHARE = 0.1
_FLAT = 0.6
_TIE_BREAK = 1e-9
_TINY = 1e-12


def select(strips: Sequence[Strip], settings: Settings) -> Selection:
    """One sample in each row of all strips, chosen so that they look alike.

    `settings.selection` "basic" is Algorithm 1, whose paths may jump. Anything else is Algorithm 2, whose
    paths are continuous and whose offsets sum to zero. The homogeneity is the objective f (eq. 2) over the
    number of pairs. Rows that an option leaves out have confidence 0.
    """
    grids = [strip.grid for strip in strips]
    if not any(grid.free.any() for grid in grids):
        still = [np.zeros(len(grid.centres)) for grid in grids]
        return Selection(still, still, [])
    contours = Contours(grids)
    return select_samples(_samples(strips, settings.features), contours, settings)


def select_samples(samples: np.ndarray, contours: Contours, settings: Settings) -> Selection:
    """The choice of `select`, from the (S, d) features of the free rows' allowed samples, row by row."""
    sampled = contours.allowed & contours.free[:, None]
    rows = np.arange(len(sampled))
    transform = gauss_transform(samples / (settings.theta or automatic_theta(samples)))

    def on_grid(values: np.ndarray) -> np.ndarray:
        grid = np.zeros(sampled.shape)
        grid[sampled] = values
        return grid

    def scaled(score: np.ndarray) -> np.ndarray:
        return score / (score[contours.free].max(1).mean() + _TINY)

    contrast = scaled(on_grid(_row_contrast(samples, np.nonzero(sampled)[0])))
    heterogeneity = contrast.max(1)
    telling = contours.free.copy()
    if settings.drop_flat:
        telling &= heterogeneity >= _FLAT * np.median(heterogeneity[contours.free])

    columns, kept = np.full(len(rows), contours.middle), telling
    homogeneity, seen = [], set[int]()
    while True:
        chosen = ((contours.offsets == contours.offsets[columns, None]) & kept[:, None])[sampled]
        # The second, homogeneous value gives the density k(s) of Algorithm 2, line 2.
        likelihood, density = transform(np.c_[chosen, np.ones(len(chosen))]).T
        homogeneity.append(float(likelihood[chosen].sum() / max(chosen.sum(), 1) ** 2))
        share = on_grid(likelihood / density)
        state = hash((columns.tobytes(), kept.tobytes()))
        if state in seen or len(seen) == _MAX_ITERATIONS:
            break
        seen.add(state)

        basic = settings.selection == "basic"
        score = scaled(on_grid(likelihood) if basic else share) + settings.row_contrast * contrast
        score = score * telling[:, None] - _TIE_BREAK * np.abs(contours.offsets)
        favourites = np.where(contours.allowed, score, -np.inf).argmax(1)
        columns = favourites if basic else contours.central(score)
        if settings.drop_outliers:
            ranks = contours.continuous(score) if basic else columns
            kept = telling & (np.abs(favourites - ranks) <= 1)

    near = np.abs(contours.offsets - contours.offsets[columns, None]) <= 1
    confidence = kept * (share * near).sum(1) / (share.sum(1) + _TINY)
    paths = contours.split(contours.offsets[columns].astype(float))
    return Selection(paths, contours.split(confidence), homogeneity)


def automatic_theta(samples: np.ndarray) -> float:
    """The kernel width at which the median one of (S, d) samples has a tenth of all as neighbours."""
    probes, others = (samples[np.linspace(0, len(samples) - 1, count).astype(int)] for count in (101, 1009))
    spread = float(np.sqrt(samples.var(0).sum())) + 1e-6
    low, high = 0.1 * spread, 2 * spread
    for _ in range(8):
        theta = float(np.sqrt(low * high))
        share = np.median(exact_sum(probes / theta, others / theta, np.ones((len(others), 1)))) / len(others)
        low, high = (theta, high) if share < _NEIGHBOUR_SHARE else (low, theta)
    return theta


def _samples(strips: Sequence[Strip], features: str) -> np.ndarray:
    """The features of eq. 1, on their first principal axes: the lattice is fast in few dimensions only."""

    def describe(strip: Strip) -> np.ndarray:
        grid = strip.grid
        image = FeatureImage(strip.pixels, oriented_cues(features, strip.pixels.shape[2]))
        normals = np.repeat(grid.normals[grid.free], len(grid.offsets), axis=0)
        return image.at(grid.points[grid.free].reshape(-1, 2), normals)

    moving = [strip for strip in strips if strip.grid.free.any()]
    basis = np.hstack([describe(strip) for strip in moving[:: len(moving) // _PROJECTION_STRIPS + 1]])
    axes = np.linalg.eigh(np.cov(basis, bias=True))[1][:, -_DIMENSIONS:]
    return np.vstack([describe(strip).T @ axes for strip in moving])


def _row_contrast(samples: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each sample's distance from the mean of its row: the paper's fifth condition."""
    sums = np.column_stack([np.bincount(rows, feature) for feature in samples.T])
    return np.linalg.norm(samples - sums[rows] / np.bincount(rows)[rows, None], axis=1)
