"""From images and annotations to a model."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import shapely

from edgewise.annotated_plane import AnnotatedPlane, Annotations, Images, annotated_planes_of
from edgewise.annotations import Annotation
from edgewise.building_on import build_on, check_images, settings_on
from edgewise.class_training import (
    all_classes,
    check_thresholds,
    inherited,
    levels,
    with_classes,
    with_interiors,
)
from edgewise.classes import ObjectClass, marked
from edgewise.errors import InputError
from edgewise.image.channels import narrow_channels
from edgewise.image.contrast import Contrast
from edgewise.image.magnification import magnification, traced_sizes
from edgewise.learning.copy_paste import copy_paste_examples
from edgewise.learning.detector import Detector, Example, Maps, TrainingData
from edgewise.learning.training_patches import check_boundaries, examples_of
from edgewise.methods import METHODS, SOURCES, source_name
from edgewise.model import Model
from edgewise.objects import layout
from edgewise.objects.candidate_scorer import most_telling
from edgewise.objects.merge_tree import MergeTree
from edgewise.objects.passes import COARSE
from edgewise.objects.scale_gauge import Gauge, Spot
from edgewise.partner_training import fit_partner
from edgewise.pretrained.loading import require_sam, sam_if_available
from edgewise.runtime.progress import Progress, cancellable, part_of, silent
from edgewise.runtime.threads import parallel_map, serial_blas
from edgewise.settings import Settings, choose_settings
from edgewise.snapper import snap

PIXELS = 500_000
"""The working pixels that a model learns from, but for the full default one."""

_THOROUGH_PIXELS = 4_000_000
_TYPICAL = (32, 128), (32, 44)  # pixels across a typical object, and the working pixels that it is given
_SMALL = 12  # the fewest working pixels across a small object
_DRAFT = 0.65  # the quick model works this much smaller,
_MANY = 20  # once there are enough outlines to slow it down
_GAUGED_IMAGES = 4
_OF_TRACED = 0.55  # of the traced objects' score, which an inner object must reach


@serial_blas()
def train(
    images: Images,
    annotations: Annotations,
    *,
    classes: Iterable[ObjectClass] = (),
    base: Model | None = None,
    settings: Settings | None = None,
    quick: bool = False,
    progress: Progress = silent,
    **options: object,
) -> Model:
    """A model that finds objects like the annotated ones. Rough tracings are snapped first.

    Parameters
    ----------
    images : list of Image, or of (H, W) or (H, W, C) ndarray
    annotations : list of lists of Annotation
        One list for each image.
    classes : list of ObjectClass, optional
        Needed only to set a threshold or a colour, or to say what lies inside what where the outlines
        do not plainly show it. The outlines' other classes are added.
    base : Model, optional
        A model to refine, which keeps what it knows. Settings that are left at their defaults are its own.
    settings : Settings, optional
    quick : bool
        Train the model that the browser shows first.
    progress : callable, optional
        Called with the share that is done, from 0 to 1. It can stop the training by raising.
    **options
        Fields of `Settings`, such as `method="forest"`.

    Examples
    --------
    >>> from edgewise import synthetic
    >>> pixels, truth = synthetic.cells()
    >>> model = edgewise.train([pixels], [synthetic.rough_tracings(truth, 5)], quick=True)
    >>> unseen, _ = synthetic.cells(seed=1)
    >>> bool(model.segment(unseen).max() > 10)
    True
    """
    with cancellable(progress) as report:
        settings = choose_settings(settings, options)
        if base:
            settings = settings_on(base, settings)
            check_images(base, (annotated.image for annotated in annotated_planes_of(images, annotations)))
            classes = {each.name: each for each in (*base.classes, *classes)}.values()
        classes = all_classes(annotations, classes)
        check_thresholds(images, classes)
        if settings.pretrained == "on" and not quick:
            require_sam(part_of(report, 0, 0.05))  # so that a refusal comes before the work
        snapping = settings.model_copy(update={"pretrained": "off"}) if quick else settings
        drawn = [marked(each, classes) for each in annotations]
        snapped = snap(images, drawn, settings=snapping, progress=part_of(report, 0, 0.05))
        outer, inner = levels(snapped)
        if base and not inner and any(each.inside and each.is_outline for some in snapped for each in some):
            raise InputError("only objects that lie inside others are traced: trace one that holds them, too")
        share = 0.6 if inner else 1
        model = _train_level(images, outer, base, settings, quick, part_of(report, 0.05, share))
        if inner:
            inner = with_interiors(model, images, outer, inner)
            model = _with_inner(model, images, inner, part_of(report, share, 1))
        model = with_classes(inherited(model), images, snapped, classes)
        report(1)
        return model


def _train_level(
    images: Images,
    snapped: Annotations,
    base: Model | None,
    settings: Settings,
    quick: bool,
    progress: Progress,
) -> Model:
    tries_sam = settings.wants_sam and not quick
    model = _train(images, snapped, base, settings, quick, part_of(progress, 0, 0.5 if tries_sam else 1))
    # A base has settled whether SAM helps, unless the images are of a new look.
    is_settled = model.built_on and not model.built_on.new_look and settings.pretrained != "on"
    if tries_sam and not (model.partner or is_settled):
        return _with_partner(model, images, snapped, base, part_of(progress, 0.5, 1))
    return model


def _with_inner(model: Model, images: Images, snapped: Annotations, progress: Progress) -> Model:
    """Add the model of the inner objects. From then on its scale follows that of the outer ones."""
    settings = model.settings.model_copy(update={"pretrained": "off", "layout": "background"})
    inner = _train(images, snapped, model.inner, settings, model.quick, progress)
    inner = _stricter(inner, annotated_planes_of(images, snapped))
    factor = inner.pixel_size / model.pixel_size if inner.pixel_size and model.pixel_size else 1
    inner = replace(inherited(inner).scaled(factor), pixel_size=model.pixel_size, other_scales=())
    return replace(model, inner=inner)


def _stricter(model: Model, planes: Sequence[AnnotatedPlane]) -> Model:
    """The model without objects that score far below the traced ones, as the mottle within a cell does."""
    if type(tree := model.source) is not MergeTree:
        return model
    rng, scores = np.random.default_rng(model.settings.seed), list[float]()
    examples = most_telling(
        examples_of(planes, model.contrast, model.downscale, model.pixel_size, PIXELS, rng)
    )
    for example, maps in zip(examples, maps_of(model.detector, examples), strict=True):
        labels, quality = tree.objects(maps)
        scores += np.r_[0, quality][labels[example.labels > 0]].tolist()
    worth = max(tree.scorer.worth, _OF_TRACED * float(np.median(scores or 0)))
    return replace(model, source=replace(tree, scorer=replace(tree.scorer, worth=worth)))


def _with_partner(
    model: Model, images: Images, snapped: Annotations, base: Model | None, progress: Progress
) -> Model:
    is_asked_for = model.settings.pretrained == "on"

    def train_without(hidden: list[Annotation]) -> Model | None:
        ids = set(map(id, hidden))
        rest = [
            [each for each in drawn if id(each) not in ids and each.kind != "complete"] for drawn in snapped
        ]
        with suppress(InputError):  # Too little may be left.
            return _train(images, rest, base, model.settings, True, silent)
        return None

    if not sam_if_available(part_of(progress, 0, 0.2)):
        return replace(model, why_alone="unavailable")
    planes = annotated_planes_of(images, snapped)
    partner = fit_partner(model, planes, None if is_asked_for else train_without, part_of(progress, 0.2, 1))
    progress(1)
    return replace(model, partner=partner, why_alone="untried" if partner else "no help")


def _train(
    images: Images,
    snapped: Annotations,
    base: Model | None,
    settings: Settings,
    quick: bool,
    progress: Progress,
) -> Model:
    planes, fitting = annotated_planes_of(images, snapped), part_of(progress, 0, 0.95)
    model = (
        build_on(base, planes, settings, quick, fitting) if base else _fit(planes, settings, quick, fitting)
    )
    keeps_scale = model.built_on and not model.built_on.new_look
    if METHODS[settings.method].staged and type(model.source) is MergeTree and not (quick or keeps_scale):
        gauge = Gauge.fit(
            _traced_spots(model, planes), model.detector, model.source, part_of(progress, 0.95, 1)
        )
        model = replace(model, gauge=gauge, other_scales=(COARSE,))
    progress(1)
    return replace(model, why_alone="off") if settings.pretrained == "off" else model


def _fit(
    annotated_planes: Sequence[AnnotatedPlane], settings: Settings, quick: bool, progress: Progress
) -> Model:
    drawn = [
        (annotated.image, outline) for annotated in annotated_planes for outline in annotated.shapes("object")
    ]
    sizes, pixel_size = traced_sizes(drawn)
    outlines, size = len(sizes), float(np.median(sizes))
    method = METHODS[settings.method]
    thorough = method.staged and not quick
    downscale = _working_downscale(sizes, draft=method.staged and quick and outlines >= _MANY)

    rng = np.random.default_rng(settings.seed)
    channels = narrow_channels(settings.channels, drawn)
    contrast = Contrast.fit([annotated.image for annotated in annotated_planes], channels, drawn)
    examples = examples_of(
        annotated_planes, contrast, downscale, pixel_size, _THOROUGH_PIXELS if thorough else PIXELS, rng
    )
    check_boundaries(examples)
    progress(0.2)

    data = TrainingData(examples, settings, rng, outlines, size / downscale, quick=quick)
    arrangement = layout.evident(examples, outlines, settings)
    if arrangement is None and thorough:  # Ask a quick detector that was taught that objects stand apart.
        pilot = method.detector.fit(replace(data, quick=True), part_of(progress, 0.2, 0.3))
        arrangement = layout.as_seen(
            examples, maps_of(pilot, examples, part_of(progress, 0.3, 0.4)), outlines, settings
        )
    contacts = contacts_for(examples, outlines, rng) if method.staged and arrangement == "apart" else []
    data = replace(data, examples=examples + contacts, fills_image=arrangement == "filled")
    detector = method.detector.fit(data, part_of(progress, 0.4 if thorough else 0.2, 0.8))

    telling = (examples if thorough else most_telling(examples)) + contacts
    maps = maps_of(detector, telling, part_of(progress, 0.8, 0.9))
    arrangement = arrangement or layout.as_seen(telling, maps, outlines, settings)
    fills_image = arrangement == "filled"
    data = replace(data, examples=telling, fills_image=fills_image, packed=arrangement == "packed")
    source = SOURCES[source_name(settings)].fit(data, maps, part_of(progress, 0.9, 1))
    return Model(
        settings, contrast, detector, source, downscale, size, fills_image, quick, outlines, pixel_size
    )


def _traced_spots(model: Model, annotated_planes: Sequence[AnnotatedPlane]) -> list[Spot]:
    """The most central outline of each of the images that have most outlines."""
    traced = [each for each in annotated_planes if each.shapes("object")]
    spots = []
    for annotated in sorted(traced, key=lambda each: -len(each.shapes("object")))[:_GAUGED_IMAGES]:
        centres = shapely.get_coordinates(shapely.centroid(annotated.shapes("object")))
        x, y = centres[np.linalg.norm(centres - centres.mean(axis=0), axis=1).argmin()]
        downscale = model.downscale * magnification(annotated.image, model.pixel_size)
        spots.append(Spot(model.contrast.stretch(annotated.image), downscale, (x, y)))
    return spots


def contacts_for(examples: Sequence[Example], outlines: int, rng: np.random.Generator) -> list[Example]:
    """Copy-paste examples of objects that touch. None where objects crowd, as real contacts are traced."""
    return (
        copy_paste_examples(examples, min(max(outlines // 4, 2), 12), rng)
        if layout.stand_free(examples)
        else []
    )


def maps_of(detector: Detector, examples: Sequence[Example], progress: Progress = silent) -> list[Maps]:
    """The detector's maps of each example. They are made a few at a time, to report progress in between."""
    maps: list[Maps] = []
    for start in range(0, len(examples), 4):
        progress(start / len(examples))
        maps += parallel_map(lambda example: detector.maps(example.pixels), examples[start : start + 4])
    return maps


def _working_downscale(sizes: Sequence[float], *, draft: bool) -> float:
    """Image pixels per working pixel, for outlines of these diameters."""
    small, median = np.percentile(sizes, [15, 50]).tolist()
    typical = float(np.interp(median, *_TYPICAL)) * (_DRAFT if draft else 1)
    return round(max(min(median / typical, small / _SMALL), 1), 2)
