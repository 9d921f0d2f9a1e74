"""Each image's steps, and the way back and forth through them. All but `describe` need `writing()`."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sqlalchemy import select, update

from webapp.database import db
from webapp.errors import Conflict
from webapp.schemas.annotations import HistoryOut
from webapp.services import annotations
from webapp.services.annotations import State
from webapp.tables import ImageRow, OnPlane, Project, Step

_OPPOSITE = {"done": "undone", "undone": "done"}


def new_id() -> str:
    return secrets.token_hex(10)


def describe(row: OnPlane) -> HistoryOut:
    undo, redo = (step.label if step else None for step in (_next(row.id, "done"), _next(row.id, "undone")))
    return HistoryOut(
        revision=row.revision, undo=undo, redo=redo, outlines=row.outlines, complete=row.complete
    )


def find(row: OnPlane, change_id: str) -> Step | None:
    return db.session.scalar(select(Step).filter_by(image_id=row.id, change_id=change_id))


def record(
    row: OnPlane,
    new: Mapping[str, State | None],
    label: str,
    *,
    change_id: str | None = None,
    batch: str | None = None,
) -> None:
    """Store new states as one step, which ends any chance to redo."""
    if not new:
        return
    db.session.execute(update(Step).filter_by(image_id=row.id, state="undone").values(state="spent"))
    other = _swap(row, new)
    db.session.add(
        Step(
            image_id=row.id,
            change_id=change_id or new_id(),
            batch=batch,
            label=label,
            state="done",
            other=other,
        )
    )


def travel(row: OnPlane, change_id: str, *, back: bool) -> Iterable[str]:
    """Undo or redo one step, and give the ids that it touched.

    A step of a batch takes the rest of the batch along, on each image where nothing has come after it.
    """
    state = "done" if back else "undone"
    step = _next(row.id, state)
    if step is None:
        raise Conflict(f"There is nothing to {'undo' if back else 'redo'}.")
    batch = (
        db.session.scalars(select(Step).filter_by(batch=step.batch, state=state)).all()
        if step.batch
        else [step]
    )
    for each in batch:
        if _next(each.image_id, state) is each:
            new = {id: _recode(other, b64decode) for id, other in each.other.items()}
            each.other = _swap(db.session.get_one(ImageRow, each.image_id), new)
            each.state = _OPPOSITE[state]
    if step.batch:
        db.session.get_one(Project, row.project_id).images_revision += 1
    touched = dict.fromkeys(step.other)
    db.session.add(Step(image_id=row.id, change_id=change_id, label=step.label, state="spent", other=touched))
    return touched


def _next(image_id: int, state: str) -> Step | None:
    """The latest step that is done, or the earliest that is undone."""
    order = Step.id.desc() if state == "done" else Step.id.asc()
    return db.session.scalar(select(Step).filter_by(image_id=image_id, state=state).order_by(order).limit(1))


def _swap(row: OnPlane, new: Mapping[str, State | None]) -> dict[str, State | None]:
    """Store new states, and give the ones that they replace, ready for JSON."""
    old = annotations.store(row, new)
    return {id: _recode(old.get(id), lambda wkb: b64encode(wkb).decode()) for id in new}


def _recode(state: State | None, code: Callable[[Any], Any]) -> State | None:
    return state and state | {name: code(state[name]) for name in ("geometry", "tracing") if state[name]}
