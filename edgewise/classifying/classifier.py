"""The classifier: it gives each found object one of the classes that were given to outlines."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import shapely
from pydantic import BaseModel, ConfigDict, Field

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.classes import MAX_CLASSES
from edgewise.classifying.learner import Learner, with_neighbours
from edgewise.classifying.object_features import Kind, View, kinds
from edgewise.classifying.pretrained_features import mean_tokens
from edgewise.errors import InputError
from edgewise.image import Image
from edgewise.image.contrast import Stretched
from edgewise.learning.saved_arrays import stored_array
from edgewise.pretrained.mosaic import Mosaic, lattice_downscale
from edgewise.pretrained.tensors import FEATURES

MOST_EXAMPLES = 600
_SIZE = 44  # pixels across a typical object, to which a larger one is shrunk
_OTHER_UNITS = 4  # times brighter or dimmer, in pixels of another type
_MOST_CACHED = 100_000  # objects on one image


class Lens(BaseModel):
    """How the classifier looks at images.

    Attributes
    ----------
    step
        Image pixels per pixel of its `View`.
    size
        A typical object's diameter, in pixels of the view.
    full_scale
        For each channel, the raw value that counts as 1 in images whose type is `dtype`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    step: float = Field(ge=0.01, le=100_000)
    size: float = Field(gt=0, le=2 * _SIZE)
    full_scale: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        min_length=1, max_length=limits.MAX_CHANNELS
    )
    dtype: str

    @classmethod
    def fit(cls, images: Sequence[Image], size: float, channels: int) -> Self:
        """The lens for objects of a diameter. It changes in steps, so that features stay valid for long."""
        highs = np.array([_highs(image, channels) for image in images])
        dtype = images[highs.max(axis=1).argmax()].dtype.name
        full_scale = 2 ** np.ceil(np.log2(highs.max(axis=0)))
        step = lattice_downscale(max(size / _SIZE, 1))
        return cls(
            step=step, size=lattice_downscale(size / step), full_scale=full_scale.tolist(), dtype=dtype
        )

    def scaled(self, factor: float) -> Self:
        """The lens for objects that are so many times as large."""
        return self.model_copy(update={"step": self.step * factor})

    def features(self, image: Image, shapes: np.ndarray, sam: Mosaic | None) -> np.ndarray:
        """The float16 features of areas on an image, and then SAM's if given. The image remembers them."""
        key = "object features", self, sam and sam.key
        known, names = image.cache.get(key, dict), shapely.to_wkb(shapes).tolist()
        names = [hashlib.blake2b(name, digest_size=12).digest() for name in names]
        if missing := [index for index, name in enumerate(names) if name not in known]:
            rows = self._view(image).describe(shapes[missing])
            rows = np.hstack([rows, mean_tokens(sam, shapes[missing])]) if sam else rows
            new = {names[index]: row for index, row in zip(missing, rows.astype(np.float16), strict=True)}
            known, is_full = known | new, len(known) > _MOST_CACHED
            image.cache.put(key, new if is_full else known)
        return np.array([known[name] for name in names])

    def _view(self, image: Image) -> View:
        count = len(self.full_scale)
        full_scale = np.array(self.full_scale, np.result_type(image.dtype, np.float32))
        gain = (_highs(image, count) / full_scale).max()
        if image.dtype.name != self.dtype and not 1 / _OTHER_UNITS < gain < _OTHER_UNITS:
            full_scale *= 2 ** np.ceil(np.log2(gain))
        return View(
            Stretched(image, _channels(image, count), 0 * full_scale, full_scale), self.step, self.size
        )


def _channels(image: Image, count: int) -> list[int]:
    """The image's channel for each of the lens's. A grey picture stands for three equal channels."""
    return [channel % image.channels for channel in range(count)]


def _highs(image: Image, count: int) -> np.ndarray:
    levels = [image.levels[channel] for channel in _channels(image, count)]
    return np.array([max(each.highs[0], -each.lows[0], each.noise) for each in levels])


