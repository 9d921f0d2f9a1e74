"""What a model is made of, and how those parts go into a model file and come out of it."""

import io
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from edgewise.classes import ObjectClass, checked
from edgewise.classifying.classifier import Classifier
from edgewise.errors import InputError
from edgewise.formats import model_file
from edgewise.image.contrast import Contrast
from edgewise.learning.detector import Detector
from edgewise.learning.saved_arrays import stored_array
from edgewise.methods import METHODS, SOURCES, source_name
from edgewise.objects.partner import Partner
from edgewise.objects.passes import Pass
from edgewise.objects.scale_gauge import Gauge
from edgewise.objects.source import CandidateSource
from edgewise.settings import Settings

_STATED = (
    *("settings", "quick", "outlines", "size", "fills_image"),
    *("pixel_size", "other_scales", "built_on", "amount"),
)
"""The fields that the manifest holds as they are."""


@dataclass(frozen=True, eq=False)
class ModelParts:
    """The fields of a `Model`, which describes those that its users read.

    Attributes
    ----------
    gauge : Gauge or None
        What finds each image's scale. None if the model keeps to its own.
    other_scales : tuple of float
        Of the further passes for very large or small objects, as multiples of `downscale`.
    probe : Pass or None
        The pass that settled an image's scale, which `find` need not repeat.
    partner : Partner or None
        What it knows of SAM, if that refines its objects.
    why_alone : str
        Why it has no partner.
    """

    settings: Settings
    contrast: Contrast
    detector: Detector
    source: CandidateSource
    downscale: float
    size: float
    fills_image: bool
    quick: bool
    outlines: int
    pixel_size: float | None = None
    gauge: Gauge | None = None
    other_scales: tuple[float, ...] = ()
    probe: Pass | None = field(default=None, repr=False)
    partner: Partner | None = None
    why_alone: model_file.WhyAlone = "untried"
    built_on: model_file.BuiltOn | None = None
    amount: float = 0
    classes: tuple[ObjectClass, ...] = ()
    classifier: Classifier | None = None
    inner: Self | None = None

    @classmethod
    def from_file(cls, file: model_file.File) -> Self:
        """The model in a file, with the one for the objects inside its own."""
        manifest, arrays = model_file.unpack(file)
        model = cls._of_level(manifest, arrays)
        if "inner" not in arrays:
            return model
        inner = cls._of_level(
            *model_file.unpack(io.BytesIO(stored_array(arrays, "inner", np.uint8, (None,)).data))
        )
        if not any(each.inside for each in model.classes):
            raise InputError(
                "the model file is damaged: it has an inner model, but no class lies inside another"
            )
        return replace(model, inner=inner)

    @classmethod
    def _of_level(cls, manifest: model_file.Manifest, arrays: dict[str, np.ndarray]) -> Self:
        settings, channels = manifest.settings, manifest.channels
        contrast = stored_array(arrays, "contrast", np.float64, (3, len(channels)))
        if max(channels) >= manifest.image_channels or (contrast[:2] <= 0).any():
            raise InputError("the model file is damaged: its channels and their contrast do not fit")
        source = manifest.source or source_name(settings)
        if source not in SOURCES:
            raise InputError(
                f"the model finds objects by {source!r}, from a newer Edgewise: upgrade to open it"
            )
        size, fills_image = manifest.size / manifest.step, manifest.fills_image
        detector = METHODS[settings.method].detector.from_arrays(arrays, settings, len(channels))
        own = SOURCES[source].from_arrays(arrays, size, fills_image)
        return cls(
            **{name: getattr(manifest, name) for name in _STATED},
            contrast=Contrast(channels, manifest.image_channels, *contrast),
            detector=detector,
            source=own,
            downscale=manifest.step,
            gauge=Gauge.from_arrays(
                arrays, detector, own, settings, channels=len(channels), size=size, fills_image=fills_image
            ),
            classes=checked(manifest.classes),
            classifier=Classifier.from_arrays(arrays, manifest.classifier) if manifest.classifier else None,
            partner=Partner.from_arrays(arrays) if manifest.pretrained == "used" else None,
            why_alone="untried" if manifest.pretrained == "used" else manifest.pretrained,
        )

    def _manifest(self) -> model_file.Manifest:
        source = next(name for name, kind in SOURCES.items() if type(self.source) is kind)
        return model_file.Manifest(
            **{name: getattr(self, name) for name in _STATED},
            format="edgewise-model",
            version=model_file.VERSION,
            image_channels=self.contrast.image_channels,
            channels=self.contrast.channels,
            step=self.downscale,
            pretrained="used" if self.partner else self.why_alone,
            source=None if source == source_name(self.settings) else source,
            classes=self.classes,
            classifier=self.classifier.description() if self.classifier else None,
        )

    @cached_property
    def _packed(self) -> bytes:
        contrast = np.array([self.contrast.span, self.contrast.clarity, self.contrast.middle])
        arrays = self.detector.to_arrays() | self.source.to_arrays() | {"contrast": contrast}
        if self.gauge:
            arrays |= self.gauge.to_arrays(self.detector, self.source)
        if self.partner:
            arrays |= self.partner.to_arrays()
        if self.classifier:
            arrays |= self.classifier.to_arrays()
        if self.inner:
            arrays["inner"] = np.frombuffer(self.inner._packed, np.uint8)
        return model_file.pack(self._manifest(), arrays)
