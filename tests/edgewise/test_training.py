from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy import ndimage
from skimage import draw

import edgewise
from edgewise import Annotation, InputError, geometry, synthetic
from edgewise.measuring.accuracy import overlaps, score_labels


def ap50(model, pixels, labels):
    return score_labels([(labels, model.segment(pixels))])["ap50"]


def quick(pixels, drawn, **options):
    return edgewise.train([pixels], [drawn], quick=True, **options)


def discs(shape, circles, seed=0, *, level=150):
    labels = np.zeros(shape, np.int32)
    for label, (row, col, radius) in enumerate(circles, 1):
        labels[draw.disk((row, col), radius, shape=shape)] = label
    clean = 40 + (level - 40) * ndimage.gaussian_filter((labels > 0) * 1.0, 1)
    return (clean + np.random.default_rng(seed).normal(0, 5, shape)).clip(0, 255).astype(np.uint8), labels


def test_finds_the_objects_of_an_unseen_image(model):
    assert ap50(model, *synthetic.cells(seed=5)) > 0.85
    assert not model.fills_image


@pytest.mark.parametrize(("generate", "filled"), [(synthetic.cells, False), (synthetic.grains, True)])
def test_one_tracing_is_enough(generate, filled):
    pixels, labels = generate()
    model = quick(pixels, synthetic.rough_tracings(labels, 1))
    assert model.fills_image == filled
    assert ap50(model, pixels, labels) > 0.7


def test_the_full_model_fills_an_image_of_grains():
    pixels, labels = synthetic.grains()
    model = edgewise.train([pixels], [synthetic.rough_tracings(labels, 8)])
    unseen, truth = synthetic.grains(seed=1)
    assert ap50(model, unseen, truth) > 0.85
    assert model.segment(unseen).all()


def test_colour_needs_no_background_strokes():
    pixels, labels = synthetic.pebbles()
    assert ap50(quick(pixels, synthetic.rough_tracings(labels, 12)), *synthetic.pebbles(seed=1)) > 0.7


def test_touching_objects_come_apart_though_only_free_ones_were_traced():
    free = [(40 + 60 * i, 40 + 60 * j, 14 + i + j) for i in range(3) for j in range(3)]
    pixels, labels = discs((200, 200), free)
    pairs = [(row, col + side, 15) for row in (40, 100, 160) for col in (50, 140) for side in (-13, 13)]
    assert ap50(quick(pixels, synthetic.rough_tracings(labels, 9)), *discs((200, 200), pairs, 1)) == 1


def test_objects_from_10_to_500_pixels_across_in_one_image():
    def scene(seed):
        row = [(620, 30 + 45 * index, 5 + index % 3 * 5) for index in range(16)]
        return discs((660, 800), [(290, 280, 250), (110 + 200 * seed, 680, 80), (480, 680, 40), *row], seed)

    pixels, labels = scene(0)
    drawn = synthetic.rough_tracings(labels * (labels <= 10), 10, wobble=0.7, shift=1)
    assert ap50(quick(pixels, drawn), *scene(1)) == 1


@pytest.mark.parametrize("level", [150, 0], ids=["bright", "dark"])
def test_an_empty_image_gives_nothing_and_a_nearly_empty_one_no_crowd(level):
    pixels, labels = discs(
        (200, 200), [(40 + 60 * i, 40 + 60 * j, 14) for i in range(3) for j in range(3)], level=level
    )
    model = quick(pixels, synthetic.rough_tracings(labels, 6))
    assert model.segment(discs((300, 300), [])[0]).max() == 0
    assert model.segment(np.full((50, 50), 40, np.uint8)).max() == 0
    assert ap50(model, *discs((700, 700), [(300, 300, 14)], level=level)) == 1


@pytest.mark.parametrize(
    "convert", [lambda p: p.astype(np.uint16) * 200, lambda p: p * 1e-9, lambda p: np.dstack([p] * 3)]
)
def test_other_units_and_grey_saved_as_colour_give_the_same_objects(scene, model, convert):
    pairs = overlaps(model.segment(scene.image), model.segment(convert(scene.image.pixels[..., 0])))
    assert (pairs.iou > 0.98).sum() == len(pairs.true_ids) == len(pairs.found_ids)


