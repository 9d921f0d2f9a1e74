import numpy as np
import PIL.Image
import pytest
import tifffile
from shapely import Point

from edgewise.errors import InputError
from edgewise.formats import masks
from edgewise.formats.annotations import read_annotations
from edgewise.geometry import rasterize
from edgewise.image import Image

LABELS = np.array([[0, 1, 1, 0], [2, 0, 0, 1]], np.uint8)


def test_large_labels_are_painted_written_and_read_by_window(tmp_path, monkeypatch):
    monkeypatch.setattr(masks, "_WHOLE_PIXELS", 1000)
    discs = [Point(xy).buffer(60) for xy in np.random.default_rng(0).uniform(0, 700, (40, 2))]
    expected = rasterize(discs, (600, 700))
    masks.write_labels(tmp_path / "a.tif", masks.Painted(discs, expected.shape))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.pages.first.is_tiled
        assert np.array_equal(tiff.asarray(), expected)
    opened = masks.open_labels(tmp_path / "a.tif")
    assert not isinstance(opened, np.ndarray)
    assert np.array_equal(opened[500:550], expected[500:550])
    assert np.array_equal(masks.Painted(discs, expected.shape)[5::4, 9:300:4], expected[5::4, 9:300:4])


def test_palette_indices_are_the_labels(tmp_path):
    picture = PIL.Image.fromarray(LABELS)
    picture.putpalette([9, 9, 9, 255, 0, 0, 255, 0, 0])
    picture.save(tmp_path / "a.png")
    assert np.array_equal(masks.read_labels(tmp_path / "a.png"), LABELS)


def test_grey_labels_saved_as_rgb_keep_their_values(tmp_path):
    PIL.Image.fromarray(LABELS).convert("RGB").save(tmp_path / "a.png")
    assert np.array_equal(masks.read_labels(tmp_path / "a.png"), LABELS)


def test_colours_on_white_have_a_white_background(tmp_path):
    colours = np.array([(255, 255, 255), (255, 0, 0), (0, 0, 255)], np.uint8)
    PIL.Image.fromarray(colours[LABELS]).save(tmp_path / "a.png")
    assert np.array_equal(masks.read_labels(tmp_path / "a.png") > 0, LABELS > 0)


@pytest.mark.parametrize("paint", [(0, 0, 0), (255, 255, 255), (0,)])
def test_paint_on_a_transparent_layer_is_a_mask(tmp_path, paint):
    colours = np.array([(*paint, 0), (*paint, 255), (*paint, 255)], np.uint8)
    PIL.Image.fromarray(colours[LABELS]).save(tmp_path / "a.png")
    assert masks.read_labels(tmp_path / "a.png").tolist() == [[0, 1, 1, 0], [2, 0, 0, 3]]


def test_plain_numpy_array_is_a_mask(tmp_path):
    np.save(tmp_path / "a.npy", LABELS.astype(np.int64))
    assert np.array_equal(masks.read_labels(tmp_path / "a.npy"), LABELS)


def test_stack_of_masks_gives_each_plane_its_objects(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.stack([LABELS * 0, LABELS]), imagej=True, metadata={"axes": "ZYX"}
    )
    stack = Image(np.zeros((2, 2, 4, 1)), plane=1)
    assert [each.plane for each in read_annotations(tmp_path / "a.tif", stack, finished=False)] == [1, 1]
    assert np.array_equal(masks.open_labels(tmp_path / "a.tif", stack), LABELS)


def test_negative_labels_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS.astype(np.int16) - 1)
    with pytest.raises(InputError, match="from -1 to 1"):
        masks.read_labels(tmp_path / "a.tif")


def test_png_refuses_labels_above_16_bits(tmp_path):
    with pytest.raises(InputError, match="cannot hold the label 65536"):
        masks.write_labels(tmp_path / "a.png", np.array([[65536]]))
