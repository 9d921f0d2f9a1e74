"""A trained model: from an image to maps, and from maps to objects."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage
from skimage import morphology, segmentation

from edgewise.batch import tiles
from edgewise.contrast import Contrast
from edgewise.errors import InputError
from edgewise.formats import model_file
from edgewise.formats.files import replacing
from edgewise.frames import Frame
from edgewise.image import Image, as_image
from edgewise.learning.detector import Detector, Maps
from edgewise.learning.learner import StencilNetwork
from edgewise.objects.thinning import thin
from edgewise.progress import Progress, silent
from edgewise.settings import Settings

_ALL = slice(None)


@dataclass(frozen=True)
class Sight:
    """A detector's maps of a frame that covers a window of an image."""

    rows: slice
    cols: slice
    frame: Frame
    coarse: Maps

    def maps(self) -> Maps:
        """The maps on the window's own pixels."""
        boundary, inside, depth = (
            self.frame.enlarge(plane, self.rows, self.cols)
            for plane in (self.coarse.boundary, self.coarse.inside, self.coarse.depth)
        )
        return Maps(
            boundary, self.frame.enlarge(self.coarse.angle, self.rows, self.cols, nearest=True), inside, depth
        )


@dataclass(frozen=True)
class Finding(Sight):
    """The objects in a window: labels numbered 1..n, and each one's doubt from 0 to 1."""

    labels: np.ndarray
    doubt: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `edgewise.train` or `edgewise.load_model`."""

    settings: Settings
    contrast: Contrast
    detector: Detector
    step: float
    size: float
    fills_image: bool
    quick: bool
    outlines: int

    def segment(self, image: Image | np.ndarray, *, progress: Progress = silent) -> np.ndarray:
        """(H, W) int32 labels: 0 for background, and 1..n for the objects."""
        return tiles.segment(self, as_image(image), progress=progress)

    def boundaries(self, image: Image | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) strength from 0 to 1, one pixel thin, and the boundary's normal in radians."""
        maps = self.maps(as_image(image))
        return thin(maps.boundary, maps.angle), maps.angle

    @property
    def margin(self) -> int:
        """The pixels that a window needs round the objects that it is to find."""
        return math.ceil(self.detector.margin * self.step + 2 * self.size)

    def maps(self, image: Image, rows: slice = _ALL, cols: slice = _ALL) -> Maps:
        return self._look(image, rows, cols).maps()

    def find(self, image: Image, rows: slice = _ALL, cols: slice = _ALL) -> Finding:
        """The objects in one window."""
        sight = self._look(image, rows, cols)
        maps = sight.coarse
        height = ndimage.gaussian_filter(maps.depth - maps.boundary / 2, 1)
        seeds = ndimage.label(morphology.local_maxima(morphology.reconstruction(height - 0.2, height)))[0]
        mask = None if self.fills_image else maps.inside > 0.5
        labels = segmentation.watershed(-height, seeds, mask=mask).astype(np.int32)
        labels = sight.frame.enlarge(labels, sight.rows, sight.cols, nearest=True)
        labels = segmentation.relabel_sequential(
            labels * (np.bincount(labels.ravel()) > 0.05 * self.size**2)[labels]
        )[0]
        doubt = 1 - ndimage.mean(sight.maps().inside, labels, np.arange(1, labels.max() + 1))
        return Finding(sight.rows, sight.cols, sight.frame, maps, labels, doubt)

    def _look(self, image: Image, rows: slice, cols: slice) -> Sight:
        rows, cols = slice(*rows.indices(image.height)[:2]), slice(*cols.indices(image.width)[:2])
        frame = Frame.around((cols.start, rows.start, cols.stop, rows.stop), self.step, 2)
        return Sight(rows, cols, frame, self.detector.maps(self.contrast.view(image).read(frame)))

    def save(self, file: model_file.File) -> None:
        if isinstance(file, str | PathLike):
            with replacing(Path(file)) as partial:
                partial.write_bytes(self._packed)
        else:
            file.write(self._packed)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal models."""
        return hashlib.sha256(self._packed).hexdigest()

    def describe(self) -> dict[str, Any]:
        return self._manifest().model_dump(mode="json") | {"fingerprint": self.fingerprint}

    def _manifest(self) -> model_file.Manifest:
        return model_file.Manifest(
            format="edgewise-model",
            version=model_file.VERSION,
            settings=self.settings,
            quick=self.quick,
            outlines=self.outlines,
            image_channels=self.contrast.image_channels,
            step=self.step,
            size=self.size,
            fills_image=self.fills_image,
        )

    @cached_property
    def _packed(self) -> bytes:
        contrast = np.array([self.contrast.span, self.contrast.clarity, self.contrast.middle])
        return model_file.pack(self._manifest(), self.detector.to_arrays() | {"contrast": contrast})


def load_model(file: model_file.File) -> Model:
    """Open a model file, given as a path or a binary stream."""
    manifest, arrays = model_file.unpack(file)
    settings = manifest.settings
    channels = list(settings.channels or range(manifest.image_channels))
    try:
        contrast = Contrast(channels, manifest.image_channels, *arrays["contrast"])
        detector = detector_type(settings).from_arrays(arrays, settings, len(channels))
    except KeyError as error:
        raise InputError(f"the model is damaged: it has no array {error}") from error
    return Model(
        settings,
        contrast,
        detector,
        manifest.step,
        manifest.size,
        manifest.fills_image,
        manifest.quick,
        manifest.outlines,
    )


def detector_type(settings: Settings) -> Any:
    if settings.method == "forest":
        from edgewise.learning.forest import BoundaryForest

        return BoundaryForest
    if settings.method == "od-moe":
        from edgewise.learning.experts import Experts

        return Experts
    return StencilNetwork
