"""What a model answers for a window of an image: its maps, and the objects in them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgewise.image.scaled_window import Frame
from edgewise.learning.detector import Maps
from edgewise.objects.non_maximum_suppression import thin


@dataclass(frozen=True)
class Sight:
    """A detector's maps of a frame. `data_bar_top` is the image's row at which a data bar begins."""

    frame: Frame
    maps: Maps
    data_bar_top: int | None = None

    def above_data_bar(self) -> tuple[Frame, Maps]:
        """The part of the frame that shows the specimen, of two rows at least, and its maps."""
        if self.data_bar_top is None:
            return self.frame, self.maps
        rows = math.ceil(self.data_bar_top / self.frame.step) - self.frame.top
        frame = replace(self.frame, height=min(max(rows, 2), self.frame.height))
        return frame, Maps(**{name: plane[: frame.height] for name, plane in vars(self.maps).items()})

    def ridges(self, rows: slice, cols: slice) -> np.ndarray:
        """The thin boundaries in a window of the image, as uint8 strength."""
        strength = thin(self.maps, self.frame, rows, cols)
        if self.data_bar_top is not None:
            strength[max(self.data_bar_top - rows.start, 0) :] = 0
        return strength

    def angle_at(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The boundary's normal at pixels of the image."""
        top, left, step = self.frame.top, self.frame.left, self.frame.step
        return self.maps.angle[
            ((rows + 0.5) / step).astype(int) - top, ((cols + 0.5) / step).astype(int) - left
        ]


@dataclass(frozen=True)
class Finding:
    """The objects in a window: labels numbered 1..n, and each one's doubt from 0 to 1."""

    sight: Sight
    labels: np.ndarray
    doubt: np.ndarray
