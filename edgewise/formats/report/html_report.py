"""A study as one HTML file that needs nothing else and prints well."""

import base64
import io
from collections.abc import Callable
from datetime import date
from importlib.metadata import version
from pathlib import Path

import jinja2
import numpy as np
import PIL.Image

from edgewise.formats.files import replacing
from edgewise.formats.report import charts
from edgewise.image import MAX_PROJECTION
from edgewise.measuring.checked_numbers import check_status, checked_numbers, differences
from edgewise.measuring.grains import LINES
from edgewise.measuring.options import SIZE_NAMES
from edgewise.measuring.study import Study
from edgewise.runtime.progress import Progress, silent
from edgewise.units import PIXELS

MAX_OVERLAYS = 24
_OVERLAY_SIDE = 1000

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edgewise.formats.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"figure": charts.figure, "whole": "{:,.12g}".format, "percent": "{:.1%}".format}
_TEMPLATES.filters |= {"checked_figure": charts.checked_figure, "checked_interval": charts.checked_interval}


def write_report(
    path: Path,
    study: Study,
    draw: Callable[[int, int], PIL.Image.Image],
    *,
    title: str,
    model: str | None = None,
    progress: Progress = silent,
) -> None:
    """Write a study's tables and charts as one HTML page.

    Parameters
    ----------
    draw
        Takes the index of one of the study's images and a longest side in pixels, and gives its overlay.
        Of more than `MAX_OVERLAYS` images an evenly spread sample is shown.
    model
        The name and version of the model that found the objects, if one did.
    """
    shown = np.linspace(0, len(study.fields) - 1, min(len(study.fields), MAX_OVERLAYS)).round().astype(int)
    overlays = []
    for done, index in enumerate(shown.tolist(), 1):
        overlays.append((study.fields[index], _data_address(draw(index, _OVERLAY_SIDE))))
        progress(done / len(shown))
    page = _TEMPLATES.get_template("report.html").render(
        study=study,
        title=title,
        model=model,
        overlays=overlays,
        checked=[(pool, checked_numbers(study, pool)) for pool in (study.overall, *study.image_groups)],
        classes=[(pool, checked_numbers(study, pool)) for pool in study.classes_by_group],
        differences=differences(study),
        check_status=check_status,
        charts=[chart for chart in (charts.histogram(study), charts.cumulative_curve(study)) if chart],
        over_time=charts.over_time,
        volume_histogram=charts.volume_histogram,
        size_name=SIZE_NAMES[study.options.size],
        pixels=sorted(field.pixel for field in study.overall.fields) if study.unit != PIXELS else [],
        projected=sum(field.measurement.plane == MAX_PROJECTION for field in study.overall.fields),
        lines=LINES,
        today=date.today(),
        version=version("edgewise"),
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


def _data_address(picture: PIL.Image.Image) -> str:
    buffer = io.BytesIO()
    picture.convert("RGB").save(buffer, "JPEG", quality=85, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
