"""The network with its real weights. `benchmarks/sam_reference.py` recorded what transformers computes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from edgewise.pretrained import weights
from edgewise.pretrained.loading import load_sam
from edgewise.pretrained.network import Sam, unnest
from edgewise.pretrained.tensors import LOGIT, Label

PROMPTS = ["click", "two_clicks", "box"]
CENTRES = np.array([[30, 34], [100, 180], [60, 300], [160, 90]])
RADIUS = 24
CLICKS = CENTRES[:, None], np.full((4, 1), Label.INSIDE)


@pytest.fixture(scope="module")
def reference():
    return dict(np.load(Path(__file__).with_name("reference.npz")))


@pytest.fixture(scope="module")
def picture(reference):
    return ndimage.zoom(reference["pixels"] / np.float32(255), (8, 8, 1), order=1)


@pytest.fixture(scope="module")
def exact(picture):
    sam = Sam(weights.fetch(), exact=True)
    return sam, sam.encode(picture)


@pytest.fixture(scope="module")
def sam():
    return load_sam()


@pytest.fixture(scope="module")
def default(sam, picture):
    return sam, sam.encode(picture)


@pytest.fixture(scope="module")
def disks():
    """Four disks on a tile that is not square, as masks and as an image."""
    masks = np.linalg.norm(np.indices((192, 352)) - CENTRES[..., None, None], axis=1) < RADIUS
    return masks, np.where(masks.any(axis=0)[..., None], [0.8, 0.6, 0.3], 0.2).astype(np.float32)


def iou(first, second):
    return (first & second).sum(axis=(-2, -1)) / (first | second).sum(axis=(-2, -1))


def ious_with_truth(masks, truth):
    """The IoU of each prompt's most trusted mask with the truth in its window."""
    for logits, ious, (top, left), true in zip(masks.logits, masks.ious, masks.origins, truth, strict=True):
        found = ndimage.zoom(logits[ious.argmax()], LOGIT, order=1, grid_mode=True, mode="nearest") > 0
        yield iou(found, true[top : top + found.shape[0], left : left + found.shape[1]])


@pytest.mark.parametrize(("name", "stride"), [("tokens", 9), ("middle", 15), ("fine", 25)])
def test_the_embedding_is_that_of_transformers(exact, reference, name, stride):
    ours = unnest(getattr(exact[1], name))[::stride, ::stride]
    np.testing.assert_allclose(ours, reference[name], rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("name", PROMPTS)
def test_the_logits_and_ious_are_those_of_transformers(exact, reference, name):
    sam, embedding = exact
    masks = sam.decode(embedding, reference[f"{name}_points"], reference[f"{name}_labels"], 64)
    np.testing.assert_allclose(masks.logits[..., ::9, ::9], reference[f"{name}_logits"], rtol=1e-3, atol=0.01)
    np.testing.assert_allclose(masks.ious, reference[f"{name}_ious"], atol=1e-3)
    assert not masks.origins.any()


@pytest.mark.parametrize("name", PROMPTS)
def test_eight_bits_keep_the_stable_masks_that_sam_trusts(default, reference, name):
    sam, embedding = default
    masks = sam.decode(embedding, reference[f"{name}_points"], reference[f"{name}_labels"], 64)
    inner, outer = (reference[f"{name}_logits"] > level for level in (1, -1))
    trusted = (reference[f"{name}_ious"] > 0.8) & (iou(inner, outer) > 0.9)
    theirs = np.unpackbits(reference[f"{name}_masks"], axis=-1).astype(bool)
    assert trusted.sum() >= 2
    assert iou(masks.logits[trusted] > 0, theirs[trusted]).min() > 0.97
    np.testing.assert_allclose(masks.ious[trusted], reference[f"{name}_ious"][trusted], atol=0.03)


@pytest.mark.parametrize("window", [8, 11, 20, 64])
def test_a_click_finds_its_disk_in_any_window(sam, disks, window):
    masks = sam.decode(sam.encode(disks[1]), *CLICKS, window)
    assert masks.logits.shape == (4, 4, 4 * min(window, 12), 4 * min(window, 22))
    assert min(ious_with_truth(masks, disks[0])) > 0.9


def test_a_padded_box_finds_its_disk(sam, disks):
    points = np.stack([CENTRES - RADIUS, CENTRES + RADIUS, np.zeros_like(CENTRES)], axis=1)
    labels = np.tile([Label.TOP_LEFT, Label.BOTTOM_RIGHT, Label.NONE], (4, 1))
    masks = sam.decode(sam.encode(disks[1]), points, labels, 8)
    assert masks.origins.tolist() == [[0, 0], [32, 112], [0, 224], [64, 32]]
    assert min(ious_with_truth(masks, disks[0])) > 0.9


def test_only_prompts_that_reach_the_least_iou_get_masks(exact, disks):
    sam = exact[0]
    embedding = sam.encode(disks[1])
    every = sam.decode(embedding, *CLICKS, 8)
    bar = np.median(every.ious.max(axis=1))
    some = sam.decode(embedding, *CLICKS, 8, min_iou=bar)
    worthy = every.ious.max(axis=1) >= bar
    np.testing.assert_allclose(some.logits[worthy], every.logits[worthy], atol=1e-3)
    assert (some.logits[~worthy] < 0).all()
    assert (sam.decode(embedding, *CLICKS, 8, min_iou=2).logits < 0).all()


def test_threads_get_what_one_thread_gets(sam, disks):
    def logits(width):
        return sam.decode(sam.encode(disks[1][:, :width]), *CLICKS, 8).logits

    widths = [32, 352, 224, 96]
    with ThreadPoolExecutor(4) as pool:
        for width, result in zip(widths, pool.map(logits, widths), strict=True):
            np.testing.assert_array_equal(result, logits(width))


def test_the_smallest_blank_tile_and_no_prompts_work(sam):
    embedding = sam.encode(np.zeros((32, 32, 3), np.float32))
    assert np.isfinite(sam.decode(embedding, [[[5, 5]]], [[1]], 8).logits).all()
    assert sam.decode(embedding, np.zeros((0, 1, 2)), np.zeros((0, 1)), 8).logits.shape == (0, 4, 8, 8)


@pytest.mark.parametrize("shape", [(64, 64), (64, 48, 3), (0, 32, 3), (32, 1056, 3), (32, 32, 4)])
def test_a_tile_of_another_shape_is_refused(sam, shape):
    with pytest.raises(ValueError, match="multiples of 32"):
        sam.encode(np.zeros(shape, np.float32))
