"""What Edgewise adds to each shape in other programs' formats, so that an export reads back as it was."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from shapely.geometry.base import BaseGeometry

from edgewise.annotations import Annotation, Origin
from edgewise.classes import ObjectClass
from edgewise.errors import InputError
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.json_files import Record
from edgewise.image import MAX_PROJECTION, Image

_ROUNDING = 0.01  # How far writing a vertex can move it, in pixels,
_PIXEL_STEP = 0.5  # and how far turning the outline into pixels can.


class OwnFields(Record):
    """What Edgewise adds to a shape in another program's format, so that it reads back unchanged.

    The last three are written only where the class in the format's own field would mislead.
    """

    origin: Origin = "traced"
    plane: int | None = Field(None, ge=MAX_PROJECTION)
    doubt: float | None = Field(None, ge=0, le=1)
    class_doubt: float | None = Field(None, ge=0, le=1)
    given_class: str | None = None
    of_class: ObjectClass | None = None
    proposed_as: tuple[float, float, float] | None = None
    is_object: bool = False
    class_name: str | None = None
    unclassified: bool = False


def fields_of(annotation: Annotation, written_class: str | None) -> dict[str, Any]:
    """The `OwnFields` to write with an annotation whose class is written as `written_class`."""
    implied = vertices.classified(annotation.geometry, written_class)
    return without_none(
        origin=annotation.origin,
        plane=annotation.plane,
        doubt=annotation.doubt,
        class_doubt=annotation.class_doubt,
        given_class=annotation.given_class,
        of_class=_class_record(annotation),
        proposed_as=_moments(annotation.geometry) if annotation.origin == "proposed" else None,
        is_object=implied.kind != annotation.kind or None,
        class_name=annotation.class_name if implied.class_name != annotation.class_name else None,
        unclassified=(annotation.class_name is None and written_class == vertices.UNCLASSIFIED) or None,
    )


def _class_record(annotation: Annotation) -> dict[str, str] | None:
    """An annotation's class as the fields of an `ObjectClass`, if there is more to it than a name."""
    marks = without_none(colour=annotation.colour, inside=annotation.inside)
    return {"name": annotation.class_name, **marks} if annotation.class_name and marks else None


def restored(
    annotation: Annotation, own: OwnFields | None, image: Image, *, from_pixels: bool = False
) -> Annotation:
    """An annotation as it was exported, given what its format's own fields say. Others' shapes stay.

    A proposal whose shape has changed is a person's outline. `from_pixels` says that the file holds pixels.
    """
    if own is None:
        return annotation
    if own.plane is not None and own.plane >= image.planes > 1:
        raise InputError(f"a shape lies on plane {own.plane}, but {image.name} has {image.planes} planes")
    # A class that was given in the other program since the export is kept.
    unclassified = own.unclassified and annotation.class_name == vertices.UNCLASSIFIED
    tolerance = _PIXEL_STEP if from_pixels else _ROUNDING
    proposed_as = own.proposed_as if own.origin == "proposed" else None
    if proposed_as and _differs(annotation.geometry, proposed_as, tolerance):
        own = own.model_copy(update={"origin": "edited", "doubt": None})
    class_name = None if unclassified else own.class_name or annotation.class_name
    if own.of_class and own.of_class.name == class_name:
        colour, inside = annotation.colour or own.of_class.colour, own.of_class.inside
        annotation = replace(
            annotation, class_doubt=own.class_doubt, given_class=own.given_class, colour=colour, inside=inside
        )
    return replace(
        annotation,
        kind="object" if own.is_object and annotation.kind != "boundary" else annotation.kind,
        origin=own.origin,
        class_name=class_name,
        colour=annotation.colour if class_name else None,
        plane=own.plane if image.planes > 1 else None,
        doubt=own.doubt,
    )


def without_none(**fields: Any) -> dict[str, Any]:
    """The fields that are not None, with numpy's numbers as Python's."""
    return {
        key: value.item() if hasattr(value, "item") else value
        for key, value in fields.items()
        if value is not None
    }


def _moments(area: BaseGeometry) -> list[float] | None:
    """An area's size and its centroid's x and y, which any edit of its shape changes."""
    return None if area.is_empty else np.round([area.area, *area.centroid.coords[0]], 3).tolist()


def _differs(area: BaseGeometry, before: tuple[float, float, float], tolerance: float) -> bool:
    """Whether an area's `_moments` have changed by more than moving its outline by `tolerance` explains."""
    now = _moments(area)
    limits = tolerance * np.array([area.length, 2, 2])
    return now is not None and bool((np.abs(np.subtract(now, before)) > limits).any())
