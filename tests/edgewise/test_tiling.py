from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from scipy import ndimage

import edgewise
from edgewise import geometry, synthetic, tiling
from edgewise.image import as_image
from edgewise.measuring.accuracy import overlaps
from edgewise.objects.segmentation import Segmentation


@dataclass
class Components:
    """A model whose right answer is known: each connected patch of bright pixels is an object."""

    margin: int
    finest_downscale: float = 24 / 2048
    quick: bool = False
    classes: tuple = ()
    inner: None = None

    def suited_to(self, image):
        return self

    def find(self, image, rows, cols):
        labels, count = ndimage.label(image.window(rows, cols)[..., 0])
        return Segmentation(
            labels,
            {"score": np.ones(count), "area": np.bincount(labels.ravel())[1:]},
            (rows.start, cols.start),
        )


def assert_same_objects(expected, labels):
    assert len(overlaps(expected, labels).matches(0.999)) == expected.max() == labels.max()


def propose(model, image):
    tiles = tiling.segment_tiles(model, image, np.zeros(image.shape, np.int32))
    return [proposal for found in tiles for proposal in found.proposals()]


@given(st.integers(1, 30_000), st.integers(1, 30_000), st.integers(1, 3000), st.floats(0.5, 20))
def test_tiles_cover_an_image_exactly(height, width, margin, downscale):
    planned = tiling.plan(Components(margin, downscale), (height, width))
    assert (
        sum((rows.stop - rows.start) * (cols.stop - cols.start) for rows, cols in planned) == height * width
    )
    assert (planned[0][0].start, planned[-1][0].stop, planned[-1][1].stop) == (0, height, width)


def test_a_small_image_is_one_tile(model):
    assert tiling.plan(model, (900, 1000)) == [np.s_[0:900, 0:1000]]


@examples(max_examples=25)
@given(st.integers(0, 1000), st.integers(30, 90), st.integers(30, 90))
def test_every_object_is_found_once_and_whole(seed, height, width):
    mask = np.random.default_rng(seed).random((height, width)) < 0.3
    assert_same_objects(ndimage.label(mask)[0], tiling.segment(Components(margin=12), as_image(mask)))


def test_an_object_longer_than_the_margin_is_not_cut():
    mask = np.zeros((72, 96), bool)
    mask[30:34, 20:76] = True
    assert_same_objects(mask.astype(int), tiling.segment(Components(margin=8), as_image(mask)))


@pytest.mark.parametrize("turned", [False, True])
def test_a_fibre_through_many_tiles_is_one_object(turned):
    mask = np.zeros((96, 260), bool)
    mask[40:44, 10:250] = True
    mask = mask.T if turned else mask
    assert_same_objects(mask.astype(int), tiling.segment(Components(margin=8), as_image(mask)))


def test_an_object_too_large_for_any_window_is_flagged(caplog):
    found = propose(Components(margin=2), as_image(np.ones((200, 200))))
    assert {proposal.doubt for proposal in found} == {1}
    assert "too large to be seen whole" in caplog.text


def test_an_empty_image_has_no_objects():
    assert propose(Components(margin=4), as_image(np.zeros((60, 60)))) == []


@pytest.mark.parametrize("generate", [synthetic.cells, synthetic.grains])
def test_tiled_labels_match_whole_image(generate, monkeypatch):
    pixels, truth = generate((500, 520), 1, diameter=24)
    image = as_image(pixels)
    tracings = synthetic.rough_tracings(truth, 12) + synthetic.background_strokes(truth)
    model = edgewise.train([image], [tracings], quick=True)
    whole = model.segment(image)
    monkeypatch.setattr(tiling, "_IMAGE_SIDE", 200)
    tiled = model.segment(image)
    assert len(tiling.plan(model, image.shape)) >= 4
    assert len(overlaps(whole, tiled).matches(0.9)) >= 0.995 * max(whole.max(), tiled.max())


def test_proposals_are_the_labels_tile_by_tile():
    model, image = Components(margin=12), as_image(np.random.default_rng(0).random((70, 70)) < 0.3)
    proposals = propose(model, image)
    labels = geometry.rasterize([proposal.geometry for proposal in proposals], image.shape)
    assert np.array_equal(labels, tiling.segment(model, image))
    found = [tiling.segment_tile(model, image, tile) for tile in tiling.plan(model, image.shape)]
    assert proposals == [proposal for each in found for proposal in each.proposals()]
    assert np.array_equal(
        np.concatenate([each.table["area"] for each in found]), np.bincount(labels.ravel())[1:]
    )


def test_progress_can_cancel():
    def cancel(share):
        if share > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tiling.segment(Components(margin=4), as_image(np.zeros((99, 99))), progress=cancel)
