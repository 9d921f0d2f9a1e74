"""One measured image under the user's rules: which of its objects count, and for how much."""

from functools import cached_property
from math import sqrt

import numpy as np

from edgewise.measuring.grains import Intercepts, intercepts, whole_grains
from edgewise.measuring.measurement import Measurement
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.properties import LENGTH_POWERS, Columns
from edgewise.measuring.units import PIXELS, conversion

_AREA_POWERS = {"number": 0, "area": 1, "volume": 1.5}


class Field:
    """An image's objects in `unit` if it can be converted to that, and else in its own unit.

    Attributes
    ----------
    left_out : (n,) ndarray of str
        Why an object does not count: "border", "small" or "large", in that order. Empty if it counts.
    is_filtered : bool
        False if the size limits are in a unit that this image cannot be converted to.
    """

    def __init__(self, measurement: Measurement, options: MeasuringOptions, unit: str) -> None:
        self.measurement = measurement
        self.options = options
        self.group = options.group(measurement.name, measurement.folder)

        own = measurement.pixel_size
        scale = conversion(own.unit, unit)
        self.unit, scale = (unit, scale) if scale else (own.unit, 1.0)
        self.pixel_width, self.pixel_height = own.x * scale, own.y * scale
        self.pixel = sqrt(self.pixel_width * self.pixel_height)
        self.area = measurement.field_pixels * self.pixel**2
        self.objects: Columns = measurement.objects | {
            name: measurement.objects[name] * self.pixel_width**power for name, power in LENGTH_POWERS.items()
        }
        # A single row of pixels has a minor axis of zero, which no log axis can show.
        self.sizes = np.maximum(self.objects[options.size], min(self.pixel_width, self.pixel_height))

        limit_unit = options.limit_unit or unit
        limit_scale = self.pixel if limit_unit == PIXELS else conversion(limit_unit, self.unit)
        self.is_filtered = limit_scale is not None
        least, greatest = np.multiply(options.limits, limit_scale) if limit_scale else (0, np.inf)
        self._is_small = self.sizes < least
        dropped = self.objects["on_border"] & (options.border != "keep")
        self.left_out = np.select(
            [dropped, self._is_small, self.sizes > greatest], ["border", "small", "large"], ""
        )
        self.counted = self.left_out == ""

    @cached_property
    def border_weights(self) -> np.ndarray:
        """For each counted object, 1 over the chance that one of its size clears the border, if asked for."""
        if self.options.border != "correct":
            return np.ones(np.count_nonzero(self.counted))
        height, width = self.measurement.frame
        box_height, box_width = self.column("box_height"), self.column("box_width")
        return width * height / np.maximum((width - box_width) * (height - box_height), 1)

    @property
    def weights(self) -> np.ndarray:
        """What each counted object adds to a size distribution."""
        return self.border_weights * self.column("area") ** _AREA_POWERS[self.options.weight]

    def column(self, name: str) -> np.ndarray:
        """One property of the counted objects."""
        return self.objects[name][self.counted]

    @property
    def left_out_points(self) -> np.ndarray:
        """The (m, 2) x, y of the centres of the objects that do not count."""
        return np.stack([self.objects["x"], self.objects["y"]], axis=1)[~self.counted]

    @cached_property
    def intercepts(self) -> Intercepts:
        """The grain size test lines and their hits."""
        return intercepts(
            self.measurement.segments, self.measurement.shape, self.objects["object"][self._grains]
        )

    @property
    def grains(self) -> float:
        """The planimetric count."""
        cut = self.objects["on_border"][self._grains]
        return whole_grains(int((~cut).sum()), int(cut.sum()))

    @property
    def _grains(self) -> np.ndarray:
        """E112 has its own rule for the border, and a cut grain may be small only because it is cut."""
        return ~self._is_small | self.objects["on_border"]
