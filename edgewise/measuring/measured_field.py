"""One measured image under the user's rules: which of its objects count, and for how much."""

from functools import cached_property
from math import sqrt

import numpy as np

from edgewise.measuring.grains import Grains, Intercepts, grains_of
from edgewise.measuring.measurement import Measurement
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.properties import LENGTH_POWERS, Columns
from edgewise.units import PIXELS, conversion

_AREA_POWERS = {"number": 0, "area": 1, "volume": 1.5}
_GRAIN_COLUMNS = ("object", "area", "perimeter", "on_border")


class Field:
    """An image's objects in `unit` if it can be converted to that, and else in its own unit.

    Attributes
    ----------
    left_out : (n,) ndarray of str
        Why an object does not count: "border", "small" or "large", in that order. Empty if it counts.
    is_outsized : (n,) ndarray of bool
        Whether an object is beyond the size limits.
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
            name: values * self.pixel_width ** LENGTH_POWERS[name]
            for name, values in measurement.objects.items()
            if name in LENGTH_POWERS
        }
        # A single row of pixels has a minor axis of zero, which no log axis can show.
        self.sizes = np.maximum(self.objects[options.size], min(self.pixel_width, self.pixel_height))

        limit_unit = options.limit_unit or unit
        limit_scale = self.pixel if limit_unit == PIXELS else conversion(limit_unit, self.unit)
        self.is_filtered = limit_scale is not None
        least, greatest = np.multiply(options.limits, limit_scale) if limit_scale else (0, np.inf)
        self._is_small = self.sizes < least
        self.is_outsized = self._is_small | (self.sizes > greatest)
        dropped = self.objects["on_border"] & (options.border in ("drop", "correct"))
        self.left_out = np.select(
            [dropped, self._is_small, self.sizes > greatest], ["border", "small", "large"], ""
        )
        self.counted = self.left_out == ""

    @cached_property
    def border_weights(self) -> np.ndarray:
        """What each counted object stands for in size statistics: 0 if its size is not known."""
        if self.options.border in ("keep", "drop"):
            return np.ones(np.count_nonzero(self.counted))
        return np.where(self.column("on_border"), 0, self.column("uncut_weight"))

    @property
    def intensity_weights(self) -> np.ndarray:
        """What each counted object stands for in mean intensities, which a cut one has too."""
        return self.border_weights if self.options.border == "correct" else np.ones_like(self.border_weights)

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

    @property
    def intercepts(self) -> Intercepts:
        """The grain size test lines and their hits."""
        return self.grains.intercepts

    @property
    def is_grain(self) -> np.ndarray:
        """Which objects the grain size counts: all but specks. A cut one may be small only for that."""
        return ~self._is_small | self.objects["on_border"]

    @cached_property
    def grains(self) -> Grains:
        """The objects as grains, for which E112 has its own border rule."""
        columns = {name: self.measurement.objects[name][self.is_grain] for name in _GRAIN_COLUMNS}
        size = self.measurement.pixel_size
        return grains_of(
            columns,
            self.measurement.segments,
            self.measurement.shape,
            field_area=self.measurement.field_pixels * size.y / size.x,
        )
