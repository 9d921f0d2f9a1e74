"""The part of training that concerns classes: the two levels of objects, and the classifier of each."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from edgewise.annotated_plane import Annotations, Images, annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.classes import ObjectClass, as_given, classes_of, marked
from edgewise.classifying.classifier import MOST_EXAMPLES, Classifier, Lens, learner_of
from edgewise.classifying.learner import Learner
from edgewise.classifying.object_features import kinds
from edgewise.errors import InputError
from edgewise.image import Image, as_image
from edgewise.image.magnification import magnification
from edgewise.learning.interiors import plain_interiors
from edgewise.measuring.thresholds import unruled
from edgewise.model import Model
from edgewise.runtime.progress import heartbeat

_ENOUGH = 2  # outlines without a class, to be a class of their own
_TOLD_APART = 0.7  # the held-out accuracy of both


class _Example(NamedTuple):
    """An outline with a class. `group` numbers its image, and `key` is a hash of the two."""

    group: int
    key: int
    name: str | None
    image: Image
    shape: BaseGeometry


def all_classes(annotations: Annotations, given: Iterable[ObjectClass]) -> tuple[ObjectClass, ...]:
    """The given classes and those of the outlines."""
    return classes_of([[as_given(each) for each in drawn if each.is_outline] for drawn in annotations], given)


def check_thresholds(images: Images, classes: Iterable[ObjectClass]) -> None:
    """Refuse a threshold on a channel that no image has."""
    for each in classes:
        channel = each.threshold.column.rpartition("_")[2] if each.threshold else ""
        if channel.isdecimal() and all(as_image(image).channels < int(channel) for image in images):
            raise InputError(
                f"the class {each.name!r} has a threshold on channel {channel}, which the images lack"
            )


def levels(annotations: Annotations) -> tuple[Annotations, Annotations | None]:
    """What the model learns from, and what its inner model does. That is None unless both have outlines.

    Regions and background strokes hold for both, but a stroke within an outer object says only that no inner
    one is there.
    """
    if len({bool(each.inside) for drawn in annotations for each in drawn if each.is_outline}) < 2:
        return annotations, None
    return [outer_level(drawn) for drawn in annotations], [inner_level(drawn) for drawn in annotations]


def outer_level(drawn: Sequence[Annotation]) -> list[Annotation]:
    """One image's annotations without those that concern only the objects inside others."""
    outer = [each for each in drawn if each.is_outline and not each.inside]
    tree = shapely.STRtree([each.geometry for each in outer])

    def is_within(stroke: Annotation) -> bool:
        return any(outer[index].plane == stroke.plane for index in tree.query(stroke.geometry, "within"))

    return [each for each in drawn if not each.inside and not (each.kind == "background" and is_within(each))]


def inner_level(drawn: Sequence[Annotation]) -> list[Annotation]:
    """One image's annotations without the outer objects and their boundaries."""
    return [each for each in drawn if each.inside or each.kind not in ("object", "boundary")]


def with_interiors(model: Model, images: Images, outer: Annotations, inner: Annotations) -> Annotations:
    """The inner level's annotations, and as its background what else the outer outlines plainly hold."""
    extended = [list(drawn) for drawn in inner]
    for image, parents, drawn in zip(images, outer, extended, strict=True):
        for annotated in annotated_planes_of([image], [drawn]):
            plane, stretched = annotated.image.plane, model.contrast.stretch(annotated.image)
            shapes = [each.geometry for each in parents if each.is_outline and each.lies_on(plane)]
            areas = plain_interiors(annotated, shapes, stretched)
            drawn += [Annotation(area, "background", "as_drawn", plane=plane) for area in areas]
    return extended


def with_classes(
    model: Model, images: Images, snapped: Annotations, classes: Iterable[ObjectClass] = ()
) -> Model:
    """The model with these classes, and with classifiers that are fitted anew. It finds the same objects.

    This is quick, as only new outlines have their features worked out. A model that was built on another
    keeps that one's examples, as far as their classes are listed.
    """
    listed = all_classes(snapped, tuple(classes) or (model.classes if model.built_on else ()))
    if not listed and not model.classes:
        return model
    drawn = [marked(each, listed) for each in snapped]
    inner = model.inner if any(each.inside for each in listed) else None
    if inner:
        own = _classifier(inner, images, [inner_level(each) for each in drawn], listed)
        inner, drawn = replace(inner, classifier=own), [outer_level(each) for each in drawn]
    classifier = _classifier(model, images, levels(drawn)[0], listed)
    return replace(model, classes=listed, classifier=classifier, inner=inner)


def inherited(base: Model) -> Model:
    """The model with its classifier's examples marked as those of images that are not at hand."""
    old = base.classifier
    if old is None or old.learner is None:
        return base
    groups = -1 - np.unique(old.learner.images, return_inverse=True)[1].astype(np.int32)
    return replace(base, classifier=replace(old, learner=replace(old.learner, images=groups)))


def relabelled(model: Model, names: Mapping[str, str], classes: tuple[ObjectClass, ...]) -> Model:
    """The model with other classes, to be built on or given to `with_classes`.

    Its examples get the new `names`, of which several may be equal. Those that get none are left unused.
    """
    if not model.classes or (model.classes == classes and all(old == new for old, new in names.items())):
        return model
    if not classes:
        return replace(model, classes=(), classifier=None, inner=None)

    def renamed(level: Model) -> Model:
        old = level.classifier
        new = old and replace(old, names=tuple(name and names.get(name, "") for name in old.names))
        return replace(level, classifier=new)

    return replace(renamed(model), classes=classes, inner=model.inner and renamed(model.inner))


