"""Teaching a trained model a few edits, in a tenth of the time of training anew.

The result depends on the order of the edits, so it is a preview, shown while the full model is on its way.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import shapely

from edgewise.annotated_plane import Annotations, sheets_of
from edgewise.annotations import Annotation
from edgewise.image import Image
from edgewise.learning.detector import Example
from edgewise.learning.pixel_samples import Samples, draw_samples
from edgewise.learning.ring_network import StencilNetwork
from edgewise.learning.training_patches import examples_of
from edgewise.model import Model
from edgewise.objects.candidate_scorer import Judge, most_telling
from edgewise.runtime.threads import serial_blas
from edgewise.training import PIXELS, contacts_for, maps_of

_MOST_EDITS = 0.25  # Past this share of the outlines, the scale and the layout need working out again.
_OLD_SAMPLES = 16_000
_NEW_SAMPLES = 2000
_NEW_PIXELS = 150_000


class Lessons:
    """The snapped annotations of some images, ready to be compared with others."""

    def __init__(self, images: Sequence[Image], annotations: Annotations) -> None:
        self.images, self.annotations = images, annotations
        self.sheets = sheets_of(images, annotations)
        self.outlines = sum(len(sheet.shapes("object")) for sheet in self.sheets)
        self._by_key = {
            (
                id(sheet.image.source),
                sheet.image.plane,
                sheet.image.pixel_size,
                each.kind,
                each.origin,
                shape,
            ): each
            for sheet in self.sheets
            for each, shape in zip(sheet.annotations, _bytes_of(sheet.annotations), strict=True)
        }

    def not_in(self, other: "Lessons") -> list[Annotation]:
        return [each for key, each in self._by_key.items() if key not in other._by_key]


@dataclass(frozen=True)
class Memory:
    """What a model was taught. A top-up goes over it again, so that the model does not forget it."""

    examples: list[Example]
    contacts: list[Example]
    samples: list[Samples]


@dataclass(frozen=True)
class Basis:
    """A model of the default method, with the lessons that it knows.

    Attributes
    ----------
    edits
        How many annotations it has gained or lost by top-ups.
    memory
        None until `prepared`.
    """

    model: Model
    lessons: Lessons
    edits: int = 0
    memory: Memory | None = None

    def prepared(self) -> "Basis":
        """The same, with the slow part of its first top-up done."""
        return replace(self, memory=self.memory or _recall(self.model, self.lessons))


def top_up(bases: Iterable[Basis], lessons: Lessons) -> Basis | None:
    """Build on the first of the bases that are fewest edits away. None if the lessons need training anew."""
    ways = [(basis, lessons.not_in(basis.lessons), basis.lessons.not_in(lessons)) for basis in bases]
    ways = [way for way in ways if _can_learn(*way, lessons)]
    if not ways:
        return None
    basis, new, gone = min(ways, key=lambda way: len(way[1]) + len(way[2]))
    outlines = basis.model.outlines + lessons.outlines - basis.lessons.outlines
    model, memory = replace(basis.model, quick=True, outlines=outlines), None if gone else basis.memory
    if new or gone:
        rng = np.random.default_rng([model.settings.seed, basis.edits])
        model, memory = _learn(model, memory or _recall(model, lessons), lessons, new, rng)
    return Basis(model, lessons, basis.edits + len(new) + len(gone), memory)


def _can_learn(basis: Basis, new: list[Annotation], gone: list[Annotation], lessons: Lessons) -> bool:
    """One outline less changes little. A stroke or a rejection is taken back for its effect to go."""
    return (
        basis.edits + len(new) + len(gone) <= _MOST_EDITS * basis.model.outlines
        and all(each.is_outline for each in gone)
        and not any(each.is_rough or each.kind == "excluded" for each in new)
        and all(image.channels <= basis.model.contrast.image_channels for image in lessons.images)
    )


@serial_blas()
def _learn(
    model: Model, memory: Memory, lessons: Lessons, new: list[Annotation], rng: np.random.Generator
) -> tuple[Model, Memory]:
    fresh = examples_of(
        lessons.sheets, model.contrast, model.step, model.pixel_size, _NEW_PIXELS, rng, only=set(new)
    )
    samples = draw_samples(fresh, _NEW_SAMPLES, model.outlines, model.fills_image, rng) if fresh else []
    detector = cast(StencilNetwork, model.detector).topped_up(memory.samples + samples, model.outlines, rng)

    # From now on the new annotations weigh no more than the old ones.
    every = _NEW_SAMPLES * model.outlines // (_OLD_SAMPLES * max(len(new), 1))
    kept = [part.thinned(max(every, 1)) for part in samples]
    memory = Memory(memory.examples + fresh, memory.contacts, memory.samples + kept)

    judge = model.judge
    if any(annotation.origin == "rejected" for annotation in new):  # Only the judge learns from these.
        judged = most_telling(memory.examples) + memory.contacts
        judge = Judge.fit(judged, maps_of(detector, judged), model.fills_image, judge.size)
    return replace(model, detector=detector, judge=judge), memory


@serial_blas()
def _recall(model: Model, lessons: Lessons) -> Memory:
    rng = np.random.default_rng(model.settings.seed)
    examples = examples_of(lessons.sheets, model.contrast, model.step, model.pixel_size, PIXELS, rng)
    contacts = [] if model.fills_image else contacts_for(examples, model.outlines, rng)
    samples = draw_samples(examples + contacts, _OLD_SAMPLES, model.outlines, model.fills_image, rng)
    return Memory(examples, contacts, samples)


def _bytes_of(annotations: list[Annotation]) -> list[bytes]:
    """Shapes themselves are slow to compare."""
    return shapely.to_wkb([each.geometry for each in annotations]).tolist()
