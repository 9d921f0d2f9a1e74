"""Records what transformers' SAM 2.1 makes of a generated image, for the tests of `edgewise.pretrained`.

Run `python -m benchmarks.sam_reference`, with the `benchmarks` extra installed.
"""

from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

from edgewise import synthetic

from .sam_peer import published_model, to_pixel_values

FIXTURE = Path(__file__).parent.parent / "tests/edgewise/pretrained/reference.npz"
ZOOM = 8


def write_fixture() -> None:
    pixels, truth = synthetic.pebbles((128, 128), seed=0, diameter=20)
    rgb = ndimage.zoom(pixels / np.float32(255), (ZOOM, ZOOM, 1), order=1)
    boxes = ZOOM * np.array([[[r.start, c.start], [r.stop, c.stop]] for r, c in ndimage.find_objects(truth)])
    boxes = boxes[:2].astype(np.float32)
    prompts = {
        "click": (boxes.mean(axis=1, keepdims=True), [1]),
        "two_clicks": (np.stack([boxes.mean(axis=1), boxes[:, 0]], axis=1), [1, 0]),
        "box": (boxes, [2, 3]),
    }

    model = published_model()
    model.mask_decoder.dynamic_multimask_via_stability = False
    record = {"pixels": pixels}
    with torch.inference_mode():
        maps = model.get_image_embeddings(to_pixel_values(rgb))
        # Every stride is odd, so that the samples fall on all places of a token and of a window.
        for name, tensor, stride in zip(("fine", "middle", "tokens"), maps, (25, 15, 9), strict=True):
            record[name] = tensor[0].permute(1, 2, 0).numpy()[::stride, ::stride].astype(np.float16)
        for name, (points, kinds) in prompts.items():
            labels = np.tile(kinds, (len(points), 1))
            xy = torch.tensor(points[None, ..., ::-1].copy())
            given = {"input_points": xy, "input_labels": torch.tensor(labels[None])}
            if name == "box":
                given = {"input_boxes": xy.flatten(2)}
            results = [model(image_embeddings=maps, multimask_output=many, **given) for many in (False, True)]
            logits = np.concatenate([result.pred_masks[0] for result in results], axis=1)
            record |= {
                f"{name}_points": points,
                f"{name}_labels": labels,
                f"{name}_logits": logits[..., ::9, ::9].astype(np.float16),
                f"{name}_masks": np.packbits(logits > 0, axis=-1),
                f"{name}_ious": np.concatenate([result.iou_scores[0] for result in results], axis=1),
            }
    np.savez_compressed(FIXTURE, allow_pickle=False, **record)


if __name__ == "__main__":
    write_fixture()
