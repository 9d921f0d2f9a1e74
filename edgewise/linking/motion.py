"""The objects of each time point, and how far they usually move and change from one to the next."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

_LEAST_STEP = 0.13  # radii
_LEAST_CHANGE = 0.11  # in the logarithm of the size
_SIGMAS_TO_P80 = 1.8  # the 80th percentile of the length of a Gaussian step in the plane
_ALIKE = 0.4  # the most by which the logarithms of two look-alikes' sizes differ
_RESTLESS = 0.3  # of an object's speed: what that adds to the error of its predicted position


@dataclass(frozen=True)
class Detections:
    """The objects of all frames, in the order of the frames.

    Attributes
    ----------
    starts : (frames + 1,) ndarray
        The index of each frame's first.
    centre : (N, 3) ndarray
        z, row and column, all in pixel widths.
    size : (N,) ndarray
        In pixels or voxels.
    contacts : (M, 2) ndarray
        Those that touch, the lower index first and in rising order.
    """

    starts: np.ndarray
    frame: np.ndarray
    centre: np.ndarray
    size: np.ndarray
    radius: np.ndarray
    score: np.ndarray
    fixed: np.ndarray
    on_border: np.ndarray
    contacts: np.ndarray

    @property
    def frames(self) -> int:
        """The number of time points."""
        return len(self.starts) - 1

    def united(self, members: list[int]) -> tuple[np.ndarray, float]:
        """Return the centre and the size of some detections taken as one."""
        if len(members) == 1:
            return self.centre[members[0]], float(self.size[members[0]])
        size = self.size[members]
        return size @ self.centre[members] / size.sum(), float(size.sum())


@dataclass(frozen=True)
class Motion:
    """How objects behave between two frames.

    Attributes
    ----------
    drift : (frames, 3) ndarray
        How far the whole field has moved since the first frame.
    step
        The usual error, along one axis, of a predicted position.
    persistence
        The share of its last step that an object repeats.
    change
        The usual change in the logarithm of its size.
    age : (N,) ndarray
        For how many frames before it each detection had a look-alike near by.
    radius
        That of a typical object.
    """

    drift: np.ndarray
    step: float
    persistence: float
    change: float
    age: np.ndarray
    radius: float

    @classmethod
    def fit(cls, found: Detections) -> "Motion":
        """Return the motion of the detections that are each other's nearest in successive frames."""
        drift, following = np.zeros((found.frames, 3)), np.full(len(found.size), -1)
        age, radius = np.zeros(len(found.size), int), float(np.median(found.radius))
        for frame in range(found.frames - 1):
            start, middle, stop = found.starts[frame : frame + 3]
            here, there = found.centre[start:middle], found.centre[middle:stop]
            shift = _common_shift(here, there, found.radius[start:middle])
            first, second = mutual_nearest(here + shift, there)
            following[start + first], drift[frame + 1] = middle + second, drift[frame] + shift
            alike = np.abs(np.log(found.size[middle + second] / found.size[start + first])) < _ALIKE
            age[middle + second] = alike * (age[start + first] + 1)
        first = np.flatnonzero(following >= 0)
        if not len(first):
            return cls(drift, 1.0, 0.0, _LEAST_CHANGE, age, radius)
        still = found.centre - drift[found.frame]
        step = still[following] - still
        twice = first[following[following[first]] >= 0]
        before, after = step[twice], step[following[twice]]
        shares = np.linspace(0, 1, 6) if len(twice) >= 10 else [0]
        # Not the median, which would see only the resting objects where a third of them move.
        misses = (after - share * before if share else step[first] for share in shares)
        errors = [np.percentile(np.linalg.norm(each, axis=1), 80) for each in misses]
        change = 1.5 * np.median(np.abs(np.log(found.size[following[first]] / found.size[first])))
        return cls(
            drift,
            max(float(min(errors)) / _SIGMAS_TO_P80, _LEAST_STEP * radius),
            float(shares[np.argmin(errors)]),
            max(float(change), _LEAST_CHANGE),
            age,
            radius,
        )

    def cost(
        self, offset: np.ndarray, ratio: np.ndarray, frames: np.ndarray, speed: np.ndarray
    ) -> np.ndarray:
        """Return the negative log-likelihood of (n, 3) offsets and of size ratios, so many frames on.

        Both follow Student's t, since cells jump and outlines flicker.
        """
        spread = frames * (1 + (_RESTLESS * speed / self.step) ** 2)
        moved = (offset**2).sum(axis=-1) / (3 * self.step**2 * spread)
        return 2.5 * np.log1p(moved) + np.log(spread) + 1.5 * np.log1p((np.log(ratio) / self.change) ** 2 / 3)


def mutual_nearest(here: np.ndarray, there: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the points in two sets that are each other's nearest."""
    if not len(here) or not len(there):
        return np.zeros(0, int), np.zeros(0, int)
    forth, back = KDTree(there).query(here)[1], KDTree(here).query(there)[1]
    first = np.flatnonzero(back[forth] == np.arange(len(here)))
    return first, forth[first]


def _common_shift(here: np.ndarray, there: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """The shift that most objects share, as when the stage was bumped. A few objects cannot tell."""
    if min(len(here), len(there)) < 6:
        return np.zeros(3)
    some = here[:: len(here) // 100 + 1]
    near = KDTree(there).query(some, min(len(there), 8))[1]
    offsets = np.vstack([np.zeros(3), (there[near] - some[:, None]).reshape(-1, 3)])
    votes = KDTree(offsets).query_ball_point(offsets, np.median(radius) / 2, return_length=True)
    rough = offsets[votes.argmax()] if votes.max() > max(2 * votes[0], len(some) / 2) else offsets[0]
    first, second = mutual_nearest(here + rough, there)
    return np.median(there[second] - here[first], axis=0)
