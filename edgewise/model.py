"""A trained model: from an image to maps, and from maps to objects."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from edgewise import tiling
from edgewise.errors import InputError
from edgewise.formats import model_file
from edgewise.formats.files import replacing
from edgewise.geometry import renumbered
from edgewise.image import Image, as_image
from edgewise.image.contrast import Contrast
from edgewise.image.magnification import magnification
from edgewise.image.scaled_window import Frame
from edgewise.learning.detector import Detector
from edgewise.learning.ring_network import StencilNetwork
from edgewise.learning.saved_arrays import stored_array
from edgewise.object_extraction import objects_of
from edgewise.objects.candidate_scorer import Judge
from edgewise.objects.prediction import Finding, Sight
from edgewise.objects.upsampling import enlarge_labels
from edgewise.papers.horn_berthold.forest import BoundaryForest
from edgewise.papers.od_moe.experts import Experts
from edgewise.runtime.progress import Progress, silent
from edgewise.runtime.threads import serial_blas
from edgewise.settings import Settings

_ALL = slice(None)
_SIZES = 2, 100_000  # pixels across an object, between which a model can be rescaled
_DETECTORS: dict[str, type[Detector]] = {"auto": StencilNetwork, "forest": BoundaryForest, "od-moe": Experts}


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `edgewise.train` or `edgewise.load_model`.

    Attributes
    ----------
    step
        Image pixels per working pixel, at which the detector and the judge work.
    size
        The median outline's diameter, in image pixels.
    outlines
        How many it learned from.
    pixel_size
        In µm, of the pixels that `step` and `size` count. None if it is not known.
    """

    settings: Settings
    contrast: Contrast
    detector: Detector
    judge: Judge
    step: float
    size: float
    fills_image: bool
    quick: bool
    outlines: int
    pixel_size: float | None = None

    def scaled(self, factor: float) -> Self:
        """The model for objects `factor` times as many pixels across, whatever pixel size an image states."""
        size = self.size * factor
        if factor != 1 and not _SIZES[0] <= size <= _SIZES[1]:
            raise InputError(f"at {factor:g} times the traced size, objects would span {size:.3g} pixels")
        return replace(self, step=self.step * factor, size=size, pixel_size=None)

    def suited_to(self, image: Image) -> Self:
        """The model at the image's magnification, so that `step` and `size` count the image's pixels."""
        factor = magnification(image, self.pixel_size)
        try:
            return self if factor == 1 else self.scaled(factor)
        except InputError as error:
            raise InputError(
                f"{image.name} does not suit the model, which learned at {self.pixel_size:.3g} µm a pixel: "
                f"{error}. Correct the pixel size, or give --scale"
            ) from error

    def segment(self, image: Image | np.ndarray, *, progress: Progress = silent) -> np.ndarray:
        """(H, W) int32 labels: 0 for background, and 1..n for the objects."""
        return tiling.segment(self, as_image(image), progress=progress)

    def boundaries(self, image: Image | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(H, W) strength from 0 to 1, one pixel thin, and the boundary's normal in radians."""
        image = as_image(image)
        height, width = image.shape
        sight = self.look(image, Frame.around((0, 0, width, height), self.suited_to(image).step))
        strength = sight.ridges(slice(0, height), slice(0, width)) / np.float32(255)
        return strength, sight.angle_at(*np.ogrid[:height, :width])

    @property
    def margin(self) -> int:
        """The pixels that a window needs round the objects that it is to find."""
        return math.ceil(self.detector.margin * self.step + 2 * self.size)

    def look(self, image: Image, frame: Frame) -> Sight:
        """The maps of a frame of the model's step. It may grow a pixel, to start where the detector needs."""
        frame = frame.on_blocks()
        with serial_blas():
            maps = self.detector.maps(self.contrast.stretch(image).read(frame))
        return Sight(frame, maps, image.field_height if image.data_bar else None)

    def find(self, image: Image, rows: slice = _ALL, cols: slice = _ALL) -> Finding:
        """The objects in one window."""
        rows, cols = slice(*rows.indices(image.height)[:2]), slice(*cols.indices(image.width)[:2])
        step = self.suited_to(image).step
        sight = self.look(image, Frame.around((cols.start, rows.start, cols.stop, rows.stop), step))
        frame, maps = sight.above_data_bar()
        labels, quality = objects_of(maps, self.judge, self.fills_image, self.settings)
        say = 1.02 - maps.boundary if self.fills_image else np.abs(maps.inside - 0.5) + 0.02
        field = slice(rows.start, max(min(rows.stop, image.field_height), rows.start))
        labels, present = enlarge_labels(labels, say, frame, field, cols)
        if field != rows:
            labels = np.pad(labels, ((0, rows.stop - field.stop), (0, 0)))
        kept = np.flatnonzero(present[1:])
        if len(kept) < len(quality):
            labels = renumbered(labels, present[1:])
        return Finding(sight, labels, 1 - quality[kept])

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
            channels=self.contrast.channels,
            step=self.step,
            size=self.size,
            fills_image=self.fills_image,
            pixel_size=self.pixel_size,
        )

    @cached_property
    def _packed(self) -> bytes:
        contrast = np.array([self.contrast.span, self.contrast.clarity, self.contrast.middle])
        return model_file.pack(
            self._manifest(), self.detector.to_arrays() | self.judge.to_arrays() | {"contrast": contrast}
        )


def load_model(file: model_file.File) -> Model:
    """Open a model file, given as a path or a binary stream."""
    manifest, arrays = model_file.unpack(file)
    settings, channels = manifest.settings, manifest.channels
    contrast = stored_array(arrays, "contrast", np.float64, (3, len(channels)))
    if max(channels) >= manifest.image_channels or (contrast[:2] <= 0).any():
        raise InputError("the model file is damaged: its channels and their contrast do not fit")
    return Model(
        settings=settings,
        contrast=Contrast(channels, manifest.image_channels, *contrast),
        detector=_DETECTORS[settings.method].from_arrays(arrays, settings, len(channels)),
        judge=Judge.from_arrays(arrays, manifest.size / manifest.step),
        step=manifest.step,
        size=manifest.size,
        fills_image=manifest.fills_image,
        quick=manifest.quick,
        outlines=manifest.outlines,
        pixel_size=manifest.pixel_size,
    )
