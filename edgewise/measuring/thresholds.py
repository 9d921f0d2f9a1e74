"""Classes that are set by a threshold on a measured column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgewise.annotations import Annotation
from edgewise.classes import ObjectClass, Threshold, as_given
from edgewise.errors import InputError
from edgewise.image import Image
from edgewise.measuring.counted import counted_objects
from edgewise.measuring.measurement import Measurement, measure_annotations
from edgewise.measuring.properties import LENGTH_POWERS
from edgewise.units import PIXELS, conversion


def ruled(measurement: Measurement, classes: Sequence[ObjectClass]) -> Measurement:
    """The measurement with the classes that thresholds give. Of two that apply, the later one wins."""
    rules = {each.name: each.threshold for each in classes if each.threshold}
    if not rules:
        return measurement
    names = np.array([unruled(name, classes) or "" for name in measurement.objects["class"].tolist()], object)
    is_inner = measurement.objects["inside"] != ""
    for each in classes:
        if rule := each.threshold:
            values = threshold_values(measurement, rule.column, rule.unit)
            passes = values > rule.value if rule.side == "above" else values < rule.value
            names[passes & (names == rule.among if rule.among else is_inner == bool(each.inside))] = each.name
    colours = measurement.colours | {each.name: each.colour for each in classes if each.colour}
    return replace(measurement, objects=measurement.objects | {"class": names.astype(str)}, colours=colours)


def ruled_annotations(
    image: Image, annotations: Sequence[Annotation], classes: Sequence[ObjectClass]
) -> list[Annotation]:
    """The annotations, in their order, with the classes that thresholds give to those on the open plane."""
    result = list(annotations)
    if not any(each.threshold for each in classes):
        return result
    measured = ruled(measure_annotations(image, annotations), classes)
    indices = list(counted_objects(annotations, image))
    for number, name in zip(measured.objects["object"], measured.objects["class"].tolist(), strict=True):
        index = indices[number - 1]
        if name != (result[index].class_name or ""):
            own, colour = as_given(result[index]), measured.colours.get(name)
            given = ((own.class_doubt is None and own.class_name) or "") if own.is_outline else None
            result[index] = replace(
                own, class_name=name or None, colour=colour, class_doubt=None, given_class=given
            )
    return result


def unruled(name: str | None, classes: Sequence[ObjectClass]) -> str | None:
    """The class that an object of this one has before any threshold is applied."""
    rules: dict[str | None, Threshold] = {each.name: each.threshold for each in classes if each.threshold}
    while rule := rules.pop(name, None):
        name = rule.among
    return name


def threshold_values(measurement: Measurement, column: str, unit: str) -> np.ndarray:
    """Each object's value in a column of objects.csv, with lengths in `unit`."""
    if column not in LENGTH_POWERS:
        name, _, channel = column.partition("_")
        values = measurement.objects[name]
        if int(channel) > values.shape[1]:
            raise InputError(f"a class has a threshold on channel {channel}, which {measurement.name} lacks")
        return values[:, int(channel) - 1]
    if unit == PIXELS or not LENGTH_POWERS[column]:
        return measurement.objects[column]
    factor = conversion(measurement.pixel_size.unit, unit)
    if factor is None:
        raise InputError(f"a class has a threshold in {unit}, so {measurement.name} needs a pixel size")
    return measurement.objects[column] * (measurement.pixel_size.x * factor) ** LENGTH_POWERS[column]
