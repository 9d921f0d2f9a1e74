"""SAM 2.1 tiny as published, in PyTorch: the automatic mask generator with its default settings."""

from functools import cache

import numpy as np
import torch
from torch.nn.functional import interpolate
from transformers import Sam2Model

from edgewise.pretrained import weights

SIDE = 1024
POINTS_PER_SIDE = 32
MIN_IOU, MIN_STABILITY = 0.8, 0.95
STABILITY_OFFSET = 1.0
BOX_NMS_IOU = 0.7
POINTS_PER_BATCH = 16  # bounds the memory, and does not change the result


@cache
def published_model() -> Sam2Model:
    """Transformers' model, with the weights that Edgewise uses."""
    return Sam2Model.from_pretrained(weights.REPOSITORY, revision=weights.REVISION).eval()


def to_pixel_values(rgb: np.ndarray) -> torch.Tensor:
    """The model's input for an (H, W, 3) image of values from 0 to 1."""
    planes = torch.tensor(rgb, dtype=torch.float32).permute(2, 0, 1)[None]
    planes = interpolate(planes, (SIDE, SIDE), mode="bilinear", antialias=True)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (planes - mean) / deviation


@torch.inference_mode()
def segment(rgb: np.ndarray) -> np.ndarray:
    """Labels for an (H, W, 3) image, uint8 or from 0 to 1. Where masks overlap, the smaller lies on top."""
    model = published_model()
    maps = model.get_image_embeddings(to_pixel_values(rgb / 255 if rgb.dtype == np.uint8 else rgb))
    steps = (torch.arange(POINTS_PER_SIDE) + 0.5) * SIDE / POINTS_PER_SIDE
    masks, scores = [], []
    for points in torch.cartesian_prod(steps, steps).split(POINTS_PER_BATCH):
        result = model(image_embeddings=maps, input_points=points[None, :, None], multimask_output=True)
        ious = result.iou_scores.flatten()
        logits = interpolate(result.pred_masks.flatten(0, 2)[:, None], rgb.shape[:2], mode="bilinear")[:, 0]
        stability = (logits > STABILITY_OFFSET).sum((1, 2)) / (logits > -STABILITY_OFFSET).sum((1, 2))
        good = (ious > MIN_IOU) & (stability >= MIN_STABILITY)
        masks += list((logits[good] > 0).numpy())
        scores += ious[good].tolist()

    kept = [masks[index] for index in _box_nms(np.array([_box(mask) for mask in masks]), np.array(scores))]
    labels = np.zeros(rgb.shape[:2], np.int32)
    for label, mask in enumerate(sorted(kept, key=np.count_nonzero, reverse=True), 1):
        labels[mask] = label
    return labels


def _box(mask: np.ndarray) -> tuple[int, int, int, int]:
    rows, cols = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return rows[0], cols[0], rows[-1], cols[-1]


def _box_nms(boxes: np.ndarray, scores: np.ndarray) -> list[int]:
    """The indices of the boxes that no kept box of a higher score overlaps by more than `BOX_NMS_IOU`."""
    kept: list[int] = []
    for index in np.argsort(-scores):
        box, others = boxes[index], boxes[kept]
        shared = (
            (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
        )
        union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared
        if not (shared > BOX_NMS_IOU * union).any():
            kept.append(index)
    return kept