class Description(BaseModel):
    """What a model file's manifest says of a classifier."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    names: tuple[str | None, ...] = Field(min_length=1, max_length=MAX_CLASSES + 1)
    lens: Lens


@dataclass(frozen=True, eq=False)
class Classifier:
    """What a model knows of the classes of its objects.

    Attributes
    ----------
    names
        Of the learner's classes. None stands for the objects that were left without one.
    learner
        None if there is one class, and so nothing to learn.
    keys : (n,) ndarray of int64
        A hash of each example's outline and image, by which a later fit can reuse its features.
    """

    names: tuple[str | None, ...]
    lens: Lens
    learner: Learner | None = None
    keys: np.ndarray | None = None

    @property
    def uses_sam(self) -> bool:
        """Whether it learned from SAM's features too."""
        return self.learner is not None and Kind.PRETRAINED in self.learner.kinds

    @property
    def held_out(self) -> dict[str, tuple[int, int]]:
        """For each class, how many of its outlines were classed right while hidden, and how many it has."""
        if self.learner is None:
            return {}
        labels = self.learner.labels
        right = np.bincount(labels[self.learner.held_out == labels], minlength=len(self.names)).tolist()
        counts = np.bincount(labels, minlength=len(self.names)).tolist()
        return {name: (right[n], counts[n]) for n, name in enumerate(self.names) if name is not None}

    def scaled(self, factor: float) -> Self:
        """The classifier for objects that are so many times as large."""
        return replace(self, lens=self.lens.scaled(factor))

    def classify(self, image: Image, objects: Sequence[Annotation], sam: Mosaic | None) -> list[Annotation]:
        """The objects with their likeliest classes. Neighbours among them have a say."""
        if self.learner is None or not objects:
            return [replace(each, class_name=self.names[0]) for each in objects]
        sam = sam if self.uses_sam else None
        learner = self.learner if sam else self.learner.without_pretrained
        shapes = np.fromiter((each.geometry for each in objects), object)
        places = shapely.get_coordinates(shapely.centroid(shapes)) / (self.lens.step * self.lens.size)
        chances = with_neighbours(learner.probabilities(self.lens.features(image, shapes, sam)), places)
        best, doubts = chances.argmax(axis=1).tolist(), (1 - chances.max(axis=1)).round(4).tolist()
        return [
            replace(each, class_name=self.names[label], class_doubt=doubt)
            for each, label, doubt in zip(objects, best, doubts, strict=True)
        ]

    def description(self) -> Description:
        """Its part of the model file's manifest."""
        return Description(names=self.names, lens=self.lens)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The arrays of the model file."""
        if self.learner is None or self.keys is None:
            return {}
        return {
            "class_features": self.learner.features,
            "class_labels": self.learner.labels,
            "class_images": self.learner.images,
            "class_keys": self.keys,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], described: Description) -> Self:
        """The inverse of `to_arrays`. Raises InputError for arrays that do not fit."""
        names, lens = described.names, described.lens
        if len(names) == 1:
            return cls(names, lens)
        labels = stored_array(arrays, "class_labels", np.int32, (None,), below=len(names))
        features = stored_array(arrays, "class_features", np.float16, (len(labels), None))
        images = stored_array(arrays, "class_images", np.int32, labels.shape)
        if not 2 <= len(labels) <= MOST_EXAMPLES:
            raise InputError("the model file is damaged: its array class_labels does not fit")
        learner = learner_of(features, labels, images, len(lens.full_scale), len(names))
        return cls(names, lens, learner, stored_array(arrays, "class_keys", np.int64, labels.shape))


def learner_of(
    features: np.ndarray, labels: np.ndarray, images: np.ndarray, channels: int, classes: int
) -> Learner:
    """The learner for features from `Lens.features`."""
    own = kinds(channels)
    if features.shape[1] - len(own) not in (0, FEATURES):
        raise InputError("the model file is damaged: its array class_features does not fit")
    every = np.pad(own, (0, features.shape[1] - len(own)), constant_values=Kind.PRETRAINED)
    return Learner(features, labels.astype(np.int32), images.astype(np.int32), every, classes)


def classified(
    image: Image,
    annotations: Sequence[Annotation],
    classifiers: tuple[Classifier | None, Classifier | None],
    sam: Mosaic | None,
) -> list[Annotation]:
    """The annotations, with a class for each proposal and for each outline that has none.

    The second of the `classifiers` is for the objects that lie inside others.
    """
    result = list(annotations)
    for is_inner, classifier in enumerate(classifiers):
        if classifier is None:
            continue
        wanted = [
            index
            for index, each in enumerate(annotations)
            if each.is_result
            and bool(each.inside) == is_inner
            and each.lies_on(image.plane)
            and each.geometry.area
            and not (each.is_outline and (each.class_name or None in classifier.names))
        ]
        objects = [replace(annotations[index], colour=None) for index in wanted]
        for index, each in zip(wanted, classifier.classify(image, objects, sam), strict=True):
            result[index] = each
    return result
