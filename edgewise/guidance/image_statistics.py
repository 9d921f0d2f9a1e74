"""Compare a project's images: which would teach the model most, and which look unusual."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from edgewise import geometry
from edgewise.annotations import Annotation
from edgewise.geometry.curves import diameter
from edgewise.image import Image
from edgewise.model import Model
from edgewise.objects.segmentation import proposals_of

_CENTRE_SIDE = 512
_FEWEST_TO_COMPARE = 4
_UNUSUAL = 3.5
"""Robust standard deviations from the median (Iglewicz and Hoaglin's modified z-score)."""


@dataclass(frozen=True)
class ImageStatistics:
    """A few numbers on one image and what the model finds in it. Intensities are raw values."""

    per_megapixel: float
    size: float
    doubt: float
    brightness: float
    contrast: float
    sharpness: float


@dataclass(frozen=True)
class _Statistic:
    field: str
    least_spread: float  # as a natural log: images that agree closely must not make small differences unusual
    low: str
    high: str
    floor: float = 1e-12  # added before the log: the ratio of two tiny values means nothing


_STATISTICS = (
    _Statistic(
        "per_megapixel", 0.25, "Far fewer objects than the others", "Far more objects than the others"
    ),
    _Statistic("size", 0.12, "Much smaller objects than the others", "Much larger objects than the others"),
    _Statistic("doubt", 0.15, "", "The model is much less sure than on the others", floor=0.2),
    _Statistic("brightness", 0.17, "Much darker than the others", "Much brighter than the others"),
    _Statistic("contrast", 0.2, "Much less contrast than the others", "Much more contrast than the others"),
    _Statistic("sharpness", 0.15, "More blurred than the others", "Noisier than the others"),
)
_LEAST_SPREADS = [statistic.least_spread for statistic in _STATISTICS]


def image_statistics(
    image: Image, proposals: Sequence[Annotation], area: float | None = None
) -> ImageStatistics:
    """An image's statistics, from the proposals in all of it, or in a window of `area` pixels."""
    grey = np.nan_to_num(image.sample.astype(np.float64), posinf=0, neginf=0).mean(axis=2)
    contrast = float(grey.std())
    steps = np.abs(np.diff(grey.ravel()))
    return ImageStatistics(
        per_megapixel=1e6 * len(proposals) / (area or image.height * image.width),
        size=float(np.median([diameter(p.geometry) for p in proposals])) if proposals else 0,
        doubt=float(np.mean([p.doubt or 0 for p in proposals])) if proposals else 1,
        brightness=float(np.abs(grey).mean()),
        contrast=contrast,
        sharpness=float(steps.mean()) / contrast if contrast else 0,
    )


def central_statistics(image: Image, model: Model) -> ImageStatistics:
    """An image's statistics from its middle alone, which costs the same however large it is."""
    reach = int(_CENTRE_SIDE * model.suited_to(image).downscale / 2)
    rows, cols = (slice(max(side // 2 - reach, 0), min(side // 2 + reach, side)) for side in image.shape)
    segmentation = model.find(image, rows, cols)
    proposals = proposals_of(geometry.vectorize(segmentation.labels).values(), segmentation.table)
    return image_statistics(image, proposals, segmentation.labels.size)


def _logs(statistics: Mapping[int, ImageStatistics]) -> np.ndarray:
    """(images, features), in logs so that differences are ratios."""
    values = np.array([[getattr(s, kind.field) for kind in _STATISTICS] for s in statistics.values()])
    return np.log(values + 0.02 * np.median(values, axis=0) + [statistic.floor for statistic in _STATISTICS])


def unusual_images(statistics: Mapping[int, ImageStatistics]) -> dict[int, str]:
    """The images that stand out from the rest, the oddest first, each with the reason."""
    if len(statistics) < _FEWEST_TO_COMPARE:
        return {}
    logs = _logs(statistics)
    logs -= np.median(logs, axis=0)
    scores = logs / np.maximum(1.4826 * np.median(np.abs(logs), axis=0), _LEAST_SPREADS)
    odd = []
    for (key, own), row in zip(statistics.items(), scores, strict=True):
        reasons = [(abs(z), t.high if z > 0 else t.low) for z, t in zip(row, _STATISTICS, strict=True)]
        strength, reason = max(entry for entry in reasons if entry[1])
        if strength > _UNUSUAL:
            odd.append((strength, key, reason if own.per_megapixel else "No objects were found"))
    return {key: reason for _, key, reason in sorted(odd, reverse=True)}


def most_instructive(
    statistics: Mapping[int, ImageStatistics], outlines: Mapping[int, int], finished: set[int]
) -> tuple[int, str] | None:
    """The unfinished image to work on next, and why: doubtful, and unlike those that have outlines."""
    keys = list(statistics)
    if len(keys) < 2 or finished.issuperset(keys):
        return None
    looks = _logs(statistics) / _LEAST_SPREADS
    counts = np.array([outlines.get(key, 0) for key in keys])
    taught = looks[counts > 0] if counts.any() else looks
    novelty = cdist(looks, taught).min(axis=1) / np.sqrt(len(_STATISTICS))
    # Finding nothing is a failure worth fixing, unless there is nothing to see.
    faint = 0.3 * np.median([own.contrast for own in statistics.values()])
    doubt = np.array(
        [0.1 + s.doubt if s.per_megapixel or s.contrast > faint else 0 for s in statistics.values()]
    )
    worth = doubt * (1 + np.minimum(novelty, 3)) / (1 + counts / 10)
    best = max((i for i, key in enumerate(keys) if key not in finished), key=lambda i: worth[i])
    if novelty[best] > 1.5:
        return keys[best], "It looks unlike the images that you have traced on"
    return keys[best], "The model is unsure here, and has few outlines from it"
