"""`measure`: the command line's table of objects, for Python."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.notebook_display import Table, Thumbnail
from edgewise.formats.overlay import thinned_labels
from edgewise.formats.tables import object_columns, stack_columns
from edgewise.image import Image, PixelSize, as_image
from edgewise.linking.page_axis import calibrated_like
from edgewise.linking.stack import LinkedStack
from edgewise.measuring.counted import counted_objects
from edgewise.measuring.measured_field import Level
from edgewise.measuring.measurement import Measurement, measure_annotations, measure_labels
from edgewise.measuring.options import Border, MeasuringOptions, Size
from edgewise.measuring.stack_measurement import measure_stack
from edgewise.measuring.study import Study
from edgewise.units import conversion


def measure(
    image: Image | np.ndarray,
    objects: np.ndarray | Sequence[Annotation] | LinkedStack,
    *,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str | None = None,
    border: Border = "count",
    size: Size = "equivalent_diameter",
    min_size: float | None = None,
    max_size: float | None = None,
) -> Table:
    """Each object's size, shape and intensities: a dictionary with the columns of `objects.csv`.

    `pandas.DataFrame(table)` makes it a data frame. A notebook shows it with a picture of the objects.

    Parameters
    ----------
    image : Image, or (H, W) or (H, W, C) ndarray
    objects : (H, W) ndarray of int, list of Annotation, or LinkedStack
        Labels, or outlines with their classes and excluded regions. The result of `segment_stack` brings
        its own image, with the calibration of `image` where it has none, and gives the columns of
        `volumes.csv`, or of `tracks.csv` if it has no z.
    pixel_size : float or (float, float), optional
        A pixel's side, or its width and height, in `unit`. It overrules the image's.
    unit : str, optional
        Of the results and the limits, such as "um" or "mm". By default the image's, or pixels.
    border : {"count", "keep", "drop", "correct"}
        The last two leave out objects that the border cuts. See the column `border_weight` for the others.
    size : {"equivalent_diameter", "minor_axis", "min_feret"}
        The column that the limits apply to.
    min_size, max_size : float, optional
        Objects outside these limits are left out.

    Examples
    --------
    >>> labels = np.zeros((40, 60), int)
    >>> labels[5:15, 5:25], labels[20:30, 30:40] = 1, 2
    >>> table = edgewise.measure(labels * 100, labels, pixel_size=0.5, unit="um")
    >>> table["area"].tolist(), table["mean_1"].tolist()
    ([50.0, 25.0], [100.0, 200.0])
    """
    options = MeasuringOptions(size=size, border=border, min_size=min_size, max_size=max_size, unit=unit)
    if isinstance(objects, LinkedStack):
        image = calibrated_like(objects.image, image) if isinstance(image, Image) else objects.image
    image = as_image(image)
    if pixel_size is not None:
        image = replace(image, pixel_size=_pixel_size(pixel_size, options.unit))
    if options.unit and not (image.pixel_size and conversion(image.pixel_size.unit, options.unit)):
        raise InputError(f"{image.name} has no pixel size, so no results in {options.unit}: give pixel_size")
    small = Thumbnail.of(image.at_plane(image.planes // 2) if isinstance(objects, LinkedStack) else image)
    thinned = np.s_[:: small.step, :: small.step]
    if isinstance(objects, LinkedStack):
        table = _of_stack(replace(objects, image=image), options)
        shown = objects.labels[image.planes // 2][thinned]
    elif isinstance(objects, Sequence) and all(isinstance(each, Annotation) for each in objects):
        table = _of_plane(measure_annotations(image, objects), options)
        shapes = [each.geometry for each in counted_objects(objects, image).values()]
        shown = thinned_labels(shapes, small.image.shape, small.step)
    else:
        labels = np.asarray(objects)
        table, shown = _of_plane(measure_labels(image, labels), options), labels[thinned]
    table.picture = small.png(shown * np.isin(shown, table["object"]))
    return table


def _of_plane(measured: Measurement, options: MeasuringOptions) -> Table:
    field = Study([measured], options).fields[0].of(Level.BOTH)
    channels, nested = field.objects["mean"].shape[1], bool((field.objects["inside"] != "").any())
    return Table(object_columns(field, channels, nested=nested))


def _of_stack(stack: LinkedStack, options: MeasuringOptions) -> Table:
    if stack.pages == "separate":
        raise InputError(f"the pages of {stack.image.name} are unrelated images: measure them one by one")
    (tables,) = Study([], options, stacks=[measure_stack(stack)]).stacks
    return Table(stack_columns(tables, "volumes" if tables.has_z else "tracks"))


def _pixel_size(sides: float | tuple[float, float], unit: str | None) -> PixelSize:
    if unit is None:
        raise InputError('pixel_size needs a unit, such as unit="um"')
    given = np.ravel(sides)
    if given.dtype.kind not in "iuf" or len(given) not in (1, 2) or not all(0 < side < inf for side in given):
        raise InputError(f"pixel_size must be one number above 0, or two, not {sides!r}")
    return PixelSize(float(given[0]), float(given[-1]), unit)
