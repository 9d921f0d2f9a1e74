"""SAM's encodings of where things are: a tile's patches, a window's tokens and a prompt's points."""

import numpy as np

from edgewise.pretrained.graph import Tensors

_GRID = 64  # tokens along the side of the images that SAM was trained on


class Positions:
    """The positional inputs of the graphs."""

    def __init__(self, tensors: Tensors) -> None:
        self._background = tensors("vision_encoder.backbone.pos_embed")[0]
        self._resizing = _bicubic(4 * _GRID)
        self._in_cell = tensors("vision_encoder.backbone.pos_embed_window")[0].reshape(96, 64).T
        self._frequencies = 2 * np.pi * tensors("shared_image_embedding.positional_embedding")[::-1]
        self._kinds = tensors("prompt_encoder.point_embed.weight")
        self._no_point = tensors("prompt_encoder.not_a_point_embed.weight")
        self._outputs = np.concatenate(
            [
                tensors(f"mask_decoder.{name}.weight")
                for name in ("obj_score_token", "iou_token", "mask_tokens")
            ]
        )

    def of_cells(self, rows: int, cols: int) -> np.ndarray:
        """The (rows, cols, 64, 96) embedding of the patches of a tile of so many cells.

        A small tile gets a corner of the full embedding. Its middle is no better, and shrinking it is worse.
        """
        down, across = self._resizing[: 8 * rows], self._resizing[: 8 * cols]
        lines = np.einsum("yi,cij->yjc", down, self._background).reshape(rows, 1, 8, 7, 96)
        patches = (across.reshape(cols, 1, 8, 7) @ lines).reshape(rows, cols, 64, 96)
        patches += self._in_cell
        return patches

    def of_window(self, rows: int, cols: int) -> np.ndarray:
        """The (rows × cols, 256) encoding of a window's tokens."""
        return self._waves(np.indices((rows, cols)).reshape(2, -1).T + 0.5, rows, cols)

    def of_prompts(self, points: np.ndarray, labels: np.ndarray, rows: int, cols: int) -> np.ndarray:
        """The decoder's (N, 7 + P, 256) tokens for (N, P, 2) points, in tokens from their window's corner."""
        given = self._waves(points, rows, cols) + self._kinds[labels]
        given[labels < 0] = self._no_point
        outputs, end = (np.tile(part, (len(points), 1, 1)) for part in (self._outputs, self._no_point))
        return np.concatenate([outputs, given, end], axis=1)

    def _waves(self, points: np.ndarray, rows: int, cols: int) -> np.ndarray:
        """Fourier features of points in a window that lies in the middle of SAM's grid."""
        centred = (points - [rows / 2, cols / 2]) / (_GRID / 2)
        phases = centred.astype(np.float32) @ self._frequencies
        return np.concatenate([np.sin(phases), np.cos(phases)], axis=-1)


def _bicubic(size: int) -> np.ndarray:
    """The (size, 7) matrix that resizes 7 samples as PyTorch's bicubic interpolation does."""
    sources = (np.arange(size) + 0.5) * 7 / size - 0.5
    taps = np.arange(-2, 9)
    distance = np.abs(sources[:, None] - taps)
    near = (1.25 * distance - 2.25) * distance**2 + 1
    far = -0.75 * (distance - 1) * (distance - 2) ** 2
    kernel = np.select([distance <= 1, distance < 2], [near, far])
    return (kernel @ np.eye(7)[taps.clip(0, 6)]).astype(np.float32)
