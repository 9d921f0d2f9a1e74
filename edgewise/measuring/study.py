"""A set of measured images under one set of options: what the tables, the report and the browser show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle

from edgewise.classes import COLOURS, MAX_CLASSES, ObjectClass
from edgewise.errors import InputError
from edgewise.measuring.distribution import RELIABLE_PIXELS
from edgewise.measuring.grains import LEAST_GRAINS, LEAST_SHARE
from edgewise.measuring.measured_field import Field
from edgewise.measuring.measurement import Measurement
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.pool import ClassPool, Pool
from edgewise.measuring.properties import LENGTH_POWERS
from edgewise.measuring.stack_measurement import StackMeasurement
from edgewise.measuring.stack_tables import StackTables
from edgewise.units import METRES, PIXELS
from edgewise.wording import listed

ALL = "All images"

_FILLED = 0.9
_UNIT_FORMS = "", " {}", " {}²"  # by the power of length


class Study:
    """Images in a common unit, pooled as a whole and by group.

    An image that cannot be converted to that unit keeps its own rows, in its own unit, and joins no pool.
    `failed` names the images that could not be measured. Each plane of the `stacks` is a field as well, after
    those of the images, and is pooled only if there are no single images. The given `classes` come first, and
    are listed even without objects. Objects that lie inside others are only in the pools of their classes.
    """

    def __init__(
        self,
        measurements: Sequence[Measurement],
        options: MeasuringOptions | None = None,
        *,
        stacks: Sequence[StackMeasurement] = (),
        failed: Sequence[str] = (),
        classes: Sequence[ObjectClass] = (),
    ) -> None:
        self.failed, self._given_classes = failed, classes
        self._by_class: dict[Pool, list[ClassPool]] = {}
        self.options = options or MeasuringOptions()
        self.pools_sections = bool(stacks) and not measurements
        first_planes = [stack.planes[0] for stack in stacks]
        self.unit = _common_unit(measurements or first_planes, self.options.unit)
        stack_unit = self.unit if self.unit in METRES else _common_unit(first_planes, self.options.unit)
        self.fields = [Field(measurement, self.options, self.unit) for measurement in measurements]
        self.stacks = [
            StackTables(stack, [Field(plane, self.options, stack_unit) for plane in stack.planes])
            for stack in stacks
        ]
        self.fields += [field for stack in self.stacks for field in stack.fields]
        self._pooled = self.fields[: len(measurements)] or self.fields

    @cached_property
    def overall(self) -> Pool:
        """The pool of all images in the common unit."""
        if not self.fields:
            raise InputError("There are no images to measure")
        return Pool(ALL, [field for field in self._pooled if field.unit == self.unit])

    @cached_property
    def groups(self) -> list[Pool]:
        """One pool per group, by name; none unless there are at least two, or they are the classes."""
        if self.options.group_by == "class":
            return list(self.by_class(self.overall))
        members = defaultdict(list)
        for field in self.overall.fields:
            members[field.group].append(field)
        return [Pool(name, members[name]) for name in sorted(members)] if len(members) > 1 else []

    @property
    def image_groups(self) -> list[Pool]:
        """The groups, unless they are the classes."""
        return [] if self.options.group_by == "class" else self.groups

    @property
    def classes_by_group(self) -> list[ClassPool]:
        """The classes of all images, and then those of each group."""
        return [pool for group in (self.overall, *self.image_groups) for pool in self.by_class(group)]

    def by_class(self, pool: Pool) -> list[ClassPool]:
        """A pool's objects class by class, the same classes for every pool. Empty if no object has one."""
        if pool not in self._by_class:
            self._by_class[pool] = [
                ClassPool(name, pool, colour=colour, inside=inside) for name, colour, inside in self._classes
            ]
        return self._by_class[pool]

    @property
    def colours(self) -> dict[str, str]:
        """The colour of each class, by its name."""
        return {name: colour for name, colour, _ in self._classes if colour}

    @property
    def thresholds(self) -> list[str]:
        """A sentence for each class that a threshold gives."""
        return [
            f"“{each.name}” is every {f'“{rule.among}”' if rule.among else 'object'} whose {rule.column} is "
            f"{rule.side} {rule.value:g}{_UNIT_FORMS[LENGTH_POWERS.get(rule.column, 0)].format(rule.unit)}."
            for each in self._given_classes
            if (rule := each.threshold)
        ]

    @cached_property
    def _classes(self) -> list[tuple[str, str | None, str]]:
        """Each class's name, its colour, and the class that it lies inside."""
        colours, insides = dict[str, str](), dict[str, str]()
        for field in self.fields:
            objects = field.measurement.objects
            colours |= field.measurement.colours
            insides |= zip(objects["class"].tolist(), objects["inside"].tolist(), strict=True)
        given = {each.name: each for each in self._given_classes}
        others = sorted(insides.keys() - given.keys() - {""})
        if len(given) + len(others) > MAX_CLASSES:  # Such labels name objects, and not kinds.
            return []
        colours |= {name: each.colour for name, each in given.items() if each.colour}
        insides = {name: each.inside or "" for name, each in given.items()} | insides
        spare = cycle([colour for colour in COLOURS if colour not in colours.values()] or COLOURS)
        classes: list[tuple[str, str | None, str]] = [
            (name, colours.get(name) or next(spare), insides[name]) for name in (*given, *others)
        ]
        has_unclassed = any((field.objects["class"] == "").any() for field in self.fields)
        return [*classes, ("", None, "")] if classes and has_unclassed else classes

    @cached_property
    def images(self) -> list[Pool]:
        """One pool per image."""
        return [Pool(field.measurement.title, [field]) for field in self.fields]

    @cached_property
    def gives_grain_size(self) -> bool:
        """Whether to report G: as asked, or else if objects fill the images that have any."""
        if self.options.grain_size is not None:
            return self.options.grain_size
        segmented = [field for field in self.overall.fields if field.measurement.count]
        return bool(segmented) and 1 - Pool(ALL, segmented).unresolved >= _FILLED

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        noted = defaultdict(list)
        for stack in self.stacks:
            for note in stack.notes:
                noted[note].append(stack.name)
        notes = [f"{listed(names)}: {note}" for note, names in noted.items()]
        if self.stacks and not self.pools_sections:
            names = listed([stack.name for stack in self.stacks])
            notes.append(f"The pooled results are of the single images, without {names}.")
        elif any(stack.has_z or stack.has_time for stack in self.stacks):
            notes.append("Areas, D values and their counts are of sections: an object has one on each plane.")
        if self.failed:
            notes.append(f"Could not be measured, and left out: {listed(self.failed)}.")
        if strays := [field for field in self._pooled if field.unit != self.unit]:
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
        if inner := self._classes and self.overall.inner.counts.counted:
            notes.append(f"Objects that lie inside others ({inner:,}) are counted only under their classes.")
        if self.options.group_by == "class" and not self._classes:
            notes.append(f"There are no groups: the objects have no classes, or over {MAX_CLASSES}.")
        if self.overall.counts.counted and self.overall.distribution is None:
            notes.append("Every object is cut by the border, so there are no size statistics.")
        if self.options.border == "keep" and self.overall.counts.on_border:
            notes.append(
                f"Objects cut by the border ({self.overall.counts.on_border:,}) are counted at their visible "
                "size, which lowers the means and D values."
            )
        if any(value.too_small for pool in (self.overall, *self.groups) for value in pool.d_values):
            notes.append(
                f"† Under {RELIABLE_PIXELS} pixels, where objects are easily missed and sizes are coarse."
            )
        return notes + (self._grain_notes() if self.gives_grain_size else [])

    def _grain_notes(self) -> list[str]:
        if self.unit not in METRES:
            return ["The grain size number needs a pixel size."]
        if self.overall.grain_size is None:
            return [
                f"No grain size number: it needs {LEAST_GRAINS} grains or more, "
                f"in images that they cover by at least {LEAST_SHARE:.0%}."
            ]
        used = set(self.overall.grain_fields)
        sparse = [field for field in self.overall.fields if field.measurement.count and field not in used]
        why = f"Left out of the grain size number, as grains cover under {LEAST_SHARE:.0%}"
        return [f"{why}: {_names(sparse)}."] if sparse else []


def _common_unit(measurements: Sequence[Measurement], wanted: str | None) -> str:
    units = Counter(measurement.pixel_size.unit for measurement in measurements)
    if lengths := [unit for unit, _ in units.most_common() if unit in METRES]:
        return wanted or lengths[0]
    return next((unit for unit, _ in units.most_common() if unit != PIXELS), PIXELS)


def _names(fields: list[Field]) -> str:
    return listed([field.measurement.title for field in fields])
