from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from shapely import Point, box

from edgewise.annotations import Annotation
from edgewise.formats.overlay import draw_overlay, write_overlay
from edgewise.geometry import rasterize
from edgewise.image import PixelSize, as_image

GREY = as_image(np.full((300, 400, 3), 100, np.uint8))
AREAS = [box(20, 20, 60, 60), Point(200.2, 100.1).buffer(30)]


@pytest.mark.parametrize("longest_side", [400, 150])
def test_labels_and_annotations_draw_the_same(longest_side):
    drawn = draw_overlay(GREY, [Annotation(area) for area in AREAS], longest_side=longest_side)
    assert drawn == draw_overlay(GREY, rasterize(AREAS, GREY.shape), longest_side=longest_side)
    assert drawn.width <= longest_side


def test_objects_are_tinted_and_their_borders_solid(tmp_path):
    write_overlay(tmp_path / "a.png", GREY, rasterize(AREAS, GREY.shape))
    with PIL.Image.open(tmp_path / "a.png") as picture:
        outside, inside, border = np.abs(np.asarray(picture)[40, [10, 40, 20]] - 100.0).sum(axis=1)
    assert outside == 0 < inside < border


def test_scale_bar_has_a_round_length():
    picture = np.asarray(draw_overlay(replace(GREY, pixel_size=PixelSize(0.25, 0.25, "µm")), []))
    assert (picture == 255).all(axis=2).sum(axis=1).max() * 0.25 == 20
