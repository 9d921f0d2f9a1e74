"""One measured image under the user's rules: which of its objects count, and for how much."""

from enum import Enum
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


class Level(Enum):
    """The objects that lie inside no others, those that do, or both."""

    OUTER, INNER, BOTH = range(3)


class Field:
    """An image's objects in `unit` if it can be converted to that, and else in its own unit.

    It holds `only` those of a level, or of a class; "" is the outer ones that have none. Size limits are for
    outer objects, and an inner one counts if its parent does.

    Attributes
    ----------
    left_out : (n,) ndarray of str
        Why an object does not count: "border", "small" or "large", in that order. Empty if it counts.
    is_outsized : (n,) ndarray of bool
        Whether an object is beyond the size limits.
    is_filtered : bool
        False if the size limits are in a unit that this image cannot be converted to.
    """

    def __init__(
        self, measurement: Measurement, options: MeasuringOptions, unit: str, only: Level | str = Level.OUTER
    ) -> None:
        self.measurement, self._wanted_unit = measurement, unit
        self.options = options
        self.only, self._others = only, dict[Level | str, Field]()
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
        is_outer = self.objects["inside"] == ""
        is_small, is_large = is_outer & (self.sizes < least), is_outer & (self.sizes > greatest)
        dropped = self.objects["on_border"] & (options.border in ("drop", "correct"))
        left_out = np.select([dropped, is_small, is_large], ["border", "small", "large"], "")
        children = np.flatnonzero(self.objects["parent"])
        parents = np.searchsorted(self.objects["object"], self.objects["parent"][children])
        left_out[children] = left_out[parents]
        if options.border == "correct":  # A child is then lost as often as its parent is.
            weights = self.objects["uncut_weight"] = self.objects["uncut_weight"].copy()
            weights[children] = weights[parents]

        self._rows = _rows_of(self.objects, only)
        self.objects = {name: values[self._rows] for name, values in self.objects.items()}
        self.sizes, self._is_small = self.sizes[self._rows], is_small[self._rows]
        self.left_out, self.is_outsized = left_out[self._rows], (is_small | is_large)[self._rows]
        self.counted = self.left_out == ""

    def of(self, only: Level | str) -> "Field":
        """The same image with the objects of another level or class."""
        if only == self.only:
            return self
        if only not in self._others:
            self._others[only] = Field(self.measurement, self.options, self._wanted_unit, only)
        return self._others[only]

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
    def family(self) -> Columns:
        """The counted objects' `parent` and number of `children`, each NaN where there can be none."""
        parents, is_outer = self.column("parent"), self.column("inside") == ""
        children = np.where(is_outer, self.column("children"), np.nan)
        return {"parent": np.where(parents > 0, parents, np.nan), "children": children}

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
        columns = {name: self.measurement.objects[name][self._rows][self.is_grain] for name in _GRAIN_COLUMNS}
        size = self.measurement.pixel_size
        return grains_of(
            columns,
            self.measurement.segments,
            self.measurement.shape,
            field_area=self.measurement.field_pixels * size.y / size.x,
        )


def _rows_of(objects: Columns, only: Level | str) -> np.ndarray:
    is_outer = objects["inside"] == ""
    if isinstance(only, str):
        return (objects["class"] == only) & (is_outer | bool(only))
    return (is_outer == (only is Level.OUTER)) | (only is Level.BOTH)
