"""The values that a class's threshold is set on."""

from math import isfinite

from edgewise.errors import InputError
from edgewise.measuring.thresholds import ruled, threshold_values

from ...schemas.classes import ValuesOut, ValuesQuery
from ...tables import ImagePlane
from .. import classes, models, projects
from . import measure


def of_image(row: ImagePlane, query: ValuesQuery) -> ValuesOut:
    """Return one column of the objects that a class's threshold is applied to."""
    project, catalogue = projects.get(row.project_id), classes.of(row.project_id)
    own = catalogue.get(query.class_id)
    measurer = measure.Measurer(project, models.current(project.id))
    if measurer.pending([row]):
        raise InputError("This image is large: measure it in the Measure tab, and its histogram shows here.")
    measured = ruled(
        measurer.unruled(row), [each for each in catalogue.classes if catalogue.ids[each.name] < own.id]
    )
    values, objects = threshold_values(measured, query.column, query.unit), measured.objects
    if among := catalogue.present(own.among):
        applies = objects["class"] == among.name
    else:
        applies = (objects["inside"] != "") == (own.id in catalogue.inner)
    pairs = zip(objects["id"][applies].tolist(), values[applies].tolist(), strict=True)
    return ValuesOut(values={id: value for id, value in pairs if isfinite(value)})
