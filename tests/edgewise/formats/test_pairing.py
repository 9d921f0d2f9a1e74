import json
import shutil
import unicodedata
from pathlib import Path

import pytest

from edgewise.errors import InputError
from edgewise.formats.pairing import AnnotationFolder, images_for

SAMPLES = Path(__file__).parents[2] / "files/annotations"


@pytest.mark.parametrize(
    ("image", "expected", "others"),
    [
        ("sample.v1.2.png", "sample.v1.2.geojson", ["sample.geojson", "sample.v1.2_labels.tif"]),
        ("IMG_1.JPG", "img_1.zip", ["img_10.zip", "._IMG_1.geojson"]),
        ("a.tif", "a_cp_masks.png", ["a_rois.zip", "a_cp_outlines.txt", "a_seg.npy"]),
        ("a.ome.tif", "a.png", []),
        ("twin.tif", "twin.tif.geojson", ["twin.geojson", "twin.png.geojson"]),
        ("Dünn.png", unicodedata.normalize("NFD", "Dünn.roi"), []),
    ],
)
def test_file_named_after_the_image_is_found(tmp_path, image, expected, others):
    for name in [expected, *others]:
        (tmp_path / name).write_text("1,1")
    assert AnnotationFolder(tmp_path).find(Path("images", image)).samefile(tmp_path / expected)
    assert images_for(tmp_path / expected, ["other.png", image]) == [image]


def test_image_is_not_its_own_mask(tmp_path):
    (tmp_path / "a.png").touch()
    assert AnnotationFolder(tmp_path).find(tmp_path / "a.png") is None


def test_coco_file_serves_the_images_that_it_lists(tmp_path):
    dataset = Path(shutil.copy(SAMPLES / "coco_twins.json", tmp_path))
    assert (
        AnnotationFolder(tmp_path).find("twin.tif") == AnnotationFolder(dataset).find("twin.png") == dataset
    )
    assert AnnotationFolder(tmp_path).find("scene.png") is None
    assert images_for(dataset, ["scene.png", "twin.tif", "twin.png"]) == ["twin.tif", "twin.png"]
    with pytest.raises(InputError, match=r"no image named absent\.png"):
        images_for(SAMPLES / "coco_other_image.json", ["scene.png"])


def test_coco_file_is_known_whatever_its_classes_are_called(tmp_path):
    classes, images = [{"id": 1, "name": "shapes"}], [{"id": 1, "file_name": "a.png"}]
    (tmp_path / "all.json").write_text(
        json.dumps({"categories": classes, "images": images, "annotations": []})
    )
    assert AnnotationFolder(tmp_path).find("a.png") == tmp_path / "all.json"


def test_labelme_file_names_its_image_by_a_windows_path():
    name = "Dünnschliff 5µm 细胞 #1 (50%).png"
    assert images_for(SAMPLES / "labelme_windows.json", ["scene.png", name]) == [name]


def test_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        AnnotationFolder(tmp_path / "absent").find("a.png")
