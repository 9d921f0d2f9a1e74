import io
import pickle

import numpy as np
import PIL.Image
import pytest
import shapely

import edgewise
from edgewise import Annotation
from edgewise.image import Image
from edgewise.linking.stack import LinkedStack


def test_labels_show_as_a_picture_and_are_a_plain_array_otherwise(model, scene):
    labels = model.segment(scene.image)
    picture = np.asarray(PIL.Image.open(io.BytesIO(labels._repr_png_())))
    assert ((np.ptp(picture, axis=2) > 0) == (labels > 0))[:200].all()  # above the scale bar
    assert type(labels.max()) is np.int32 and labels[:10]._repr_png_() is None
    assert type(labels > 0) is type(pickle.loads(pickle.dumps(labels))) is np.ndarray
    labels *= 0
    assert not np.ptp(np.asarray(PIL.Image.open(io.BytesIO(labels._repr_png_()))), axis=2).any()


def test_outlines_are_measured_with_their_classes_and_without_what_is_excluded():
    drawn = [
        Annotation(shapely.box(5, 5, 25, 15), origin="imported", class_name="<b>"),
        Annotation(shapely.box(30, 5, 32, 7), origin="imported"),
        Annotation(shapely.box(40, 5, 50, 15), origin="imported"),
        Annotation(shapely.box(38, 0, 60, 40), "excluded"),
    ]
    table = edgewise.measure(np.ones((40, 60, 2)), drawn, pixel_size=(2, 1), unit="mm", min_size=4)
    assert [table[name].tolist() for name in ("class", "area", "unit", "total_2")] == [
        ["<b>"],
        [400],
        ["mm"],
        [200],
    ]
    assert "data:image/png" in (page := table._repr_html_()) and "&lt;b&gt;" in page


@pytest.mark.parametrize(("pages", "column", "value"), [("z", "volume", 300), ("time", "mean_area", 100)])
def test_a_stack_gives_a_row_for_each_object_through_its_planes(pages, column, value):
    labels = np.zeros((5, 30, 40), np.uint32)
    labels[1:4, 5:15, 5:15] = 7
    image = Image(labels[..., None], time_points=5 if pages == "time" else 1)
    table = edgewise.measure(image, LinkedStack(image, pages, labels))
    assert (table["object"].tolist(), table[column].tolist()) == ([7], [value])


def test_no_objects_give_empty_columns(scene):
    table = edgewise.measure(scene.image, scene.labels * 0)
    assert list(table) == list(edgewise.measure(scene.image, scene.labels))
    assert {column.shape for column in table.values()} == {(0,)}


@pytest.mark.parametrize("given", [{"unit": "um"}, {"pixel_size": 1}, {"pixel_size": -1, "unit": "um"}])
def test_a_unit_and_a_pixel_size_need_each_other(scene, given):
    with pytest.raises(edgewise.InputError, match="pixel_size"):
        edgewise.measure(scene.image, scene.labels, **given)
