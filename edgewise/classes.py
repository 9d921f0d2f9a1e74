"""The kinds of object that a project tells apart, and how a list of them travels with annotations."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import shapely
from pydantic import BaseModel, ConfigDict, Field

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.units import METRES, PIXELS

COLOURS = "#22b39e", "#e02a00", "#96dc00", "#5560f0", "#eec4ff", "#c9a060", "#a03c64", "#aaffdd"
"""Far from each other, also with any kind of colour blindness, and from the page's outlines and proposals."""

MAX_CLASSES = 256
_SHAPE = "area|equivalent_diameter|m(?:aj|in)or_axis|m(?:ax|in)_feret|perimeter|circularity|solidity|angle"
_COLUMN = rf"{_SHAPE}|(?:mean|total|min|max)_[1-9][0-9]{{0,2}}"
_WITHIN = 0.7  # of a rough tracing, that lies in another if it was meant to
_SMALLER = 0.75  # of the outer one's area; a larger shape is the same object drawn again

_Name = Annotated[str, Field(min_length=1)]


class Threshold(BaseModel):
    """A rule that gives a class to the objects whose measured value lies above, or below, a limit.

    Parameters
    ----------
    column : str
        As in objects.csv, such as "area" or "mean_2".
    value : float
    side : "above" or "below"
    unit : str
        Of a length, or of an area's side: "px", "µm" and so on. Other columns take no notice of it.
    among : str, optional
        The only class whose objects it applies to.

    Examples
    --------
    >>> edgewise.Threshold(column="mean_2", value=300).side
    'above'
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    column: str = Field(pattern=f"^(?:{_COLUMN})$")
    value: float
    side: Literal["above", "below"] = "above"
    unit: str = Field(default=PIXELS, pattern=f"^(?:{'|'.join([PIXELS, *METRES])})$")
    among: _Name | None = None


class ObjectClass(BaseModel):
    """One kind of object. Annotations name it in `class_name`.

    Parameters
    ----------
    name : str
    colour : str, optional
        Such as "#e69f00".
    key : str, optional
        The key that picks it in the browser.
    inside : str, optional
        The class that its objects lie in, as nuclei do in cells.
    threshold : Threshold, optional
        The rule that gives it. Without one, it is learned from outlines.

    Examples
    --------
    >>> edgewise.ObjectClass(name="nucleus", inside="cell").inside
    'cell'
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: _Name
    colour: str | None = Field(default=None, pattern="^#[0-9a-f]{6}$")
    key: str | None = Field(default=None, min_length=1, max_length=1)
    inside: _Name | None = None
    threshold: Threshold | None = None


def checked(classes: Iterable[ObjectClass]) -> tuple[ObjectClass, ...]:
    """The classes, each with a colour. Raises InputError if they contradict each other."""
    classes = list(classes)
    limits.check(len(classes), MAX_CLASSES, "classes")
    by_name = {each.name: each for each in classes}
    for index, each in enumerate(classes):
        if by_name[each.name] is not each or classes.count(each) > 1:
            raise InputError(f"there are two classes named {each.name!r}")
        among = each.threshold and each.threshold.among
        for other in filter(None, (each.inside, among)):
            if other not in by_name or other == each.name:
                raise InputError(f"the class {each.name!r} needs another class named {other!r}")
        if each.inside and by_name[each.inside].inside:
            raise InputError(
                f"{each.name!r} cannot lie inside {each.inside!r}, which lies inside a class itself"
            )
        if each.colour is None:
            uses = Counter(other.colour for other in classes)
            classes[index] = each.model_copy(update={"colour": min(COLOURS, key=uses.__getitem__)})
    return tuple(classes)


def marked(annotations: Iterable[Annotation], classes: Iterable[ObjectClass]) -> list[Annotation]:
    """The annotations with the `colour` and `inside` of their classes, where those are listed."""
    marks = {each.name: (each.colour, each.inside) for each in classes}
    return [
        each
        if (mark := marks.get(each.class_name or "")) in (None, (each.colour, each.inside))
        else replace(each, colour=mark[0], inside=mark[1])  # type: ignore[index]
        for each in annotations
    ]


def as_given(annotation: Annotation) -> Annotation:
    """The annotation with the class that it had before a threshold replaced it."""
    if annotation.given_class is None:
        return annotation
    return replace(annotation, class_name=annotation.given_class or None, colour=None, given_class=None)


def classes_of(
    annotations: Sequence[Sequence[Annotation]], given: Iterable[ObjectClass] = ()
) -> tuple[ObjectClass, ...]:
    """The given classes, and then by name the others that the objects on some images have.

    Those take their colour and what they lie inside from the annotations' marks, or else from `nesting`.
    Names that are too many to be classes merely number the objects, and are left out.
    """
    classes = {each.name: each for each in given}
    objects = {each.class_name: each for drawn in annotations for each in drawn if each.is_result}
    new = sorted(name for name in objects if name and name not in classes)
    if 0 < len(new) <= MAX_CLASSES - len(classes):
        evident = nesting(annotations)
        for name in new:
            inside = objects[name].inside or evident.get(name)
            classes[name] = ObjectClass(name=name, colour=objects[name].colour, inside=inside)
        for name in new:  # A file may hold the nuclei alone.
            if outer := classes[name].inside:
                classes.setdefault(outer, ObjectClass(name=outer))
    return checked(classes.values())


def nesting(annotations: Sequence[Sequence[Annotation]]) -> dict[str, str]:
    """For each class whose outlines plainly lie inside those of another, that other."""
    counts, pairs = Counter[str](), Counter[tuple[str, str]]()
    for drawn in annotations:
        outlines = [each for each in drawn if each.is_outline and each.class_name]
        names = [each.class_name or "" for each in outlines]
        counts.update(names)
        if len(set(names)) > 1:
            shapes = np.fromiter((each.geometry for each in outlines), object)
            small, large = shapely.STRtree(shapes).query(shapely.point_on_surface(shapes), "within")
            pairs.update(
                (names[i], names[j])
                for i, j in zip(small.tolist(), large.tolist(), strict=True)
                if names[i] != names[j]
                and outlines[i].plane == outlines[j].plane
                and shapes[i].area < _SMALLER * shapes[j].area
                and shapes[i].intersection(shapes[j]).area > _WITHIN * shapes[i].area
            )
    nested = Counter[str]()
    for (inner, _), count in pairs.items():
        nested[inner] += count
    found: dict[str, str] = {}
    for (inner, outer), _ in sorted(pairs.items(), key=lambda pair: (-pair[1], pair[0])):
        is_plain = nested[inner] == counts[inner] or nested[inner] >= max(counts[inner] / 2, 2)
        if is_plain and outer not in found and inner not in found.values():
            found.setdefault(inner, outer)
    return found
