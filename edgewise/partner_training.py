"""Try SAM on the training images, and keep it as a partner if the user's outlines show that it helps."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from edgewise.annotated_plane import AnnotatedPlane
from edgewise.annotations import Annotation
from edgewise.image.scaled_window import ScaledWindow
from edgewise.measuring.accuracy import overlaps
from edgewise.model import Model
from edgewise.objects.partner import PASSED_OVER, TRACED, UNWANTED, Partner, directions
from edgewise.objects.sam_candidates import SamCandidates
from edgewise.pretrained.mosaic import lattice_downscale
from edgewise.runtime.progress import Progress, silent

_TRACED_SIZE = 60  # SAM's pixels across the median outline
_CLOSEST = 0.5  # of the image's pixels, down to which SAM looks closer than that
_MANY_MORE = 1.15  # times as many objects, which are worth a closer look
_SIDE = 1300  # SAM's pixels along a window
_PIXELS = 4_000_000  # of SAM's in all windows
_SURE = 0.48  # predicted IoU times stability
_MAYBE_INSIDE = 0.15
_HOPELESS, _ENOUGH = 0.55, 5  # the agreement below which SAM is given up, and the outlines that show it
_SPREAD = 0.3  # of SAM's advantage in IoU on one outline; the mean must exceed its standard error
_SAME = 0.5  # IoU
_MOST_EXAMPLES = 300  # of each mark


@dataclass(frozen=True)
class Trial:
    """SAM's masks in a window of a training image, and the labels of the outlines that lie whole in it."""

    annotated: AnnotatedPlane
    window: ScaledWindow
    candidates: SamCandidates
    outlines: list[Annotation]
    labels: np.ndarray

    @property
    def are_sure(self) -> np.ndarray:
        """Which masks SAM is sure of."""
        return self.candidates.confidence > _SURE

    def agreement(self) -> np.ndarray:
        """Each outline's best IoU with a sure mask."""
        return self.candidates.overlaps(self.labels)[self.are_sure].max(axis=0, initial=0)

    def found(self) -> np.ndarray:
        """The indices of sure masks that do not overlap, and that are no background to our learner."""
        likely = np.flatnonzero(self.are_sure & (self.candidates.measures["inside"] > _MAYBE_INSIDE))
        return self.candidates.pack(likely[np.argsort(-self.candidates.confidence[likely])], 0.7)[1]

    def density(self) -> float:
        """How many objects are `found` for each working pixel."""
        return len(self.found()) / self.labels.size


def fit_partner(
    model: Model,
    planes: Sequence[AnnotatedPlane],
    train_without: Callable[[list[Annotation]], Model | None] | None,
    progress: Progress,
) -> Partner | None:
    """The partner for a model, or None if our own learner outlines the user's objects as well.

    `train_without` gives a quick model that has not seen some outlines. Without it, there is no contest.
    """
    zoom = model.downscale / lattice_downscale(model.size / _TRACED_SIZE)
    trials: list[Trial] = []
    for trial in trials_of(model, planes, zoom, progress):
        trials.append(trial)
        agreement = np.concatenate([each.agreement() for each in trials])
        if train_without and len(agreement) >= _ENOUGH and agreement.mean() < _HOPELESS:
            return None
    if train_without and not _beats_our_own(float(agreement.mean()), model, trials, train_without):
        return None
    closer = _closer_zoom(model, planes, zoom, trials[0])
    if closer > zoom:
        zoom, trials = closer, list(trials_of(model, planes, closer, progress))
    return partner_of(trials, zoom)


def _closer_zoom(model: Model, planes: Sequence[AnnotatedPlane], zoom: float, first: Trial) -> float:
    """People trace the larger objects, so look closer for as long as that shows many more."""
    while model.downscale / (closer := zoom * 2**0.5) > 0.99 * _CLOSEST:
        trial = next(trials_of(model, planes, closer, silent))
        if trial.density() <= _MANY_MORE * first.density():
            break
        zoom, first = closer, trial
    return zoom