def _classifier(
    model: Model, images: Images, annotations: Annotations, classes: Sequence[ObjectClass]
) -> Classifier | None:
    old, learned = model.classifier, {each.name for each in classes if not each.threshold}
    examples = _examples(images, annotations, classes)
    kept = _inherited_rows(old, learned | {None}, {each.key for each in examples})
    named = ({each.name for each in examples} | set(kept.values())) - {None}
    if not named:
        return old if old and model.built_on and set(old.names) <= learned else None
    # Beside one class, "none" is the other. Beside several, it means that nobody has said yet.
    unnamed = [each.name for each in examples].count(None) + list(kept.values()).count(None)
    names = (*sorted(filter(None, named)), *[None] * (len(named) == 1 and unnamed >= _ENOUGH))
    kept = {row: name for row, name in kept.items() if name in names}
    examples = [each for each in examples if each.name in names]
    shown = list({each.group: each.image for each in examples}.values())
    lens = old.lens if old and kept else Lens.fit(shown, model.size, model.contrast.image_channels)
    if len(names) == 1:
        return Classifier(names, lens)

    labels = np.array([names.index(name) for name in (*kept.values(), *(each.name for each in examples))])
    keys, groups = [each.key for each in examples], [each.group for each in examples]
    known: dict[int, np.ndarray] = {}
    with_sam = model.partner is not None
    if old and old.learner and old.keys is not None:
        keys, groups = old.keys[list(kept)].tolist() + keys, old.learner.images[list(kept)].tolist() + groups
        with_sam &= old.uses_sam or not kept
        if old.lens == lens and old.uses_sam >= with_sam:
            width = None if with_sam else len(kinds(len(lens.full_scale)))
            known = dict(zip(old.keys.tolist(), old.learner.features[:, :width], strict=True))
    chosen = _balanced(labels, np.array(keys))
    chosen_keys = np.array(keys)[chosen]
    wanted = set(chosen_keys.tolist()) - known.keys()
    known |= _features(model, lens, [each for each in examples if each.key in wanted], with_sam)
    features = np.array([known[key] for key in chosen_keys.tolist()])
    learner = learner_of(features, labels[chosen], np.array(groups)[chosen], len(lens.full_scale), len(names))
    if None in names and not _is_meant(learner):
        return Classifier(names[:1], lens)
    return Classifier(names, lens, learner, chosen_keys)


def _is_meant(learner: Learner) -> bool:
    """Whether the outlines beside one class were left out of it on purpose: they are many, or they differ."""
    is_none = learner.labels == 1
    if is_none.mean() >= 0.5:
        return True
    is_right = learner.held_out == learner.labels
    return min(is_right[is_none].mean(), is_right[~is_none].mean()) > _TOLD_APART


def _examples(images: Images, annotations: Annotations, classes: Sequence[ObjectClass]) -> list[_Example]:
    """The outlines, with the class that they have before thresholds, or None if they have no class at all."""
    plain = {each.name: unruled(each.name, classes) for each in classes}
    examples = []
    for group, annotated in enumerate(annotated_planes_of(images, annotations)):
        # A class with a doubt is the model's own guess.
        outlines = [each for each in annotated.annotations if each.is_outline and each.class_doubt is None]
        outlines = [as_given(each) for each in outlines if each.geometry.area]
        pixels = hashlib.sha256(annotated.image.sample[::8, ::8].tobytes()).digest() if outlines else b""
        pixels += repr(annotated.image.pixel_size).encode()
        for each, shape in zip(outlines, shapely.to_wkb([each.geometry for each in outlines]), strict=True):
            if (name := plain.get(each.class_name or "")) or not each.class_name:
                key = int.from_bytes(hashlib.sha256(pixels + shape).digest()[:7])
                examples.append(_Example(group, key, name, annotated.image, each.geometry))
    return examples


def _inherited_rows(
    old: Classifier | None, names: set[str | None], redone: set[int]
) -> dict[int, str | None]:
    """The class of each example that came from the model which this one was built on, by its row."""
    if old is None or old.learner is None or old.keys is None:
        return {}
    return {
        row: name
        for row in np.flatnonzero(old.learner.images < 0).tolist()
        if (name := old.names[old.learner.labels[row]]) in names and old.keys[row] not in redone
    }


def _balanced(labels: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The indices of at most `MOST_EXAMPLES`, taken from each class in turn, in an order set by the keys."""
    order, seen, turns = np.argsort(keys, kind="stable"), Counter[int](), []
    for label in labels[order].tolist():
        turns.append(seen[label])
        seen[label] += 1
    return order[np.argsort(turns, kind="stable")[:MOST_EXAMPLES]]


def _features(
    model: Model, lens: Lens, examples: Sequence[_Example], with_sam: bool
) -> dict[int, np.ndarray]:
    """Each example's features, by its key."""
    features: dict[int, np.ndarray] = {}
    for _, on_one_image in groupby(examples, lambda each: each.group):
        heartbeat()
        some = list(on_one_image)
        image, shapes = some[0].image, np.fromiter((each.shape for each in some), object)
        factor = magnification(image, model.pixel_size)
        sam = model.scaled(factor).sam_view(image) if with_sam else None
        rows = lens.scaled(factor).features(image, shapes, sam)
        features |= dict(zip((each.key for each in some), rows, strict=True))
    return features
