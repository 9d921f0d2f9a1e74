"""Refining a model, the base, with new outlines. The images that it first learned from are not needed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from edgewise.annotated_plane import AnnotatedPlane
from edgewise.errors import InputError
from edgewise.formats.model_file import BuiltOn
from edgewise.image import Image
from edgewise.image.magnification import traced_sizes
from edgewise.learning.detector import Example, TrainingData
from edgewise.learning.distillation import skill_on, taught
from edgewise.learning.ring_network import RingNetwork
from edgewise.learning.training_patches import check_boundaries, examples_of
from edgewise.model import Model
from edgewise.objects.candidate_scorer import most_telling
from edgewise.objects.merge_tree import MergeTree
from edgewise.partner_training import extended_partner
from edgewise.runtime.progress import Progress, part_of
from edgewise.settings import Settings, choose_settings

_QUICK, _FULL = (400_000, 200_000), (4_000_000, 1_000_000)  # working pixels in the examples, and round them
_SURROUND = 200  # working pixels
_MOST_KNOWN = 100  # outlines; a base that knows more weighs no more
_SCORER_OUTLINES = 5  # with so many, a refitted scorer is half trusted
_FAMILIAR = 0.5, 0.8  # the skill plus confidence of a base that is lost, and of one that is at home
_NEW_LOOK = 0.4  # novelty


def settings_on(base: Model, wanted: Settings) -> Settings:
    """The base's settings, with those that are `wanted` off their defaults. Refuses what does not fit it."""
    if not base.settings.method == base.settings.objects == "auto":
        raise InputError(
            f"only a model of the default method can be built on, and this one has method = "
            f"{base.settings.method} and objects = {base.settings.objects}: use it as it is, or start afresh"
        )
    fixed = {
        "method": "auto",
        "objects": "auto",
        "layout": "filled" if base.fills_image else "background",
        "channels": tuple(base.contrast.channels),
    }
    changes = wanted.model_dump(exclude_defaults=True)
    for name, own in fixed.items():
        if changes.get(name, own) not in (own, getattr(base.settings, name)):
            raise InputError(
                f"setting {name} = {changes[name]} does not fit the model to build on, which has {own}: "
                "leave that setting at its default, or start afresh"
            )
    return choose_settings(base.settings, changes)


def check_images(base: Model, images: Iterable[Image]) -> None:
    """Refuse images whose channels the base cannot read."""
    for image in images:
        try:
            base.contrast.stretch(image)
        except InputError as error:
            raise InputError(
                f"{image.name} has {image.channels} channels, but the model to build on "
                f"reads images of {base.contrast.image_channels}: use such images, or start afresh"
            ) from error


def build_on(
    base: Model, planes: Sequence[AnnotatedPlane], settings: Settings, quick: bool, progress: Progress
) -> Model:
    """The base after learning the snapped annotations.

    They weigh by their number against the outlines that it knows, and the more the less it makes of their
    look. For a new look it takes their scale, and its gauge and partner are left to be fitted anew.
    """
    sizes, pixel_size = traced_sizes(
        [(each.image, shape) for each in planes for shape in each.shapes("object")]
    )
    lesson = _Lesson.of(base, planes, settings, quick)
    novelty, outlines = lesson.novelty(base), lesson.data.outlines
    model = replace(base, other_scales=()) if quick else base
    if is_new_look := novelty > _NEW_LOOK:
        model = replace(
            model.scaled(float(np.median(sizes)) / base.size), pixel_size=pixel_size, other_scales=()
        )
        model = replace(model, partner=None, why_alone="untried")
        lesson = _Lesson.of(model, planes, settings, quick)
    progress(0.2)

    weight = 1 - (1 - novelty) * (1 - outlines / (outlines + min(base.outlines, _MOST_KNOWN)))
    network = taught(
        cast(RingNetwork, base.detector),
        lesson.data,
        lesson.surroundings,
        weight,
        part_of(progress, 0.2, 0.6),
    )
    tree = _moved_tree(
        cast(MergeTree, base.source), network, lesson.data, weight * outlines / (outlines + _SCORER_OUTLINES)
    )
    model = replace(
        model,
        settings=settings,
        detector=network,
        source=tree,
        quick=quick,
        outlines=base.outlines + outlines,
        built_on=BuiltOn(fingerprint=base.fingerprint, outlines=base.outlines, new_look=is_new_look),
    )
    if settings.pretrained == "off":
        return replace(model, partner=None)
    if model.partner and not quick:
        return replace(
            model, partner=extended_partner(model, model.partner, planes, part_of(progress, 0.7, 1))
        )
    return model


@dataclass(frozen=True)
class _Lesson:
    """Patches round the annotations, and wider ones, each at the scale at which a model sees its image."""

    data: TrainingData
    surroundings: list[Example]

    @classmethod
    def of(cls, model: Model, planes: Sequence[AnnotatedPlane], settings: Settings, quick: bool) -> Self:
        rng = np.random.default_rng(settings.seed)
        shuffled = [planes[index] for index in rng.permutation(len(planes))]
        shuffled.sort(key=lambda annotated: not annotated.shapes("object"))

        def patches(room: int, **reach: int) -> list[Example]:
            found: list[Example] = []
            for annotated in shuffled:
                if (left := room - sum(example.labels.size for example in found)) > 0:
                    downscale = model.suited_to(annotated.image).downscale
                    found += examples_of([annotated], model.contrast, downscale, None, left, rng, **reach)
            return found

        near, wide = _QUICK if quick else _FULL
        examples, outlines = patches(near), sum(len(annotated.shapes("object")) for annotated in planes)
        check_boundaries(examples)
        size = model.size / model.downscale
        data = TrainingData(examples, settings, rng, outlines, size, model.fills_image, quick)
        return cls(data, patches(wide, surround=_SURROUND))

    def novelty(self, model: Model) -> float:
        """From 0 if the model is at home in these images, to 1 if it makes nothing of them.

        People trace what a model misses, so its confidence in the objects round theirs counts too.
        """
        scores = []
        for example in self.surroundings:
            labels, quality = cast(MergeTree, model.source).objects(model.detector.maps(example.pixels))
            scores.append(quality[labels[(labels > 0) & example.valid] - 1])
        confidence = sum(each.sum() for each in scores) / max(sum(map(len, scores)), 1)
        skill = skill_on(cast(RingNetwork, model.detector), self.data)
        return float(np.interp(skill + confidence, _FAMILIAR, (1, 0)))


def _moved_tree(tree: MergeTree, network: RingNetwork, data: TrainingData, weight: float) -> MergeTree:
    """The tree with its scorer a part of the way to the one that the new outlines alone would give."""
    telling, old = most_telling(data.examples), tree.scorer.weights
    new = tree.refitted(telling, [network.maps(example.pixels) for example in telling]).scorer.weights
    return replace(tree, scorer=replace(tree.scorer, weights=old + weight * (new - old)))
