import hashlib
import io
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import yaml

from edgewise import synthetic
from edgewise.exporting.bioimageio import to_bioimageio
from edgewise.exporting.onnx_file import TOLERANCE, maps_of, to_onnx
from edgewise.image import as_image


def run(file, pixels):
    image = np.moveaxis(np.atleast_3d(pixels), 2, 0)[None].astype(np.float32)
    return onnxruntime.InferenceSession(file).run(["maps"], {"image": image})[0][0]


def exposures(pixels):
    """As traced, with a glaring speck, in other units with gaps, and empty."""
    glaring, gaps = pixels // 3, pixels / np.float32(255)
    glaring[60:75, 20:35], gaps[5:30, 7:50] = 255, np.nan
    return pixels, glaring, gaps, synthetic.cells((70, 91), cover=0)[0]


@pytest.mark.parametrize(("scale", "checkerboard"), [(1, False), (1.37, True), (4.6, False)])
def test_the_files_maps_match_ours_at_any_exposure(model, scene, scale, checkerboard):
    model = replace(model.scaled(scale), detector=replace(model.detector, checkerboard=checkerboard))
    onnx.checker.check_model(file := to_onnx(model), full_check=True)
    for pixels in exposures(scene.image.pixels[:171, :130]):
        assert np.abs(run(file, pixels) - maps_of(model, as_image(pixels))).max() < TOLERANCE


def test_the_file_reads_the_models_channels_and_sees_the_objects(model, scene):
    model = replace(model, contrast=replace(model.contrast, channels=[1], image_channels=2))
    _, inside, _ = run(to_onnx(model), np.dstack([np.zeros(scene.image.shape), scene.image.pixels]))
    assert np.mean((inside > 0.5) == (scene.labels > 0)) > 0.9


def test_a_package_passes_its_own_test_and_says_what_it_leaves_out(model):
    package = zipfile.ZipFile(io.BytesIO(to_bioimageio(model, "Zellkerne: größer/細胞")))
    description = yaml.safe_load(package.read("rdf.yaml"))

    def read(entry):
        content = package.read(entry["source"])
        assert hashlib.sha256(content).hexdigest() == entry["sha256"]
        return content

    image, maps = (
        np.load(io.BytesIO(read(description[side][0]["test_tensor"]))) for side in ("inputs", "outputs")
    )
    assert np.abs(run(read(description["weights"]["onnx"]), image[0, 0]) - maps).max() < TOLERANCE
    assert maps.max() > 0.9
    assert description["name"].isascii() and "authors" not in description
    assert b"maps, not objects" in package.read("README.md")
