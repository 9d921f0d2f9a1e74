"""Measurements as the Measure tab shows them."""

from typing import Any

from edgewise.formats.report import charts
from edgewise.measuring.checked_numbers import check_status, checked_numbers, differences
from edgewise.measuring.measured_field import Field, Level
from edgewise.measuring.pool import Pool
from edgewise.measuring.properties import LENGTH_POWERS
from edgewise.measuring.study import Study

from ...schemas.measure import (
    ClassOut,
    ImageMeasurementsOut,
    ImageSummaryOut,
    MarksOut,
    PoolOut,
    ProjectMeasurementsOut,
    SummaryOut,
)
from ...tables import ImagePlane, OnPlane, Project
from .. import classes, images, models, projects
from . import measure, stack_summaries

_PRECISIONS = (1, 2, 5, 10, 20)


def of_image(row: ImagePlane) -> ImageMeasurementsOut:
    """Return one image's measurements, or only that they are pending."""
    project = projects.get(row.project_id)
    measurer = measure.Measurer(project, models.current(project.id))
    if pending := measurer.pending([row]):
        return ImageMeasurementsOut(pending=pending)
    study, _, _ = measurer.study([row])
    if row.is_whole:
        stack = stack_summaries.tables(row.id, study.stacks[0])
        if classes.of(project.id).inner:
            stack.notes.append("Objects that lie inside others are not linked: measure them plane by plane.")
        return ImageMeasurementsOut(pending=0, summary=_summary(study), stack=stack)
    (field,) = study.fields
    objects = field.of(Level.BOTH)
    has_lines = study.gives_grain_size and study.overall.grain_size
    marks = MarksOut(
        left_out=objects.left_out_points.tolist(),
        lines=field.intercepts.lines.tolist() if has_lines else [],
        hits=field.intercepts.hits.tolist() if has_lines else [],
    )
    ids = objects.column("id").tolist()
    return ImageMeasurementsOut(
        pending=0, summary=_summary(study), ids=ids, objects=_table(objects), marks=marks
    )


def of_project(project: Project, *, wait: bool = False) -> ProjectMeasurementsOut:
    """Return the project's measurements, or only how many images are pending."""
    rows = [row.covered() for row in images.listing(project)]
    measurer = measure.Measurer(project, models.current(project.id))
    if (pending := 0 if wait else measurer.pending(rows)) or not rows:
        return ProjectMeasurementsOut(pending=pending)
    study, measured, _ = measurer.study(rows)
    flat = [(row, pool) for row, pool in zip(measured, study.images, strict=True) if not row.is_whole]
    stack_ids = dict.fromkeys(row.id for row in measured if row.is_whole)
    stacks = list(map(stack_summaries.summary, stack_ids, study.stacks))
    return ProjectMeasurementsOut(
        pending=0,
        summary=_summary(study),
        images=[_image_summary(row, pool, study) for row, pool in flat],
        stacks=stacks,
    )


def _summary(study: Study) -> SummaryOut:
    return SummaryOut.of(
        study,
        size=study.options.size,
        weight=study.options.weight,
        overall=PoolOut.of(study.overall, **_checks(study.overall, study)),
        groups=[PoolOut.of(pool, **_checks(pool, study)) for pool in study.groups],
        classes=[
            ClassOut.of(pool, group=pool.group.name, **_checks(pool, study))
            for pool in study.classes_by_group
        ],
        differences=differences(study),
        frames_for=_frames_for(study),
        mean_area=study.overall.mean("area"),
        histogram=charts.histogram(study),
        cumulative_curve=charts.cumulative_curve(study),
    )


def _frames_for(study: Study) -> dict[int, int]:
    if (correction := study.overall.correction) is None:
        return {}
    grains = study.gives_grain_size and study.overall.grain_size is not None
    return {percent: correction.frames_for(percent / 100, grains=grains) for percent in _PRECISIONS}


def _checks(pool: Pool, study: Study) -> dict[str, Any]:
    return {"status": check_status(pool), "checked": checked_numbers(study, pool)}


def _image_summary(row: OnPlane, pool: Pool, study: Study) -> ImageSummaryOut:
    grains = pool.grain_size.planimetric if study.gives_grain_size and pool.grain_size else None
    return ImageSummaryOut(
        id=row.id,
        name=pool.name,
        group=pool.fields[0].group,
        unit=pool.fields[0].unit,
        counted=pool.counts.counted,
        d50=pool.median,
        planimetric=grains.number if grains else None,
    )


def _table(field: Field) -> dict[str, list]:
    names = "object", "class", "origin", "x", "y", "box_width", "box_height", *LENGTH_POWERS
    table = {name: field.column(name) for name in (*names, "mean", "total")}
    is_nested = (field.objects["inside"] != "").any()
    return stack_summaries.as_table(table | (field.family if is_nested else {}))
