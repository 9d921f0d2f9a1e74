"""What goes into SAM and what comes out. Unlike the network, this is quick to import."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

CELL = 32
"""A tile's sides are multiples of this many pixels."""
TOKEN = 16
"""The pixels along a token's side."""
LOGIT = 4
"""The pixels along a logit's side."""
FEATURES = 256
"""The values in a token."""
LARGEST_TILE = 1024


class Label(IntEnum):
    """What a point of a prompt says. `NONE` pads a prompt, but is not quite without effect."""

    NONE = -1
    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


@dataclass(frozen=True)
class Embedding:
    """A tile of h × w tokens as the decoder reads it: float16, 8 bytes a pixel.

    The finer maps hold each token's 2 × 2 children, and theirs; `unnest` makes plain images of them.
    """

    tokens: np.ndarray  # (h, w, 256)
    middle: np.ndarray  # (h, w, 2, 2, 64)
    fine: np.ndarray  # (h, w, 2, 2, 2, 2, 32)

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return self.tokens.nbytes + self.middle.nbytes + self.fine.nbytes


@dataclass(frozen=True)
class Masks:
    """Four masks for each of N prompts: SAM's answer to a clear prompt, then its three for a vague one."""

    logits: np.ndarray  # (N, 4, rows, cols), above 0 inside; each covers `LOGIT` × `LOGIT` pixels
    ious: np.ndarray  # (N, 4), as SAM predicts them
    origins: np.ndarray  # (N, 2), the tile's pixel (row, col) at which each window starts
