"""Teaching a trained model a few more annotations, in a tenth of the time of training anew.

The result depends on the order of the edits, so it is a preview, shown while the full model is on its way.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import cast

import numpy as np
import shapely

from edgewise.annotations import Annotation
from edgewise.image import Image
from edgewise.learning.detector import Example
from edgewise.learning.examples import examples_of
from edgewise.learning.learner import StencilNetwork
from edgewise.learning.samples import Samples, draw_samples
from edgewise.model import Model
from edgewise.objects.judge import Judge, most_telling
from edgewise.sheets import Annotations, sheets_of
from edgewise.threads import serial_blas
from edgewise.training import PIXELS, contacts_for, maps_of

_GROWTH = 0.25  # Past this share of new annotations, the scale and the layout need working out again.
_OLD_SAMPLES = 16_000
_NEW_SAMPLES = 2000
_NEW_PIXELS = 150_000


@dataclass(frozen=True)
class Memory:
    """What a model was taught. A top-up goes over it again, so that the model does not forget it."""

    examples: list[Example]
    contacts: list[Example]
    samples: list[Samples]


@dataclass(frozen=True)
class Basis:
    """A model of the default method, with the images and the annotations that it knows.

    Attributes
    ----------
    added
        How many of the annotations it has learned by top-ups.
    memory
        None until `prepared`.
    """

    model: Model
    images: Sequence[Image]
    annotations: Annotations
    added: int = 0
    memory: Memory | None = None

    def prepared(self) -> "Basis":
        """The same, with the slow part of its first top-up done."""
        return replace(self, memory=self.memory or self._recall())

    def topped_up(self, images: Sequence[Image], annotations: Annotations) -> "Basis | None":
        """Learn what has been added. None if that is too much, or if anything is gone: no top-up unlearns."""
        keys, known = _keys(images, annotations), Counter(_keys(self.images, self.annotations))
        present, annotation_of = Counter(keys), dict(zip(keys, chain(*annotations), strict=True))
        new = [annotation_of[key] for key in (present - known).elements()]
        if (
            known - present
            or self.added + len(new) > _GROWTH * self.model.outlines
            or any(each.is_rough or each.kind == "excluded" for each in new)
            or any(image.channels > self.model.contrast.image_channels for image in images)
        ):
            return None
        model, memory = self._learn(images, annotations, new) if new else (self.model, self.memory)
        return Basis(replace(model, quick=True), images, annotations, self.added + len(new), memory)

    @serial_blas()
    def _learn(
        self, images: Sequence[Image], annotations: Annotations, new: list[Annotation]
    ) -> tuple[Model, Memory]:
        model, memory = self.model, self.memory or self._recall()
        outlines = model.outlines + sum(annotation.is_outline for annotation in new)

        rng = np.random.default_rng([model.settings.seed, self.added])
        sheets = sheets_of(images, annotations)
        fresh = examples_of(sheets, model.contrast, model.step, _NEW_PIXELS, rng, only=set(new))
        samples = draw_samples(fresh, _NEW_SAMPLES, outlines, model.fills_image, rng)
        detector = cast(StencilNetwork, model.detector).topped_up(memory.samples + samples, outlines, rng)

        # From now on the new annotations weigh no more than the old ones.
        every = max(_NEW_SAMPLES * outlines // (_OLD_SAMPLES * len(new)), 1)
        kept = [part.thinned(every) for part in samples]
        memory = Memory(memory.examples + fresh, memory.contacts, memory.samples + kept)

        judge = model.judge
        if any(annotation.origin == "rejected" for annotation in new):  # Only the judge learns from these.
            judged = most_telling(memory.examples) + memory.contacts
            judge = Judge.fit(judged, maps_of(detector, judged), model.fills_image, judge.size)
        return replace(model, detector=detector, judge=judge, outlines=outlines), memory

    @serial_blas()
    def _recall(self) -> Memory:
        model, rng = self.model, np.random.default_rng(self.model.settings.seed)
        sheets = sheets_of(self.images, self.annotations)
        examples = examples_of(sheets, model.contrast, model.step, PIXELS, rng)
        contacts = [] if model.fills_image else contacts_for(examples, model.outlines, rng)
        samples = draw_samples(examples + contacts, _OLD_SAMPLES, model.outlines, model.fills_image, rng)
        return Memory(examples, contacts, samples)


def _keys(images: Sequence[Image], annotations: Annotations) -> list[Hashable]:
    """What each annotation teaches, and on which image. Shapes are slow to compare, so these hold bytes."""
    return [
        (id(image.source), image.plane if each.plane is None else each.plane, each.kind, each.origin, shape)
        for image, drawn in zip(images, annotations, strict=True)
        for each, shape in zip(drawn, shapely.to_wkb([each.geometry for each in drawn]), strict=True)
    ]