def trials_of(
    model: Model, planes: Sequence[AnnotatedPlane], zoom: float, progress: Progress
) -> Iterator[Trial]:
    """The windows that hold the most outlines, as many as the budget allows."""
    groups = defaultdict(list)
    for index, annotated in enumerate(planes):
        side = _SIDE * model.suited_to(annotated.image).downscale / zoom
        cells = np.ceil(np.divide(annotated.image.shape[::-1], side))
        size = np.divide(annotated.image.shape[::-1], cells)
        for each in annotated.annotations:
            if each.is_outline:
                low = (shapely.get_coordinates(each.geometry.centroid)[0] // size).clip(0, cells - 1) * size
                groups[index, *low, *(low + size)].append(each)
    pixels = 0.0
    for (index, *cell), outlines in sorted(groups.items(), key=lambda group: -len(group[1])):
        progress(pixels / _PIXELS)
        image, shapes = planes[index].image, [each.geometry for each in outlines]
        suited = model.suited_to(image)
        bounds = shapely.total_bounds([shapely.box(*cell), *shapes])
        prediction = suited.predict_maps(
            image, ScaledWindow.around(bounds, suited.downscale).within(image.shape)
        )
        window, maps = prediction.above_data_bar()
        candidates = SamCandidates.of(model.contrast.stretch(image), zoom, window, maps)
        yield Trial(planes[index], window, candidates, outlines, window.rasterize(shapes))
        if (pixels := pixels + window.height * window.width * zoom**2) >= _PIXELS:
            return


def partner_of(trials: Sequence[Trial], zoom: float) -> Partner | None:
    """The partner that knows the traced objects, and those that were not. None if SAM outlines none."""
    traced = [_traced(trial) for trial in trials]
    areas = np.concatenate(
        [t.candidates.measures["area"][own] for t, own in zip(trials, traced, strict=True)]
    )
    if not len(areas):
        return None
    examples = defaultdict[int, list[np.ndarray]](list)
    for trial, own in zip(trials, traced, strict=True):
        examples[TRACED] += list(trial.candidates.features[own])
        for mark, chosen in _untraced(trial, float(np.percentile(areas, 10))).items():
            examples[mark] += list(trial.candidates.features[chosen])
    share = len(examples[TRACED]) / (len(examples[TRACED]) + len(examples[PASSED_OVER]))
    kept = {mark: some[:: math.ceil(len(some) / _MOST_EXAMPLES)] for mark, some in examples.items() if some}
    centre = np.concatenate([trial.candidates.features for trial in trials]).mean(axis=0)
    return Partner(
        zoom=zoom,
        agreement=float(np.concatenate([trial.agreement() for trial in trials]).mean()),
        centre=centre,
        examples=directions(np.concatenate(list(kept.values())), centre),
        marks=np.repeat(list(kept), list(map(len, kept.values()))).astype(np.int8),
        traced_share=share,
    )


def extended_partner(
    model: Model, partner: Partner, planes: Sequence[AnnotatedPlane], progress: Progress
) -> Partner:
    """The partner with what is traced and refused on more planes.

    What is passed over there says nothing: those who refine a model trace only what it lacks.
    """
    trials = list(trials_of(model, planes, partner.zoom, progress))
    traced = [trial.candidates.features[_traced(trial)] for trial in trials]
    unwanted = [trial.candidates.features[_untraced(trial, 0)[UNWANTED]] for trial in trials]
    new = [np.concatenate(features)[:_MOST_EXAMPLES] for features in (traced, unwanted)]
    return replace(
        partner,
        examples=np.concatenate([partner.examples, directions(np.concatenate(new), partner.centre)]),
        marks=np.r_[partner.marks, np.repeat([TRACED, UNWANTED], list(map(len, new)))].astype(np.int8),
    )


def _traced(trial: Trial) -> np.ndarray:
    """The indices of the masks that fit the outlines best."""
    overlap = trial.candidates.overlaps(trial.labels)
    return overlap.argmax(axis=0)[overlap.max(axis=0) > _SAME] if overlap.size else np.zeros(0, int)


def _untraced(trial: Trial, least_area: float) -> dict[int, np.ndarray]:
    """The indices of the objects that the user passed over, and of those that they said are none."""
    candidates, found, near = trial.candidates, trial.found(), trial.annotated.meeting

    def share_on(shapes: list[shapely.Geometry]) -> np.ndarray:
        return candidates.shares_on(trial.window.rasterize(shapes) > 0)[found]

    box = trial.window.box
    is_free = share_on([*near(box, "object"), *near(box, "excluded")]) < 0.2
    strokes = [shape.buffer(2 * trial.window.downscale) for shape in near(box, "background")]
    rejected = candidates.overlaps(trial.window.rasterize(near(box, "object", trusted=False)))[found]
    is_unwanted = (share_on(near(box, "complete")) > 0.9) | (share_on(strokes) > 0.15)
    is_unwanted |= rejected.max(axis=1, initial=0) > 0.7
    is_eligible = (candidates.measures["area"][found] > least_area) & (
        candidates.measures["on_edge"][found] == 0
    )
    return {UNWANTED: found[is_free & is_unwanted], PASSED_OVER: found[is_free & ~is_unwanted & is_eligible]}


def _beats_our_own(
    agreement: float,
    model: Model,
    trials: Sequence[Trial],
    train_without: Callable[[list[Annotation]], Model | None],
) -> bool:
    """Whether SAM fits the outlines better than our learner does those that it has not seen."""
    if agreement < _HOPELESS:
        return False
    if agreement > np.mean(_own_agreement(model, trials)):  # even those that it has seen
        return True
    outlines, held_out = [each for trial in trials for each in trial.outlines], []
    for half in range(min(len(outlines), 2)):
        if other := train_without(outlines[half::2]):
            held_out += _own_agreement(other, trials)[half::2]
    return agreement > np.mean(held_out or [0]) + _SPREAD / math.sqrt(len(outlines))


def _own_agreement(model: Model, trials: Sequence[Trial]) -> list[float]:
    """Each outline's best IoU with an object that a model without a partner finds."""
    best = []
    for trial in trials:
        image, shapes = trial.annotated.image, [each.geometry for each in trial.outlines]
        left, top, right, bottom = np.maximum(trial.window.box.bounds, 0).astype(int).tolist()
        found = model.find(image, slice(top, bottom), slice(left, right)).labels
        pairs = overlaps(ScaledWindow(top, left, len(found), found.shape[1], 1).rasterize(shapes), found)
        ious = np.zeros(len(shapes) + 1)
        np.maximum.at(ious, pairs.true_ids[pairs.true_index], pairs.iou)
        best += ious[1:].tolist()
    return best
