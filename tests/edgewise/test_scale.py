"""Objects are found at sizes other than the traced one, between images and within one."""

import io
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import edgewise
from edgewise import InputError, geometry, synthetic
from edgewise.fine_tuning import Checkpoint, TrainingSet, fine_tune
from edgewise.image import as_image
from edgewise.measuring.accuracy import overlaps, score_labels
from edgewise.objects.passes import Pass, diameters_of

TRACED = 32


def middling_tracings(generate):
    pixels, labels = generate((320, 320), diameter=TRACED)
    middling = np.r_[False, np.abs(np.log(diameters_of(labels) / TRACED)) < 0.3][labels]
    return as_image(pixels), synthetic.rough_tracings(labels * middling, 16) + synthetic.background_strokes(
        labels
    )


@pytest.fixture(scope="module")
def trained():
    """The full model of each generator, without SAM, trained when it is first asked for."""
    models = {}

    def model_of(generate):
        if generate not in models:
            image, drawn = middling_tracings(generate)
            models[generate] = edgewise.train([image], [drawn], pretrained="off")
        return models[generate]

    return model_of


def specimen(generate, shape, seed, factor):
    """Objects `factor` times the traced size. Smaller ones are shrunk, as etched lines would else be all."""
    larger, smaller = max(factor, 1), round(1 / min(factor, 1))
    pixels, labels = generate((shape[0] * smaller, shape[1] * smaller), seed, diameter=TRACED * larger)
    middles = np.s_[smaller // 2 :: smaller]
    return np.asarray(PIL.Image.fromarray(pixels).reduce(smaller)), geometry.renumbered(
        labels[middles, middles]
    )


def reloaded(model):
    model.save(file := io.BytesIO())
    return edgewise.load_model(file)


every_kind = pytest.mark.parametrize("generate", [synthetic.cells, synthetic.pebbles, synthetic.grains])


@every_kind
@pytest.mark.parametrize("factor", [0.25, 0.5, 1, 2, 4])
def test_the_found_size_is_the_specimens(trained, generate, factor):
    pixels, labels = specimen(generate, (round(256 * factor**0.8),) * 2, 3, factor)
    found = trained(generate).segment(pixels)
    true, own = (
        np.median(sizes[sizes > 0.4 * TRACED * factor]) for sizes in map(diameters_of, (labels, found))
    )
    assert own == pytest.approx(true, rel=0.15)
    assert score_labels([(labels, found)])["ap50"] > 0.6


@every_kind
def test_one_image_may_hold_a_quarter_to_four_times_the_traced_size(trained, generate):
    widths = {0.25: 40, 0.5: 72, 1: 140, 2: 170, 4: 300}
    bands = [specimen(generate, (512, width), seed, f) for seed, (f, width) in enumerate(widths.items(), 5)]
    found = trained(generate).segment(np.hstack([pixels for pixels, _ in bands]))
    shares = []
    for (_, truth), part in zip(bands, np.hsplit(found, np.cumsum([*widths.values()])[:-1]), strict=True):
        pairs = overlaps(truth, part)
        shares.append((pairs.iou > 0.5).sum() / len(pairs.true_ids))
    assert shares[0] > 0.25, shares
    assert min(shares[1:]) > 0.7, shares


@pytest.mark.parametrize("generate", [synthetic.cells, synthetic.pebbles])
def test_an_empty_or_sparse_image_keeps_the_traced_scale(trained, generate):
    model, (pixels, labels) = trained(generate), generate((300, 300), 4, diameter=1000)
    assert not labels.any()
    assert model.suited_to(as_image(pixels)).size == model.size
    sparse, labels = synthetic.cells((300, 300), 4, diameter=TRACED, cover=0.02)
    assert score_labels([(labels, trained(synthetic.cells).segment(sparse))])["ap50"] == 1


def test_a_given_scale_is_final(trained):
    model, image = trained(synthetic.cells), as_image(synthetic.cells(diameter=2 * TRACED)[0])
    assert model.suited_to(image).size == pytest.approx(2 * model.size)
    assert model.scaled(1).suited_to(image).size == model.size


def test_an_image_at_the_traced_scale_is_looked_at_once_and_once_coarsely(trained, monkeypatch):
    model, looked_at = trained(synthetic.cells), []
    maps = type(model.detector).maps
    monkeypatch.setattr(
        type(model.detector), "maps", lambda *both: looked_at.append(both[1].size) or maps(*both)
    )
    model.segment(synthetic.cells(seed=1, diameter=TRACED)[0])
    assert sum(looked_at) < 1.15 * looked_at[0]


def test_the_labels_are_the_same_from_the_file_and_once_the_scale_is_remembered(trained):
    model, image = trained(synthetic.pebbles), as_image(synthetic.pebbles(seed=2, diameter=2 * TRACED)[0])
    first = model.segment(image)
    assert np.array_equal(model.segment(image), first)
    assert np.array_equal(reloaded(model).segment(image.pixels), first)
    assert reloaded(model).fingerprint == model.fingerprint


def test_a_stroke_keeps_each_images_scale_without_a_new_search(trained, monkeypatch):
    model, (image, drawn) = trained(synthetic.cells), middling_tracings(synthetic.cells)
    (snapped,) = edgewise.snap([image], [drawn])
    checkpoint = Checkpoint(model, TrainingSet([image], [snapped[1:]]))
    tuned = reloaded(fine_tune([checkpoint], TrainingSet([image], [snapped])).model)
    coarse = as_image(synthetic.cells(diameter=2 * TRACED)[0])
    size = model.suited_to(coarse).size
    assert tuned.suited_to(as_image(coarse.pixels)).size == size
    monkeypatch.delattr(Pass, "over")
    assert tuned.suited_to(coarse).size == size > model.size


def test_impossible_sizes_in_a_model_file_are_refused(trained):
    model = trained(synthetic.cells)
    gauge = replace(model.gauge, sizes=replace(model.gauge.sizes, sensitivity=0))
    with pytest.raises(InputError, match="damaged"):
        reloaded(replace(model, gauge=gauge))
