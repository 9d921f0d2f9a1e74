"""How many of the objects in the checked frames the model had found, before it learned from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.image import Image
from edgewise.measuring.spot_checks import checks_of

_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class CheckedScore:
    """A count of objects in random frames, without those that were outlined before the checks.

    Attributes
    ----------
    objects, found
        The true objects, and those whose bounding box overlaps one of the model's with an IoU above 0.5.
    proposed, false_objects
        The model's objects, and those of them that match no true one.
    models
        The numbers of the versions that are judged.
    """

    frames: int
    objects: int
    found: int
    proposed: int
    false_objects: int
    models: list[int]


def checked_score(planes: Iterable[tuple[Image, Sequence[Annotation]]]) -> CheckedScore | None:
    """The score of the images' baselines; None while the checked frames hold nothing to judge by."""
    counts, models = np.zeros(5, int), set[int]()
    for image, annotations in planes:
        checks = checks_of(annotations, image)
        if checks is None or not checks.checked:
            continue
        baseline, table = checks.baseline, checks.baseline.table
        shapes = np.array(
            [a.geometry for a in annotations if a.is_outline and a.lies_on(image.plane)], object
        )
        bounds = shapely.bounds(shapes).reshape(-1, 4)
        true = np.c_[shapely.get_coordinates(shapely.centroid(shapes)), bounds[:, 2:] - bounds[:, :2]]
        before = np.stack([table[name] for name in ("x", "y", "box_width", "box_height")], axis=1)
        is_model = table["origin"] != "reviewed"
        new, proposed = (
            some[np.isin(baseline.frames_at(some[:, 0], some[:, 1], image.shape), checks.checked)]
            for some in (true, before[is_model])
        )
        new = new[~_have_match(new, before[~is_model])]
        found, real = _have_match(new, before[is_model]), _have_match(proposed, true)
        counts += (len(checks.checked), len(new), found.sum(), len(proposed), (~real).sum())
        models |= {baseline.model} if baseline.model else set()
    frames, objects, found, proposed, false = counts.tolist()
    return CheckedScore(frames, objects, found, proposed, false, sorted(models)) if objects else None


def _have_match(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Whether each of our boxes is matched by one of theirs. Rows are the centre's x, y, width and height."""
    a, b = (shapely.box(*np.c_[r[:, :2] - r[:, 2:] / 2, r[:, :2] + r[:, 2:] / 2].T) for r in (ours, theirs))
    i, j = shapely.STRtree(b).query(a)
    shared = shapely.area(shapely.intersection(a[i], b[j]))
    matched = shared > _LEAST_OVERLAP * (shapely.area(a[i]) + shapely.area(b[j]) - shared)
    return np.isin(np.arange(len(ours)), i[matched])
