"""A study's corrected numbers beside those that were found, as every table and summary lists them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from edgewise.measuring.frame_estimates import Estimate
from edgewise.measuring.pool import ClassPool, Pool
from edgewise.measuring.study import Study

_LABELS = {
    "count": "Objects",
    "count_per_image": "Objects per image",
    "share": "Share",
    "area_fraction": "Area fraction",
    "mean_size": "Mean size",
    "mean_area": "Mean area",
    "g_planimetric": "G, planimetric",
}


@dataclass(frozen=True)
class CheckedNumber:
    """One number as it was `found`, and its corrected `value` with the ends of its 95% interval."""

    name: str
    label: str
    unit: str
    found: float | None
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Difference:
    """The numbers of one group less those of another: of all objects, or of those of one class."""

    group: str
    minus: str
    numbers: list[CheckedNumber]
    class_name: str = ""


def checked_numbers(study: Study, pool: Pool) -> list[CheckedNumber]:
    """A pool's corrected numbers; none if it is not checked."""
    if pool.correction is None:
        return []
    found = _found(pool)
    units = dict.fromkeys(("count", "count_per_image", "g_planimetric"), "") | {"mean_area": f"{study.unit}²"}
    units |= {"share": "%", "area_fraction": "%"}
    return [
        CheckedNumber(
            name,
            _LABELS.get(name, f"{name.upper()} by {study.options.weight}"),
            units.get(name, study.unit),
            found.get(name),
            **vars(estimate),
        )
        for name, estimate in _estimates(pool).items()
        if name != "g_planimetric" or (study.gives_grain_size and pool.grain_size)
    ]


def differences(study: Study) -> list[Difference]:
    """Each pair of checked groups of images, as a whole and then class by class.

    Counts are compared per image, since groups differ in their images. Classes are not compared with each
    other: they share their frames, so their errors are not independent.
    """
    groups = [pool for pool in study.image_groups if pool.correction]
    found = _differences(study, {pool.name: pool for pool in groups})
    for pools in zip(*map(study.by_class, groups), strict=True):
        found += _differences(study, {pool.group.name: pool for pool in pools}, pools[0].name)
    return found


def _differences(study: Study, pools: dict[str, Pool], class_name: str = "") -> list[Difference]:
    checked = [
        (name, _estimates(pool), {each.name: each for each in checked_numbers(study, pool)})
        for name, pool in pools.items()
    ]
    found = []
    for (group, first, ours), (minus, second, theirs) in combinations(checked, 2):
        numbers = []
        for name, own in ours.items():
            if name != "count" and (other := theirs.get(name)):
                before = None if own.found is None or other.found is None else own.found - other.found
                corrected = first[name].minus(second[name])
                numbers.append(CheckedNumber(name, own.label, own.unit, before, **vars(corrected)))
        found.append(Difference(group, minus, numbers, class_name))
    return found


def check_status(pool: Pool) -> str:
    """A sentence on whether a pool's numbers are checked, and what is missing if they are not."""
    coverage = pool.coverage
    frames = f"{coverage.checked:,} of {coverage.checked + coverage.waiting:,} frames"
    if pool.correction:
        return f"Checked on {frames}. The intervals cover the model’s errors in these images."
    if coverage.checked and coverage.new_images:
        return f"Not checked: {coverage.new_images:,} of the images came after the checks, and have none yet."
    if coverage.checked:
        return f"Not checked yet: {frames} are done, and an interval takes {coverage.missing} more."
    if not (coverage.waiting or coverage.new_images):
        return "Nothing to check: the images are marked complete."
    if pool.counts.reviewed == pool.counts.counted:
        return "Not checked: these are reviewed outlines, and any objects without one are left out."
    return "Not checked: missed, false and misshapen objects may put these numbers far off."


def _estimates(pool: Pool) -> dict[str, Estimate]:
    if pool.correction is None:
        return {}
    estimates = pool.correction.estimates
    if not isinstance(pool, ClassPool) or pool.level.correction is None:
        return estimates
    share, area_fraction = pool.level.correction.share(pool.class_name), pool.correction.area_fraction
    first = {"count": estimates["count"], "share": share, "area_fraction": area_fraction}
    return {name: estimate for name, estimate in first.items() if estimate} | estimates


def _found(pool: Pool) -> dict[str, float | None]:
    shares = {"share": pool.share, "area_fraction": pool.area_fraction} if isinstance(pool, ClassPool) else {}
    sizes, grains = np.concatenate([field.sizes[field.counted] for field in pool.fields]), pool.grain_size
    return {
        **{name: share and 100 * share for name, share in shares.items()},
        "count": pool.counts.counted,
        "count_per_image": pool.counts.counted / len(pool.fields),
        "mean_size": pool.average(sizes),
        "mean_area": pool.mean("area"),
        **{f"d{value.percent}": value.size for value in pool.d_values},
        "g_planimetric": grains.planimetric.number if grains and grains.planimetric else None,
    }
