"""The maps that the correcting tools read, kept for the images that were last looked at."""

from edgewise.editing.map_cache import MapCache
from edgewise.objects.prediction import Prediction

from ...state import memory
from ...tables import ModelVersion, OnPlane
from .. import models
from ..imaging import pixels

_MOST_VERSIONS_BEHIND = 8


def of(row: OnPlane, version: ModelVersion | None, *, exact: bool = False, inner: bool = False) -> MapCache:
    """Return an image's maps by this version or, unless `exact`, by one a few edits old that is at hand.

    With `inner`, they are those of the objects that lie inside others.
    """
    if inner:
        return of(row, version, exact=exact).inner
    if version is None:
        return MapCache(pixels.open_image(row), None)
    image = row.id, pixels.key(row)
    slack = 0 if exact or version.uploaded else min(1 + version.outlines // 5, _MOST_VERSIONS_BEHIND)
    recent = {
        number: map_cache
        for (id, key, number), map_cache in memory().map_caches.items()
        if (id, key) == image and 0 <= version.number - number <= slack
    }
    return recent[max(recent)] if recent else keep(row, version)


def keep(row: OnPlane, version: ModelVersion, whole: Prediction | None = None) -> MapCache:
    """Return and keep a version's new `MapCache`, with the whole image's maps if they are known."""
    map_cache = MapCache(pixels.open_image(row), models.load_for(row, version), whole)
    return memory().map_caches.put((row.id, pixels.key(row), version.number), map_cache)
