"""What Edgewise adds to each shape in other programs' formats, so that an export reads back as it was."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from edgewise.annotations import Annotation, Origin
from edgewise.errors import InputError
from edgewise.formats.annotations import vertices
from edgewise.formats.annotations.json_files import Record
from edgewise.image import MAX_PROJECTION, Image


class OwnFields(Record):
    """What Edgewise adds to a shape in another program's format, so that it reads back unchanged.

    The last three are written only where the class in the format's own field would mislead.
    """

    origin: Origin = "traced"
    plane: int | None = Field(None, ge=MAX_PROJECTION)
    doubt: float | None = Field(None, ge=0, le=1)
    is_object: bool = False
    class_name: str | None = None
    unclassified: bool = False


def fields_of(annotation: Annotation, written_class: str | None) -> dict[str, Any]:
    """The `OwnFields` to write with an annotation whose class is written as `written_class`."""
    implied = vertices.classified(annotation.geometry, written_class)
    return given(
        origin=annotation.origin,
        plane=annotation.plane,
        doubt=annotation.doubt,
        is_object=implied.kind != annotation.kind or None,
        class_name=annotation.class_name if implied.class_name != annotation.class_name else None,
        unclassified=(annotation.class_name is None and written_class == vertices.UNCLASSIFIED) or None,
    )


def restored(annotation: Annotation, own: OwnFields | None, image: Image) -> Annotation:
    """An annotation as it was exported, given what its format's own fields say. Others' shapes stay."""
    if own is None:
        return annotation
    if own.plane is not None and own.plane >= image.planes > 1:
        raise InputError(f"a shape lies on plane {own.plane}, but {image.name} has {image.planes} planes")
    # A class that was given in the other program since the export is kept.
    unclassified = own.unclassified and annotation.class_name == vertices.UNCLASSIFIED
    return replace(
        annotation,
        kind="object" if own.is_object and annotation.kind != "boundary" else annotation.kind,
        origin=own.origin,
        class_name=None if unclassified else own.class_name or annotation.class_name,
        plane=own.plane if image.planes > 1 else None,
        doubt=own.doubt,
    )


def given(**fields: Any) -> dict[str, Any]:
    """The fields that are not None, with numpy's numbers as Python's."""
    return {
        key: value.item() if hasattr(value, "item") else value
        for key, value in fields.items()
        if value is not None
    }
