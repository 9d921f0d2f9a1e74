"""The one way to edit annotations: change sets, each of them one step of an image's history."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import shapely

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.geometry import image_box
from edgewise.measuring.spot_checks import checks_of

from ...database import writing
from ...errors import Conflict
from ...schemas.annotations import ChangeSetIn, CompleteIn, StepIn
from ...schemas.checks import CheckIn
from ...tables import OnPlane
from .. import classes, images, models
from ..annotating import annotations, history, repeats, snapping, stored_classes, strokes
from ..annotating.annotations import State
from ..imaging import pixels
from ..predicting import classifying, results

_CHANGED_ELSEWHERE = "This was changed in another tab, so your edit was not applied."


@dataclass(frozen=True)
class Outcome:
    """The ids that a step touched, and the image's revision if nothing else has happened to it."""

    ids: list[str]
    expected_revision: int | None
    warnings: list[str] = field(default_factory=list)


def apply(row: OnPlane, change: ChangeSetIn) -> Outcome:
    """Commit a change set, and then snap its tracings. The same set again changes nothing.

    A new outline replaces those of the same object. A tracing does so once it is snapped.
    """
    references = [*change.updated, *change.deleted]
    ids = [drawn.id for drawn in change.created] + [each.id for each in references]
    if len(set(ids)) < len(ids):
        raise InputError(f"{Counter(ids).most_common(1)[0][0]} is in the change set more than once")
    new: dict[str, State | None] = {
        drawn.id: annotations.state_of(strokes.created(row, drawn)) | {"class_id": drawn.class_id}
        for drawn in change.created
    }
    with writing():
        seen = row.revision if change.revision is None else change.revision
        if step := history.find(row, change.id):
            expected, ids = None, history.still_touched(step)
        else:
            old = annotations.states(row, ids)
            stale = [each.id for each in references if old.get(each.id, {}).get("revision") != each.revision]
            if conflicts := [id for id in new if id in old] + stale:
                raise Conflict(_CHANGED_ELSEWHERE, conflicts)
            for update in change.updated:
                state = old[update.id]
                annotation = strokes.updated(row, annotations.annotation_of(state), update)
                kept = {name: state[name] for name in ("order", "snapped_with", "class_id")}
                if update.model_fields_set & {"class_id", "class_name"}:
                    kept |= {"class_id": update.class_id, "class_name": update.class_name}
                new[update.id] = annotations.state_of(annotation) | kept
            new |= dict.fromkeys(each.id for each in change.deleted)
            new = stored_classes.identified(row.project_id, new)
            created = {drawn.id: own for drawn in change.created if (own := new[drawn.id])}
            finished = {id: state for id, state in created.items() if state["origin"] != "traced"}
            new |= repeats.replacements(row, finished, new)
            history.record(row, new, change.label, change_id=change.id)
            expected, ids = seen + bool(new), list(new)
    rough = [id for id, state in new.items() if state and state["origin"] == "traced"]
    if not rough:
        return Outcome(ids, expected)
    moved = snapping.snap_stored(row, rough, warnings := list[str]())
    with writing():
        if moved := snapping.unedited(row, moved):
            annotations.store(row, moved)
        if replaced := repeats.replacements(row, annotations.states(row, rough)):
            history.amend(row, change.id, replaced)
    ids = list(dict.fromkeys(ids) | replaced)
    return Outcome(ids, None if expected is None else expected + bool(moved) + bool(replaced), warnings)


def travel(row: OnPlane, request: StepIn, *, back: bool) -> Outcome:
    """Undo or redo a step, and return what that touched."""
    with writing():
        if step := history.find(row, request.id):
            return Outcome(history.still_touched(step), None)
        is_current = request.revision in (None, row.revision)
        if not is_current and request.step is None:
            raise Conflict("This image was changed in another tab. Look at it before you undo or redo.")
        ids = list(history.travel(row, request.id, back=back, named=request.step))
        return Outcome(ids, row.revision if is_current else None)


def mark_complete(row: OnPlane, request: CompleteIn) -> Outcome:
    """Say that every object is outlined, or take that back."""
    seen, model_id, added = row.revision, request.accept_model_id, {}
    is_current = request.revision in (None, seen)
    if request.complete and not row.complete and model_id is not None:
        version = models.get(model_id, row.project_id)
        added = _with_class_ids(row, lambda: _accepted(row, results.proposals(row, version).values()))
    new = added | _new_states(row, [Annotation(image_box((row.height, row.width)), "complete", "as_drawn")])
    with writing():
        if step := history.find(row, request.id):
            return Outcome(history.still_touched(step), None)
        if added and images.get(row.id).revision != seen:
            raise Conflict(_CHANGED_ELSEWHERE)
        if request.complete == row.complete:
            return Outcome([], seen if is_current else None)
        if not request.complete:
            new = dict.fromkeys(annotations.covering(row))
        history.record(
            row, new, "Mark complete" if request.complete else "Mark incomplete", change_id=request.id
        )
    return Outcome(list(new), seen + 1 if is_current else None)


def check_frame(row: OnPlane, request: CheckIn) -> Outcome:
    """Accept the proposals that remain in a frame, and say that all its objects are right."""
    seen = row.revision
    checks = checks_of(list(annotations.regions(row).values()), pixels.open_image(row))
    boxes = checks.baseline.boxes((row.height, row.width)).tolist() if checks else []
    if checks is None or list(request.box) not in boxes:
        raise Conflict(f"That is no frame of {row.name}: its checks may have been started again.")
    new: dict[str, State | None] = {}
    if boxes.index(list(request.box)) in checks.waiting:
        model_id, frame = request.accept_model_id, shapely.box(*request.box)
        version = models.get(model_id, row.project_id) if model_id else None
        new = _with_class_ids(
            row, lambda: _accepted(row, results.proposals_in(row, version, frame)) | _predicted_in(row, frame)
        )
        new |= _new_states(row, [Annotation(frame, "check", "as_drawn")])
    with writing():
        if step := history.find(row, request.id):
            return Outcome(history.still_touched(step), None)
        if images.get(row.id).revision != seen:
            raise Conflict(_CHANGED_ELSEWHERE)
        history.record(row, new, "Spot check", change_id=request.id)
    return Outcome(list(new), seen + bool(new) if request.revision in (None, seen) else None)


def _predicted_in(row: OnPlane, frame: shapely.Polygon) -> dict[str, State | None]:
    """The outlines in a frame whose class was only predicted, with that class as their own."""
    unclassed = {
        id: each for id, each in annotations.load(row).items() if each.is_outline and not each.class_name
    }
    names = {
        id: each.class_name
        for id, each in classifying.predicted(row, None, unclassed).items()
        if each.class_name and frame.covers(each.geometry.centroid)
    }
    states = annotations.states(row, names)
    return {id: state | {"class_id": None, "class_name": names[id]} for id, state in states.items()}


def _accepted(row: OnPlane, proposals: Iterable[Annotation]) -> dict[str, State | None]:
    return _new_states(row, (replace(each, origin="accepted") for each in proposals))


def _with_class_ids(row: OnPlane, find: Callable[[], dict[str, State | None]]) -> dict[str, State | None]:
    """The states that `find` gives, with ids for their classes, whose names may change before the write."""
    states, ids = classes.under_steady_names(row.project_id, find)
    return {id: state and state | {"class_id": ids.get(state["class_name"])} for id, state in states.items()}


def _new_states(row: OnPlane, added: Iterable[Annotation]) -> dict[str, State | None]:
    placed = (replace(each, plane=row.plane) if each.plane is None else each for each in added)
    return {history.new_id(): annotations.state_of(each) for each in placed}
