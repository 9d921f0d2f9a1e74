from pathlib import Path

import PIL.Image
import pytest

from edgewise.batch.inputs import find_images
from edgewise.errors import InputError


def found_among(root, names, **options):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return {stem: path.relative_to(root).as_posix() for stem, path in find_images([root], **options).items()}


def test_folders_give_their_images_at_any_depth(tmp_path):
    names = ["a.PNG", "day 2/b.tif", "notes.txt", "._a.PNG", ".cache/c.png", "out/d.png"]
    assert found_among(tmp_path, names, skip=[tmp_path / "out"]) == {"a": "a.PNG", "b": "day 2/b.tif"}


def test_masks_and_overlays_of_other_images_are_left_out(tmp_path):
    names = ["a.png", "a_labels.tif", "a_label.png", "a_overlay.png", "face_mask.png"]
    assert set(found_among(tmp_path, names)) == {"a", "face_mask"}


@pytest.mark.parametrize(
    ("images", "companions"),
    [
        (["images/a.png"], ["truth/a.png", "Masks/a.tif"]),
        (["img_2.png", "one_image.png"], ["one_mask.png", "mask_2.png"]),
        (["a.tif"], ["a_plane3_labels.tif", "a_planemax_overlay.png"]),
        (["a.ome.tif"], ["a_mask.png", "a.ome_labels.tif"]),
        (["Du\u0308nn.tif"], ["dünn_Mask.png"]),
        (["a.png", "a.tif"], ["a_png_labels.tif", "a_tif_overlay.png"]),
        (["one/a.png", "two/a.png"], ["one_a_labels.tif", "two_a_labels.tif"]),
    ],
)
def test_companions_are_known_by_every_name_that_pairs_with_an_image(tmp_path, images, companions):
    assert list(found_among(tmp_path, images + companions).values()) == images


def test_a_named_file_is_taken_once_whatever_its_suffix(tmp_path):
    (tmp_path / "scan.dat").touch()
    assert find_images([tmp_path / "scan.dat", tmp_path / "." / "scan.dat"]) == {
        "scan": tmp_path / "scan.dat"
    }


@pytest.mark.parametrize(
    ("names", "stems"),
    [
        (["a.png", "a.tif"], {"a_png", "a_tif"}),
        (["one/a.png", "two/a.png"], {"one_a", "two_a"}),
        (["one/a.png", "two/A.png"], {"one_a", "two_A"}),
        (["a.png", "a.tif", "a_png.png"], {"a_png_2", "a_tif", "a_png"}),
        (["a.png", "one/a.png"], {"a", "one_a"}),
    ],
)
def test_images_of_one_stem_get_names_of_their_own(tmp_path, names, stems):
    assert set(found_among(tmp_path, names)) == stems


def test_a_link_to_a_parent_folder_is_not_followed(tmp_path):
    (tmp_path / "again").symlink_to(Path())
    assert found_among(tmp_path, ["a.png"]) == {"a": "a.png"}


def test_a_folder_without_images_is_refused(tmp_path):
    with pytest.raises(InputError, match="no images"):
        find_images([tmp_path])


def test_no_file_is_passed_over_without_a_word(tmp_path, caplog):
    for name in "b.jfif", "c.qptiff", "scan.001":
        PIL.Image.new("L", (4, 4)).save(tmp_path / name, "JPEG" if "jfif" in name else "TIFF")
    (tmp_path / "BMI.txt").write_text("BMI of the donors")
    names = ["a.tif", "a.czi", "a.geojson", "a_RoiSet.zip", "d.ND2", "e.mrc", "f.xyz", "objects.csv"]
    assert set(found_among(tmp_path, names)) == {"a", "b", "c", "scan", "d", "e"}
    assert [message.partition(": ")[2] for message in caplog.messages] == ["BMI.txt, a.czi, f.xyz"]
