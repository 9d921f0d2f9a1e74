"""Whether objects sit on a background or fill the image."""

from collections.abc import Sequence

import numpy as np

from edgewise.learning.detector import Example, Maps
from edgewise.snapping.grid import bilinear


def profile(examples: Sequence[Example], maps: Sequence[Maps]) -> np.ndarray:
    offsets = np.arange(-3, 9)
    return np.concatenate([
        bilinear(m.inside[..., None], e.edge_points[:, None] + offsets[:, None] * e.edge_normals[:, None])[..., 0]
        for e, m in zip(examples, maps)
    ])


def fills_image(examples: Sequence[Example], maps: Sequence[Maps]) -> bool:
    p = profile(examples, maps)
    import os
    if os.environ.get("DBG"): print(p.mean(0).round(2))
    return bool(p[:, 5:7].mean() > 0.4 and p[:, 8:].mean() > 0.55)
