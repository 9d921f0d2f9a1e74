"""Far-out views of a large image, without reading all of it each time."""

import math
import threading

import numpy as np

from edgewise.image import Array

_OVERVIEW_SIDE = 4096
_FAR_OUT = 8


class Pyramid:
    """Serves far-out views from the file's own smaller levels, or else from an overview that is made once."""

    def __init__(self, levels: dict[int, Array], row_axis: int) -> None:
        self.shape, self.dtype = levels[1].shape, levels[1].dtype
        self._levels, self._sides = levels, (row_axis, row_axis + 1)
        longest = max(self.shape[side] for side in self._sides)
        self._overview_step = max(_FAR_OUT, 1 << ((longest - 1) // _OVERVIEW_SIDE).bit_length())
        self._overview: tuple[list[slice], np.ndarray] | None = None
        self._lock = threading.Lock()

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        spans = {side: range(self.shape[side])[key[side]] for side in self._sides}
        step = math.gcd(*(span.step for span in spans.values()))
        if step < _FAR_OUT or not all(spans.values()):
            return self._levels[1][key]
        factor = max(factor for factor in self._levels if step % factor == 0)
        source = self._levels[factor]
        if factor == 1 and step % self._overview_step == 0:
            factor, source = self._overview_step, self._overview_of(key)
            key = (slice(None),) * len(key)
        thinned, missing = list(key), [(0, 0)] * len(key)
        for side, span in spans.items():
            first = min(span[0] // factor, source.shape[side] - 1)
            thinned[side] = slice(first, span[-1] // factor + 1, span.step // factor)
            # A level's size may have been rounded down, which leaves it one pixel short.
            missing[side] = (0, len(span) - len(range(source.shape[side])[thinned[side]]))
        return np.pad(source[tuple(thinned)], missing, mode="edge")

    def _overview_of(self, key: tuple[slice, ...]) -> np.ndarray:
        whole = [
            slice(None, None, self._overview_step) if axis in self._sides else part
            for axis, part in enumerate(key)
        ]
        with self._lock:
            if self._overview is None or self._overview[0] != whole:
                self._overview = whole, self._levels[1][tuple(whole)]
            return self._overview[1]
