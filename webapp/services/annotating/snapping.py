"""Snapping stored tracings. A project's snapper is fitted in the background, so no stroke waits."""

from dataclasses import dataclass, replace

from edgewise.annotations import Annotation
from edgewise.class_training import levels
from edgewise.snapper import Snapper, is_traced
from edgewise.snapping.strokes import Snapped

from ...errors import explain
from ...scheduler import Cancelled
from ...state import memory
from ...tables import OnPlane, Project
from .. import jobs, projects
from ..imaging import pixels
from . import annotations
from .annotations import State

_MANY = 64  # A snapper learns from a sample of this many tracings,
_DRIFT = 0.1  # which hardly changes until their number has changed by this share.
_MOST_IN_REQUEST = 50  # More tracings than this in one change set are left to a job.


@dataclass(frozen=True, eq=False)
class Fit:
    """A snapper, how many tracings it has learned from, and that of the objects inside others, if any."""

    snapper: Snapper
    tracings: int
    inner: Snapper | None = None


def latest_fit(project: Project) -> Fit:
    """Return the project's fitted snapper, or an unfitted one if none has its present settings."""
    settings, fit = projects.settings_of(project), memory().snappers.get(project.id)
    return fit if fit and fit.snapper.settings == settings else Fit(Snapper.fit([], [], settings), 0)


def refit(project: Project, *, lazily: bool = False) -> Fit:
    """Fit the snapper again. `lazily` keeps one that knows many tracings, about as many as there are."""
    images, drawn = annotations.recent_training_set(project)
    tracings = sum(is_traced(annotation) for each in drawn for annotation in each)
    fit = latest_fit(project)
    if not (lazily and fit.tracings >= _MANY and abs(tracings - fit.tracings) <= _DRIFT * fit.tracings):
        settings, (outer, inner) = projects.settings_of(project), levels(drawn)
        own = Snapper.fit(images, inner, settings) if inner else None
        fit = memory().snappers[project.id] = Fit(Snapper.fit(images, outer, settings), tracings, own)
    return fit


def snap(row: OnPlane, annotation: Annotation, fit: Fit | None = None) -> Snapped:
    """Return where a tracing would go now, by the latest fit unless one is given. Nothing is stored."""
    fit = fit or latest_fit(projects.get(row.project_id))
    snapper = fit.snapper
    if annotation.inside:  # What was learned from the outer objects would draw it to their boundaries.
        snapper = fit.inner or Snapper.fit([], [], snapper.settings)
    return snapper.snap(pixels.open_image(row), annotation, annotations.excluded(row, annotation.plane))


def snap_stored(row: OnPlane, ids: list[str], warnings: list[str]) -> dict[str, State]:
    """Return the snapped states of the rough tracings among `ids`, or none if a job is left to snap them."""
    project = projects.get(row.project_id)
    if len(ids) > _MOST_IN_REQUEST:
        jobs.submit(project, "snap", again=False)
        return {}
    fit = latest_fit(project)
    return {
        id: snapped_state(row, state, fit, warnings)
        for id, state in annotations.states(row, ids).items()
        if annotations.annotation_of(state).is_rough
    }


def snapped_state(row: OnPlane, state: State, fit: Fit, warnings: list[str]) -> State:
    """Return a state with its tracing snapped. On any failure the stroke stays, and a warning is added."""
    tracing = annotations.annotation_of(state)
    try:
        outline = snap(row, tracing, fit).outline
    except Cancelled:
        raise
    except Exception as error:
        warnings.append(f"Saved, but not snapped: {explain(error)[1]}")
        outline = replace(tracing, origin="as_drawn") if tracing.is_rough else tracing
    return state | annotations.state_of(outline) | {"snapped_with": fit.tracings}


def unedited(row: OnPlane, moved: dict[str, State]) -> dict[str, State]:
    """Return those of the states that nobody has changed while they were being snapped."""
    present = annotations.states(row, moved)
    return {id: moved[id] for id, state in present.items() if state["revision"] == moved[id]["revision"]}
