import json
import shutil
import unicodedata
from pathlib import Path

import pytest

from edgewise.batch.traced_folder import on_plane, pair_by_plane
from edgewise.errors import InputError
from edgewise.formats.annotations.pairing import pair, why_unpaired

SAMPLES = Path(__file__).parents[3] / "files/annotations"


def pair_annotations(images, folder, plane=0):
    return on_plane(pair_by_plane(images, folder), plane)


def paired(images, folder):
    """The name of each image's file."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
    return {target.image: file for target, file in pair({name: name for name in images}, files).items()}


def write_coco(path, image_names):
    images = [{"id": id, "file_name": name} for id, name in enumerate(image_names)]
    path.write_text(
        json.dumps({"categories": [{"id": 1, "name": "shapes"}], "images": images, "annotations": []})
    )


@pytest.mark.parametrize(
    ("image", "expected", "others"),
    [
        ("sample.v1.2.png", "sample.v1.2.geojson", ["sample.geojson", "sample.v1.2_labels.tif"]),
        ("IMG_1.JPG", "img_1.zip", ["img_10.zip", "._IMG_1.geojson"]),
        ("a.tif", "a_cp_masks.png", ["a_rois.zip", "a_cp_outlines.txt", "a_seg.npy"]),
        ("a.ome.tif", "a.png", []),
        ("twin.tif", "twin.tif.geojson", ["twin.geojson", "twin.png.geojson"]),
        ("Dünn.png", unicodedata.normalize("NFD", "Dünn.roi"), []),
        ("one_image.png", "one_mask.png", ["two_mask.png"]),
        ("img_01.tif", "mask_01.png", ["mask_02.png"]),
        ("a.png", "a_mask.jpg", []),
    ],
)
def test_file_named_after_the_image_is_found(tmp_path, image, expected, others):
    for name in [expected, *others]:
        (tmp_path / name).write_text("1,1")
    assert pair_annotations({"a": Path("images", image)}, tmp_path)["a"].samefile(tmp_path / expected)
    assert paired(["other.png", image], tmp_path) == {image: expected}


def test_each_plane_takes_its_own_file_or_else_the_images(tmp_path):
    for name in ["a_labels.tif", "a_plane3_labels.tif", "a_planemax_labels.tif"]:
        (tmp_path / name).touch()
    taken = [pair_annotations({"a": Path("a.tif")}, tmp_path, plane)["a"].name for plane in (0, 3, -1)]
    assert taken == ["a_labels.tif", "a_plane3_labels.tif", "a_planemax_labels.tif"]


def test_image_is_not_its_own_mask(tmp_path):
    (tmp_path / "a.png").touch()
    assert pair_annotations({"a": tmp_path / "a.png"}, tmp_path) == {}


def test_file_in_a_folder_named_like_other_images_is_not_taken(tmp_path):
    (tmp_path / "day1").mkdir()
    (tmp_path / "day1/b.geojson").touch()
    assert paired(["day1/a.png", "day2/b.png"], tmp_path) == {}
    assert paired(["day1/a.png", "day1/late/b.png"], tmp_path) == {"day1/late/b.png": "day1/b.geojson"}


def test_coco_file_serves_the_images_that_it_lists(tmp_path):
    shutil.copy(SAMPLES / "coco_twins.json", tmp_path)
    assert set(paired(["scene.png", "twin.tif", "twin.png"], tmp_path)) == {"twin.tif", "twin.png"}
    assert "no image named absent.png" in why_unpaired("all.json", SAMPLES / "coco_other_image.json")


@pytest.mark.parametrize(
    ("listed", "image", "fits"),
    [
        ("a.png", "a.png", True),
        ("images/3fa1c2d4-my_cells.png", "my cells.png", True),
        ("images/1/31415926__a.png", "a.png", True),
        ("day-1-5_png.rf.0123456789abcdef0123456789abcdef.jpg", "day 1.5.png", True),
        ("20240131-a.png", "a.png", False),
        ("3fa1c2d4-a_1_1.png", "a_11.png", False),
    ],
)
def test_coco_file_lists_an_image_under_the_name_that_a_service_gave_it(tmp_path, listed, image, fits):
    write_coco(tmp_path / "all.json", [listed])
    assert (image in paired([image], tmp_path)) == fits


def test_labelme_file_names_its_image_by_a_windows_path(tmp_path):
    name = "Dünnschliff 5µm 细胞 #1 (50%).png"
    shutil.copy(SAMPLES / "labelme_windows.json", tmp_path)
    assert paired(["scene.png", name], tmp_path) == {name: "labelme_windows.json"}


def test_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        pair_annotations({"a": Path("a.png")}, tmp_path / "absent")
