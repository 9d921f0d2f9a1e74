"""The objects of several images taken together. Objects are pooled; no D value or G is ever averaged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgewise.measuring.correction import Correction, Coverage, coverage_of
from edgewise.measuring.distribution import Distribution, DValue, RosinRammler
from edgewise.measuring.grains import (
    LEAST_GRAINS,
    LEAST_SHARE,
    GrainNumber,
    grain_number,
    intercept_number,
    planimetric_number,
)
from edgewise.measuring.measured_field import Field, Level
from edgewise.units import conversion

NO_CLASS = "(no class)"


@dataclass(frozen=True)
class Counts:
    """`found` objects, less those removed, leave the `counted` ones, which the other numbers divide up."""

    found: int
    removed_border: int
    removed_small: int
    removed_large: int
    counted: int
    on_border: int
    reviewed: int
    model_only: int


@dataclass(frozen=True)
class GrainSize:
    """G by both methods, the counts behind it, and the share of the fields' area that the grains take."""

    planimetric: GrainNumber | None
    intercept: GrainNumber | None
    grains: float
    hits: float
    share: float


class Pool:
    """Fields that share a unit."""

    def __init__(self, name: str, fields: list[Field]) -> None:
        self.name = name
        self.fields = fields

    def column(self, name: str) -> np.ndarray:
        """One property of the counted objects."""
        return np.concatenate([field.column(name) for field in self.fields])

    @cached_property
    def inner(self) -> "Pool":
        """The objects that lie inside others, in the same images."""
        return Pool(self.name, [field.of(Level.INNER) for field in self.fields])

    @cached_property
    def counts(self) -> Counts:
        """How many objects were found, left out and counted."""
        left_out = np.concatenate([field.left_out for field in self.fields])
        origins = self.column("origin")
        return Counts(
            found=len(left_out),
            removed_border=int((left_out == "border").sum()),
            removed_small=int((left_out == "small").sum()),
            removed_large=int((left_out == "large").sum()),
            counted=len(origins),
            on_border=int(self.column("on_border").sum()),
            reviewed=int((origins == "reviewed").sum()),
            model_only=int((origins == "model").sum()),
        )

    @property
    def area(self) -> float:
        """The area of the images outside their excluded regions."""
        return sum(field.area for field in self.fields)

    @property
    def unresolved(self) -> float:
        """The share of that area which lies in no object, counted or not."""
        covered = sum(float(field.objects["area"].sum()) for field in self.fields)
        return max(0.0, round(1 - covered / self.area, 9)) if self.area else 0.0

    @property
    def sized(self) -> int:
        """How many of the counted objects have a known size: those behind the means and the D values."""
        return int(np.count_nonzero(self._border_weights))

    def mean(self, name: str) -> float | None:
        """The mean of a property over the counted objects, with their border weights."""
        return self.average(self.column(name))

    def average(self, values: np.ndarray) -> float | None:
        """The mean of one value for each counted object, with their border weights."""
        if not self._border_weights.any():
            return None
        return float(np.average(values, weights=self._border_weights))

    @cached_property
    def coverage(self) -> Coverage:
        """How far the spot checks of these images have come."""
        return coverage_of(self.fields)

    @cached_property
    def correction(self) -> Correction | None:
        """The numbers as the spot checks correct them; None until there are enough of those."""
        coverage = self.coverage
        is_enough = coverage.checked and not coverage.missing and not coverage.new_images
        return Correction(self.fields) if is_enough else None

    @property
    def shows_sampling(self) -> bool:
        """Whether to show intervals of sampling alone. Beside a model's objects, they would mislead."""
        return not self.counts.model_only and self.correction is None and not self._has_sections

    @property
    def _has_sections(self) -> bool:
        """Whether objects recur from plane to plane, and so are no independent sample."""
        return any(field.measurement.t is not None for field in self.fields)

    @cached_property
    def intensities(self) -> list[float | None]:
        """For each channel, the mean of the objects' mean values."""
        means = [field.column("mean") for field in self.fields]
        sums, weights = np.zeros((2, max(mean.shape[1] for mean in means)))
        for field, mean in zip(self.fields, means, strict=True):
            is_finite = np.isfinite(mean)
            sums[: mean.shape[1]] += field.intensity_weights @ np.where(is_finite, mean, 0)
            weights[: mean.shape[1]] += field.intensity_weights @ is_finite
        return [
            float(total / weight) if weight else None for total, weight in zip(sums, weights, strict=True)
        ]

    @cached_property
    def distribution(self) -> Distribution | None:
        """The size distribution of the counted objects whose size is known, if there are any."""
        sized = self._border_weights > 0
        if not sized.any():
            return None
        sizes = np.concatenate([field.sizes[field.counted] for field in self.fields])
        return Distribution(sizes[sized], np.concatenate([field.weights for field in self.fields])[sized])

    @property
    def median(self) -> float | None:
        """D50, without the cost of its interval."""
        return float(self.distribution.percentiles((50,))[0]) if self.distribution else None

    @cached_property
    def d_values(self) -> list[DValue]:
        """The distribution's D values with their intervals; none without a distribution."""
        if self.distribution is None:
            return []
        values = self.distribution.d_values(max(field.pixel for field in self.fields if field.counted.any()))
        return [replace(each, low=None, high=None) for each in values] if self._has_sections else values

    @property
    def rosin_rammler(self) -> RosinRammler | None:
        """The distribution's Rosin-Rammler fit, if it has one."""
        return self.distribution.rosin_rammler() if self.distribution else None

    @property
    def grain_fields(self) -> list[Field]:
        """The images that grains cover well enough to be a fair sample."""
        return [field for field in self.fields if field.grains.share >= LEAST_SHARE]

    @cached_property
    def grain_size(self) -> GrainSize | None:
        """G from the grains' own area and line length. None without a pixel size, or with too few grains."""
        mm = conversion(self.fields[0].unit, "mm")
        fields = self.grain_fields if mm else []
        count = sum(field.grains.count for field in fields)
        if mm is None or count < LEAST_GRAINS:
            return None
        densities = [field.grains.count / (field.grains.share * field.area * mm**2) for field in fields]
        lengths = [
            lines.length(field.pixel_width, field.pixel_height) * mm / lines.count
            for field in fields
            if (lines := field.intercepts).count
        ]
        return GrainSize(
            planimetric=grain_number(densities, planimetric_number, independent=not self._has_sections),
            intercept=grain_number(lengths, intercept_number, independent=not self._has_sections),
            grains=count,
            hits=sum(field.intercepts.count for field in fields),
            share=sum(field.grains.share * field.area for field in fields)
            / sum(field.area for field in fields),
        )

    @cached_property
    def _border_weights(self) -> np.ndarray:
        return np.concatenate([field.border_weights for field in self.fields])


class ClassPool(Pool):
    """The objects of one class in the images of a `group`. The class "" is that of objects without one.

    Attributes
    ----------
    inside
        The class that its objects lie in, or "".
    level
        All the group's objects that lie inside others if these do, and else all that do not.
    """

    def __init__(self, class_name: str, group: Pool, *, colour: str | None, inside: str) -> None:
        super().__init__(class_name or NO_CLASS, [field.of(class_name) for field in group.fields])
        self.class_name, self.group, self.colour, self.inside = class_name, group, colour, inside
        self.level = group.inner if inside else group

    @property
    def share(self) -> float | None:
        """Its part of the counted objects of its level, from 0 to 1."""
        return self.counts.counted / total if (total := self.level.counts.counted) else None

    @property
    def area_fraction(self) -> float:
        """The part of the images' area that its objects cover, counted or not."""
        return round(1 - self.unresolved, 9) if self.area else 0.0

    @property
    def per_parent(self) -> float | None:
        """For an inner class, how many of its objects a counted outer object holds on average."""
        parents = self.group.counts.counted
        return int(np.count_nonzero(self.column("parent"))) / parents if self.inside and parents else None
