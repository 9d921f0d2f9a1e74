"""The annotation table, read and written in bulk. Edits go through `changes`, which keeps their history."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pydantic_core
import shapely
from sqlalchemy import ColumnElement, Select, case, delete, func, insert, select

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.geometry import image_box
from edgewise.image import Image

from ...database import db
from ...schemas.annotations import AnnotationOut
from ...state import alone, memory
from ...tables import AnnotationRow, ImageRow, OnPlane, Project, Step
from .. import classes
from ..imaging import pixels
from . import stored_classes
from .stored_classes import State

_PLAIN_FIELDS = (
    *("kind", "origin", "name", "plane", "zoom", "band", "baseline", "to_plane"),
    *("class_name", "colour", "inside", "doubt", "class_doubt"),
)
_RECENT_IMAGES = 50
_SHAPES = ("geometry", "tracing")
_TABLE = AnnotationRow.metadata.tables["annotation"]
_IS_OUTLINE = (AnnotationRow.kind == "object") & AnnotationRow.origin.not_in(("rejected", "proposed"))

LINKS = -2
"""The `Layer` of a stack's links. It is no plane's number."""
_LAYER = case((AnnotationRow.kind == "link", LINKS), else_=AnnotationRow.plane)


class Layer(NamedTuple):
    """The annotations of one plane, by id. The `stamp`, their count and latest revision, names this state."""

    stamp: tuple[int, int]
    annotations: dict[str, Annotation]


@dataclass(frozen=True)
class _Loaded:
    """Annotations by id, with their orders and revisions, as of an image's `revision` and the `classes`."""

    revision: int = -1
    classes: str = ""
    by_id: dict[str, Annotation] = field(default_factory=dict)
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)


def load(row: OnPlane, *, all_planes: bool = False) -> dict[str, Annotation]:
    """Return an image's annotations by id, from the earliest to the latest."""
    return dict(_load(row, all_planes).by_id)


def load_near(row: OnPlane, shapes: Sequence[shapely.Geometry]) -> dict[str, Annotation]:
    """Return those of a plane's annotations whose bounding boxes meet those of any of the shapes."""
    loaded = _load(row, False).by_id
    ids, stored = list(loaded), np.fromiter((each.geometry for each in loaded.values()), object)
    near = np.unique(shapely.STRtree(shapes).query(stored)[0])
    return {ids[index]: loaded[ids[index]] for index in near.tolist()}


def load_revised(row: OnPlane) -> dict[str, tuple[int, Annotation]]:
    """Return those of a plane, each after its revision."""
    loaded = _load(row, False)
    return {id: (loaded.stamps[id][1], each) for id, each in loaded.by_id.items()}


def _load(row: OnPlane, all_planes: bool, now: tuple[int, str] | None = None) -> _Loaded:
    """Only what has changed is read. `now` is the image's revision and the `_classes`, if just read."""
    revision, listed = now or (
        db.session.scalar(select(ImageRow.revision).filter_by(id=row.id)) or 0,
        _classes(row.project_id),
    )
    key = row.id, None if all_planes else row.annotation_plane
    with alone("annotations", key):  # Training sets are quick to compare only if they share their objects.
        known = memory().annotations.get(key, _Loaded)
        if known.classes == listed and known.revision >= revision:
            return known
        by_id, stamps = _updated(known if known.classes == listed else _Loaded(), row, all_planes)
        loaded = _Loaded(revision, listed, by_id, stamps)
        # A transaction may yet be rolled back, and its revision be given to another edit.
        return loaded if db.session.info.get("writing") else memory().annotations.put(key, loaded)


def _updated(
    known: _Loaded, row: OnPlane, all_planes: bool
) -> tuple[dict[str, Annotation], dict[str, tuple[int, int]]]:
    here = AnnotationRow.image_id == row.id if all_planes else _shown(row)
    count = db.session.scalar(select(func.count()).where(here))
    fresh = _select(row.project_id, here & (AnnotationRow.revision > known.revision))
    stamps = known.stamps | {state["id"]: (state["order"], state["revision"]) for state in fresh}
    if len(stamps) != count:  # Some have been deleted.
        for id in stamps.keys() - db.session.connection().scalars(select(_TABLE.c.id).where(here)).all():
            del stamps[id]
    found = known.by_id | annotations_of(fresh)
    return {id: found[id] for id in sorted(stamps, key=stamps.__getitem__)}, stamps


