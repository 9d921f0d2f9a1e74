"""Snapping many tracings at once, and knowing when snapping them again would help."""

import random
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, select

from edgewise.runtime.progress import Progress, heartbeat, tracked

from ...database import db, writing
from ...state import memory
from ...tables import AnnotationRow, ImageRow, Job, Project
from .. import projects
from . import annotations, history, repeats, snapping
from .annotations import State

REFIT_DELAY = 1.0
_TRIALS = 5
_WORTH_MOVING = 0.3  # Pixels, on average along an outline.


def advice(project: Project) -> int:
    """Return how many outlines the snapper would now place better, if that is worth the user's while."""
    return memory().worth_resnapping.get(project.id, 0)


def snap_all(job: Job, progress: Progress) -> dict[str, Any]:
    """Snap what is still rough. With `again`, snap every tracing anew, as one step that can be undone."""
    project, again = projects.get(job.project_id), job.arguments["again"]
    fit = snapping.refit(project)
    wanted = _tracings(project, AnnotationRow.origin.in_(("traced", "snapped") if again else ("traced",)))
    moved: dict[ImageRow, dict[str, State]] = {}
    warnings: list[str] = []
    for row, id in tracked(wanted, progress):
        for state in annotations.states(row, [id]).values():
            moved.setdefault(row, {})[id] = snapping.snapped_state(row, state, fit, warnings)
    with writing():
        for row, states in moved.items():
            if again:
                snapped = snapping.unedited(row, states)
                others = annotations.load(row, all_planes=True).keys() - snapped.keys()
                merged = snapped | repeats.replacements(row, snapped, settled=others)
                history.record(row, merged, "Re-snap all", batch=f"job-{job.id}")
            else:
                annotations.store(row, snapping.unedited(row, states))
        memory().worth_resnapping.pop(project.id, None)
    return {"snapped": len(wanted) - len(warnings), "warnings": sorted(set(warnings))}


def refit_now(project_id: int) -> None:
    """Fit the snapper, and try it on a few outlines that were placed knowing under half as much."""
    project = projects.get(project_id)
    fit = snapping.refit(project, lazily=True)
    early = (2 * AnnotationRow.snapped_with + _TRIALS <= fit.tracings) | (AnnotationRow.snapped_with < 0)
    stale = _tracings(project, (AnnotationRow.origin == "snapped") & (AnnotationRow.kind == "object") & early)
    trials = random.Random(0).sample(stale, min(len(stale), _TRIALS))
    shifts = memory().resnap_shifts
    moved = sum(shifts.get((fit, row.id, id), partial(_shift, row, id, fit)) for row, id in trials)
    helps = moved > _WORTH_MOVING * len(trials)
    count = len(stale) * helps + len(_tracings(project, AnnotationRow.origin == "traced"))
    if count != advice(project):
        memory().worth_resnapping[project_id] = count
        memory().notifier.announce()


def _shift(row: ImageRow, id: str, fit: snapping.Fit) -> float:
    """How far an outline would move, on average, if it were snapped again."""
    heartbeat()
    state = annotations.states(row, [id]).get(id)
    if state is None:
        return 0
    old = annotations.annotation_of(state)
    new = snapping.snap(row, old, fit).outline
    return new.geometry.symmetric_difference(old.geometry).area / old.geometry.length


def _tracings(project: Project, condition: ColumnElement[bool]) -> list[tuple[ImageRow, str]]:
    """The image and id of each annotation that snapping could move."""
    query = (
        select(ImageRow, AnnotationRow.id)
        .join(AnnotationRow)
        .where(
            ImageRow.project_id == project.id,
            ImageRow.deleted_at.is_(None),
            AnnotationRow.kind.in_(("object", "boundary")),
            AnnotationRow.tracing.is_not(None) | (AnnotationRow.origin == "traced"),
            condition,
        )
    )
    return [(row, id) for row, id in db.session.execute(query.order_by(ImageRow.id, AnnotationRow.order))]
