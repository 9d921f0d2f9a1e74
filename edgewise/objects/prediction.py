"""A detector's maps of a window of an image."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from edgewise.image.contrast import Stretched
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Detector, Maps
from edgewise.objects.non_maximum_suppression import suppress_non_maxima
from edgewise.runtime.cache import Cache
from edgewise.runtime.threads import serial_blas

_kept = ContextVar[Cache[Any] | None]("where predictions are kept", default=None)


@contextmanager
def keeping_predictions(cache: Cache[Any]) -> Iterator[None]:
    """Let the work inside keep its predictions, each first in a tuple, and use those that were kept before.

    That spares the detector where only the way from maps to objects changes, as with another amount.
    """
    before = _kept.set(cache)
    try:
        yield
    finally:
        _kept.reset(before)


@dataclass(frozen=True)
class Prediction:
    """A detector's maps of a window. `data_bar_top` is the image's row at which a data bar begins."""

    window: ScaledWindow
    maps: Maps
    data_bar_top: int | None = None

    @classmethod
    def of(cls, stretched: Stretched, window: ScaledWindow, detector: Detector) -> Self:
        """The maps of a window, which is grown by a pixel if the detector needs that."""
        window, kept = window.on_blocks(), _kept.get()
        if kept is None:
            return cls._anew(stretched, window, detector)
        image = stretched.image
        # The value holds on to what the key names by its id.
        return kept.get(
            (id(image), id(detector), window, stretched.key),
            lambda: (cls._anew(stretched, window, detector), image, detector),
        )[0]

    @classmethod
    def _anew(cls, stretched: Stretched, window: ScaledWindow, detector: Detector) -> Self:
        image = stretched.image
        with serial_blas():
            maps = detector.maps(stretched.read(window))
        return cls(window, maps, image.field_height if image.data_bar else None)

    def above_data_bar(self) -> tuple[ScaledWindow, Maps]:
        """The part of the window that shows the specimen, of two rows at least, and its maps."""
        if self.data_bar_top is None:
            return self.window, self.maps
        rows = math.ceil(self.data_bar_top / self.window.downscale) - self.window.top
        window = replace(self.window, height=min(max(rows, 2), self.window.height))
        return window, self.maps[: window.height]

    def ridges(self, rows: slice, cols: slice) -> np.ndarray:
        """The thin boundaries in a window of the image, as uint8 strength."""
        strength = suppress_non_maxima(self.maps, self.window, rows, cols)
        if self.data_bar_top is not None:
            strength[max(self.data_bar_top - rows.start, 0) :] = 0
        return strength

    def angle_at(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The boundary's normal at pixels of the image."""
        top, left, downscale = self.window.top, self.window.left, self.window.downscale
        return self.maps.angle[
            ((rows + 0.5) / downscale).astype(int) - top, ((cols + 0.5) / downscale).astype(int) - left
        ]
