"""From images and annotations to a model."""

import numpy as np

from edgewise import curves
from edgewise.contrast import Contrast
from edgewise.errors import InputError
from edgewise.learning.examples import examples_of
from edgewise.learning.learner import StencilNetwork
from edgewise.model import Model, detector_type
from edgewise.progress import Progress, silent
from edgewise.settings import Settings, choose_settings
from edgewise.sheets import Annotations, Images, sheets_of
from edgewise.snapping.snapper import snap
from edgewise.threads import serial_blas

_WORKING_SIZE = 26  # pixels across a typical object


def train(
    images: Images,
    annotations: Annotations,
    *,
    settings: Settings | None = None,
    quick: bool = False,
    progress: Progress = silent,
    **options: object,
) -> Model:
    """Snap the rough tracings, and learn to find objects like them."""
    settings = choose_settings(settings, options)
    sheets = sheets_of(images, snap(images, annotations, settings=settings))
    sizes = [curves.diameter(outline) for sheet in sheets for outline in sheet.shapes("object")]
    if not sizes:
        raise InputError("nothing is traced yet: draw round at least one object")
    size = float(np.median(sizes))
    step = max(size / _WORKING_SIZE, 1.0)
    rng = np.random.default_rng(settings.seed)
    contrast = Contrast.fit([sheet.image for sheet in sheets], settings.channels)
    examples = examples_of(sheets, contrast, step, 1_000_000, rng)
    with serial_blas():
        if settings.method == "auto":
            detector = StencilNetwork.fit(examples, quick, rng, progress)
        else:
            detector = detector_type(settings).fit(examples, settings, rng)
    return Model(settings, contrast, detector, step, size, settings.layout == "filled", quick, len(sizes))
