"""SAM's opinion of where a traced boundary lies, which counts in the rows where it is surer than we are."""

from typing import TYPE_CHECKING

import numpy as np

from edgewise.geometry import curves
from edgewise.image.scaled_window import bilinear, resize
from edgewise.pretrained.mosaic import as_rgb
from edgewise.pretrained.tensors import LOGIT, TOKEN, Label
from edgewise.runtime.progress import heartbeat
from edgewise.snapping.grid import Strip
from edgewise.snapping.soft_path import posterior

if TYPE_CHECKING:
    from edgewise.pretrained.network import Sam

_SIDE, _SPAN = 192, 128  # SAM's pixels across its view, and across the object in it
_TIGHTNESS = 0.5  # in logits; SAM draws inside the rim that people draw
_FREEDOM = 6  # columns from our own path
_STEP_SIGMA = 0.6
_TRUSTED = 0.82, 0.92  # SAM has no say below this IoU, as it predicts it, and its full say above that
_OWN_CONVENTION = 0.5  # of the offset that SAM has all round, the share that is its taste and not our error


def advised(sam: "Sam", strip: Strip, path: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the inverse-variance mean of our path through a closed strip and SAM's.

    SAM's standard deviation in a row is the distance over which its logits fall by one.
    """
    heartbeat()
    grid = strip.grid
    logits, iou = _ask(sam, strip, grid.follow(path))
    inside = np.tanh((logits + _TIGHTNESS) / 2)
    score = inside.cumsum(axis=1) - inside / 2 - 0.5 * ((grid.offsets - path[:, None]) / _FREEDOM) ** 2
    chances = posterior(score, closed=True, step_sigma=_STEP_SIGMA)
    fall = -(chances * np.gradient(logits, axis=1)).sum(axis=1)
    odds = curves.smooth(variance, True, 3) * curves.smooth(fall, True, 3).clip(0) ** 2
    odds *= np.interp(iou, _TRUSTED, (0, 1))
    difference = chances @ grid.offsets - path
    return path + odds / (1 + odds) * (difference - _OWN_CONVENTION * np.median(difference))


def _ask(sam: "Sam", strip: Strip, outline: np.ndarray) -> tuple[np.ndarray, float]:
    """SAM's (N, K) logits on a strip's grid and their predicted IoU, from the box round an outline."""
    box = np.array([outline.min(axis=0), outline.max(axis=0)])
    step = max(np.ptp(box, axis=0).max(), 1) / _SPAN
    corner = box.mean(axis=0) + 0.5 - step * _SIDE / 2
    margin = int(step * _SIDE)
    top, left = corner + margin
    view = left, top, left + step * _SIDE, top + step * _SIDE
    planes = np.pad(np.moveaxis(as_rgb(strip.pixels), 2, 0), [(0, 0), *[(margin, margin)] * 2], "edge")
    embedding = sam.encode(np.dstack([resize(plane, (_SIDE, _SIDE), view) for plane in planes]))
    prompt, labels = (box + 0.5 - corner) / step - 0.5, np.array([Label.TOP_LEFT, Label.BOTTOM_RIGHT])
    masks = sam.decode(embedding, prompt[None], labels[None], _SIDE // TOKEN)
    places = (strip.grid.points + 0.5 - corner) / step / LOGIT - 0.5
    return bilinear(masks.logits[0, 0, ..., None], places)[..., 0], float(masks.ious[0, 0])
