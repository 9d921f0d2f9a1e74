"""`measure`: the command line's table of objects, for Python."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.notebook import Table, Thumbnail
from edgewise.formats.overlay import thinned_labels
from edgewise.formats.tables import object_columns
from edgewise.image import Image, PixelSize, as_image
from edgewise.measuring.counted import counted_objects
from edgewise.measuring.measured_field import Level
from edgewise.measuring.measurement import measure_annotations, measure_labels
from edgewise.measuring.options import Border, MeasuringOptions, Size
from edgewise.measuring.study import Study


def measure(
    image: Image | np.ndarray,
    objects: np.ndarray | Sequence[Annotation],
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
    objects : (H, W) ndarray of int, or list of Annotation
        Labels, or outlines with their classes and excluded regions.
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
    image = as_image(image)
    if pixel_size is not None:
        image = replace(image, pixel_size=_pixel_size(pixel_size, options.unit))
    thumbnail = Thumbnail.of(image)
    if isinstance(objects, Sequence) and all(isinstance(each, Annotation) for each in objects):
        measured = measure_annotations(image, objects)
        shapes = [each.geometry for each in counted_objects(objects, image).values()]
        shown = thinned_labels(shapes, thumbnail.image.shape, thumbnail.step)
    else:
        labels = np.asarray(objects)
        measured, shown = measure_labels(image, labels), labels[:: thumbnail.step, :: thumbnail.step]
    field = Study([measured], options).fields[0].of(Level.BOTH)
    if options.unit not in (None, field.unit):
        raise InputError(
            f"{image.name} has no pixel size, so there are no results in {options.unit}: give pixel_size"
        )
    table = Table(object_columns(field, image.channels, nested=bool((field.objects["inside"] != "").any())))
    table.picture = thumbnail.png(shown * np.isin(shown, table["object"]))
    return table


def _pixel_size(sides: float | tuple[float, float], unit: str | None) -> PixelSize:
    if unit is None:
        raise InputError('pixel_size needs a unit, such as unit="um"')
    given = np.ravel(sides)
    if given.dtype.kind not in "iuf" or len(given) not in (1, 2) or not all(0 < side < inf for side in given):
        raise InputError(f"pixel_size must be one number above 0, or two, not {sides!r}")
    return PixelSize(float(given[0]), float(given[-1]), unit)
