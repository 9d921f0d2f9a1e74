import csv
import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import edgewise
from edgewise import synthetic
from edgewise.formats.annotations import coco
from edgewise.geometry import rasterize
from edgewise.settings import Settings
from edgewise.webapp.cli import main


def invoke(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def succeed(line):
    result = invoke(line)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, scene, tracings, model_path):
    monkeypatch.chdir(tmp_path)
    for folder in ("images", "tracings", "truth", "empty"):
        Path(folder).mkdir()
    tifffile.imwrite("images/a.tif", scene.image.pixels[..., 0])
    tifffile.imwrite("images/untraced.tif", synthetic.cells((64, 64), 1)[0])
    tifffile.imwrite("truth/a.tif", scene.labels)
    edgewise.write_annotations("tracings/a.geojson", tracings, scene.image)
    Path("cells.edgewise").write_bytes(model_path.read_bytes())
    Path("notes.txt").write_text("no image")


def test_snap_moves_tracings_nearer_the_truth_in_their_order(scene, tracings):
    assert "8 tracings on 1 image" in succeed("snap images --tracings tracings -o snapped")
    snapped = edgewise.read_annotations("snapped/a.geojson", scene.image)
    assert [each.name for each in snapped] == [each.name for each in tracings]

    def wrong_pixels(shapes):
        masks = {int(each.name): rasterize([each.geometry], scene.image.shape) > 0 for each in shapes[:8]}
        return sum(np.sum(mask != (scene.labels == label)) for label, mask in masks.items())

    assert wrong_pixels(snapped) < 0.6 * wrong_pixels(tracings)


def test_train_segment_and_evaluate_agree_with_python(scene):
    succeed("train images --tracings tracings -o models/new.edgewise --quick --seed 3 --channels 0")
    succeed("segment models/new.edgewise images -o found")
    tracings = edgewise.read_annotations("tracings/a.geojson", scene.image)
    model = edgewise.train([scene.image], [tracings], quick=True, seed=3, channels=[0])
    assert np.array_equal(tifffile.imread("found/a_labels.tif"), model.segment(scene.image))
    assert json.loads(succeed("evaluate found truth --json"))["ap50"] > 0.7
    assert json.loads(succeed("info models/new.edgewise --json"))["settings"]["seed"] == 3


def test_masks_are_finished_unless_called_rough():
    assert "--rough" in invoke("snap images --tracings truth -o kept").stderr
    assert "Snapped 0" not in succeed("snap images --tracings truth -o snapped --rough")


def test_train_says_that_proposals_teach_nothing():
    succeed("segment cells.edgewise images -o found --format geojson")
    assert "add --finished" in invoke("train images --tracings found -o new.edgewise").stderr


def test_segment_lists_a_bad_file_and_fails_after_the_rest():
    Path("images/broken.png").write_text("no image")
    result = invoke("segment cells.edgewise images -o found --format geojson,overlay")
    assert result.exit_code == 1
    assert result.stderr.count("\n") == result.stderr.count("broken.png") == 1
    assert Path("found/untraced.geojson").exists()
    assert (
        "2 from an earlier run"
        in invoke("segment cells.edgewise images -o found --format overlay,geojson").stdout
    )


