import io

import numpy as np
import pytest
import shapely
from scipy import ndimage

import edgewise
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.measuring.accuracy import score_labels
from edgewise.papers.od_moe.decomposition import blocks, separated
from edgewise.papers.od_moe.experts import Lines
from edgewise.papers.od_moe.filter_banks import filter_bank


@pytest.fixture(scope="module")
def labelled(scene):
    outlines = [Annotation(shape, origin="imported") for shape in geometry.vectorize(scene.labels).values()]
    return [*outlines, Annotation(shapely.box(0, 0, 256, 200), "complete", "as_drawn")]


@pytest.mark.parametrize(
    "options", [{"features": "dog"}, {"expert": "linear"}, {"expert": "linear", "alpha": 1}], ids=str
)
def test_experts_find_unseen_nuclei_and_the_same_ones_from_their_file(scene, labelled, options):
    model = edgewise.train([scene.image], [labelled], method="od-moe", **options)
    pixels, truth = synthetic.cells((150, 300), seed=1)
    labels = model.segment(pixels)
    assert score_labels([(truth, labels)])["ap50"] > 0.6
    assert sum(model.detector.importance().values()) == pytest.approx(1)
    file = io.BytesIO()
    model.save(file)
    file.seek(0)
    np.testing.assert_array_equal(edgewise.load_model(file).segment(pixels), labels)
    assert model.segment(pixels[:1, :2]).shape == (1, 2)


@pytest.mark.parametrize("alpha", [0, 1])
def test_pixels_beyond_the_margin_change_nothing(scene, labelled, alpha):
    options = {"method": "od-moe", "expert": "linear", "features": "dog", "alpha": alpha}
    experts = edgewise.train([scene.image], [labelled], **options).detector
    pixels = (synthetic.cells((200, 400), seed=2)[0].reshape(200, 400, 1) / 255).astype(np.float32)
    whole, part, margin = experts.maps(pixels), experts.maps(pixels[30:, 150:]), experts.margin
    expected = whole.boundary[30 + margin :, 150 + margin :]
    np.testing.assert_allclose(part.boundary[margin:, margin:], expected, atol=1e-3)


def test_linear_experts_with_the_mean_restored_are_standard_regression(scene):
    bank = filter_bank("log-gabor")
    truth = separated(scene.labels)[:160, :160]
    features = bank.decompose(scene.image.pixels[:160, :160, 0] / 255).reshape(85, -1)
    experts = Lines.fit(features, bank.decompose(truth)[bank.contributing(0)].reshape(43, -1))
    standard = Lines.fit(features, truth[40:-40, 40:-40].reshape(1, -1).astype(float))
    np.testing.assert_allclose(experts.predict(features).sum(0), standard.predict(features)[0], atol=1e-3)


def test_without_a_complete_region_it_asks_for_one(scene, tracings):
    with pytest.raises(InputError, match="mark it complete"):
        edgewise.train([scene.image], [tracings], method="od-moe")


def test_touching_objects_get_a_gap_of_one_pixel():
    labels = np.repeat([[1, 1, 1, 2, 2, 2, 0, 3]], 3, axis=0)
    assert separated(labels)[1].tolist() == [1, 1, 0, 1, 1, 1, 0, 1]
    assert ndimage.label(separated(labels))[1] == 3


@pytest.mark.parametrize("shape", [(1, 1, 1), (280, 281, 3), (500, 263, 40)])
def test_blocks_of_one_size_cover_the_image(shape):
    covered = np.zeros(shape, bool)
    for block in blocks(shape):
        covered[block] = True
    assert covered.all()
    assert len({covered[block].shape for block in blocks(shape)}) == 1
