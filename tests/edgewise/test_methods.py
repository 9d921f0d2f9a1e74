"""The registry of detectors and candidate sources, and the settings that fit them."""

import io
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import ndimage

import edgewise
from edgewise import InputError, Settings, methods, synthetic
from edgewise.image import as_image
from edgewise.objects.segmentation import Segmentation


@dataclass(frozen=True)
class Bright:
    """A source that reads the pixels, has something fitted, and adds a column."""

    level: np.ndarray

    @classmethod
    def fit(cls, data, maps, progress):
        inside = np.concatenate([example.pixels[example.labels > 0].ravel() for example in data.examples])
        return cls(np.array([inside.mean() / 2]))

    def find(self, image, window, maps):
        labels, count = ndimage.label(image.read(window).mean(axis=2) > self.level)
        return Segmentation(labels, {"score": np.ones(count), "rank": np.arange(count)}), maps.inside + 1

    def to_arrays(self):
        return {"level": self.level}

    @classmethod
    def from_arrays(cls, arrays, size, fills_image):
        return cls(arrays["level"])


def reopened(model):
    model.save(file := io.BytesIO())
    return edgewise.load_model(io.BytesIO(file.getvalue()))


def test_a_new_source_takes_one_line(monkeypatch):
    pixels, truth = synthetic.cells((96, 96), seed=0)
    with monkeypatch.context() as patch:
        patch.setitem(methods.SOURCES, "bright", Bright)
        with monkeypatch.context() as default:
            default.setitem(methods.METHODS, "auto", replace(methods.METHODS["auto"], source="bright"))
            model = edgewise.train([pixels], [synthetic.rough_tracings(truth, 3)], quick=True)
        found = reopened(model).find(as_image(pixels))
        assert np.array_equal(found.labels, model.segment(pixels))
        assert len(found.table["rank"]) == found.labels.max() > 0
    with pytest.raises(InputError, match="newer Edgewise"):
        reopened(model)


@pytest.mark.parametrize(
    ("options", "way_out"),
    [
        ({"alpha": 1}, "method = od-moe"),
        ({"method": "forest", "features": "dog"}, "method = od-moe"),
        ({"method": "od-moe", "prune_features": True}, "method = forest"),
        ({"features": "gabor"}, "method = forest, or selection = basic or extended"),
        ({"selection": "none", "theta": 0.5}, "selection = basic or extended"),
    ],
)
def test_a_setting_that_no_method_reads_is_refused(options, way_out):
    with pytest.raises(InputError, match=way_out):
        edgewise.train([], [], **options)


def test_a_saved_model_with_such_a_setting_still_works(model):
    pixels = synthetic.cells((96, 96), seed=0)[0]
    older = replace(model, settings=Settings(features="dog", alpha=2))
    assert np.array_equal(reopened(older).segment(pixels), model.segment(pixels))
