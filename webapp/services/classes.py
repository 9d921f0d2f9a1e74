"""A project's classes. A merged or deleted one stays in the list, so every id ever stored keeps a meaning."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import select

from edgewise.annotations import Annotation
from edgewise.classes import (
    COLOURS,
    MAX_CLASSES,
    ObjectClass,
    Threshold,
    as_given,
    checked,
    classes_of,
    marked,
)
from edgewise.errors import InputError
from edgewise.formats.annotations.vertices import RESERVED_CLASSES
from edgewise.measuring.pool import NO_CLASS
from edgewise.measuring.thresholds import unruled

from ..database import db, writing
from ..errors import NotFound
from ..schemas.classes import ClassIn, ClassPatch, ClassThreshold, ProjectClass
from ..tables import Project

_KEYS = "123456789"

_Result = TypeVar("_Result")


class Catalogue:
    """The classes of a project at one moment. Their ids count from 1."""

    def __init__(self, stored: Sequence[dict[str, Any]]) -> None:
        self.all = [ProjectClass.model_validate(each) for each in stored]

    @property
    def live(self) -> list[ProjectClass]:
        """Return those that are neither merged nor deleted."""
        return [each for each in self.all if not each.removed]

    @property
    def learned(self) -> list[ProjectClass]:
        """Return the live ones that no threshold sets."""
        return [each for each in self.live if not each.threshold]

    @property
    def ids(self) -> dict[str, int]:
        """Return the ids of the live ones by name."""
        return {each.name: each.id for each in self.live}

    def get(self, id: int) -> ProjectClass:
        """Return a class, even a removed one, or raise `NotFound`."""
        if not 1 <= id <= len(self.all):
            raise NotFound(f"there is no class {id}")
        return self.all[id - 1]

    def present(self, id: int | None) -> ProjectClass | None:
        """Return the class that an object stored with this id has now."""
        while id is not None and self.get(id).removed:
            id = self.get(id).merged_into
        return None if id is None else self.get(id)

    def present_names(self, ids: Mapping[str, int]) -> dict[str, str]:
        """Return what the classes with these names and ids are called now, unless they are deleted."""
        return {name: now.name for name, id in ids.items() if (now := self.present(id))}

    def id_of(self, name: str | None) -> int | None:
        """Return the id of the live class with this name, if there is one."""
        return next((each.id for each in self.live if each.name == name), None)

    def marks(self, id: int | None) -> dict[str, Any]:
        """Return the `class_name`, `colour` and `inside` of an annotation that is stored with this id."""
        own = self.present(id)
        if own is None:
            return dict.fromkeys(("class_name", "colour", "inside"))
        return {"class_name": own.name, "colour": own.colour, "inside": self._other(own, own.inside)}

    @cached_property
    def classes(self) -> tuple[ObjectClass, ...]:
        """Return the live classes as the engine takes them: they name each other."""
        return tuple(self._object_class(each) for each in self.live)

    @property
    def inner(self) -> set[int]:
        """Return the ids whose objects lie inside others."""
        return {each.id for each in self.all if self.marks(each.id)["inside"]}

    def _object_class(self, own: ProjectClass) -> ObjectClass:
        rule = own.threshold
        threshold = rule and Threshold.model_validate(dict(rule) | {"among": self._other(own, rule.among)})
        inside = self._other(own, own.inside)
        return ObjectClass(name=own.name, colour=own.colour, key=own.key, inside=inside, threshold=threshold)

    def _other(self, own: ProjectClass, id: int | None) -> str | None:
        other = self.present(id)
        return other.name if other and other is not own else None

    def append(self, name: str, colour: str | None) -> ProjectClass:
        """Add a class. Without a colour of its own, it gets the one that is least in use."""
        uses = Counter(each.colour for each in self.live)
        colour = colour if colour and not uses[colour] else min(COLOURS, key=uses.__getitem__)
        self.all.append(added := ProjectClass(id=len(self.all) + 1, name=name, colour=colour))
        return added

    def give_keys(self) -> None:
        """Give the free digits to the classes that have none, and that a person can pick."""
        free = [key for key in _KEYS if all(each.key != key for each in self.live)]
        waiting = [each for each in self.live if not each.key and not each.threshold]
        for each, key in zip(waiting, free, strict=False):
            each.key = key


def of(project_id: int) -> Catalogue:
    """Return a project's classes as they are now."""
    return Catalogue(db.session.scalar(select(Project.classes).filter_by(id=project_id)) or [])


def under_steady_names(project_id: int, work: Callable[[], _Result]) -> tuple[_Result, dict[str, int]]:
    """Return what `work` gives, and the ids of the class names in that.

    If a class is renamed or removed meanwhile, its name is ambiguous, and so the work is done again.
    """
    while True:
        before, result = of(project_id).ids, work()
        if before.items() <= (ids := of(project_id).ids).items():
            return result, ids


def create(project: Project, new: ClassIn) -> ProjectClass:
    """Add a class, and return it."""
    with _editing(project.id) as catalogue:
        _patch(catalogue, added := catalogue.append(new.name, None), new)
        catalogue.give_keys()
    return added


def update(project: Project, class_id: int, patch: ClassPatch) -> ProjectClass:
    """Change what is given of a class, and return it."""
    with _editing(project.id) as catalogue:
        _patch(catalogue, own := _live(catalogue, class_id), patch)
    return own


