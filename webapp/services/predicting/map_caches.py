"""The maps that the correcting tools read, kept for the images that were last looked at."""

from edgewise.editing.map_cache import MapCache
from edgewise.objects.prediction import Prediction
from edgewise.runtime.cache import Cache, nbytes

from ...state import per_app
from ...tables import ModelVersion, OnPlane
from .. import models
from ..imaging import pixels

_MOST_VERSIONS_BEHIND = 8


# By the image's id, its `pixels.key` and the version's number.
_kept = per_app(lambda: Cache[MapCache](lambda map_cache: nbytes(map_cache.whole), most=3))


def of(row: OnPlane, version: ModelVersion | None, *, exact: bool = False) -> MapCache:
    """Every edit makes a new model, so unless `exact`, one a few edits old will do: its maps are at hand."""
    if version is None:
        return MapCache(pixels.open_image(row), None)
    image = row.id, pixels.key(row)
    slack = 0 if exact or version.uploaded else min(1 + version.outlines // 5, _MOST_VERSIONS_BEHIND)
    recent = {
        number: map_cache
        for (id, key, number), map_cache in _kept().items()
        if (id, key) == image and 0 <= version.number - number <= slack
    }
    return recent[max(recent)] if recent else keep(row, version)


def keep(row: OnPlane, version: ModelVersion, whole: Prediction | None = None) -> MapCache:
    """Start on a version's evidence, from the maps of the whole image if they have been worked out."""
    map_cache = MapCache(pixels.open_image(row), models.load(version), whole)
    return _kept().put((row.id, pixels.key(row), version.number), map_cache)
