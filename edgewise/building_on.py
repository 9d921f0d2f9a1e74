"""Refining a model, the base, with new outlines. The images that it first learned from are not needed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from edgewise.annotated_plane import AnnotatedPlane
from edgewise.errors import InputError
from edgewise.formats.model_file import BuiltOn
from edgewise.geometry import curves
from edgewise.image import Image
from edgewise.image.magnification import traced_sizes
from edgewise.learning.detector import Example, TrainingData
from edgewise.learning.distillation import skill_on, taught
from edgewise.learning.ring_network import RingNetwork
from edgewise.learning.training_patches import check_boundaries, examples_of
from edgewise.measuring.accuracy import overlaps
from edgewise.model import Model
from edgewise.objects.candidate_scorer import most_telling
from edgewise.objects.merge_tree import MergeTree
from edgewise.objects.passes import diameters_of
from edgewise.objects.scale_search import Census
from edgewise.partner_training import extended_partner
from edgewise.runtime.progress import Progress, part_of
from edgewise.settings import Settings, choose_settings

_QUICK, _FULL = (400_000, 200_000), (4_000_000, 1_000_000)  # working pixels in the examples, and round them
_SURROUND = 200  # working pixels
_MOST_KNOWN = 100  # outlines; a base that knows more weighs no more
_SCORER_OUTLINES = 5  # with so many, a refitted scorer is half trusted
_FOUND_WEIGHT, _FEW_FOUND = 0.2, 5  # of an outline that the base finds itself, beyond the first so many
_ON_BACKGROUND = 0.15  # of an object, which makes it a false one
_USUAL_QUALITY = 0.7  # of what a base without a gauge found in its own images
_LOSS_WEIGHT = 1.5
_LEAST_SKILL = -0.1  # so that an odd outline alone, among objects that are found well, makes no new look
_FAMILIAR = -0.3, 0.1  # skill less lost quality, of a base that is lost and of one that is at home
_MISJUDGED = 2.5  # times the traced size or a part of it, at which outlines belie the gauge
_NEW_LOOK = 0.6  # novelty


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

    Its mistakes weigh by their number against the outlines that it knows, and the more the less it
    makes of their look. For a new look it takes their scale, and leaves gauge and partner to be fitted anew.
    """
    sizes, pixel_size = traced_sizes(
        [(each.image, shape) for each in planes for shape in each.shapes("object")]
    )
    lesson = _Lesson.of(base, planes, settings, quick)
    (novelty, mistakes), outlines = lesson.tried_on(base), lesson.data.outlines
    model = replace(base, other_scales=()) if quick else base
    if is_new_look := novelty > _NEW_LOOK:
        model = replace(_at_size(base, sizes, pixel_size), other_scales=(), partner=None, why_alone="untried")
        # The base's answers on images of a new look are noise, and so not worth keeping.
        lesson = replace(_Lesson.of(model, planes, settings, quick), surroundings=[])
    progress(0.2)

    new = max(mistakes * outlines, _FOUND_WEIGHT * (outlines - _FEW_FOUND))
    weight = novelty + (1 - novelty) * new / max(new + min(base.outlines, _MOST_KNOWN), 1)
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


def _at_size(base: Model, sizes: list[float], pixel_size: float | None) -> Model:
    """The base at the scale of some outlines. As they may be few, its own size counts as two more."""
    own = base.size * (base.pixel_size / pixel_size if base.pixel_size and pixel_size else 1)
    size = float(np.median(sizes + [own] * min(len(sizes) - 1, 2)))
    return replace(base.scaled(size / base.size), pixel_size=pixel_size)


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

        def patches(room: int, **reach: Any) -> list[Example]:
            found: list[Example] = []
            for annotated in shuffled:
                if (left := room - sum(example.labels.size for example in found)) > 0:
                    downscale = _downscale_on(annotated, model)
                    found += examples_of([annotated], model.contrast, downscale, None, left, rng, **reach)
            return found

        near, wide = _QUICK if quick else _FULL
        examples, outlines = patches(near), sum(len(annotated.shapes("object")) for annotated in planes)
        check_boundaries(examples)
        size = model.size / model.downscale
        data = TrainingData(examples, settings, rng, outlines, size, model.fills_image, quick)
        return cls(data, patches(wide, surround=_SURROUND))

    def tried_on(self, model: Model) -> tuple[float, float]:
        """The novelty of these images to a model, from 0 to 1, and its mistakes for each outline.

        People trace what a model misses, so the quality of what it finds round their outlines counts too.
        """
        objects, mistakes, outlines = [], 0, 0
        for example in self.surroundings:
            labels, quality = cast(MergeTree, model.source).objects(model.detector.maps(example.pixels))
            objects.append([diameters_of(labels), quality])
            mistakes += _mistakes(labels, example)
            outlines += int(np.count_nonzero(np.unique(example.labels)))
        usual = model.gauge.sizes.quality if model.gauge else _USUAL_QUALITY
        loss = max(usual - Census.of(*np.concatenate(objects, axis=1)).quality, 0)
        skill = max(skill_on(cast(RingNetwork, model.detector), self.data), _LEAST_SKILL)
        novelty = float(np.interp(skill - _LOSS_WEIGHT * loss, _FAMILIAR, (1, 0)))
        return novelty, mistakes / max(outlines, 1)


def _mistakes(found: np.ndarray, example: Example) -> int:
    """The outlines that the `found` labels miss, and their objects that are rejected or on background."""
    pairs = overlaps(example.labels, found)
    on_background = np.bincount(found.ravel(), example.background.ravel())[1:]
    wrong = np.count_nonzero(on_background > _ON_BACKGROUND * np.bincount(found.ravel())[1:])
    if example.rejected is not None:
        wrong += len(overlaps(example.rejected, found).matches())
    return int(len(pairs.true_ids) - len(pairs.matches()) + wrong)


def _downscale_on(annotated: AnnotatedPlane, model: Model) -> float:
    """The downscale for an image: the gauge's, unless the outlines belie it, as in a new look they may."""
    gauged, stated = (each.suited_to(annotated.image) for each in (model, replace(model, gauge=None)))
    if sizes := list(map(curves.diameter, annotated.shapes("object"))):
        off, off_as_stated = np.abs(np.log(np.median(sizes) / np.array([gauged.size, stated.size])))
        if off > max(np.log(_MISJUDGED), off_as_stated):
            return stated.downscale
    return gauged.downscale


def _moved_tree(tree: MergeTree, network: RingNetwork, data: TrainingData, weight: float) -> MergeTree:
    """The tree with its scorer a part of the way to the one that the new outlines alone would give."""
    telling, old = most_telling(data.examples), tree.scorer.weights
    new = tree.refitted(telling, [network.maps(example.pixels) for example in telling]).scorer.weights
    return replace(tree, scorer=replace(tree.scorer, weights=old + weight * (new - old)))