def test_segment_takes_a_projection_and_a_pixel_size(scene, model):
    pixels = scene.image.pixels[..., 0]
    tifffile.imwrite("stack.tif", np.stack([pixels // 8, pixels]), imagej=True, metadata={"axes": "ZYX"})
    succeed("segment cells.edgewise stack.tif -o found --plane max --pixel-size 0.5x2um")
    labels = tifffile.imread("found/stack_labels.tif")
    assert np.array_equal(labels, model.segment(pixels))
    with Path("found/objects.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert (first["unit"], float(first["area"])) == ("µm", np.sum(labels == 1))


def test_measure_takes_the_labels_of_its_plane_and_segment_keeps_its_table(scene):
    first = scene.image.pixels[..., 0]
    tifffile.imwrite("s.tif", np.stack([first, synthetic.cells(first.shape, 3)[0]]))
    for plane in 0, 1:
        succeed(f"segment cells.edgewise s.tif -o found --plane {plane}")
    succeed("measure s.tif --labels found -o found --plane 1")
    assert "objects_segment.csv" in succeed("segment cells.edgewise s.tif -o found")

    def areas(name):
        rows = csv.reader(Path("found", name).read_text("utf-8-sig").splitlines())
        return next(values for title, *values in zip(*rows, strict=True) if title.startswith("area"))

    assert areas("objects.csv") == areas("objects_plane1.csv") != areas("objects_segment.csv")


def test_info_describes_an_image():
    tifffile.imwrite("stack.tif", np.arange(210, dtype=np.uint16).reshape(5, 6, 7), photometric="minisblack")
    facts = json.loads(succeed("info stack.tif --json --axes CYX"))
    expected = {"height": 6, "width": 7, "channels": 5, "planes": 1, "dtype": "uint16", "pixel_size": None}
    assert facts.items() >= (expected | {"min": 0, "max": 209}).items()
    assert "uint16" in succeed("info stack.tif")


def test_convert_takes_a_mask_to_polygons_and_back(scene):
    succeed("convert truth/a.tif --image images/a.tif -o a.geojson")
    succeed("convert a.geojson --image images/a.tif -o back/a.tif")
    assert np.array_equal(tifffile.imread("back/a.tif"), scene.labels)


def test_convert_names_the_plane_with_the_objects_rather_than_write_an_empty_mask(tracings):
    tifffile.imwrite("stack.tif", np.zeros((5, 256, 256), np.uint8))
    edgewise.write_annotations("s.geojson", [replace(tracings[0], plane=2)], edgewise.read_image("stack.tif"))
    assert "choose plane 2" in invoke("convert s.geojson --image stack.tif -o s.png").stderr
    succeed("convert s.geojson --image stack.tif -o s.tif --plane 2")
    assert tifffile.imread("s.tif").max() == int(tracings[0].name)


@pytest.mark.parametrize("command", ["snap", "train"])
def test_every_setting_is_an_option(command):
    manual = succeed(f"{command} --help")
    assert all(f"--{name.replace('_', '-')}" in manual for name in Settings.model_fields)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info notes.txt", "not an image"),
        ("info missing.tif", "does not exist"),
        ("info images/a.tif --plane 4", "no plane 4"),
        ("info images/a.tif --plane top", "--plane"),
        ("info images/a.tif --pixel-size 3", "--pixel-size"),
        ("train images --tracings empty -o m.edgewise", "a.geojson"),
        ("train empty --tracings tracings -o m.edgewise", "no images"),
        ("train images --tracings tracings -o m.edgewise --theta 0", "theta"),
        ("train images --tracings tracings -o m.edgewise --channels red", "channels"),
        ("train images --tracings tracings -o images/a.tif", "overwritten"),
        ("train images --tracings tracings -o notes.txt/m.edgewise", "notes.txt"),
        ("snap images --tracings tracings -o tracings", "overwritten"),
        ("segment notes.txt images -o found", "notes.txt: this is not an Edgewise model"),
        ("segment cells.edgewise images -o found --format svg", "svg"),
        ("segment cells.edgewise images", "--output"),
        ("evaluate empty truth", "no label images"),
        ("evaluate truth images", "untraced.tif"),
        ("convert truth/a.tif --image images/a.tif -o a.xyz", "xyz"),
        ("trian", "No such command"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(line, cause):
    result = invoke(line)
    assert result.exit_code != 0
    assert result.stderr.count("\n") == 1
    assert cause in result.stderr


def test_one_file_can_hold_the_tracings():
    succeed("convert tracings/a.geojson --image images/a.tif -o dataset.json")
    assert "8 tracings on 1 image" in succeed("snap images --tracings dataset.json -o snapped")
    Path("tracings/a.geojson").rename("export.geojson")
    assert "8 tracings on 1 image" in succeed("snap images/a.tif --tracings export.geojson -o snapped")


@pytest.mark.parametrize("name", ["a_label.tif", "a_cp_masks.tif", "A.ome_labels.tif"])
def test_evaluate_knows_every_name_of_a_mask(name):
    shutil.copy("truth/a.tif", f"empty/{name}")
    assert json.loads(succeed("evaluate empty truth --json"))["map"] == 1


def test_evaluate_takes_no_image_for_a_mask_where_masks_lie_beside_their_images():
    succeed("segment cells.edgewise images -o found")
    shutil.copy("truth/a.tif", "images/a_mask.tif")
    assert succeed("evaluate found images --json") == succeed("evaluate found truth --json")


def test_tracings_that_fit_two_images_are_refused():
    Path("images/untraced.tif").rename("images/a.tiff")
    assert "several images" in invoke("snap images --tracings tracings -o snapped").stderr
    Path("tracings/a.geojson").rename("tracings/a_tif.geojson")
    succeed("snap images --tracings tracings -o snapped")
    assert [path.name for path in Path("snapped").iterdir()] == ["a_tif.geojson"]


def test_tracings_can_lie_in_folders_like_their_images():
    for folder in ("images", "tracings"):
        for day in ("monday", "friday"):
            shutil.copytree(folder, f"week/{folder}/{day}")
    succeed("snap week/images --tracings week/tracings -o snapped")
    assert {path.name for path in Path("snapped").iterdir()} == {"monday_a.geojson", "friday_a.geojson"}


def test_one_coco_file_serves_images_of_one_name_in_their_folders(scene, tracings):
    counts = {"monday": 2, "friday": 3}
    for day in counts:
        shutil.copytree("images", f"week/{day}", ignore=shutil.ignore_patterns("untraced*"))
    entries = [(replace(scene.image, name=f"{day}/a.tif"), tracings[:count]) for day, count in counts.items()]
    coco.write_dataset("week.json", entries)
    succeed("snap week --tracings week.json -o snapped")
    assert {
        day: len(edgewise.read_annotations(f"snapped/{day}_a.geojson", scene.image)) for day in counts
    } == counts
    assert "5 objects in 2 images" in succeed("measure week --labels week.json -o measured")
    coco.write_dataset("week.json", [(replace(scene.image, name="a.tif"), tracings[:2])])
    assert "several images" in invoke("snap week --tracings week.json -o snapped").stderr


def test_scale_tells_the_size_of_objects_in_a_file_that_states_none():
    pixels, labels = synthetic.cells((128, 128), seed=4)
    tifffile.imwrite("large.tif", pixels.repeat(6, axis=0).repeat(6, axis=1))
    assert f"Wrote {labels.max()} objects" in succeed("segment cells.edgewise large.tif -o out --scale 6")
    assert "would span" in invoke("segment cells.edgewise large.tif -o out --scale 0.001").output


def test_train_builds_on_a_released_model_and_never_writes_over_it():
    released = Path(__file__).parents[2] / "edgewise/formats/first_version"
    shutil.copy(released / "auto.edgewise", "base.edgewise")
    shutil.copy(released / "forest.edgewise", "forest.edgewise")
    train, base = "train images --tracings tracings --quick --from", edgewise.load_model("base.edgewise")
    assert "builds on base.edgewise" in succeed(f"{train} base.edgewise -o new.edgewise")
    assert edgewise.load_model("new.edgewise").built_on.fingerprint == base.fingerprint
    assert "would be overwritten" in invoke(f"{train} base.edgewise -o base.edgewise").output
    assert "default method" in invoke(f"{train} forest.edgewise -o other.edgewise").output
