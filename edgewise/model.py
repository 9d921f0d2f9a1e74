"""A trained model: from an image to maps, and from maps to objects."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from edgewise import tiling
from edgewise.annotations import Annotation
from edgewise.classes import marked
from edgewise.classifying.classifier import Classifier, classified
from edgewise.errors import InputError
from edgewise.formats import model_file
from edgewise.formats.files import replacing
from edgewise.formats.notebook_display import Labels
from edgewise.image import Image, as_image
from edgewise.image.magnification import magnification
from edgewise.image.scaled_window import ScaledWindow
from edgewise.measuring.thresholds import ruled_annotations
from edgewise.model_parts import ModelParts
from edgewise.objects.amount import Generous, thinned
from edgewise.objects.passes import COARSE, FINE, Pass, combined
from edgewise.objects.prediction import Prediction
from edgewise.objects.sam_candidates import are_known
from edgewise.objects.segmentation import Segmentation
from edgewise.pretrained.mosaic import Mosaic, lattice_downscale
from edgewise.runtime.progress import Progress, silent

_ALL = slice(None)
_SIZES = 2, 100_000  # pixels across an object, between which a model can be rescaled
_SURELY_RESCALED = 1.5  # An image whose objects are less far off their size may just hold other classes.


@dataclass(frozen=True, eq=False)
class Model(ModelParts):
    """A trained pipeline from an image to its objects, as `train` or `load_model` returns it.

    Attributes
    ----------
    downscale : float
        Image pixels per working pixel, at which the detector and the candidate source work.
    size : float
        The median outline's diameter, in image pixels.
    outlines : int
        How many it learned from.
    pixel_size : float or None
        In µm, of the pixels that `downscale` and `size` count. None if it is not known.
    built_on : BuiltOn or None
        The model that it refines, whose outlines count among its own.
    amount : float
        From -1 for the fewest objects to 1 for the most. See `with_amount`.
    classes : tuple of ObjectClass
    classifier : Classifier or None
        What gives objects the classes that are not set by a threshold.
    inner : Model or None
        The model of the objects that lie inside this one's.

    Examples
    --------
    The methods' examples go on from this one.

    >>> from edgewise import synthetic
    >>> from edgewise.image import as_image
    >>> pixels, truth = synthetic.cells()
    >>> model = edgewise.train([pixels], [synthetic.rough_tracings(truth, 5)], quick=True)
    >>> model.outlines, model.fills_image
    (5, False)
    >>> image = as_image(pixels)
    """

    def with_amount(self, amount: float) -> Self:
        """The model that finds more or fewer objects. Nothing is learned anew, and `save` keeps the amount.

        Parameters
        ----------
        amount : float
            0 is the model as trained. Down to -1, doubtful objects are left out. Up to 1, fainter ones are
            let in and weaker borders cut.

        Examples
        --------
        >>> fewer = model.with_amount(-0.5)
        >>> fewer.amount, bool(fewer.segment(pixels).max() <= model.segment(pixels).max())
        (-0.5, True)
        """
        if not -1 <= amount <= 1:
            raise InputError(f"the amount must be from -1 to 1, got {amount}")
        return replace(self, amount=float(amount))

    def scaled(self, factor: float) -> Self:
        """The model for larger or smaller objects, whatever an image states or shows.

        Parameters
        ----------
        factor : float
            How many times as many pixels across the objects are as those that were traced.

        Examples
        --------
        >>> model.scaled(2).size / model.size
        2.0
        """
        size = self.size * factor
        if factor != 1 and not _SIZES[0] <= size <= _SIZES[1]:
            raise InputError(f"at {factor:g} times the traced size, objects would span {size:.3g} pixels")
        model = replace(self, downscale=self.downscale * factor, size=size, pixel_size=None, gauge=None)
        classifier, inner = self.classifier, self.inner
        return replace(
            model, classifier=classifier and classifier.scaled(factor), inner=inner and inner.scaled(factor)
        )

    def suited_to(self, image: Image) -> Self:
        """The model at the scale of the image's objects, so that `downscale` and `size` suit its pixels.

        Parameters
        ----------
        image : Image
            A full model searches for its scale, starting from its pixel size. A quick one goes by that alone.

        Examples
        --------
        >>> model.suited_to(image) is model
        True
        """
        model, gauge = self._at_magnification_of(image), self.gauge
        if gauge is None:
            return model
        scale, has_many_small, probe = gauge.read(self.contrast.stretch(image), model.downscale)
        scaled = model.scaled(scale)
        return replace(
            scaled,
            classifier=(scaled if max(scale, 1 / scale) > _SURELY_RESCALED else model).classifier,
            other_scales=(COARSE, FINE) if self.other_scales and has_many_small else self.other_scales,
            probe=probe if gauge.detector is self.detector and gauge.tree is self.source else None,
        )

    def _at_magnification_of(self, image: Image) -> Self:
        factor = magnification(image, self.pixel_size)
        try:
            return self if factor == 1 else self.scaled(factor)
        except InputError as error:
            raise InputError(
                f"{image.name} does not suit the model, which learned at {self.pixel_size:.3g} µm a pixel: "
                f"{error}. Correct the pixel size, or give --scale"
            ) from error

    def segment(self, image: Image | np.ndarray, *, progress: Progress = silent) -> np.ndarray:
        """The (H, W) int32 labels of an image: 0 for background, and 1..n for the objects.

        A notebook shows the array as outlines over the image.

        Parameters
        ----------
        image : Image, or (H, W) or (H, W, C) ndarray
            Of any size: a large one is worked on tile by tile.
        progress : callable, optional
            Called with the share that is done, from 0 to 1.

        Examples
        --------
        >>> labels = model.segment(pixels)
        >>> labels.shape, bool(labels.max() > model.outlines)
        ((256, 256), True)
        """
        image = as_image(image)
        return Labels.on(image, tiling.segment(self, image, progress=progress))

    def objects(self, image: Image | np.ndarray, *, progress: Progress = silent) -> list[Annotation]:
        """An image's objects as proposals with their classes: those of `segment`, then those inside them.

        Parameters
        ----------
        image : Image, or (H, W) or (H, W, C) ndarray
        progress : callable, optional

        Examples
        --------
        >>> table = edgewise.measure(pixels, model.objects(pixels))
        >>> bool(len(table["class"]) == model.segment(pixels).max())
        True
        """
        image = as_image(image)
        tiles = tiling.segment_tiles(self, image, tiling.zeros(image.shape, np.int32), progress=progress)
        found = sorted(
            (each for tile in tiles for each in tile.proposals()), key=lambda each: bool(each.inside)
        )
        return ruled_annotations(image, found, self.classes)

    def classify(self, image: Image | np.ndarray, annotations: Sequence[Annotation]) -> list[Annotation]:
        """The annotations with a learned class for each proposal, and for each outline that has none.

        Parameters
        ----------
        image : Image, or (H, W) or (H, W, C) ndarray
        annotations : list of Annotation

        Examples
        --------
        >>> model.classify(pixels, [])
        []
        """
        if not self.classes:
            return list(annotations)
        model = self.suited_to(image := as_image(image))
        return marked(classified(image, annotations, model._classifiers, model.sam_view(image)), self.classes)

    @property
    def _classifiers(self) -> tuple[Classifier | None, Classifier | None]:
        return self.classifier, self.inner.classifier if self.inner else None

    def sam_view(self, image: Image) -> Mosaic | None:
        """The finest level at which SAM sees an image that the model is suited to; None without SAM."""
        if self.partner is None:
            return None
        return Mosaic(self.contrast.stretch(image), lattice_downscale(self.downscale / self.partner.zoom))

    def boundaries(self, image: Image | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The boundaries' (H, W) strength from 0 to 1, one pixel thin, and their normals in radians.

        Parameters
        ----------
        image : Image, or (H, W) or (H, W, C) ndarray

        Examples
        --------
        >>> strength, angle = model.boundaries(pixels)
        >>> strength.shape, angle.shape
        ((256, 256), (256, 256))
        """
        image = as_image(image)
        height, width = image.shape
        prediction = self.predict_maps(
            image, ScaledWindow.around((0, 0, width, height), self.suited_to(image).downscale)
        )
        strength = prediction.ridges(slice(0, height), slice(0, width)) / np.float32(255)
        return strength, prediction.angle_at(*np.ogrid[:height, :width])

    @property
    def margin(self) -> int:
        """The pixels that a window needs round the objects that it is to find."""
        return math.ceil(self.detector.margin * self.downscale + 2 * self.size)

    @property
    def finest_downscale(self) -> float:
        """That of the pass that needs most memory."""
        return self.downscale * min((1, *self.other_scales))

    def predict_maps(self, image: Image, window: ScaledWindow) -> Prediction:
        """The detector's maps of a window: boundary, angle, inside and depth.

        Parameters
        ----------
        image : Image
        window : ScaledWindow
            At the model's downscale. It is grown by a pixel if the detector needs that.

        Examples
        --------
        >>> from edgewise.image.scaled_window import ScaledWindow
        >>> model.predict_maps(image, ScaledWindow(0, 0, 32, 48, model.downscale)).maps.inside.shape
        (32, 48)
        """
        return Prediction.of(self.contrast.stretch(image), window, self.detector)

    def find(self, image: Image, rows: slice = _ALL, cols: slice = _ALL) -> Segmentation:
        """The objects in one window: their labels, and a table with a row for each.

        Parameters
        ----------
        image : Image
        rows, cols : slice, optional
            The window, in image pixels; the whole image if not given.

        Examples
        --------
        >>> model.find(image, slice(0, 100), slice(50, 200)).labels.shape
        (100, 150)
        """
        rows, cols = slice(*rows.indices(image.height)[:2]), slice(*cols.indices(image.width)[:2])
        model, bounds = self.suited_to(image), (cols.start, rows.start, cols.stop, rows.stop)
        stretched, size = self.contrast.stretch(image), self.size / self.downscale
        more = max(self.amount, 0)

        def pass_at(scale: float) -> Pass:
            window = ScaledWindow.around(bounds, model.downscale * scale)
            if model.probe and model.probe.covers(image, window) and not more:
                return model.probe
            return Pass.over(
                stretched, window, self.detector, Generous(self.source, more) if more else self.source
            )

        main, scales = pass_at(1), model.other_scales
        if self.partner:  # SAM's pyramid sees the large objects, but not always the smallest.
            main = self.partner.refine(main, stretched, size, self.fills_image, more)
            scales = tuple(scale for scale in scales if scale < 1)
        found = main.upsampled(rows, cols)
        for scale in scales:
            other = pass_at(scale).extreme(model.size, large=scale > 1, beside_sam=bool(self.partner))
            if other.found.count:
                found = combined(found, other.upsampled(rows, cols), model.size)
        return thinned(found, self.amount)

    def waits_for_sam(self, image: Image, rows: slice = _ALL, cols: slice = _ALL) -> bool:
        """Whether `find` would have to run SAM on a window, which takes seconds.

        Parameters
        ----------
        image : Image
        rows, cols : slice

        Examples
        --------
        >>> model.waits_for_sam(image)
        False
        """
        if self.partner is None:
            return False
        (top, bottom, _), (left, right, _) = rows.indices(image.field_height), cols.indices(image.width)
        window = ScaledWindow.around((left, top, right, bottom), self.suited_to(image).downscale)
        return not are_known(self.contrast.stretch(image), self.partner.zoom, window)

    def save(self, file: model_file.File) -> None:
        """Write the model file, which `load_model` opens.

        Parameters
        ----------
        file : str, Path or binary stream
            A path is written whole or not at all.

        Examples
        --------
        >>> model.save("cells.edgewise")
        >>> edgewise.load_model("cells.edgewise").fingerprint == model.fingerprint
        True
        """
        if isinstance(file, str | PathLike):
            with replacing(Path(file)) as partial:
                partial.write_bytes(self._packed)
        else:
            file.write(self._packed)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the model file, which is equal for equal models."""
        return hashlib.sha256(self._packed).hexdigest()

    def describe(self) -> dict[str, Any]:
        """The model file's manifest and the fingerprint, ready for JSON.

        Examples
        --------
        >>> model.describe()["outlines"]
        5
        """
        manifest = self._manifest()
        is_early = self.quick and self.settings.wants_sam and not self.built_on
        in_use = model_file.IN_USE[manifest.pretrained]
        if is_early and manifest.pretrained == "untried":
            in_use += " The full model will try SAM 2.1."
        more: dict[str, Any] = {"in_use": in_use, "fingerprint": self.fingerprint}
        for level in filter(None, self._classifiers):
            more.setdefault("class_accuracy", {}).update(level.held_out)
        return manifest.model_dump(mode="json", exclude={"classifier"}) | more


def load_model(file: model_file.File) -> Model:
    """The model that `Model.save` wrote. A damaged file raises `InputError`.

    Parameters
    ----------
    file : str, Path or binary stream

    Examples
    --------
    >>> from edgewise import synthetic
    >>> pixels, truth = synthetic.cells()
    >>> edgewise.train([pixels], [synthetic.rough_tracings(truth, 3)], quick=True).save("cells.edgewise")
    >>> edgewise.load_model("cells.edgewise").outlines
    3
    """
    return Model.from_file(file)