def load_layers(row: OnPlane) -> dict[int, Layer]:
    """Return a stack's annotations by plane, and its links as `LINKS`. Only changed layers are read."""
    key, here = (row.id, _classes(row.project_id)), AnnotationRow.image_id == row.id
    known = memory().layers.get(key, dict)
    query = select(_LAYER, func.count(), func.max(AnnotationRow.revision)).where(here).group_by(_LAYER)
    stamps = {plane: (count, latest) for plane, count, latest in db.session.execute(query)}
    layers = {plane: each for plane, each in known.items() if each.stamp == stamps.get(plane)}
    records = defaultdict(list)
    if changed := stamps.keys() - layers.keys():
        for record in _select(row.project_id, here & _among(_LAYER, changed)):
            records[LINKS if record["kind"] == "link" else record["plane"]].append(record)
    for plane, some in records.items():
        layers[plane] = Layer((len(some), max(each["revision"] for each in some)), annotations_of(some))
    return memory().layers.put(key, dict(sorted(layers.items())))


def _classes(project_id: int) -> str:
    return repr(classes.of(project_id).all)


def revisions(row: OnPlane, *, all_planes: bool = False) -> dict[str, int]:
    """Return each annotation's revision by id, from the earliest to the latest."""
    query = select(_TABLE.c.id, _TABLE.c.revision).where(
        AnnotationRow.image_id == row.id if all_planes else _shown(row)
    )
    return dict(db.session.connection().execute(query.order_by(_TABLE.c.order)).all())


def training_set(project: Project) -> tuple[list[Image], list[list[Annotation]]]:
    """Return the `annotated` images, opened, and the annotations of each."""
    rows, drawn = annotated(project)
    return [pixels.open_image(row) for row in rows], drawn


def recent_training_set(project: Project) -> tuple[list[Image], list[list[Annotation]]]:
    """Return the same of the images last worked on, for what must keep up with the edits."""
    rows, drawn = annotated(project, latest=_RECENT_IMAGES)
    return [pixels.open_image(row) for row in rows], drawn


def annotated(
    project: Project, *, latest: int | None = None
) -> tuple[list[ImageRow], list[list[Annotation]]]:
    """Return the images that have annotations, in the order of their names, and the annotations of each.

    With `latest`, only so many that were last worked on, and as many of those that have outlines.
    """
    last_step = select(func.max(Step.id)).where(Step.image_id == ImageRow.id).scalar_subquery()
    recent = _live_images(project).order_by(last_step.desc()).execution_options(populate_existing=True)
    found = {
        row
        for condition in (AnnotationRow.kind.not_in(("check", "link")), _IS_OUTLINE)
        for row in db.session.scalars(recent.where(_holding(condition)).limit(latest))
    }
    rows = sorted(found, key=lambda row: (row.folder, row.name, row.id))
    if latest:  # These are asked for after every edit.
        listed = _classes(project.id)
        return rows, [list(_load(row, True, (row.revision, listed)).by_id.values()) for row in rows]
    by_image = defaultdict(list)
    for record in _select(project.id, _among(AnnotationRow.image_id, [row.id for row in rows])):
        by_image[record["image_id"]].append(record)
    return rows, [list(annotations_of(by_image[row.id]).values()) for row in rows]


def has_outlines(project: Project) -> bool:
    """Return whether any image of the project has an outline."""
    return db.session.scalar(_live_images(project).where(_holding(_IS_OUTLINE)).limit(1)) is not None


def excluded(row: OnPlane, plane: int | None) -> list[shapely.Geometry]:
    """Return the excluded regions of a plane."""
    condition = (AnnotationRow.image_id == row.id) & (AnnotationRow.kind == "excluded")
    regions = annotations_of(_select(row.project_id, condition)).values()
    return [region.geometry for region in regions if region.plane == plane]


