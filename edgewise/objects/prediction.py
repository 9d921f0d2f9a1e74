"""A detector's maps of a window of an image."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Maps
from edgewise.objects.non_maximum_suppression import suppress_non_maxima


@dataclass(frozen=True)
class Prediction:
    """A detector's maps of a window. `data_bar_top` is the image's row at which a data bar begins."""

    window: ScaledWindow
    maps: Maps
    data_bar_top: int | None = None

    def above_data_bar(self) -> tuple[ScaledWindow, Maps]:
        """The part of the window that shows the specimen, of two rows at least, and its maps."""
        if self.data_bar_top is None:
            return self.window, self.maps
        rows = math.ceil(self.data_bar_top / self.window.downscale) - self.window.top
        window = replace(self.window, height=min(max(rows, 2), self.window.height))
        return window, Maps(**{name: plane[: window.height] for name, plane in vars(self.maps).items()})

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
