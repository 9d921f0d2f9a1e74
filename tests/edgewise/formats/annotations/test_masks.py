import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage
from shapely import Point

from edgewise.errors import InputError
from edgewise.formats.annotations import masks
from edgewise.formats.annotations.reading import read_annotations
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
    opened = masks.open_with_classes(tmp_path / "a.tif")[0]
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
    assert np.array_equal(masks.open_with_classes(tmp_path / "a.tif", stack)[0], LABELS)


def test_negative_labels_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS.astype(np.int16) - 1)
    with pytest.raises(InputError, match="from -1 to 1"):
        masks.read_labels(tmp_path / "a.tif")


def test_png_refuses_labels_above_16_bits(tmp_path):
    with pytest.raises(InputError, match="cannot hold the label 65536"):
        masks.write_labels(tmp_path / "a.png", np.array([[65536]]))


def discs(radius=11):
    """Nine objects, apart from each other."""
    centres = [(x, y) for x in (25, 60, 95) for y in (25, 60, 95)]
    return rasterize([Point(xy).buffer(radius) for xy in centres], (120, 120))


def saved(values, path):
    PIL.Image.fromarray(np.asarray(values).astype(np.uint8)).save(path)
    return path


BINARY = (discs() > 0) * 255
PALETTE = np.array([(0, 0, 0), (255, 0, 0), (0, 160, 0)])
SAME_OBJECTS = {
    "reused.png": (discs() % 4 + 1) * (discs() > 0),
    "colour for each class.png": PALETTE[(discs() % 2 + 1) * (discs() > 0)],
    "soft.png": ndimage.gaussian_filter(BINARY, 0.8),
    "soft and red.png": ndimage.gaussian_filter(BINARY, 0.8)[..., None] * [1, 0, 0],
    "lossy.jpg": BINARY,
    "lossy and inverted.jpg": 255 - BINARY,
    "black on white.png": 255 - BINARY,
    "numbers on white.png": np.where(discs(), discs(), 255),
    "background is 1.png": discs() + 1,
    "classes 1 and 2.png": (discs() > 0) + 1,
}


@pytest.mark.parametrize("name", SAME_OBJECTS)
def test_a_plain_mask_gives_its_objects_whatever_its_values(tmp_path, name):
    labels = masks.read_labels(saved(SAME_OBJECTS[name], tmp_path / name))
    assert len(np.unique(labels)) == 1 + 9
    assert np.mean((labels > 0) != (BINARY > 0)) < 0.003


def test_a_mask_of_classes_is_refused_with_the_ways_to_read_it(tmp_path):
    path = saved(np.where(discs(8), 1, 2 * (discs() > 0)), tmp_path / "a.png")
    with pytest.raises(InputError, match=r"they are classes.*--mask 1\+2 .*--mask 1 "):
        masks.read_labels(path)
    for meaning, expected in {"1": discs(8), "1+2": discs()}.items():
        labels = masks.read_labels(path, meaning)
        assert len(np.unique(labels)) == 1 + 9
        assert np.array_equal(labels > 0, expected > 0)


def test_grains_between_white_lines_are_asked_about_and_between_black_ones_read(tmp_path):
    lines = np.logical_or.outer(np.arange(90) % 30 == 15, np.arange(90) % 30 == 15)
    assert masks.read_labels(saved(255 * ~lines, tmp_path / "a.png")).max() == 16
    with pytest.raises(InputError, match="either 0 or 255 could be the background"):
        masks.read_labels(saved(255 * lines, tmp_path / "b.png"))
    assert masks.read_labels(tmp_path / "b.png", "0").max() == 16


def test_a_photograph_is_no_mask(tmp_path, scene):
    with pytest.raises(InputError, match="as in a photograph"):
        masks.read_labels(saved(scene.image.pixels[..., 0], tmp_path / "a_mask.png"))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_own_labels_are_never_second_guessed(tmp_path, name):
    in_pieces = SAME_OBJECTS["reused.png"]
    masks.write_labels(tmp_path / name, in_pieces)
    assert np.array_equal(masks.read_labels(tmp_path / name), in_pieces)


@pytest.mark.parametrize(("kept", "is_complete"), [(2, False), (1000, True)])
def test_only_a_mask_of_all_objects_makes_its_image_complete(tmp_path, scene, kept, is_complete):
    path = saved(np.where(scene.labels <= kept, scene.labels, 0), tmp_path / "a.png")
    assert any(each.kind == "complete" for each in read_annotations(path, scene.image)) == is_complete