def remove(project: Project, class_id: int, into: int | None) -> None:
    """Merge a class into another, or delete it, which leaves its objects without one."""
    with _editing(project.id) as catalogue:
        own, heir = _live(catalogue, class_id), None if into is None else _live(catalogue, into)
        if heir and (heir is own or heir.threshold or own.threshold):
            raise InputError("Merge a class into another one, and not where a threshold sets either.")
        inner = own.id in catalogue.inner
        if heir and (heir.id in catalogue.inner) != inner:
            raise InputError("A class that lies inside others can only be merged with another such class.")
        for other in catalogue.live:
            needed = {other.inside, other.among}
            if heir is None and other is not own and own in map(catalogue.present, needed):
                raise InputError(f"“{other.name}” depends on “{own.name}”: change that first, or merge it.")
        own.removed, own.merged_into = True, into


def restore(project: Project, class_id: int) -> ProjectClass:
    """Take back a merge or a deletion, and return the class."""
    with _editing(project.id) as catalogue:
        own = catalogue.get(class_id)
        if own.removed and any(each.key == own.key for each in catalogue.live):
            own.key = None
        own.removed, own.merged_into = False, None
        catalogue.give_keys()
    return own


def adopt(project_id: int, classes: Iterable[ObjectClass]) -> Catalogue:
    """Add those of a file's or a model's classes whose names are new, and return all.

    A lone class gets no key, and so the page stays as it is for one kind of object.
    """
    with writing():
        catalogue = of(project_id)
        new = [each for each in classes if catalogue.id_of(each.name) is None]
        if not new:
            return catalogue
        with _editing(project_id) as catalogue:
            added = [catalogue.append(each.name, each.colour) for each in new]
            for own, each in zip(added, new, strict=True):
                outer = catalogue.present(catalogue.id_of(each.inside))
                own.inside = (outer.inside or outer.id) if outer else None
                if rule := each.threshold:
                    among = catalogue.id_of(rule.among)
                    own.threshold = ClassThreshold.model_validate(dict(rule) | {"among": among})
                if each.key and each.key in _KEYS and all(other.key != each.key for other in catalogue.live):
                    own.key = each.key
            if len(catalogue.live) > 1:
                catalogue.give_keys()
    return catalogue


def take_in(project_id: int, files: Sequence[Sequence[Annotation]]) -> list[list[Annotation]]:
    """Adopt the classes of imported annotations, and return those with the classes that are to be stored."""
    known = of(project_id).classes
    names = {each.class_name for drawn in files for each in drawn} | {each.name for each in known}
    are_names = len(names - {None}) > MAX_CLASSES  # Labels such as cell_1, cell_2, ...

    def own(each: Annotation) -> Annotation:
        each = as_given(each)
        if each.class_name is None:
            return each
        is_guess = each.class_doubt is not None and each.doubt is None
        name = None if is_guess or are_names else unruled(each.class_name, known)
        if name is None:
            own_name = each.name or (each.class_name if are_names else None)
            return replace(each, class_name=None, colour=None, inside=None, name=own_name)
        return replace(each, class_name=name)

    files = [list(map(own, drawn)) for drawn in files]
    listed = adopt(project_id, classes_of(files, known)).classes
    return [marked(drawn, listed) for drawn in files]


def note_edit(project: Project, *, only_classes: bool) -> None:
    """Raise a project's revision. While only classes change, its detector need not learn again."""
    if only_classes:
        first, last = project.class_edits or (project.revision, project.revision)
        project.class_edits = [first if last == project.revision else project.revision, project.revision + 1]
    project.revision += 1


def only_classes_changed(project: Project, since: int | None) -> bool:
    """Return whether nothing but classes has changed after a revision of the project."""
    if since is None or project.class_edits is None:
        return False
    return project.class_edits[0] <= since < project.class_edits[1] == project.revision


@contextmanager
def _editing(project_id: int) -> Iterator[Catalogue]:
    with writing():
        project, catalogue = db.session.get_one(Project, project_id), of(project_id)
        inner, removed = catalogue.inner, {each.id for each in catalogue.all if each.removed}
        known = len(catalogue.all)
        yield catalogue
        stored = [each.model_dump() for each in catalogue.all]
        checked(Catalogue(stored).classes)
        if stored != project.classes:
            project.classes = stored
            project.images_revision += 1  # Other tabs then read the project again.
            same_levels = inner == {id for id in catalogue.inner if id <= known}
            # Only the base still has its examples of a class that comes back.
            needs_base = project.base_id and any(each.id in removed for each in catalogue.live)
            note_edit(project, only_classes=same_levels and not needs_base)


def _live(catalogue: Catalogue, class_id: int) -> ProjectClass:
    own = catalogue.get(class_id)
    if own.removed:
        raise InputError(f"The class “{own.name}” has been merged or deleted.")
    return own


def _patch(catalogue: Catalogue, own: ProjectClass, patch: ClassPatch) -> None:
    given = patch.model_fields_set
    if patch.name:
        own.name = unicodedata.normalize("NFC", patch.name)
        if own.name in (*RESERVED_CLASSES, NO_CLASS):
            raise InputError(f"“{own.name}” has a meaning of its own in exported files: choose another name.")
        if any(each.name == own.name for each in catalogue.live if each is not own):
            raise InputError(f"There is a class “{own.name}” already: choose another name, or merge into it.")
    own.colour = patch.colour or own.colour
    if "key" in given:
        for other in catalogue.live:
            if patch.key and other is not own and other.key == patch.key:
                other.key = own.key
        own.key = patch.key
    if "inside" in given:
        own.inside = patch.inside and _live(catalogue, patch.inside).id
    if "threshold" in given:
        own.threshold = patch.threshold
    if own.id in (own.inside, own.among):
        raise InputError(f"“{own.name}” cannot lie inside itself, or be chosen among itself.")
    for each in catalogue.live:  # What a threshold picks from a class lies where that does.
        if among := catalogue.present(each.among):
            each.inside = among.inside
