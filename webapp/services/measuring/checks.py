"""A project's spot checks: recording the result that they judge, and handing out the frames."""

from collections import defaultdict
from typing import Any

import numpy as np

from edgewise.errors import InputError
from edgewise.measuring.frame_sampling import draw_frames, next_frame
from edgewise.measuring.measurement import Measurement
from edgewise.measuring.spot_checks import Checks, checks_of
from edgewise.runtime.progress import Progress, part_of

from ...database import writing
from ...schemas.checks import FrameOut, NextFrameOut, StartChecksIn
from ...state import memory
from ...tables import ImagePlane, Job, ModelVersion, OnPlane, Project
from .. import classes, images, jobs, projects
from ..annotating import annotations, history
from ..imaging import pixels
from ..learning import training
from ..learning.segmenting import outcome
from . import measure

_MOST_GROUPS = 8
"""So many groups get frames of their own. More would need too many before their total had an interval."""


def start(project: Project, wanted: StartChecksIn) -> Job:
    """Queue the job that gives each image a baseline, if it has none or if all are to get new ones."""
    if not images.listing(project):
        raise InputError("There are no images to check.")
    if not _checkable(project):
        raise InputError("Spot checks are for single images. Review a stack's planes and doubtful links.")
    if not measure.choices(project).proposals:
        raise InputError("Only reviewed outlines are measured. Include the proposals to check the result.")
    return jobs.submit(project, "check", **wanted.model_dump())


@jobs.handler("check")
def _run(job: Job, progress: Progress) -> dict[str, Any]:
    project, wanted = projects.get(job.project_id), StartChecksIn(**job.arguments)
    version = training.final_version(project, part_of(progress, 0, 0.2))
    rows = _checkable(project)
    (study, measured, failed), _ = classes.under_steady_names(
        project.id, lambda: measure.Measurer(project, version).study(rows, part_of(progress, 0.2, 0.8))
    )
    if not any(field.measurement.count for field in study.fields):
        raise InputError("There are no objects to check yet. Trace a few first.")
    strata = defaultdict[str, dict[OnPlane, Measurement]](dict)
    for row, field in zip(measured, study.fields, strict=True):
        if wanted.again or field.measurement.checks is None:
            strata[field.group if len(study.groups) <= _MOST_GROUPS else ""][row] = field.measurement
    with writing():
        _store_baselines(project, list(strata.values()), version)
    measure.Measurer(project, version).study(_checkable(project), part_of(progress, 0.8, 1))
    return outcome(rows, failed)


def _checkable(project: Project) -> list[ImagePlane]:
    return [row.at(None) for row in images.listing(project) if not row.is_stack]


def _store_baselines(
    project: Project, strata: list[dict[OnPlane, Measurement]], version: ModelVersion | None
) -> None:
    """Draw and store the frames, seeded by the project's state. It is no undo step, and trains nothing."""
    project = projects.get(project.id)
    revision, rng = project.revision, np.random.default_rng([project.id, project.revision])
    number = version.number if version else None
    for members in strata:
        drawn = draw_frames(list(members.values()), history.new_id(), rng, model=number)
        for row, baseline in zip(members, drawn, strict=True):
            state = annotations.state_of(baseline.annotation((row.height, row.width)))
            outdated = [id for id, each in annotations.regions(row).items() if each.baseline]
            annotations.store(
                row, dict.fromkeys(outdated) | {history.new_id(): state | {"plane": row.annotation_plane}}
            )
    project.revision = revision


def hand_out(project: Project) -> NextFrameOut:
    """Return the frame whose turn it is. Learning waits meanwhile, so that its proposals stay as they are."""
    started = [(row, checks) for row in _checkable(project) if (checks := _checks_on(row))]
    checked = sum(len(checks.checked) for _, checks in started)
    turn = next_frame([checks for _, checks in started])
    if turn is None:
        return NextFrameOut(checked=checked, frame=None)
    training.postpone(project)
    row, checks = started[turn[0]]
    box = checks.baseline.boxes((row.height, row.width))[turn[1]].tolist()
    return NextFrameOut(checked=checked, frame=FrameOut(image_id=row.id, plane=row.plane, box=box))


def _checks_on(row: ImagePlane) -> Checks | None:
    def read() -> Checks | None:
        regions = list(annotations.regions(row).values())
        return checks_of(regions, pixels.open_image(row)) if regions else None

    return memory().checks.get((row.id, row.revision, pixels.plane_key(row)), read)
