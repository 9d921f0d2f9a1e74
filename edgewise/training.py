"""From images and annotations to a model."""

from collections.abc import Sequence

import numpy as np

from edgewise import curves
from edgewise.contrast import Contrast
from edgewise.errors import InputError
from edgewise.learning.collage import collages
from edgewise.learning.detector import Detector, Example
from edgewise.learning.examples import examples_of
from edgewise.learning.experts import Experts
from edgewise.learning.forest import BoundaryForest
from edgewise.learning.learner import StencilNetwork
from edgewise.model import Model
from edgewise.objects import layout
from edgewise.objects.candidates import basins_of, candidates_of
from edgewise.objects.judge import Judge
from edgewise.progress import Progress, part_of, silent
from edgewise.settings import Settings, choose_settings
from edgewise.sheets import Annotations, Images, sheets_of
from edgewise.snapping.snapper import snap
from edgewise.threads import parallel_map, serial_blas

_TYPICAL = (32, 128), (32, 44)  # pixels across a typical object, and the working pixels that it is given
_SMALL = 12  # and at least this many across a small one
_PIXELS = 800_000  # working pixels to learn from
_THOROUGH_PIXELS = 4_000_000
_JUDGED_PIXELS = 300_000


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
        Train the model that the browser shows first.
    options
        Fields of `Settings`, such as `method="forest"`.
    """
    settings = choose_settings(settings, options)
    sheets = sheets_of(
        images, snap(images, annotations, settings=settings, progress=part_of(progress, 0, 0.1))
    )
    sizes = [curves.diameter(outline) for sheet in sheets for outline in sheet.shapes("object")]
    if not sizes:
        raise InputError("nothing is traced yet: draw round at least one object")
    small, size = np.percentile(sizes, [15, 50]).tolist()
    step = round(max(min(size / float(np.interp(size, *_TYPICAL)), small / _SMALL), 1), 2)

    rng = np.random.default_rng(settings.seed)
    contrast = Contrast.fit([sheet.image for sheet in sheets], settings.channels)
    budget = _THOROUGH_PIXELS if settings.method == "auto" and not quick else _PIXELS
    examples = examples_of(sheets, contrast, step, budget, rng)
    if not any(len(example.edge_points) and example.labels.any() for example in examples):
        raise InputError("no outline shows a boundary: trace an object that is not excluded or all edge")
    progress(0.2)

    filled = (
        layout.evident(examples, len(sizes)) if settings.layout == "auto" else settings.layout == "filled"
    )
    detector: Detector
    if settings.method == "auto":
        if filled is None and not quick:
            pilot = StencilNetwork.fit(examples, len(sizes), False, True, rng, part_of(progress, 0.2, 0.3))
            filled = layout.has_no_gaps(examples, [pilot.maps(each.pixels) for each in examples], len(sizes))
        examples += _contacts(examples, len(sizes), rng) if filled is False else []
        detector = StencilNetwork.fit(
            examples, len(sizes), bool(filled), quick, rng, part_of(progress, 0.3, 0.8)
        )
    else:
        detector = (BoundaryForest if settings.method == "forest" else Experts).fit(examples, settings, rng)
        # The papers' maps are slow, and below they serve only to tell the layout and to rank doubts.
        examples.sort(key=lambda example: -len(example.edge_points))
        areas = np.cumsum([example.labels.size for example in examples])
        examples = examples[: max(int(np.searchsorted(areas, _JUDGED_PIXELS)), 1)]
    progress(0.8)

    maps = parallel_map(lambda example: detector.maps(example.pixels), examples)
    fills_image = layout.has_no_gaps(examples, maps, len(sizes)) if filled is None else filled
    candidates = parallel_map(lambda each: candidates_of(each, basins_of(each, fills_image)), maps)
    progress(0.9)
    judge = Judge.fit(list(zip(candidates, examples, strict=True)), size / step)
    progress(1)
    return Model(settings, contrast, detector, judge, step, size, fills_image, quick, len(sizes))


def _contacts(examples: Sequence[Example], outlines: int, rng: np.random.Generator) -> list[Example]:
    """Collages, if objects stand free. Where they crowd, the examples show real contacts."""
    return collages(examples, min(max(outlines // 4, 2), 12), rng) if layout.stand_free(examples) else []
