"""A pool's numbers, corrected by its spot checks, with intervals that cover the model's errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, exp2

import numpy as np

from edgewise.measuring.distribution import PERCENTS
from edgewise.measuring.frame_estimates import UNSAMPLED, Estimate, FrameSample, in_order
from edgewise.measuring.grains import planimetric_number, whole_grains, with_seam
from edgewise.measuring.measured_field import Field
from edgewise.measuring.spot_checks import Checks, strata_of
from edgewise.units import conversion

LEAST_FRAMES = 8
"""Fewer say too little about their own spread to give an interval."""

_LEAST_IN_STRATUM = 2


@dataclass(frozen=True)
class Coverage:
    """How far the checks of some images have come.

    Attributes
    ----------
    checked, waiting
        The frames that were checked, and those whose objects are not known.
    missing
        How many more must be checked, at least, before there is a corrected number.
    new_images
        The images that have no frames yet. While there are any, no number is corrected.
    """

    checked: int
    waiting: int
    missing: int
    new_images: int


def coverage_of(fields: Sequence[Field]) -> Coverage:
    """How far the checks of some fields have come."""
    checks = [field.measurement.checks for field in fields if field.measurement.checks]
    strata = strata_of(checks).values()
    checked, frames = sum(each.checked for each in strata), sum(each.frames for each in strata)
    short = sum(max(min(_LEAST_IN_STRATUM, each.frames) - each.checked, 0) for each in strata)
    missing = max(short, min(LEAST_FRAMES, frames) - checked)
    return Coverage(checked, frames - checked, missing, len(fields) - len(checks))


@dataclass(frozen=True)
class _Part:
    """Some of a field's objects, and the place of each one's frame in the sample."""

    field: Field
    chosen: np.ndarray
    frames: np.ndarray


class Correction:
    """The corrected numbers of fields that share a unit, and whose `Coverage` lacks nothing.

    They depend on the baselines and on the outlines in the known frames, and so not on later models.
    """

    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields, self.coverage = fields, coverage_of(fields)
        checks = [field.measurement.checks for field in fields if field.measurement.checks]
        strata = strata_of(checks)
        numbers = {name: number for number, name in enumerate(strata)}
        sampled: list[int] = []
        pairs = []
        for field, each in zip(fields, checks, strict=True):
            pairs.append(_parts(field, each, first=len(sampled)))
            sampled += [numbers[each.baseline.stratum]] * len(each.checked)
        true, model = zip(*pairs, strict=True)
        self._parts: list[_Part] = [*true, *model]
        self._sample = FrameSample(
            np.concatenate([part.frames for part in true]),
            np.concatenate([part.frames for part in model]),
            np.array(sampled, np.intp),
            np.array([each.frames - each.checked for each in strata.values()]),
        )

    @cached_property
    def count(self) -> Estimate:
        """The number of objects that the rules leave."""
        return self._sample.total(self._values(lambda field: field.counted))

    def mean(self, name: str | None = None) -> Estimate | None:
        """The mean of a property, or else of the size, with the border weights."""
        weights = self._values(lambda field: _of_all(field, field.border_weights))
        values = self._values(lambda field: field.objects[name] if name else field.sizes)
        return self._sample.ratio(weights * values, weights)

    def d_value(self, percent: int) -> Estimate | None:
        """The size that a percentage of the weight passes."""
        weights = self._values(lambda field: _of_all(field, field.weights))
        return self._sample.quantile(self._values(lambda field: field.sizes), weights, percent / 100)

    def share(self, class_name: str) -> Estimate | None:
        """The percentage of the counted objects that are of a class."""
        members = self._values(lambda field: field.counted & (field.objects["class"] == class_name))
        share = self._sample.ratio(members, self._values(lambda field: field.counted))
        return share and share.mapped(_percentage)

    @property
    def area_fraction(self) -> Estimate:
        """The percentage of the images' area that the objects cover, counted or not."""
        whole = sum(field.area for field in self._fields)
        unit = min(field.pixel for field in self._fields) ** 2
        covered = self._sample.total(self._values(lambda field: field.objects["area"] / unit))
        return covered.mapped(lambda pixels: _percentage(pixels * unit / whole if whole else 0))

    @property
    def grain_number(self) -> Estimate | None:
        """Planimetric G, from all the grains over all their area. None without a pixel size."""
        mm = conversion(self._fields[0].unit, "mm")
        if mm is None:
            return None
        # The seam and the corners are the image's, so the baseline takes them from the present result.
        terms = [
            _grain_terms(part, self._fields[n % len(self._fields)]) for n, part in enumerate(self._parts)
        ]
        grains, areas = np.concatenate(terms, axis=1)
        density = self._sample.ratio(grains, areas * mm**2)
        return density and density.mapped(planimetric_number)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """All the numbers that can be given, by their names in the tables."""
        d_values = in_order([estimate for estimate in map(self.d_value, PERCENTS) if estimate])
        found = {
            "count": self.count,
            "count_per_image": self.count.mapped(lambda count: count / len(self._fields)),
            "mean_size": self.mean(),
            "mean_area": self.mean("area"),
            **{f"d{percent}": estimate for percent, estimate in zip(PERCENTS, d_values, strict=False)},
            "g_planimetric": self.grain_number,
        }
        return {name: estimate for name, estimate in found.items() if estimate}

    def frames_for(self, precision: float, *, grains: bool = False) -> int:
        """About how many more frames bring the count's and D50's intervals within ± a share of them.

        With `grains`, that of the grains per area too, which is how ASTM E112 states the precision of G.
        """
        checked, waiting = self.coverage.checked, self.coverage.waiting
        judged = [self.estimates.get("count"), self.estimates.get("d50")]
        if grains and (number := self.estimates.get("g_planimetric")):
            judged.append(number.mapped(exp2))  # Each step of G doubles them.
        margins = [0.0]
        for estimate in filter(None, judged):
            if estimate.low is None or estimate.high is None or not estimate.value:
                return min(checked, waiting)
            margins.append((estimate.high - estimate.low) / 2 / estimate.value)
        if max(margins) <= precision:
            return 0
        # The variance of n frames of N goes with 1/n - 1/N.
        census = 1 / (checked + waiting)
        needed = 1 / ((precision / max(margins)) ** 2 * (1 / checked - census) + census)
        return min(ceil(needed) - checked, waiting)

    def _values(self, of: Callable[[Field], np.ndarray]) -> np.ndarray:
        return np.concatenate([of(part.field)[part.chosen] for part in self._parts], dtype=float)


