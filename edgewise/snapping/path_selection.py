"""The default selection: Horn and Berthold's loop, with a discriminant for a score and a soft path."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from edgewise.geometry import curves
from edgewise.image.scaled_window import bilinear
from edgewise.runtime.progress import heartbeat
from edgewise.runtime.threads import parallel_map
from edgewise.snapping.appearance import Appearance
from edgewise.snapping.boundary_statistics import PROFILE, BoundaryStatistics
from edgewise.snapping.grid import Selection, Strip
from edgewise.snapping.second_opinion import advised
from edgewise.snapping.soft_path import posterior

if TYPE_CHECKING:
    from edgewise.pretrained.network import Sam

Adviser = Callable[[], "Sam | None"]
"""Gives SAM, which is loaded only if it is needed."""

GROWTH = 0.45
"""People draw less exactly round a larger object: their error grows as its size to this power."""

_ITERATIONS = 3
_LIKENESS = 0.5  # weight of the discriminant
_EDGE = 0.3  # weight of a plain edge, which needs no learning
_STEP_SIGMA = 0.6
_FREEDOM = 6.7  # columns; each row's pull towards the tracing is weak, as hundreds of rows pull together
_CAREFUL = 1.2  # columns of error, below which a tracing is taken to be careful


def select(
    strips: Sequence[Strip], known: BoundaryStatistics | None, adviser: Adviser | None = None
) -> tuple[Selection, BoundaryStatistics]:
    """The boundary in each strip, and its statistics in these and the `known` tracings together."""
    tracks = parallel_map(_Track, strips)
    statistics, homogeneity = _iterate(tracks, known)
    convention = statistics.convention()
    errors = [track.error(convention) for track in tracks]
    sam = adviser() if adviser and statistics.is_unsure else None

    def settle(index: int) -> np.ndarray:
        error = np.sqrt(errors[index] * np.median(errors))
        return tracks[index].settle(convention, statistics.offset / statistics.rows, error, sam)

    paths = parallel_map(settle, range(len(tracks)))
    return Selection(paths, [np.exp(-track.variance / 2) for track in tracks], homogeneity), statistics


def distance(strips: Sequence[Strip]) -> float:
    """How many columns the strips' tracings lie from the boundary, on average."""
    tracks = parallel_map(_Track, strips)
    _iterate(tracks, None)
    return float(np.abs(np.concatenate([track.path for track in tracks])).mean())


def _iterate(
    tracks: Sequence["_Track"], known: BoundaryStatistics | None
) -> tuple[BoundaryStatistics, list[float]]:
    homogeneity = []
    for remaining in reversed(range(_ITERATIONS + 1)):
        parts = [track.statistics(with_colours=not remaining) for track in tracks]
        statistics = BoundaryStatistics.total([*parts, known] if known else parts)
        weights, likeness = statistics.discriminant()
        homogeneity.append(likeness)
        for track in tracks if remaining else ():
            track.follow(_LIKENESS * (track.seen.descriptors @ weights) + _EDGE * track.seen.edge)
    return statistics, homogeneity


class _Track:
    """Where the boundary is thought to lie in one strip."""

    def __init__(self, strip: Strip) -> None:
        self.strip, self.grid, self.seen = strip, strip.grid, Appearance.of(strip)
        self.samples = self.seen.descriptors[self.grid.free]
        thinned = self.samples[::3].reshape(-1, self.samples.shape[2])
        share = len(self.samples) / max(len(thinned), 1)
        self.mean, self.moment = thinned.sum(axis=0) * share, thinned.T @ thinned * share
        self.roughness = (np.clip(curves.width(self.grid.centres, self.grid.closed), 8, 120) / 40) ** GROWTH
        self.expected = self.wobble = self._wobble()
        self.follow(0.5 * self.seen.edge)

    def follow(self, score: np.ndarray) -> None:
        heartbeat()
        grid = self.grid
        prior = -0.5 * ((grid.offsets - self.expected[:, None]) / (_FREEDOM * self.roughness)) ** 2
        score = np.where(grid.free[:, None], score + prior, -10.0 * np.abs(grid.offsets))
        self.chances = posterior(score, closed=grid.closed, step_sigma=_STEP_SIGMA)
        self.path = self.chances @ grid.offsets
        self.variance = np.maximum(self.chances @ grid.offsets**2 - self.path**2, 0)
        # A stroke is often off as a whole, so rows that see no boundary go along with the others.
        normals = grid.normals
        shift = np.linalg.solve(normals.T @ normals + 0.05 * len(normals) * np.eye(2), normals.T @ self.path)
        self.expected = self.wobble + 0.8 * normals @ shift

    def statistics(self, with_colours: bool) -> BoundaryStatistics:
        heartbeat()
        free = self.grid.free
        colours = np.zeros((len(PROFILE), self.strip.pixels.shape[2]))
        if with_colours:
            across = (self.path[:, None] + PROFILE)[..., None] * self.grid.normals[:, None]
            points = (self.grid.centres[:, None] + across)[free][::2]
            colours = bilinear(self.strip.pixels, points).sum(axis=0)
        boundary = self.chances[free].astype(np.float32).ravel() @ self.samples.reshape(-1, len(self.mean))
        offset, variance = self.path[free].sum(), self.variance[free].sum()
        return BoundaryStatistics(
            free.sum() + 1e-9, self.mean, self.moment, boundary, offset, variance, colours
        )

    def error(self, convention: float) -> float:
        """The tracing's typical distance from the boundary, as if its object were 40 columns wide."""
        distances = np.abs(self.path - convention)[self.grid.free]
        return float(np.median(distances)) / self.roughness if len(distances) else 0

    def settle(self, convention: float, mean_offset: float, error: float, sam: "Sam | None") -> np.ndarray:
        """The final path. Work that agrees this well with the image is careful, and hardly moves."""
        # Where the evidence is weak, a path that swells or shrinks the whole object has likely gone astray.
        swelling = (self.path.mean() - mean_offset) * min(self.variance.mean() / 4, 0.5)
        path = (self.path - convention - swelling) * self.grid.free
        if sam and self.grid.closed:
            path = advised(sam, self.strip, path, self.variance)
        return path * min(error / _CAREFUL, 1) ** 2 * self.grid.free

    def _wobble(self) -> np.ndarray:
        """The offsets that would iron out the tracing's bumps without shrinking it."""
        grid = self.grid
        if not grid.closed:
            return np.zeros(len(grid.centres))
        sigma = len(grid.centres) / 25
        once, twice = (curves.smooth(grid.centres, True, sigma * np.sqrt(n)) for n in (1, 2))
        return ((2 * once - twice - grid.centres) * grid.normals).sum(axis=1).clip(-4, 4)
