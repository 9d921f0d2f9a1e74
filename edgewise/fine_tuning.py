"""Teaching a trained model a few edits, in a tenth of the time of training anew.

The result depends on the order of the edits, so it is a preview, shown while the full model is on its way.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import cast

import numpy as np
import shapely
from scipy import ndimage

from edgewise.annotated_plane import AnnotatedPlane, Annotations, annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.class_training import levels
from edgewise.image import Image, PixelSize
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.detector import Example
from edgewise.learning.pixel_samples import Samples, located_samples
from edgewise.learning.ring_network import RingNetwork
from edgewise.learning.training_patches import Patch, example_of, patches_of
from edgewise.model import Model
from edgewise.objects.candidate_scorer import most_telling
from edgewise.runtime.threads import parallel_map, serial_blas
from edgewise.training import PIXELS, contacts_for, maps_of

_MOST_EDITS = 0.25  # Past this share of the outlines, the scale and the layout need working out again.
_OLD_SAMPLES = 16_000
_NEW_SAMPLES = 2000
_NEW_PIXELS = 150_000
_MANY = 30  # outlines
_RIM = 3  # working pixels

_Place = tuple[int, int, PixelSize | None]
"""What tells the planes of images apart."""

Edits = dict[_Place, list[Annotation]]


class TrainingSet:
    """The snapped annotations of some images, ready to be compared with others."""

    def __init__(self, images: Sequence[Image], annotations: Annotations) -> None:
        self.images, self.annotations = images, annotations
        outer, inner = levels(annotations)
        self.annotated_planes = annotated_planes_of(images, outer)
        self.inner = {
            key[2] for key in _keys_of([each for drawn in inner or () for each in drawn if each.is_outline])
        }
        self.outlines = sum(len(annotated.shapes("object")) for annotated in self.annotated_planes)
        self._by_place = defaultdict[_Place, dict[int, Annotation]](dict)
        for annotated in self.annotated_planes:
            drawn = annotated.annotations
            self._by_place[_place_of(annotated)].update(zip(map(id, drawn), drawn, strict=True))

    def not_in(self, other: "TrainingSet") -> Edits:
        """The annotations that the other set lacks. It is quick where both hold the very same objects."""
        edits = {}
        for place, ours in self._by_place.items():
            theirs = other._by_place.get(place, {})
            if unshared := [each for id, each in ours.items() if id not in theirs]:
                known = set(_keys_of([each for id, each in theirs.items() if id not in ours]))
                if lacking := list(compress(unshared, (key not in known for key in _keys_of(unshared)))):
                    edits[place] = lacking
        return edits


@dataclass(frozen=True)
class Lesson:
    """An example that a model was taught, and its samples, which lie `at` these flat indices of it.

    A pasted example is of no `place` and no `window`.
    """

    example: Example
    samples: Samples
    at: np.ndarray
    place: _Place | None = None
    window: ScaledWindow | None = None

    def chosen(self, which: slice | np.ndarray) -> "Lesson":
        """The lesson with only some of its samples."""
        samples = Samples(*(column[which].copy() for column in vars(self.samples).values()))
        return replace(self, samples=samples, at=self.at[which])

    def without(self, gone: Edits) -> "Lesson":
        """The lesson with nothing known about what lay under some outlines and along their rims."""
        window, example = self.window, self.example
        if window is None or self.place not in gone:
            return self
        under = window.rasterize([each.geometry for each in gone[self.place]]) > 0
        if not under.any():
            return self
        kept = self.chosen(~ndimage.maximum_filter(under, 2 * _RIM + 1).take(self.at))
        return replace(kept, example=replace(example, labels=example.labels * ~under))


@dataclass(frozen=True)
class Checkpoint:
    """A model of the default method, with the training set that it knows.

    Attributes
    ----------
    edits
        How many annotations it has gained or lost by fine-tuning.
    replay
        What it was taught. Fine-tuning goes over that again, lest it be forgotten. None until `prepared`.
    """

    model: Model
    training_set: TrainingSet
    edits: int = 0
    replay: list[Lesson] | None = None

    def prepared(self) -> "Checkpoint":
        """The checkpoint with the slow part of its first fine-tuning done."""
        return replace(self, replay=self.replay or _recall(self.model, self.training_set))


def fine_tune(checkpoints: Iterable[Checkpoint], training_set: TrainingSet) -> Checkpoint | None:
    """The checkpoint that is fewest edits away, fine-tuned. None if a model must be trained anew."""
    ways = [
        (each, training_set.not_in(each.training_set), each.training_set.not_in(training_set))
        for each in checkpoints
    ]
    ways = [way for way in ways if _can_learn(*way, training_set)]
    if not ways:
        return None
    checkpoint, new, gone = min(ways, key=lambda way: len(_listed(*way[1:])))
    outlines = checkpoint.model.outlines + training_set.outlines - checkpoint.training_set.outlines
    model, replay = (
        replace(checkpoint.model, quick=True, outlines=outlines, other_scales=()),
        checkpoint.replay,
    )
    if new or gone:
        if replay is None or (gone and not _can_forget(gone, training_set)):
            replay = _recall(model, training_set)
        else:
            replay = [lesson.without(gone) for lesson in replay]
        rng = np.random.default_rng([model.settings.seed, checkpoint.edits])
        model, replay = _learn(model, replay, training_set, new, rng)
    return Checkpoint(model, training_set, checkpoint.edits + len(_listed(new, gone)), replay)


def _can_learn(checkpoint: Checkpoint, new: Edits, gone: Edits, training_set: TrainingSet) -> bool:
    """One outline less changes little. A stroke or a rejection is taken back for its effect to go."""
    return (
        checkpoint.edits + len(_listed(new, gone)) <= _MOST_EDITS * checkpoint.model.outlines
        and all(each.is_outline for each in _listed(gone))
        and training_set.inner == checkpoint.training_set.inner
        and not any(each.is_rough or each.kind == "excluded" for each in _listed(new))
        and all(image.channels <= checkpoint.model.contrast.image_channels for image in training_set.images)
    )


def _can_forget(gone: Edits, training_set: TrainingSet) -> bool:
    """Whether dropping the outlines' samples will do.

    One of few has probably been pasted into other examples, and in a complete region it leaves background.
    """
    return training_set.outlines >= _MANY and not any(
        annotated.meeting(each.geometry, "complete")
        for annotated in training_set.annotated_planes
        for each in gone.get(_place_of(annotated), ())
    )


@serial_blas()
def _learn(
    model: Model, replay: list[Lesson], training_set: TrainingSet, new: Edits, rng: np.random.Generator
) -> tuple[Model, list[Lesson]]:
    planes = {_place_of(annotated): annotated for annotated in training_set.annotated_planes}
    edited = [replace(planes[place], annotations=drawn) for place, drawn in new.items()]
    patches = [
        Patch(planes[_place_of(annotated)], window)
        for annotated, window in patches_of(edited, model.downscale, model.pixel_size, _NEW_PIXELS, rng)
    ]
    fresh = _lessons(model, patches, _NEW_SAMPLES, rng) if patches else []
    samples = [lesson.samples for lesson in replay + fresh if len(lesson.at)]
    detector = cast(RingNetwork, model.detector).fine_tuned(samples, model.outlines, rng)

    # From now on the new annotations weigh no more than the old ones.
    every = _NEW_SAMPLES * model.outlines // (_OLD_SAMPLES * max(len(_listed(new)), 1))
    replay = replay + [lesson.chosen(np.s_[:: max(every, 1)]) for lesson in fresh]

    source = model.source
    if any(each.origin == "rejected" for each in _listed(new)):  # Only the source learns from these.
        telling = most_telling([lesson.example for lesson in replay if lesson.window])
        telling += [lesson.example for lesson in replay if not lesson.window]
        source = source.refitted(telling, maps_of(detector, telling))
    return replace(model, detector=detector, source=source), replay


@serial_blas()
def _recall(model: Model, training_set: TrainingSet) -> list[Lesson]:
    rng = np.random.default_rng(model.settings.seed)
    patches = patches_of(training_set.annotated_planes, model.downscale, model.pixel_size, PIXELS, rng)
    return _lessons(model, patches, _OLD_SAMPLES, rng, pasting=not model.fills_image)


def _lessons(
    model: Model, patches: list[Patch], count: int, rng: np.random.Generator, *, pasting: bool = False
) -> list[Lesson]:
    """Those of the patches and then any pasted ones, with about `count` samples in all."""
    examples = parallel_map(lambda patch: example_of(patch, model.contrast), patches)
    examples += contacts_for(examples, model.outlines, rng) if pasting else []
    drawn = located_samples(examples, count, model.outlines, model.fills_image, rng)
    lessons = [Lesson(example, *samples) for example, samples in zip(examples, drawn, strict=True)]
    for index, (annotated, window) in enumerate(patches):
        lessons[index] = replace(lessons[index], place=_place_of(annotated), window=window)
    return lessons


def _listed(*edits: Edits) -> list[Annotation]:
    return [each for some in edits for drawn in some.values() for each in drawn]


def _place_of(annotated: AnnotatedPlane) -> _Place:
    return id(annotated.image.source), annotated.image.plane, annotated.image.pixel_size


def _keys_of(annotations: list[Annotation]) -> list[tuple[str, str, bytes]]:
    """What annotations teach. Shapes themselves are slow to compare."""
    shapes = shapely.to_wkb([each.geometry for each in annotations])
    return [(each.kind, each.origin, shape) for each, shape in zip(annotations, shapes, strict=True)]