def regions(row: OnPlane) -> dict[str, Annotation]:
    """Return a plane's checks and its complete and excluded regions, without reading its objects."""
    return annotations_of(
        _select(row.project_id, _shown(row) & AnnotationRow.kind.in_(("check", "complete", "excluded")))
    )


def as_json(row: OnPlane, ids: Iterable[str] | None = None) -> dict[str, str]:
    """Return the plane's annotations, or of them only `ids`, each as the text of an `AnnotationOut`."""
    condition = _shown(row) if ids is None else _shown(row) & _among(AnnotationRow.id, ids)
    return json_of(_select(row.project_id, condition))


def json_of(records: Sequence[State]) -> dict[str, str]:
    """Return each state as the text of an `AnnotationOut`, by id, leaving out imported proposals."""
    records = [record for record in records if record["origin"] != "proposed"]
    plain = [name for name in AnnotationOut.model_fields if name not in _SHAPES]
    geometries, tracings = (geojson(_shapes(records, name)) for name in _SHAPES)
    texts = {}
    for record, geometry, tracing in zip(records, geometries, tracings, strict=True):
        fields = pydantic_core.to_json({name: record.get(name) for name in plain}).decode()
        texts[record["id"]] = f'{fields[:-1]},"geometry":{geometry},"tracing":{tracing}}}'
    return texts


def geojson(shapes: Sequence[shapely.Geometry | None]) -> list[str]:
    """Return each shape as GeoJSON text."""
    return [text or "null" for text in shapely.to_geojson(shapes)] if len(shapes) else []


def state_of(annotation: Annotation) -> State:
    """Return the columns that store an annotation. What a person has accepted is in no doubt."""
    state = {name: getattr(annotation, name) for name in _PLAIN_FIELDS} | {"snapped_with": None}
    if annotation.origin != "proposed":
        state |= {"doubt": None, "class_doubt": None}
    return state | {name: shapely.to_wkb(getattr(annotation, name)) for name in _SHAPES}


def annotations_of(records: Sequence[State]) -> dict[str, Annotation]:
    """Return the annotations that states store, by id. Those that an earlier release logged lack fields."""
    geometries, tracings = (_shapes(records, name) for name in _SHAPES)
    plain: Iterable[State] = ({name: record.get(name) for name in _PLAIN_FIELDS} for record in records)
    return {
        record["id"]: Annotation(shape, tracing=tracing, **fields)
        for record, shape, tracing, fields in zip(records, geometries, tracings, plain, strict=True)
    }


def annotation_of(state: State) -> Annotation:
    """Return the annotation that a state stores."""
    return annotations_of([state])[state["id"]]


def states(row: OnPlane, ids: Iterable[str]) -> dict[str, State]:
    """Return the states of those of `ids` that exist."""
    records = _select(row.project_id, (AnnotationRow.image_id == row.id) & _among(AnnotationRow.id, ids))
    return {record["id"]: record for record in records}


def store(row: OnPlane, new: Mapping[str, State | None]) -> dict[str, State]:
    """Put states in place, or delete for None, as the next revision. Gives the old ones; needs `writing()`.

    A state without an `order` goes on top. On a stack each lies on a plane, and on a flat image none does.
    """
    row = db.session.get_one(ImageRow, row.id)
    project, old = db.session.get_one(Project, row.project_id), states(row, new)
    new, here = stored_classes.identified(project.id, new), AnnotationRow.image_id == row.id
    top = db.session.scalar(select(func.max(AnnotationRow.order)).where(here)) or 0
    row.revision += 1
    if {state["kind"] for state in (*old.values(), *new.values()) if state} == {"link"}:
        project.images_revision += 1  # The model has nothing to learn from links.
    else:
        only_classes = all(_finds_the_same(old.get(id), state) for id, state in new.items())
        classes.note_edit(project, only_classes=only_classes)
    _tally(row, list(old.values()), [state for state in new.values() if state])
    db.session.execute(delete(_TABLE).where(here, _among(AnnotationRow.id, new)))
    records = [
        {"order": order, **state}
        | {"image_id": row.id, "id": id, "revision": row.revision, "plane": _plane_in(row, state["plane"])}
        for order, (id, state) in enumerate(new.items(), top + 1)
        if state
    ]
    if records:
        names = _TABLE.c.keys()
        db.session.execute(insert(_TABLE), [{name: record.get(name) for name in names} for record in records])
    row.by_plane = _by_plane(row)
    return old


