"""Each image's steps, and the way back and forth through them. All that change them need `writing()`."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlalchemy import Select, select, update

from ...database import db
from ...errors import Conflict, NotFound
from ...schemas.annotations import HistoryOut
from ...tables import ImageRow, OnPlane, Project, Step
from . import annotations, repeats
from .annotations import State

_LISTED = 100


def new_id() -> str:
    """Return a random id for a step or an annotation."""
    return secrets.token_hex(10)


def describe(row: OnPlane) -> HistoryOut:
    """Return an image's revision, its count of outlines, and what can be undone and redone."""
    done, undone = (
        db.session.execute(
            _steps(row.id, state).with_only_columns(Step.change_id, Step.label).limit(_LISTED)
        ).all()
        for state in ("done", "undone")
    )
    return HistoryOut(
        revision=row.revision,
        undo=done[0].label if done else None,
        redo=undone[0].label if undone else None,
        done=[step.change_id for step in done],
        undone=[step.change_id for step in undone],
        outlines=row.outlines,
        complete=row.complete,
    )


def find(row: OnPlane, change_id: str) -> Step | None:
    """Return the image's step with this id, if there is one."""
    return db.session.scalar(select(Step).filter_by(image_id=row.id, change_id=change_id))


def still_touched(step: Step) -> list[str]:
    """Return the ids to answer a retry with: none edited since, lest the client overwrite that edit."""
    later = select(Step.other).where(Step.image_id == step.image_id, Step.id > step.id, Step.state == "done")
    edited = set[str]().union(*db.session.scalars(later))
    return [id for id in step.other if id not in edited]


def record(
    row: OnPlane,
    new: Mapping[str, State | None],
    label: str,
    *,
    change_id: str | None = None,
    batch: str | None = None,
) -> None:
    """Store new states as one step. What was undone can then be redone only by name."""
    if not new:
        return
    db.session.execute(update(Step).filter_by(image_id=row.id, state="undone").values(state="dropped"))
    other = _swap(row, new)
    id = change_id or new_id()
    db.session.add(Step(image_id=row.id, change_id=id, batch=batch, label=label, state="done", other=other))


def amend(row: OnPlane, change_id: str, new: Mapping[str, State | None]) -> None:
    """Store new states as part of a step, or as one of their own if that step can no longer take them."""
    step = find(row, change_id)
    if step and step.state == "done" and not _is_built_on(step, new):
        step.other = _swap(row, new) | step.other
    else:
        record(row, new, "Replace")


def other_side(row: OnPlane, change_id: str) -> dict[str, State | None]:
    """Return what undoing a step, or redoing it if it is undone, would store."""
    step = find(row, change_id)
    if step is None or step.state == "spent":
        raise NotFound(f"{row.name} has no step {change_id}")
    return _other_side(step)


def travel(row: OnPlane, change_id: str, *, back: bool, named: str | None = None) -> Iterable[str]:
    """Undo or redo the next step, or the `named` one, and give the ids that it touched.

    A named step that is already as wanted, or was never saved, is left alone. A step of a batch takes the
    rest of the batch along, on each image where nothing has come after it.
    """
    state = "done" if back else "undone"
    step = find(row, named) if named else _next(row.id, state)
    if step is None and not named:
        raise Conflict(f"There is nothing to {'undo' if back else 'redo'}.")
    if step and step.state in (("done",) if back else ("undone", "dropped")):
        if step is not _next(row.id, state) and _is_entangled(row, step):
            verb = "undone" if back else "redone"
            raise Conflict(f'"{step.label}" was not {verb}: another tab has worked on the same object since.')
        for each in [step, *_rest_of_batch(step, state)]:
            each.other = _swap(db.session.get_one(ImageRow, each.image_id), _other_side(each))
            each.state = "undone" if back else "done"
        if step.batch:
            db.session.get_one(Project, row.project_id).images_revision += 1
    touched, label = (dict.fromkeys(step.other), step.label) if step else ({}, "")
    db.session.add(Step(image_id=row.id, change_id=change_id, label=label, state="spent", other=touched))
    return touched


def _rest_of_batch(step: Step, state: str) -> list[Step]:
    if step.batch is None:
        return []
    batch = db.session.scalars(select(Step).filter_by(batch=step.batch, state=state)).all()
    return [each for each in batch if each is not step and _next(each.image_id, state) is each]


def _is_built_on(step: Step, ids: Iterable[str]) -> bool:
    """Whether a later step that is done, or an earlier one that is undone, touches any of `ids`."""
    later = (Step.id > step.id) & (Step.state == "done")
    out_of_turn = later | ((Step.id < step.id) & (Step.state == "undone"))
    others = db.session.scalars(select(Step.other).where(Step.image_id == step.image_id, out_of_turn))
    return any(not other.keys().isdisjoint(ids) for other in others)


def _is_entangled(row: OnPlane, step: Step) -> bool:
    """Whether taking a step out of turn would overwrite other work, or give an object a second outline."""
    restored = {id: state for id, state in _other_side(step).items() if state}
    return _is_built_on(step, step.other) or bool(repeats.replacements(row, restored, step.other))


def _steps(image_id: int, state: str) -> Select:
    """The steps that are done from the latest on, or those that are undone from the earliest."""
    order = Step.id.desc() if state == "done" else Step.id.asc()
    return select(Step).filter_by(image_id=image_id, state=state).order_by(order)


def _next(image_id: int, state: str) -> Step | None:
    return db.session.scalar(_steps(image_id, state).limit(1))


def _other_side(step: Step) -> dict[str, State | None]:
    return {id: _recode(other, b64decode) for id, other in step.other.items()}


def _swap(row: OnPlane, new: Mapping[str, State | None]) -> dict[str, State | None]:
    """Store new states, and give the ones that they replace, ready for JSON."""
    old = annotations.store(row, new)
    return {id: _recode(old.get(id), lambda wkb: b64encode(wkb).decode()) for id in new}


def _recode(state: State | None, code: Callable[[Any], Any]) -> State | None:
    return state and state | {name: code(state[name]) for name in ("geometry", "tracing") if state[name]}
