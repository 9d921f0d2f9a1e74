"""Teaching a trained model a few edits, in a tenth of the time of training anew.

The result depends on the order of the edits, so it is a preview, shown while the full model is on its way.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import shapely

from edgewise.annotated_plane import Annotations, annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.class_training import levels
from edgewise.image import Image
from edgewise.learning.detector import Example
from edgewise.learning.pixel_samples import Samples, draw_samples
from edgewise.learning.ring_network import RingNetwork
from edgewise.learning.training_patches import examples_of
from edgewise.model import Model
from edgewise.objects.candidate_scorer import most_telling
from edgewise.runtime.threads import serial_blas
from edgewise.training import PIXELS, contacts_for, maps_of

_MOST_EDITS = 0.25  # Past this share of the outlines, the scale and the layout need working out again.
_OLD_SAMPLES = 16_000
_NEW_SAMPLES = 2000
_NEW_PIXELS = 150_000


class TrainingSet:
    """The snapped annotations of some images, ready to be compared with others."""

    def __init__(self, images: Sequence[Image], annotations: Annotations) -> None:
        self.images, self.annotations = images, annotations
        outer, inner = levels(annotations)
        self.annotated_planes = annotated_planes_of(images, outer)
        self.inner = set(_bytes_of([each for drawn in inner or () for each in drawn if each.is_outline]))
        self.outlines = sum(len(annotated.shapes("object")) for annotated in self.annotated_planes)
        self._by_key = {
            (
                id(annotated.image.source),
                annotated.image.plane,
                annotated.image.pixel_size,
                each.kind,
                each.origin,
                shape,
            ): each
            for annotated in self.annotated_planes
            for each, shape in zip(annotated.annotations, _bytes_of(annotated.annotations), strict=True)
        }

    def not_in(self, other: "TrainingSet") -> list[Annotation]:
        """The annotations that the other set lacks."""
        return [each for key, each in self._by_key.items() if key not in other._by_key]


@dataclass(frozen=True)
class ReplayBuffer:
    """What a model was taught. Fine-tuning goes over it again, so that the model does not forget it."""

    examples: list[Example]
    contacts: list[Example]
    samples: list[Samples]


@dataclass(frozen=True)
class Checkpoint:
    """A model of the default method, with the training set that it knows.

    Attributes
    ----------
    edits
        How many annotations it has gained or lost by fine-tuning.
    replay
        None until `prepared`.
    """

    model: Model
    training_set: TrainingSet
    edits: int = 0
    replay: ReplayBuffer | None = None

    def prepared(self) -> "Checkpoint":
        """The checkpoint with the slow part of its first fine-tuning done."""
        return replace(self, replay=self.replay or _recall(self.model, self.training_set))


def fine_tune(checkpoints: Iterable[Checkpoint], training_set: TrainingSet) -> Checkpoint | None:
    """The checkpoint that is fewest edits away, fine-tuned. None if a model must be trained anew."""
    ways = [
        (
            checkpoint,
            training_set.not_in(checkpoint.training_set),
            checkpoint.training_set.not_in(training_set),
        )
        for checkpoint in checkpoints
    ]
    ways = [way for way in ways if _can_learn(*way, training_set)]
    if not ways:
        return None
    checkpoint, new, gone = min(ways, key=lambda way: len(way[1]) + len(way[2]))
    outlines = checkpoint.model.outlines + training_set.outlines - checkpoint.training_set.outlines
    model, replay = (
        replace(checkpoint.model, quick=True, outlines=outlines, other_scales=()),
        None if gone else checkpoint.replay,
    )
    if new or gone:
        rng = np.random.default_rng([model.settings.seed, checkpoint.edits])
        model, replay = _learn(model, replay or _recall(model, training_set), training_set, new, rng)
    return Checkpoint(model, training_set, checkpoint.edits + len(new) + len(gone), replay)


def _can_learn(
    checkpoint: Checkpoint, new: list[Annotation], gone: list[Annotation], training_set: TrainingSet
) -> bool:
    """One outline less changes little. A stroke or a rejection is taken back for its effect to go."""
    return (
        checkpoint.edits + len(new) + len(gone) <= _MOST_EDITS * checkpoint.model.outlines
        and all(each.is_outline for each in gone)
        and training_set.inner == checkpoint.training_set.inner
        and not any(each.is_rough or each.kind == "excluded" for each in new)
        and all(image.channels <= checkpoint.model.contrast.image_channels for image in training_set.images)
    )


@serial_blas()
def _learn(
    model: Model,
    replay: ReplayBuffer,
    training_set: TrainingSet,
    new: list[Annotation],
    rng: np.random.Generator,
) -> tuple[Model, ReplayBuffer]:
    fresh = examples_of(
        training_set.annotated_planes,
        model.contrast,
        model.downscale,
        model.pixel_size,
        _NEW_PIXELS,
        rng,
        only=set(new),
    )
    samples = draw_samples(fresh, _NEW_SAMPLES, model.outlines, model.fills_image, rng) if fresh else []
    detector = cast(RingNetwork, model.detector).fine_tuned(replay.samples + samples, model.outlines, rng)

    # From now on the new annotations weigh no more than the old ones.
    every = _NEW_SAMPLES * model.outlines // (_OLD_SAMPLES * max(len(new), 1))
    kept = [part.thinned(max(every, 1)) for part in samples]
    replay = ReplayBuffer(replay.examples + fresh, replay.contacts, replay.samples + kept)

    source = model.source
    if any(annotation.origin == "rejected" for annotation in new):  # Only the source learns from these.
        telling = most_telling(replay.examples) + replay.contacts
        source = source.refitted(telling, maps_of(detector, telling))
    return replace(model, detector=detector, source=source), replay


@serial_blas()
def _recall(model: Model, training_set: TrainingSet) -> ReplayBuffer:
    rng = np.random.default_rng(model.settings.seed)
    examples = examples_of(
        training_set.annotated_planes, model.contrast, model.downscale, model.pixel_size, PIXELS, rng
    )
    contacts = [] if model.fills_image else contacts_for(examples, model.outlines, rng)
    samples = draw_samples(examples + contacts, _OLD_SAMPLES, model.outlines, model.fills_image, rng)
    return ReplayBuffer(examples, contacts, samples)


def _bytes_of(annotations: list[Annotation]) -> list[bytes]:
    """Shapes themselves are slow to compare."""
    return shapely.to_wkb([each.geometry for each in annotations]).tolist()
