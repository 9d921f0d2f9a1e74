"""A set of measured images under one set of options: what the tables, the report and the browser show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from edgewise.errors import InputError
from edgewise.measuring.distribution import RELIABLE_PIXELS
from edgewise.measuring.field import Field
from edgewise.measuring.measurement import Measurement
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.pool import Pool
from edgewise.measuring.units import METRES, PIXELS

ALL = "All images"

_FILLED = 0.9
_NAMES_SHOWN = 3


class Study:
    """Images in a common unit, pooled as a whole and by group.

    An image that cannot be converted to that unit keeps its own rows, in its own unit, and joins no pool.
    """

    def __init__(self, measurements: Sequence[Measurement], options: MeasuringOptions | None = None) -> None:
        self.options = options or MeasuringOptions()
        self.unit = _common_unit(measurements, self.options.unit)
        self.fields = [Field(measurement, self.options, self.unit) for measurement in measurements]

    @cached_property
    def overall(self) -> Pool:
        if not self.fields:
            raise InputError("There are no images to measure")
        return Pool(ALL, [field for field in self.fields if field.unit == self.unit])

    @cached_property
    def groups(self) -> list[Pool]:
        """One pool per group, by name; none unless there are at least two."""
        members = defaultdict(list)
        for field in self.overall.fields:
            members[field.group].append(field)
        return [Pool(name, members[name]) for name in sorted(members)] if len(members) > 1 else []

    @cached_property
    def images(self) -> list[Pool]:
        """One pool per image."""
        return [Pool(field.measurement.name, [field]) for field in self.fields]

    @cached_property
    def gives_grain_size(self) -> bool:
        if self.options.grain_size is not None:
            return self.options.grain_size
        return self.overall.counts.found > 0 and 1 - self.overall.unresolved >= _FILLED

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        notes = []
        if strays := [field for field in self.fields if field.unit != self.unit]:
            notes.append(f"Left out of the pooled results for want of a pixel size: {_names(strays)}.")
        if self.options.unit not in (None, self.unit):
            notes.append(f"Results in {self.options.unit} need a pixel size, so they are in {self.unit}.")
        unfiltered = [field for field in self.fields if not field.is_filtered]
        if unfiltered and (self.options.min_size or self.options.max_size is not None):
            notes.append(
                f"The size limits need a pixel size, so they were not applied to {_names(unfiltered)}."
            )
        if empty := [field for field in self.fields if not field.measurement.count and len(self.fields) > 1]:
            notes.append(f"No objects in {_names(empty)}.")
        if self.overall.counts.on_border:
            notes.append(
                f"Objects cut by the border ({self.overall.counts.on_border:,}) are counted at their visible "
                "size, which lowers the means and D values."
            )
        if any(value.too_small for pool in (self.overall, *self.groups) for value in pool.d_values):
            notes.append(
                f"† Under {RELIABLE_PIXELS} pixels, where objects are easily missed and sizes are coarse."
            )
        if self.gives_grain_size and self.unit not in METRES:
            notes.append("The grain size number needs a pixel size.")
        return notes


def _common_unit(measurements: Sequence[Measurement], wanted: str | None) -> str:
    units = Counter(measurement.pixel_size.unit for measurement in measurements)
    if lengths := [unit for unit, _ in units.most_common() if unit in METRES]:
        return wanted or lengths[0]
    return next((unit for unit, _ in units.most_common() if unit != PIXELS), PIXELS)


def _names(fields: list[Field]) -> str:
    names = ", ".join(field.measurement.name for field in fields[:_NAMES_SHOWN])
    return names if len(fields) <= _NAMES_SHOWN else f"{names} and {len(fields) - _NAMES_SHOWN:,} more"
