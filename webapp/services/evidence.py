"""The maps that the correcting tools read, kept for the images that were last looked at."""

from collections import deque
from typing import NamedTuple

from edgewise.model import Sight
from edgewise.reviewing.evidence import Evidence
from webapp.services import models, pixels
from webapp.state import per_app
from webapp.tables import ModelVersion, OnPlane

_MOST_VERSIONS_BEHIND = 8


class _Kept(NamedTuple):
    image: tuple[int, str]
    number: int
    evidence: Evidence


_kept = per_app(lambda: deque[_Kept](maxlen=3))


def of(row: OnPlane, version: ModelVersion | None, *, exact: bool = False) -> Evidence:
    """Every edit makes a new model, so unless `exact`, one a few edits old will do: its maps are at hand."""
    if version is None:
        return Evidence(pixels.open_image(row), None)
    image = row.id, pixels.key(row)
    slack = 0 if exact or version.uploaded else min(1 + version.outlines // 5, _MOST_VERSIONS_BEHIND)
    recent = [k for k in list(_kept())[::-1] if k.image == image and 0 <= version.number - k.number <= slack]
    return max(recent, key=lambda kept: kept.number).evidence if recent else keep(row, version)


def keep(row: OnPlane, version: ModelVersion, whole: Sight | None = None) -> Evidence:
    """Start on a version's evidence, from the maps of the whole image if they have been worked out."""
    evidence = Evidence(pixels.open_image(row), models.load(version), whole)
    _kept().append(_Kept((row.id, pixels.key(row)), version.number, evidence))
    return evidence
