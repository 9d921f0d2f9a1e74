"""One object has one outline: a new one takes the place of those that it repeats."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from edgewise.annotations import Annotation
from edgewise.geometry.polygons import same_objects

from ...tables import OnPlane
from . import annotations
from .annotations import State

_INHERITED = ("class_name", "name")


def replacements(
    row: OnPlane, new: Mapping[str, State], settled: Collection[str] = ()
) -> dict[str, State | None]:
    """Return None for each outline that new ones repeat, and the new ones that inherit a class or name.

    Among the new ones, the later wins. Stored ones whose ids are in `settled` are left alone. An object
    that lies inside others repeats only its like.
    """
    fresh = annotations.annotations_of([state | {"id": id} for id, state in new.items()])
    stored, shapes = dict[str, Annotation](), [each.geometry for each in fresh.values()]
    for plane in {each.plane for each in fresh.values() if each.is_outline}:
        stored |= annotations.load_near(row.at(plane) if row.planes > 1 else row, shapes)
    old = {id: each for id, each in stored.items() if id not in new and id not in settled}
    planes = defaultdict[tuple[int, bool], dict[str, Annotation]](dict)
    for id, each in (old | fresh).items():
        if each.is_outline:
            planes[each.plane or 0, bool(each.inside)][id] = each

    changed: dict[str, State | None] = {}
    for outlines in planes.values():
        for later, earlier in _pairs(outlines, first_new=len(outlines.keys() - new.keys())):
            changed[earlier] = None
            heir = changed.get(later) or new[later]
            inherited = {name: heir[name] or getattr(outlines[earlier], name) for name in _INHERITED}
            if heir | inherited != heir:
                is_named = inherited["class_name"] != heir["class_name"]
                changed[later] = heir | inherited | ({"class_id": None} if is_named else {})
    return changed


def _pairs(outlines: Mapping[str, Annotation], first_new: int) -> list[tuple[str, str]]:
    """The ids of each new outline and an earlier one of the same object."""
    ids, shapes = list(outlines), [each.geometry for each in outlines.values()]
    pairs = ((first_new + i, j) for i, j in same_objects(shapes[first_new:], shapes))
    return [(ids[i], ids[j]) for i, j in pairs if j < i]
