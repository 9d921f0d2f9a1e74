"""From images and annotations to a model."""

from collections.abc import Sequence

import numpy as np

from edgewise import curves
from edgewise.contrast import Contrast
from edgewise.errors import InputError
from edgewise.learning.collage import collages
from edgewise.learning.detector import Detector, Example, Maps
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
_DRAFT = 0.65  # the quick model works this much smaller,
_MANY = 20  # once there are enough outlines to slow it down
_SMALL = 12  # and at least this many across a small one
_PIXELS = 500_000  # working pixels to learn from
_THOROUGH_PIXELS = 4_000_000
_JUDGED_PIXELS = 120_000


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
    draft = quick and settings.method == "auto" and len(sizes) >= _MANY
    typical = float(np.interp(size, *_TYPICAL)) * (_DRAFT if draft else 1)
    step = round(max(min(size / typical, small / _SMALL), 1), 2)

    rng = np.random.default_rng(settings.seed)
    contrast = Contrast.fit([sheet.image for sheet in sheets], settings.channels)
    thorough = settings.method == "auto" and not quick
    examples = examples_of(sheets, contrast, step, _THOROUGH_PIXELS if thorough else _PIXELS, rng)
    if not any(len(example.edge_points) and example.labels.any() for example in examples):
        raise InputError("no outline shows a boundary: trace an object that is not excluded or all edge")
    progress(0.2)

    filled = (
        layout.evident(examples, len(sizes)) if settings.layout == "auto" else settings.layout == "filled"
    )
    detector: Detector
    contacts = []
    if settings.method == "auto":
        if filled is None and not quick:
            pilot = StencilNetwork.fit(examples, len(sizes), False, True, rng, part_of(progress, 0.2, 0.3))
            filled = layout.has_no_gaps(
                examples, _maps(pilot, examples, part_of(progress, 0.3, 0.4)), len(sizes)
            )
        if filled is False and layout.stand_free(examples):  # where objects crowd, contacts are real
            contacts = collages(examples, min(max(len(sizes) // 4, 2), 12), rng)
        detector = StencilNetwork.fit(
            examples + contacts, len(sizes), bool(filled), quick, rng, part_of(progress, 0.4, 0.8)
        )
    else:
        detector = (BoundaryForest if settings.method == "forest" else Experts).fit(examples, settings, rng)

    examples = (examples if thorough else _most_telling(examples)) + contacts
    maps = _maps(detector, examples, part_of(progress, 0.8, 0.9))
    fills_image = layout.has_no_gaps(examples, maps, len(sizes)) if filled is None else filled
    candidates = parallel_map(lambda each: candidates_of(each, basins_of(each, fills_image)), maps)
    progress(0.9)
    judge = Judge.fit(list(zip(candidates, examples, strict=True)), size / step)
    progress(1)
    return Model(settings, contrast, detector, judge, step, size, fills_image, quick, len(sizes))


def _maps(detector: Detector, examples: Sequence[Example], progress: Progress) -> list[Maps]:
    """A few at a time, so that a full training can give way to an edit at once."""
    maps: list[Maps] = []
    for start in range(0, len(examples), 4):
        progress(start / len(examples))
        maps += parallel_map(lambda example: detector.maps(example.pixels), examples[start : start + 4])
    return maps


def _most_telling(examples: Sequence[Example]) -> list[Example]:
    """Enough to fit the judge's few weights: those with rejections, and then those with the most outline."""
    ranked = sorted(examples, key=lambda example: (example.rejected is None, -len(example.edge_points)))
    areas = np.cumsum([example.labels.size for example in ranked])
    return ranked[: np.searchsorted(areas, _JUDGED_PIXELS) + 1]