def _parts(field: Field, checks: Checks, first: int) -> tuple[_Part, _Part]:
    """The outlines in a field's known frames, and the baseline's objects outside its settled ones."""
    baseline, measurement = checks.baseline, field.measurement
    places = np.full(len(baseline.turns), UNSAMPLED)
    places[checks.checked] = first + np.arange(len(checks.checked))
    before = Field(replace(measurement, objects=baseline.table), field.options, field.unit, field.only)
    now_in, before_in = (
        baseline.frames_at(each.objects["x"], each.objects["y"], measurement.shape)
        for each in (field, before)
    )
    true = np.isin(now_in, checks.checked + checks.settled) & (field.objects["origin"] != "model")
    unsettled = ~np.isin(before_in, checks.settled)
    return _Part(field, true, places[now_in[true]]), _Part(before, unsettled, places[before_in[unsettled]])


def _percentage(share: float) -> float:
    return 100 * min(share, 1)


def _of_all(field: Field, of_counted: np.ndarray) -> np.ndarray:
    """Values of the counted objects, with zeros for the others."""
    values = np.zeros(len(field.counted))
    values[field.counted] = of_counted
    return values


def _grain_terms(part: _Part, present: Field) -> np.ndarray:
    """What each object adds to the planimetric count, and to the area, (2, n)."""
    objects, cut = part.field.objects, max(int(present.objects["on_border"].sum()), 1)
    counts = np.where(objects["on_border"], whole_grains(0, cut) / cut, 1)
    areas = with_seam(objects, present.grains.seam * present.pixel_width)
    return (np.stack([counts, areas]) * part.field.is_grain)[:, part.chosen]
