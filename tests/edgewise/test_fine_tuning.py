import io
from dataclasses import replace

import numpy as np
import pytest
import shapely

import edgewise
from edgewise import Annotation, fine_tuning, geometry, synthetic
from edgewise.fine_tuning import Checkpoint, TrainingSet, fine_tune
from edgewise.image import as_image
from edgewise.learning.pixel_samples import INSIDE
from edgewise.measuring.accuracy import score_labels


@pytest.fixture(scope="module")
def checkpoint():
    """Sixteen outlines on the first of two images. The second holds nuclei too, and dim discs."""
    pixels, labels = synthetic.cells((256, 256), seed=1)
    images = [as_image(pixels), as_image(with_discs())]
    drawn = [*edgewise.snap(images[:1], [synthetic.rough_tracings(labels, 16)]), []]
    return Checkpoint(edgewise.train(images, drawn, quick=True), TrainingSet(images, drawn)).prepared()


DISCS = [shapely.Point(30 + 48 * n, 310).buffer(11) for n in range(5)]


def with_discs():
    pixels, labels = synthetic.cells((256, 256), seed=2)
    ground, bright = np.median(pixels[labels == 0]), np.median(pixels[labels > 0])
    pixels = np.pad(pixels.astype(float), ((0, 96), (0, 0)), constant_values=ground)
    stripes = np.arange(256) // 2 % 2
    discs = geometry.rasterize(DISCS, pixels.shape) > 0
    return (
        np.where(discs, ground + (bright - ground) * (0.4 + 1.0 * stripes), pixels).clip(0, 255).astype("u1")
    )


def with_annotations(checkpoint, *drawn, others=()):
    return fine_tune([checkpoint, *others], TrainingSet(checkpoint.training_set.images, drawn))


def plus(checkpoint, *more):
    first, second = checkpoint.training_set.annotations
    return with_annotations(checkpoint, first, [*second, *more])


def discs_found(checkpoint):
    labels = checkpoint.model.segment(checkpoint.training_set.images[1])
    return [bool(labels[310, 30 + 48 * n]) for n in range(5)]


def test_fine_tuning_learns_from_new_strokes_and_keeps_what_it_knew(checkpoint):
    assert all(discs_found(checkpoint))
    taught = checkpoint
    for disc in DISCS[:2]:
        taught = plus(taught, Annotation(disc, "background", "as_drawn"))
    assert not any(discs_found(taught))
    pixels, labels = synthetic.cells(seed=5)
    assert score_labels([(labels, taught.model.segment(pixels))])["ap50"] > 0.85


def test_a_fine_tuned_model_counts_its_outlines_and_saves_whole(checkpoint):
    model = plus(checkpoint, Annotation(DISCS[0], origin="accepted")).model
    assert (model.outlines, model.quick) == (17, True)
    model.save(file := io.BytesIO())
    opened = edgewise.load_model(io.BytesIO(file.getvalue()))
    assert np.array_equal(
        opened.segment(checkpoint.training_set.images[1]), model.segment(checkpoint.training_set.images[1])
    )


def test_a_rejected_shape_becomes_more_doubtful(checkpoint):
    def doubt(checkpoint):
        found = checkpoint.model.find(checkpoint.training_set.images[1])
        return np.r_[1, 1 - found.table["score"]][found.labels[310, 30]]

    rejected = [Annotation(disc, origin="rejected") for disc in DISCS[:3]]
    assert doubt(plus(checkpoint, *rejected)) > doubt(checkpoint) + 0.1


def test_a_new_name_changes_nothing(checkpoint):
    named = [[replace(each, name="mine") for each in drawn] for drawn in checkpoint.training_set.annotations]
    assert with_annotations(checkpoint, *named).model.fingerprint == checkpoint.model.fingerprint


@pytest.mark.parametrize(
    "more",
    [
        [Annotation(disc, origin="accepted") for disc in DISCS],
        [Annotation(DISCS[0], "excluded", "as_drawn")],
        [Annotation(DISCS[0], origin="traced")],
    ],
    ids=["too many", "an exclusion", "not yet snapped"],
)
def test_some_additions_need_training_anew(checkpoint, more):
    assert plus(checkpoint, *more) is None


@pytest.mark.parametrize("many", [30, 10], ids=["among few", "among many"])
def test_a_deleted_outline_is_taught_no_more(checkpoint, many, monkeypatch):
    monkeypatch.setattr(fine_tuning, "_MANY", many)
    first, _ = checkpoint.training_set.annotations
    wrong = plus(checkpoint, Annotation(DISCS[0], origin="accepted"))
    later = with_annotations(wrong, first[1:], [])
    assert later.model.outlines == 15
    traced = [lesson for lesson in later.replay if lesson.window]
    assert sum(len(np.unique(each.example.labels)) - 1 for each in traced) == 15
    for each in traced:
        assert np.array_equal(each.samples.y[:, INSIDE], each.example.labels.take(each.at) > 0)
    pixels, labels = synthetic.cells(seed=5)
    assert score_labels([(labels, later.model.segment(pixels))])["ap50"] > 0.85


def test_a_deleted_stroke_needs_training_anew_or_the_model_from_before_it(checkpoint):
    taught = plus(checkpoint, Annotation(DISCS[0], "background", "as_drawn"))
    assert with_annotations(taught, *checkpoint.training_set.annotations) is None
    back = with_annotations(taught, *checkpoint.training_set.annotations, others=[checkpoint])
    assert back.model.fingerprint == checkpoint.model.fingerprint
