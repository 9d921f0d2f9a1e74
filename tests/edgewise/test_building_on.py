import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from skimage.feature import match_template

import edgewise
from edgewise import synthetic
from edgewise.formats import model_file
from edgewise.image import as_image
from edgewise.measuring.accuracy import average_precision, overlaps


def ap50(model, look=lambda pixels: pixels):
    pixels, truth = synthetic.cells(seed=5)
    return average_precision(overlaps(truth, model.segment(look(pixels))).counts())[0]


def built(base, look=lambda pixels: pixels, **options):
    pixels, truth = synthetic.cells(seed=1)
    drawn = synthetic.rough_tracings(truth, 3)
    return edgewise.train([look(pixels)], [drawn], base=base, **{"quick": True} | options)


def test_three_more_tracings_lose_nothing_and_the_file_names_its_base(model, tmp_path):
    refined = built(model)
    assert ap50(refined) >= ap50(model) - 0.02
    refined.save(tmp_path / "refined.edgewise")
    description = edgewise.load_model(tmp_path / "refined.edgewise").describe()
    assert description["outlines"] == 11
    assert description["built_on"] == {"fingerprint": model.fingerprint, "outlines": 8, "new_look": False}


def test_three_tracings_teach_a_new_look(model):
    refined = built(model, np.invert, quick=False, pretrained="off")
    assert refined.built_on.new_look and refined.gauge
    assert ap50(refined, np.invert) > ap50(model, np.invert) + 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "forest"}, "method = forest does not fit"),
        ({"layout": "filled"}, "layout = filled does not fit"),
        ({"channels": [1]}, "channels = .* does not fit"),
        ({"look": lambda pixels: np.dstack([pixels, pixels])}, "has 2 channels, but the model to build on"),
    ],
)
def test_what_does_not_fit_the_base_is_refused(model, options, cause):
    with pytest.raises(edgewise.InputError, match=cause):
        built(model, **options)


def test_a_model_of_a_papers_method_is_refused(model):
    with pytest.raises(edgewise.InputError, match="only a model of the default method"):
        built(replace(model, settings=edgewise.Settings(method="forest")))


def shows(arrays, pixels):
    """Whether any of the arrays holds a run of 32 of the pixels, along or across, at whatever contrast."""
    runs = [each[at, 96:128].astype(float) for each in (pixels, pixels.T) for at in range(8, 256, 24)]
    lines = [each.ravel(order).astype(float) for each in arrays if each.size >= 32 for order in "CF"]
    return any(abs(match_template(line[None], run[None])).max() > 0.9 for line in lines for run in runs)


def test_a_model_file_holds_neither_pixels_nor_names(scene, tracings, model):
    noise = np.random.default_rng(0).integers(0, 128, scene.labels.shape)
    pixels = (scene.image.pixels[..., 0] // 2 + noise).astype(np.uint8)
    image = as_image(pixels)
    object.__setattr__(image, "name", "patient-0042.tif")
    drawn = [replace(each, name="patient-0042") for each in tracings]
    assert shows([pixels[50:150] / 255], pixels)
    for base in None, model:
        edgewise.train([image], [drawn], base=base, quick=True).save(file := io.BytesIO())
        assert b"patient" not in zipfile.ZipFile(file).read("manifest.json")
        arrays = model_file.unpack(file)[1]
        assert not shows(arrays.values(), pixels)
        assert sum(each.nbytes for each in arrays.values()) < 80_000  # the weights, and little else
