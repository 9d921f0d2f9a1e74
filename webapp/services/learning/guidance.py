"""The held-out score and the comparison of images: worked out while the user pauses, and stored."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import groupby
from typing import Any

from sqlalchemy import func, select

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.guidance import score_wording
from edgewise.guidance.checked_score import CheckedScore, checked_score
from edgewise.guidance.held_out import HAND_MADE, Score, held_out_score
from edgewise.guidance.image_statistics import (
    ImageStatistics,
    central_statistics,
    image_statistics,
    most_instructive,
    unusual_images,
)
from edgewise.runtime.progress import Progress, part_of

from ...database import db, writing
from ...schemas.review import GuidanceOut, ImageAdvice, ScoreOut, ScorePoint
from ...tables import AnnotationRow, ImageRow, ModelVersion, OnPlane, Project
from .. import images, models, projects
from ..annotating import annotations
from ..imaging import pixels

_IMAGES_PER_PAUSE = 24
"""Images looked at in one pause, those with the oldest survey first."""


def assess(project_id: int, progress: Progress) -> None:
    """Score the current model, then glance at the images. What is done already is not done again."""
    project = projects.get(project_id)
    version = models.current(project.id)
    if version is None:
        return
    if version.scores is None and version.revision == project.revision:
        _score(project, version, part_of(progress, 0, 0.5))
    stale = [row for row in images.listing(project) if _statistics_version(row) != version.id]
    stale = sorted(stale, key=_statistics_version)[:_IMAGES_PER_PAUSE]
    for done, row in enumerate(stale):
        progress((1 + done / len(stale)) / 2)
        try:
            seen = central_statistics(pixels.open_image(row), models.load(version))
        except InputError:  # the model does not fit this image, which "Segment all" reports
            continue
        _store(row, version, seen)


def record_statistics(row: OnPlane, version: ModelVersion, proposals: Sequence[Annotation]) -> None:
    """Note what a model found in a whole image."""
    _store(images.get(row.id), version, image_statistics(pixels.open_image(row), proposals))


def _store(row: ImageRow, version: ModelVersion, seen: ImageStatistics) -> None:
    with writing():
        row.survey = {"version_id": version.id, "traits": asdict(seen)}


def _statistics_version(row: ImageRow) -> int:
    return row.survey["version_id"] if row.survey else 0


def _score(project: Project, version: ModelVersion, progress: Progress) -> None:
    pictures, outlines = annotations.training_set(project)
    score = held_out_score(
        pictures, outlines, projects.settings_of(project), base=models.base_of(project), progress=progress
    )
    if score is None:
        return
    low, high = score.interval
    point = {**asdict(score), "version_id": version.id, "share": score.share, "low": low, "high": high}
    with writing():
        version.scores = point
        # After an undo or a change of settings, the curve keeps only what leads up to the present.
        project.scores = [*(p for p in project.scores if p["outlines"] < score.outlines), point]


def score_report(project: Project) -> ScoreOut:
    """Return the score of the model in use, the curve that leads to it, and what it means."""
    traced = db.session.scalar(
        select(func.count())
        .select_from(AnnotationRow)
        .join(ImageRow)
        .where(ImageRow.project_id == project.id, ImageRow.deleted_at.is_(None))
        .where(AnnotationRow.kind == "object", AnnotationRow.origin.in_(HAND_MADE))
    )
    version = models.current(project.id)
    points = _curve(project, version) if version and traced else []
    score = _as_score(points[-1]) if points else None
    word, advice = score_wording.advise(score, traced or 0)
    if version and score is None and (version.uploaded or not project.auto_train):
        word, advice = "pending", "This version has not been tested on the outlines of this project."
    if checked := _checked_score(project):
        word, advice = score_wording.checked_advice(checked)
    curve = [ScorePoint(**point) for point in points]
    return ScoreOut(
        latest=curve[-1] if curve else None,
        curve=curve,
        headline=score_wording.headline(score),
        verdict=word,
        advice=advice,
        checked=checked,
    )


def _checked_score(project: Project) -> CheckedScore | None:
    framed = select(AnnotationRow.image_id).filter_by(kind="check").where(AnnotationRow.baseline.is_(None))
    ids = set(db.session.scalars(framed))
    rows = [row for row in images.listing(project) if row.id in ids and pixels.path_of(row).is_file()]
    return checked_score((pixels.open_image(row), list(annotations.load(row).values())) for row in rows)


def _curve(project: Project, version: ModelVersion) -> list[dict[str, Any]]:
    """The scores that end in a version's own. While it is still learning, they end in the latest one."""
    if version.scores:
        return [*(p for p in project.scores if p["outlines"] < version.scores["outlines"]), version.scores]
    return project.scores if project.auto_train and not version.uploaded else []


def _as_score(point: dict[str, Any]) -> Score:
    return Score(**{field.name: point[field.name] for field in fields(Score)})


def image_advice(project: Project) -> GuidanceOut:
    """Return which image would teach most, and which look unusual."""
    rows = images.listing(project)
    statistics = {row.id: ImageStatistics(**row.survey["traits"]) for row in rows if row.survey}
    finished = {row.id for row in rows if row.complete}
    best = most_instructive(statistics, {row.id: row.stack_outlines for row in rows}, finished)
    # Two models' counts and doubts cannot be compared.
    unusual: dict[int, str] = {}
    for _, group in groupby(
        sorted((row for row in rows if row.survey), key=_statistics_version), _statistics_version
    ):
        unusual |= unusual_images({row.id: statistics[row.id] for row in group})
    return GuidanceOut(
        teach_most=ImageAdvice(image_id=best[0], reason=best[1]) if best else None,
        unusual=[ImageAdvice(image_id=key, reason=why) for key, why in unusual.items()],
    )