def covering(row: OnPlane) -> list[str]:
    """Return the ids of the complete regions that cover the whole plane."""
    return list(_covering(row, _shown(row)))


def _finds_the_same(old: State | None, new: State | None) -> bool:
    """Whether two states teach a detector the same, whatever their classes."""
    if old is None or new is None or bool(old["inside"]) != bool(new["inside"]):
        return False
    return all(old[name] == new.get(name) for name in ("kind", "origin", "plane", "order", *_SHAPES))


def _covering(row: OnPlane, where: ColumnElement[bool]) -> dict[str, Annotation]:
    regions = annotations_of(_select(row.project_id, where & (AnnotationRow.kind == "complete")))
    whole = image_box((row.height, row.width))
    return {id: region for id, region in regions.items() if region.geometry.covers(whole)}


def _by_plane(row: ImageRow) -> dict[str, dict[str, Any]]:
    """The count of outlines and the completeness of each plane that has annotations."""
    here = AnnotationRow.image_id == row.id
    complete = {region.plane for region in _covering(row, here).values()}
    counts = select(AnnotationRow.plane, func.count(case((_IS_OUTLINE, 1)))).where(here)
    return {
        str(plane or 0): {"outlines": count, "complete": plane in complete}
        for plane, count in db.session.execute(counts.group_by(AnnotationRow.plane))
    }


def _plane_in(row: ImageRow, plane: int | None) -> int | None:
    """The plane to store. An undo can bring back one that other axes have taken away, which is refused."""
    if row.planes == 1:
        return None
    return row.at(row.former_plane if plane is None else plane).plane


def _tally(row: ImageRow, old: Sequence[State], new: Sequence[State]) -> None:
    for sign, records in (-1, old), (1, new):
        if len(shapes := _shapes(records, "geometry")):
            row.shapes += sign * len(shapes)
            row.vertices += sign * int(shapely.get_num_coordinates(shapes).sum())
            row.length += sign * float(shapely.length(shapes).sum())
    limits.check(row.shapes, limits.MAX_OBJECTS, "shapes on one image")
    limits.check(row.vertices, limits.MAX_VERTICES, "vertices on one image")
    limits.check(row.length, limits.MAX_OUTLINE_LENGTH, "pixels of outline on one image")


def _live_images(project: Project) -> Select:
    return select(ImageRow).where(ImageRow.project_id == project.id, ImageRow.deleted_at.is_(None))


def _holding(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Whether an image has such an annotation."""
    return select(AnnotationRow.id).where(AnnotationRow.image_id == ImageRow.id, condition).exists()


def _shown(row: OnPlane) -> ColumnElement[bool]:
    here = AnnotationRow.image_id == row.id
    return here if row.planes == 1 else here & (AnnotationRow.plane == row.plane)


def _among(column: Any, values: Iterable[str | int]) -> ColumnElement[bool]:
    """IN, however many the values are. SQLite limits the parameters, so many go as one, which is slower."""
    values = list(values)
    if len(values) < 100:
        return column.in_(values)
    return column.in_(select(func.json_each(json.dumps(values)).table_valued("value").c.value))


def _select(project_id: int, condition: ColumnElement[bool]) -> list[State]:
    names, found = _TABLE.c.keys(), db.session.execute(select(_TABLE).where(condition))
    records = sorted((dict(zip(names, record, strict=True)) for record in found), key=itemgetter("order"))
    return stored_classes.named(project_id, records)


def _shapes(records: Sequence[State], name: str) -> Sequence[Any]:
    return shapely.from_wkb([record[name] for record in records]) if records else []
