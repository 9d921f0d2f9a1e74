"""Numbers, units and names as people type them."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

import edgewise
from edgewise.webapp.cli import main


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, scene):
    monkeypatch.chdir(tmp_path)
    pixels, names = scene.image.pixels[..., 0], {"axes": "CYX", "Labels": ["GFP", "DAPI"]}
    tifffile.imwrite("Dünn.tif", np.stack([pixels[::-1], pixels]), imagej=True, metadata=names)
    tifffile.imwrite("Dünn_labels.tif", scene.labels)


@pytest.mark.parametrize("typed", ["0,39um", "0.39 Microns", "0,39 x 0,39 µm", "3,9E-1um/px"])
def test_a_pixel_size_may_have_a_decimal_comma(typed):
    facts = json.loads(run(f"info Dünn.tif --json --pixel-size '{typed}'"))
    assert facts["pixel_size"] == {"x": 0.39, "y": 0.39, "unit": "µm"}


def test_a_comma_that_could_mark_thousands_is_refused():
    assert "write 1.250 or 1250" in run("info Dünn.tif --pixel-size 1,250nm", status=2)


@pytest.mark.parametrize("name", ["DU\u0308NN.TIF", "dünn"])
def test_scales_find_an_image_in_any_case_and_form_of_accents(name):
    Path("scales.csv").write_text(f"image,pixel_width,unit\n{name},3,mm", encoding="utf-8")
    run("measure . --labels . -o out --scales scales.csv")
    (row,) = csv.DictReader(Path("out/images.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["pixel_width"], row["unit"]) == ("3", "mm")


def test_scales_for_other_images_are_refused():
    Path("scales.csv").write_text("image,pixel_width,unit\nb.tif,3,mm")
    assert "names none of the images" in run("measure . --labels . -o out --scales scales.csv", status=1)


@pytest.mark.parametrize("channel", ["1", "dapi", "'Channel 2'"])
def test_a_channel_is_chosen_by_number_or_name_and_the_choice_is_shown(channel, scene, tracings):
    edgewise.write_annotations("drawn.geojson", tracings, scene.image)
    printed = run(f"train Dünn.tif --tracings drawn.geojson -o m.edgewise --quick --channels {channel}")
    assert "Using DAPI (number 1)" in printed
    assert edgewise.load_model("m.edgewise").settings.channels == (1,)
