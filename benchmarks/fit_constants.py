"""Fits the engine's constants that come from data, and prints them beside the values in use.

They are the scorer's priors, the review queue's curves, and how a tracing's error grows with its size.
Each set's quick model learns from the tracings. What it finds in the first training images is then compared
with their true labels. The unseen images are never read.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import read_part, read_tracings, sets, snap_errors
from edgewise import geometry
from edgewise.annotated_plane import annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.editing.map_cache import MapCache
from edgewise.geometry.curves import diameter
from edgewise.guidance import review_queue
from edgewise.image import Image
from edgewise.learning.training_patches import examples_of
from edgewise.measuring.accuracy import overlaps
from edgewise.model import Model
from edgewise.objects.candidate_scorer import PRIORS, scorer_inputs, scorer_targets
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.snapping.path_selection import GROWTH
from edgewise.training import PIXELS

_IMAGES = 3  # of each set
_SET_WEIGHT = 1000  # each set counts as this many candidates, however many it has
_RIDGE = 8  # on the effects, as in the scorer


def candidate_rows(model: Model, image: Image, truth: np.ndarray) -> Iterator[np.ndarray]:
    """For each patch, a row per candidate: its features without the intercept, and then its true quality."""
    known = [Annotation(shape, origin="imported") for shape in geometry.vectorize(truth).values()]
    known.append(Annotation(geometry.image_box(image.shape), kind="complete"))
    planes, rng = annotated_planes_of([image], [known]), np.random.default_rng(0)
    for example in examples_of(planes, model.contrast, model.downscale, model.pixel_size, PIXELS, rng):
        maps = model.detector.maps(example.pixels)
        candidates = candidates_of(maps, basins_of(maps, model.fills_image))
        quality, weight = scorer_targets(candidates, example)
        yield np.c_[scorer_inputs(candidates, model.size / model.downscale)[:, :-1], quality][weight > 0]


def mistakes(model: Model, image: Image, truth: np.ndarray) -> Iterator[tuple[str, float, bool]]:
    """For each proposal and empty spot: the name of its curve, its sign, and whether it is a mistake."""
    found = model.find(image)
    matched_true, matched_found = overlaps(truth, found.labels).matches(0.5).T
    for label, doubt in enumerate(1 - found.table["score"], 1):
        yield "WRONG_BY_DOUBT", doubt, label not in matched_found

    proposals = [Annotation(shape, origin="proposed") for shape in geometry.vectorize(found.labels).values()]
    map_cache = MapCache(image, model, found.prediction)
    area = review_queue.search_area(map_cache, image.width / 2, image.height / 2)
    name = "MISSED_BY_DEPTH_IF_FILLED" if model.fills_image else "MISSED_BY_DEPTH"
    for spot, depth in review_queue.empty_spots(map_cache, proposals, area):
        label = truth[min(int(spot.y), image.height - 1), min(int(spot.x), image.width - 1)]
        yield name, float(depth), label > 0 and label not in matched_true


def fit_priors(rows_by_set: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's standard deviation within a set, and its effect in one ridge logistic regression."""
    spread = np.mean([rows[:, :-1].std(axis=0) for rows in rows_by_set], axis=0)
    features = np.concatenate([rows[:, :-1] - rows[:, :-1].mean(axis=0) for rows in rows_by_set]) / spread
    quality = np.concatenate([rows[:, -1] for rows in rows_by_set])
    counts = np.array([len(rows) for rows in rows_by_set])
    x = np.c_[features, np.eye(len(counts)).repeat(counts, axis=0)]  # each set has its own intercept
    weight = (_SET_WEIGHT / counts).repeat(counts)
    # A quality between 0 and 1 is a success and a failure, weighted by their shares.
    regression = LogisticRegression(C=1 / _RIDGE, max_iter=1000).fit(
        np.r_[x, x], np.repeat([1, 0], len(x)), np.r_[weight * quality, weight * (1 - quality)]
    )
    return spread, regression.coef_[0, : len(spread)]


def fit_curve(cases: list[tuple[float, bool]]) -> review_queue.MistakeCurve:
    """The logistic curve of greatest likelihood for (sign, is a mistake) pairs."""
    signs, wrong = np.array(cases).T
    regression = LogisticRegression(C=np.inf).fit(signs[:, None], wrong)
    steepness = float(regression.coef_[0, 0])
    return review_queue.MistakeCurve(-float(regression.intercept_[0]) / steepness, steepness)


def fit_growth(folders: list[Path]) -> float:
    """The exponent of the power law from the size of a tracing to its distance from the true outline.

    Simulated tracings give back the simulator's own law, so this tells most on those that people drew.
    """
    drawn = [each for folder in folders for tracings in read_tracings(folder)[1] for each in tracings]
    sizes = [diameter(each.geometry) for each in drawn if each.kind == "object"]
    errors = np.concatenate([snap_errors(folder)[:, 0] for folder in folders])
    return float(np.polyfit(np.log(sizes), np.log(errors), 1)[0])


def main(data: Path) -> None:
    rows_by_set, cases = [], defaultdict(list)
    for folder in sets(data):
        model = edgewise.train(*read_tracings(folder), quick=True)
        pairs = read_part(folder, "train")[:_IMAGES]
        rows_by_set.append(np.concatenate([rows for pair in pairs for rows in candidate_rows(model, *pair)]))
        for pair in pairs:
            for name, sign, wrong in mistakes(model, *pair):
                cases[name].append((sign, wrong))

    table("Feature", "Spread in use", "Fitted", "Effect in use", "Fitted")
    for (name, prior), spread, effect in zip(PRIORS.items(), *fit_priors(rows_by_set), strict=False):
        row(name, prior.spread, spread, prior.effect, effect)
    table("Curve", "Cases", "Even odds in use", "Fitted", "Steepness in use", "Fitted")
    for name, found in sorted(cases.items()):
        used, fitted = getattr(review_queue, name), fit_curve(found)
        row(name, len(found), used.even_odds, fitted.even_odds, used.steepness, fitted.steepness)
    table("Constant", "In use", "Fitted")
    row("GROWTH", GROWTH, fit_growth(sets(data)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
