"""SAM as a partner, with the real weights."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy import ndimage

import edgewise
from benchmarks.generated.classed import classed_tracings
from edgewise import Annotation, InputError, geometry, synthetic, tiling
from edgewise.class_training import with_classes
from edgewise.image import as_image
from edgewise.measuring.accuracy import overlaps, score_labels
from edgewise.objects.sam_candidates import SamCandidates
from edgewise.pretrained import weights
from edgewise.pretrained.masks import Mask


def score(model, pixels, labels):
    return score_labels([(labels, model.segment(pixels))])


def stones(seed, shape=(192, 192), **options):
    return synthetic.pebbles(shape, seed, **options)


def taught(**options):
    pixels, labels = stones(0)
    return edgewise.train([pixels], [synthetic.rough_tracings(labels, 4)], **options)


@pytest.fixture(scope="module")
def partnered():
    return taught(pretrained="on")


@pytest.fixture
def no_weights(monkeypatch, tmp_path):
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(tmp_path))


def test_sam_is_taken_where_it_outlines_better_and_finds_more(partnered):
    assert taught().describe()["pretrained"] == "used"
    unseen = stones(1)
    assert score(partnered, *unseen)["map"] > score(replace(partnered, partner=None), *unseen)["map"] + 0.03


def test_classes_are_learned_from_sams_features_too_and_drafts_do_without(partnered):
    pixels, labels = stones(0)
    is_warm = [np.ptp(pixels[labels == label].mean(axis=0)) > 25 for label in range(labels.max() + 1)]
    drawn = classed_tracings(labels, np.where(is_warm, "warm", "grey"), 20, wobble=0, shift=0)
    model = with_classes(partnered, [image := as_image(pixels)], [drawn])
    assert model.classifier.uses_sam
    proposals = [replace(each, origin="proposed") for each in drawn]
    full, draft = (each.classify(image, proposals) for each in (model, replace(model, partner=None)))
    assert [a.class_name for a in full] == [a.class_name for a in draft] == [a.class_name for a in drawn]
    assert [a.class_doubt for a in full] != [a.class_doubt for a in draft]


def test_sam_is_left_out_where_it_does_not_help():
    pixels, labels = synthetic.grains((160, 160))
    faint = (128 + (pixels - ndimage.gaussian_filter(pixels * 1.0, 2))).astype(np.uint8)  # only the grooves
    halves = [
        shapely.clip_by_rect(each.geometry, 0, 0, each.geometry.centroid.x, 160)
        for each in synthetic.rough_tracings(labels, 6)
    ]
    model = edgewise.train([faint], [[Annotation(half, origin="as_drawn") for half in halves]])
    assert model.partner is None
    assert model.describe()["pretrained"] == "no help"


def test_objects_from_a_quarter_to_four_times_the_traced_size_are_found_in_one_image(partnered):
    small, middling, large = (
        stones(2, (96, 96), diameter=11),
        stones(3, (96, 288)),
        stones(4, (384, 384), diameter=110),
    )
    pixels = np.vstack([np.hstack([small[0], middling[0]]), large[0]])
    found = partnered.segment(pixels)
    for (_, truth), part in zip(
        (small, middling, large), (found[:96, :96], found[:96, 96:], found[96:]), strict=True
    ):
        assert len(overlaps(truth, part).matches(0.5)) >= 0.6 * truth.max()


def test_the_ground_round_many_objects_is_no_object(partnered):
    rows, cols = np.indices((160, 160))
    discs = [
        np.where(np.hypot(rows - y, cols - x) < 12, 8.0, -8.0) for y in (40, 80, 120) for x in (40, 80, 120)
    ]
    logits = [*discs, -np.max(discs, axis=0)]
    look = partnered.partner.centre + partnered.partner.examples[0]
    perfect = {"inside": 1, "rim": 0, "looseness": 0, "on_edge": 0}
    candidates = SamCandidates(
        (160, 160),
        [Mask(each, None, 1, 1, look) for each in logits],
        [np.s_[0:160, 0:160]] * 10,
        logits,
        {name: np.full(10, value) for name, value in perfect.items()}
        | {"area": (np.array(logits) > 0).sum((1, 2))},
    )
    offered, is_wanted, _ = partnered.partner.choose(candidates)
    assert is_wanted.sum() == 9
    assert offered.labels[0, 0] == 0


def test_neither_tiles_nor_seams_show(partnered, monkeypatch):
    pixels, labels = stones(5, (200, 620))
    image = as_image(pixels)
    whole = partnered.segment(image)
    monkeypatch.setattr(tiling, "_WORKING_SIDE", 200)
    assert len(tiling.plan(partnered, image.shape)) > 1
    assert len(overlaps(whole, partnered.segment(image)).matches(0.95)) >= 0.97 * whole.max()
    assert score_labels([(labels, whole)])["ap75"] > 0.8


def test_sixteen_bits_and_many_channels():
    pixels, labels = synthetic.cells((160, 160), channels=5, dtype=np.uint16)
    model = edgewise.train([pixels], [synthetic.rough_tracings(labels, 4)], pretrained="on")
    assert score(model, *synthetic.cells((160, 160), 1, channels=5, dtype=np.uint16))["ap50"] > 0.75


def test_an_empty_or_tiny_image_has_no_objects(partnered):
    for pixels in np.full((100, 100, 3), 90, np.uint8), np.zeros((1, 3, 3), np.uint8):
        assert not partnered.segment(pixels).any()


def test_what_is_left_out_of_a_complete_image_is_not_wanted():
    def tinted(seed):
        pixels, labels = stones(seed)
        is_odd = labels % 2 == 1
        pixels[is_odd] = pixels[is_odd] * [0.5, 1, 0.5]
        return pixels, labels * ~is_odd

    pixels, labels = tinted(0)
    drawn = [Annotation(shape, origin="imported") for shape in geometry.vectorize(labels).values()]
    drawn.append(Annotation(geometry.image_box(labels.shape), "complete", "imported"))
    assert score(edgewise.train([pixels], [drawn], pretrained="on"), *tinted(1))["ap50"] > 0.8


def test_a_saved_model_finds_the_same(partnered, tmp_path):
    partnered.save(tmp_path / "stones.edgewise")
    pixels = stones(1)[0]
    assert np.array_equal(
        edgewise.load_model(tmp_path / "stones.edgewise").segment(pixels), partnered.segment(pixels)
    )


def test_without_weights_our_learner_does_the_job_and_says_so(no_weights):
    model = taught()
    assert model.describe()["pretrained"] == "unavailable"
    assert score(model, *stones(1))["ap50"] > 0.6


def test_what_needs_the_weights_refuses_without_them(partnered, no_weights):
    with pytest.raises(InputError, match=weights.FOLDER_VARIABLE):
        partnered.segment(stones(1)[0])
    with pytest.raises(InputError, match=weights.FOLDER_VARIABLE):
        taught(pretrained="on")


def test_off_loads_neither_the_network_nor_its_downloader():
    script = """
import sys, edgewise
from edgewise import synthetic
pixels, labels = synthetic.pebbles((96, 96))
edgewise.train([pixels], [synthetic.rough_tracings(labels, 3)], pretrained="off").segment(pixels)
print({"onnxruntime", "huggingface_hub"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