def test_pixels_that_are_not_numbers_do_no_harm(scene, model):
    pixels = scene.image.pixels.astype(np.float32)
    pixels[::50, ::50], pixels[3, 3] = np.nan, np.inf
    assert ap50(model, pixels, scene.labels) > 0.85


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (40, 1)])
def test_a_tiny_image_gives_labels_of_its_shape(model, shape):
    assert np.array_equal(model.segment(np.full(shape, 20, np.uint8)), np.zeros(shape))


def test_the_same_work_in_any_order_of_images_gives_the_same_model():
    images, truths = zip(*(synthetic.cells((128, 128), seed) for seed in range(3)), strict=True)
    drawn = [synthetic.rough_tracings(truths[0], 3), synthetic.rough_tracings(truths[1], 3), []]
    first, second = (
        edgewise.train(images, drawn, quick=True),
        edgewise.train(images[1::-1], drawn[1::-1], quick=True),
    )
    assert first.fingerprint == second.fingerprint


def test_learns_from_the_chosen_channels_only(scene, tracings, model):
    noise = np.random.default_rng(0).integers(0, 255, scene.image.pixels.shape, np.uint8)
    both = np.dstack([noise, scene.image.pixels])
    assert np.array_equal(quick(both, tracings, channels=[1]).segment(both), model.segment(scene.image))


def test_rejecting_shapes_makes_such_shapes_more_doubtful():
    large = [(30, 30 + 45 * index, 16) for index in range(5)]
    pixels, labels = discs((130, 240), large + [(75 + 30 * (i % 2), 20 + 20 * i, 9) for i in range(11)])
    shapes = list(geometry.vectorize(labels, smooth=True).values())
    outlines = [Annotation(shape, origin="accepted") for shape in shapes[:5]]
    rejected = [Annotation(shape, origin="rejected") for shape in shapes[5:]]
    before, after = (quick(pixels, drawn).segment(pixels).max() for drawn in (outlines, outlines + rejected))
    assert (before, after) == (16, 5)


def test_boundaries_are_thin_and_point_across_the_outline():
    pixels, labels = discs((160, 160), [(40, 40, 15), (40, 110, 15), (110, 80, 15)])
    strength, angle = quick(pixels, synthetic.rough_tracings(labels, 3)).boundaries(pixels)
    points = np.argwhere(strength[85:, :] > 0.5) - (25, 80)
    assert 2 * np.pi * 15 * 0.85 < len(points) < 2 * np.pi * 15 * 1.35
    assert np.abs(np.linalg.norm(points, axis=1) - 15).max() < 1.2
    assert np.abs(np.cos(angle[85:][strength[85:] > 0.5] - np.arctan2(*points.T))).min() > 0.9


@pytest.mark.parametrize(
    ("drawn", "options", "message"),
    [
        ([], {}, "nothing is traced"),
        ([Annotation(shapely.box(9, 9, 40, 40), origin="proposed")], {}, "nothing is traced"),
        ([Annotation(shapely.box(0, 0, 256, 256))], {}, "no outline shows a boundary"),
        ([Annotation(shapely.box(9, 9, 40, 40))], {"channels": [2]}, "no channel 2"),
        ([Annotation(shapely.box(9, 9, 40, 40))], {"method": "magic"}, "setting method"),
    ],
)
def test_what_cannot_be_learned_from_is_refused_in_words(scene, drawn, options, message):
    with pytest.raises(InputError, match=message):
        quick(scene.image, drawn, **options)


def test_an_image_with_other_channels_is_refused(model):
    with pytest.raises(InputError, match="has 2 channels, but the traced images have 1"):
        model.segment(np.zeros((20, 20, 2)))


def test_annotations_on_a_plane_teach_from_that_plane(scene, tracings, model):
    stack = replace(scene.image, source=np.stack([0 * scene.image.pixels, scene.image.pixels]))
    assert quick(stack, [replace(each, plane=1) for each in tracings]).fingerprint == model.fingerprint
