"""Masks with rims, drawn outlines or a background that is not 0, as `measure` reads them."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from scipy import ndimage
from skimage.segmentation import find_boundaries

from edgewise.webapp.cli import main


@pytest.fixture
def measure(tmp_path, monkeypatch):
    """Gives the objects' areas, or the refusal."""
    monkeypatch.chdir(tmp_path)

    def measure(mask, *options):
        tifffile.imwrite("a.tif", np.zeros(mask.shape, np.uint8))
        tifffile.imwrite("a_mask.tif", mask.astype(np.uint8))
        result = CliRunner().invoke(
            main, ["measure", "a.tif", "--labels", "a_mask.tif", "-o", "out", *options]
        )
        if result.exit_code:
            return result.output
        with Path("out/objects.csv").open(encoding="utf-8-sig") as file:
            return [int(row["area"]) for row in csv.DictReader(file)]

    return measure


@pytest.fixture
def discs():
    """Sixteen discs of 317 pixels."""
    y, x = np.mgrid[:120, :120] % 30 - 15
    return ndimage.label(np.hypot(y, x) <= 10)[0]


@pytest.mark.parametrize("width", [1, 3])
def test_a_rim_of_one_value_is_asked_about(measure, discs, width):
    cores = ndimage.binary_erosion(discs, iterations=width)
    mask = np.where((discs > 0) & ~cores, 255, discs)
    assert "--mask labels+255" in measure(mask)
    assert measure(mask, "--mask", "labels+255") == [317] * 16
    assert measure(mask, "--mask", "labels-255") == [cores.sum() / 16] * 16


@pytest.mark.parametrize("ink", [0, 255])
def test_a_picture_of_outlines_is_asked_about(measure, discs, ink):
    mask = np.where(find_boundaries(np.pad(discs, 150), mode="inner"), ink, 255 - ink)
    assert "--mask outlines" in measure(mask)
    assert measure(mask, "--mask", "outlines") == [317] * 16


def test_a_background_of_1_is_no_object_though_objects_line_the_frame(measure, discs):
    labels = discs[12:-12, 12:-12]
    assert measure(labels + 1) == np.bincount(labels.ravel())[1:].tolist()


def test_grains_that_fill_the_image_are_all_objects(measure):
    assert measure(np.kron(np.arange(1, 10).reshape(3, 3), np.ones((20, 20)))) == [400] * 9
