"""The classes that a model and the thresholds give to objects. They follow each edit without training."""

import hashlib
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import shapely

from edgewise.annotations import Annotation
from edgewise.class_training import with_classes
from edgewise.errors import InputError
from edgewise.image import Image
from edgewise.measuring.thresholds import ruled_annotations
from edgewise.model import Model

from ...state import memory
from ...tables import ImageRow, ModelVersion, OnPlane, Project
from .. import classes, models, projects
from ..annotating import annotations
from ..imaging import pixels

_QUICK_PIXELS = 25_000_000

_Key = TypeVar("_Key")


def refitted(project: Project, version: ModelVersion, *, recent: bool = False) -> Model:
    """Return a version's model with the project's classes as they are now. It finds the same objects."""
    listed, model = classes.of(project.id).classes, models.load_to_refine(version)
    images, drawn = (annotations.recent_training_set if recent else annotations.training_set)(project)
    return with_classes(model, images, [[a for a in some if not a.is_rough] for some in drawn], listed)


def predicted(
    row: OnPlane, version: ModelVersion | None, shapes: Mapping[_Key, Annotation], *, draft: bool = False
) -> dict[_Key, Annotation]:
    """Return the shapes with a predicted class for each object that has none. A `draft` does without SAM."""
    wanted = {key: each for key, each in shapes.items() if each.is_result and each.class_name is None}
    catalogue = classes.of(row.project_id)
    if not wanted or not catalogue.learned or not (version := version or models.current(row.project_id)):
        return dict(shapes)
    (model, ids), result = _up_to_date(version), dict(shapes)
    marks = {name: catalogue.marks(id) for name, id in ids.items()}
    model = models.load_for(row, version) if model is models.load(version) else model
    found = (replace(model, partner=None) if draft else model).classify(
        pixels.open_image(row), list(wanted.values())
    )
    for (key, own), guess in zip(wanted.items(), found, strict=True):
        each = replace(own, class_doubt=guess.class_doubt, **marks.get(guess.class_name or "", {}))
        result[key] = replace(each, inside=each.inside or own.inside)
    return result


def ruled(row: OnPlane, shapes: Mapping[_Key, Annotation]) -> dict[_Key, Annotation]:
    """Return a plane's objects and regions with the classes that the thresholds give."""
    found = ruled_annotations(
        pixels.open_image(row), list(shapes.values()), classes.of(row.project_id).classes
    )
    return dict(zip(shapes, found, strict=True))


def ruled_in_view(
    row: OnPlane, shapes: Mapping[str, Annotation], view: shapely.Polygon
) -> dict[str, Annotation]:
    """Return the same, but of a large image only the objects in view, which are quick to measure."""
    catalogue = classes.of(row.project_id)
    if row.width * row.height <= _QUICK_PIXELS or not any(each.threshold for each in catalogue.live):
        return ruled(row, shapes)
    seen = {id: each for id, each in shapes.items() if each.is_result and view.intersects(each.geometry)}
    if not seen:
        return {}
    left, top, right, bottom = map(int, shapely.total_bounds([each.geometry for each in seen.values()]))
    if (right - left) * (bottom - top) > _QUICK_PIXELS:
        raise InputError("Zoom in to see which objects pass the thresholds.")
    image = pixels.open_image(row)
    part = Image(image.window(slice(top, bottom + 1), slice(left, right + 1)), pixel_size=image.pixel_size)
    moved = [
        replace(each, plane=None, geometry=shapely.transform(each.geometry, lambda xy: xy - (left, top)))
        for each in seen.values()
    ]
    return dict(zip(seen, ruled_annotations(part, moved, catalogue.classes), strict=True))


def finished(row: ImageRow, version: ModelVersion | None, shapes: Sequence[Annotation]) -> list[Annotation]:
    """Return the shapes of any planes as they are exported: with predicted classes, and then thresholds."""
    result = dict(enumerate(shapes))
    for plane in {each.plane for each in shapes if each.is_result}:
        at, here = row.at(plane), {n: each for n, each in enumerate(shapes) if each.plane == plane}
        outlines = {n: each for n, each in here.items() if each.is_outline}
        result |= ruled(at, here | predicted(at, version, outlines))
    return list(result.values())


def key(project_id: int, version: ModelVersion | None, *, with_thresholds: bool) -> str:
    """Return a text that changes whenever an object's class may, unless its own annotation changed."""
    catalogue, version = classes.of(project_id), version or models.current(project_id)
    listed = catalogue.all if with_thresholds else [each for each in catalogue.all if not each.threshold]
    facts: list[object] = [each.model_dump(exclude={"colour", "key"}) for each in listed]
    if catalogue.learned and version:
        model, ids = _up_to_date(version)
        learned = [each.classifier for each in (model, model.inner) if each and each.classifier]
        facts += [(each.description().model_dump_json(), each.to_arrays()) for each in learned]
        facts += sorted((name, id) for name, id in ids.items() if not catalogue.get(id).threshold)
    return hashlib.sha256(pickle.dumps(facts)).hexdigest()[:12]


def _up_to_date(version: ModelVersion) -> tuple[Model, dict[str, int]]:
    """A version's model, whose classifier knows all edits unless it is held, and its classes' ids by name."""
    project = projects.get(version.project_id)
    if not project.auto_train or version.uploaded or version.revision == project.revision:
        return models.load(version), version.class_ids

    def refit() -> tuple[Model, dict[str, int]]:
        ids = classes.of(project.id).ids
        return refitted(project, version, recent=True), ids

    return memory().refitted_models.get((version.id, project.revision), refit)
