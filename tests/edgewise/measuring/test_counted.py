from dataclasses import replace

import numpy as np
import pytest
import shapely

from edgewise.annotations import Annotation
from edgewise.geometry import rasterize
from edgewise.image import as_image
from edgewise.measuring.counted import counted_objects
from edgewise.measuring.measurement import measure_annotations, measure_labels


def test_only_outlines_and_proposals_that_own_a_pixel_on_the_plane_are_objects():
    annotations = [
        Annotation(shapely.box(2, 2, 6, 6), name="covered"),
        Annotation(shapely.box(1, 1, 8, 8), name="outline"),
        Annotation(shapely.box(10, 1, 14, 8), origin="rejected"),
        Annotation(shapely.box(10, 10, 14, 14), plane=1),
        Annotation(shapely.box(32, 2, 36, 6), name="excluded"),
        Annotation(shapely.box(25, 10, 35, 14), origin="proposed", name="cut"),
        Annotation(shapely.box(20.6, 2, 20.9, 9), name="between the pixel centres"),
        Annotation(shapely.box(30, 0, 40, 20), "excluded"),
        Annotation(shapely.box(0, 0, 40, 20), "excluded", plane=1),
    ]
    counted = counted_objects(annotations, as_image(np.zeros((20, 40))))
    assert {index: each.name for index, each in counted.items()} == {1: "outline", 5: "cut"}
    assert counted[5].geometry.equals(shapely.box(25, 10, 30, 14))
    assert counted_objects([], as_image(np.zeros((20, 40)))) == {}


def test_a_data_bar_is_an_excluded_region():
    image = replace(as_image(np.zeros((20, 40))), data_bar=5)
    boxes = [shapely.box(2, 16, 6, 19), shapely.box(10, 10, 14, 18)]
    assert list(counted_objects([*map(Annotation, boxes)], image)) == [1]
    objects = measure_labels(image, rasterize(boxes, image.shape)).objects
    assert (objects["area"].tolist(), objects["on_border"].tolist()) == ([20], [True])


@pytest.mark.parametrize("seed", range(3))
def test_the_label_image_of_the_counted_objects_is_what_is_measured(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 80, (150, 2))), rng.uniform(0.2, 12, 150))
    region = shapely.Polygon(rng.uniform(0, 80, (3, 2)))
    annotations = [*map(Annotation, discs), Annotation(region, "excluded")]
    counted = counted_objects(annotations, as_image(np.zeros((70, 80))))

    painted = rasterize([*discs, region], (70, 80))
    assert [index + 1 for index in counted] == sorted(set(painted.flat) - {0, 151})
    labels = rasterize([each.geometry for each in counted.values()], (70, 80))
    measured = measure_annotations(np.zeros((70, 80)), annotations).objects
    assert measured["object"].tolist() == list(range(1, len(counted) + 1))
    assert measured["area"].tolist() == np.bincount(labels.ravel())[1:].tolist()
