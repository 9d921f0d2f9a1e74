"""From images and annotations to a model."""

import numpy as np

from edgewise import curves
from edgewise.contrast import Contrast
from edgewise.errors import InputError
from edgewise.learning.examples import examples_of
from edgewise.learning.learner import StencilNetwork
from edgewise.model import Model, detector_type
from edgewise.objects import layout
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.objects.judge import Judge
from edgewise.progress import Progress, silent
from edgewise.settings import Settings, choose_settings
from edgewise.sheets import Annotations, Images, sheets_of
from edgewise.snapping.snapper import snap
from edgewise.threads import parallel_map, serial_blas

_TYPICAL = 32  # working pixels across a typical object
_SMALL = 12  # and at least this many across a small one
_MINS = 1.0
_QUICK_PIXELS = 800_000
_FULL_PIXELS = 4_000_000


@serial_blas()
def train(
    images: Images,
    annotations: Annotations,
    *,
    settings: Settings | None = None,
    quick: bool = False,
    progress: Progress = silent,
    **options: object,
) -> Model:
    """Snap the rough tracings, and learn to find objects like them.

    Parameters
    ----------
    images : list of Image, or of (H, W) or (H, W, C) ndarray
    annotations : list of lists of Annotation
        One list for each image.
    quick : bool
        Train the model that the browser shows first, which takes about a second.
    options
        Fields of `Settings`, such as `method="forest"`.
    """
    settings = choose_settings(settings, options)
    snapped = snap(images, annotations, settings=settings, progress=lambda share: progress(0.1 * share))
    sheets = sheets_of(images, snapped)
    sizes = [curves.diameter(outline) for sheet in sheets for outline in sheet.shapes("object")]
    if not sizes:
        raise InputError("nothing is traced yet: draw round at least one object")
    small, size = np.percentile(sizes, [15, 50]).tolist()
    step = round(max(min(size / _TYPICAL, small / _SMALL), _MINS), 2)

    rng = np.random.default_rng(settings.seed)
    contrast = Contrast.fit([sheet.image for sheet in sheets], settings.channels)
    examples = examples_of(sheets, contrast, step, _QUICK_PIXELS if quick else _FULL_PIXELS, rng)
    if not any(len(example.edge_points) and example.labels.any() for example in examples):
        raise InputError("no outline shows a boundary: trace an object that is not excluded or all edge")
    progress(0.2)
    if settings.method == "auto":
        detector = StencilNetwork.fit(examples, quick, rng, lambda share: progress(0.2 + 0.6 * share))
    else:
        detector = detector_type(settings).fit(examples, settings, rng)
    progress(0.8)

    maps = parallel_map(lambda example: detector.maps(example.pixels), examples)
    progress(0.9)
    filled = layout.fills_image(examples, maps) if settings.layout == "auto" else settings.layout == "filled"
    candidates = parallel_map(lambda each: candidates_of(each, basins_of(each, filled)), maps)
    judge = Judge.fit(list(zip(candidates, examples, strict=True)), size / step)
    progress(1)
    return Model(settings, contrast, detector, judge, step, size, filled, quick, len(sizes))
