"""What does not matter changes nothing: a scale bar, dust, the bit depth and the stated magnification."""

from dataclasses import replace

import numpy as np
import pytest

import edgewise
from benchmarks.nuisances import CHANGES, MICRON, magnified, scale_bar
from benchmarks.sets import precisions_of
from edgewise import InputError, synthetic
from edgewise.image import PixelSize, as_image
from edgewise.image.scale_bars import scale_bars


def ap50(model, scenes):
    return precisions_of(model, scenes)[0]


def dim_cells(seed, **options):
    """Twelve bits in a file of sixteen, where white is twenty times as bright as any cell."""
    pixels, labels = synthetic.cells(seed=seed, dtype=np.uint16, **options)
    return as_image(pixels), labels


def pebbles(seed):
    pixels, labels = synthetic.pebbles(seed=seed)
    return as_image(pixels), labels


def trained(*scenes):
    drawn = [
        synthetic.rough_tracings(labels, 10) + synthetic.background_strokes(labels) for _, labels in scenes
    ]
    return edgewise.train([image for image, _ in scenes], drawn, quick=True)


def in_microns(scene):
    return replace(scene[0], pixel_size=MICRON), scene[1]


@pytest.fixture(scope="module", params=[dim_cells, pebbles])
def task(request):
    model, unseen = trained(in_microns(request.param(0))), [request.param(seed) for seed in (1, 2, 3)]
    return model, unseen, ap50(model, unseen)


@pytest.mark.parametrize("change", ["White bar", "Black bar", "Dust", "Bit depth", "× 0.5", "× 2", "× 4"])
def test_a_change_that_does_not_matter_costs_few_objects(task, change):
    model, unseen, clean = task
    # The speck itself hides an object or passes for one, in each image of about 27.
    allowed = 0.12 if change == "Dust" else 0.05
    assert ap50(model, list(map(CHANGES[change], unseen))) > clean - allowed > 0.55


def test_a_scale_bar_on_the_traced_image_does_not_matter_either():
    model = trained(scale_bar(dim_cells(0), 1))
    assert ap50(model, [dim_cells(1), scale_bar(dim_cells(2), 1)]) > 0.8


def test_a_few_objects_are_not_taken_for_dust():
    assert ap50(trained(dim_cells(0)), [dim_cells(seed, cover=0.03) for seed in (1, 2)]) == 1


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 0), (255, 255, 0)])
def test_a_bar_of_any_pure_colour_is_found_and_nothing_else(colour):
    pixels = synthetic.pebbles()[0]
    assert scale_bars(pixels) == []
    pixels[230:236, 20:80] = colour
    seen = as_image(pixels).window_without_bars(slice(100, 256), slice(30, 256))
    assert not (seen == colour).all(axis=2).any()
    assert np.array_equal(seen[:120], pixels[100:220, 30:])


def test_images_of_two_magnifications_teach_one_model():
    model = trained(in_microns(dim_cells(0)), magnified(dim_cells(1), 3))
    assert ap50(model, [magnified(dim_cells(2), 2), in_microns(dim_cells(3))]) > 0.8


def test_pixel_sizes_that_the_outlines_contradict_are_not_relied_on():
    image, labels = dim_cells(1)
    model = trained(in_microns(dim_cells(0)), (replace(image, pixel_size=PixelSize(1, 1, "mm")), labels))
    assert model.pixel_size is None
    assert ap50(model, [in_microns(dim_cells(2))]) > 0.8


def test_an_absurd_pixel_size_is_refused_and_a_scale_overrules_it():
    model, (image, labels) = trained(in_microns(dim_cells(0))), magnified(dim_cells(1), 2)
    image = replace(image, pixel_size=PixelSize(1, 1, "mm"))
    with pytest.raises(InputError, match="Correct the pixel size"):
        model.segment(image)
    assert ap50(model.scaled(2), [(image, labels)]) > 0.8
