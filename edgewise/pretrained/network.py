"""SAM 2.1 tiny, ready to run: pixels to an embedding, and prompts on it to masks."""

import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import safe_open

from edgewise.pretrained import decoder, encoder
from edgewise.pretrained.graph import Graph
from edgewise.pretrained.positions import Positions
from edgewise.pretrained.tensors import CELL, LARGEST_TILE, TOKEN, Embedding, Label, Masks

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_CPU = "CPUExecutionProvider"
_GPUS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
# What one run takes on the CPU, so as to stay in its cache. A GPU takes `_GPU_FACTOR` times as much.
_CELLS_AT_ONCE = 32
_TOKENS_AT_ONCE = 2400
_GPU_FACTOR = 32
_NO_MASK = -32.0


class Sam:
    """The network. Any number of threads may call it at once; on the CPU, each call keeps to its own thread.

    The CPU multiplies 8-bit integers unless `exact`. Their steps follow the data, so a prompt's logits vary
    a little with the other prompts of its call. A GPU always uses floating point.
    """

    def __init__(self, checkpoint: Path, *, exact: bool = False) -> None:
        self.provider = _best_provider()
        self.quantised = self.provider == _CPU and not exact
        self._batch_factor = 1 if self.provider == _CPU else _GPU_FACTOR
        self._turn = nullcontext() if self.provider == _CPU else threading.Lock()
        with safe_open(checkpoint, "numpy") as file:
            self._positions = Positions(file.get_tensor)
            self._local, self._context, self._prompt, self._mask = (
                _session(write(Graph(file.get_tensor, quantised=self.quantised)), self.provider)
                for write in (
                    encoder.local_graph,
                    encoder.context_graph,
                    decoder.prompt_graph,
                    decoder.mask_graph,
                )
            )

    def encode(self, rgb: np.ndarray) -> Embedding:
        """The embedding of an (H, W, 3) tile from 0 to 1. H and W are multiples of 32, up to 1024."""
        if rgb.shape[2:] != (3,) or any(
            side % CELL or not 0 < side <= LARGEST_TILE for side in rgb.shape[:2]
        ):
            raise ValueError(f"rgb must be (H, W, 3) with multiples of 32 up to 1024, got {rgb.shape}")
        rows, cols = rgb.shape[0] // CELL, rgb.shape[1] // CELL
        planes = (np.ascontiguousarray(rgb.transpose(2, 0, 1), np.float32) - _MEAN) / _DEVIATION
        planes = np.pad(planes, ((0, 0), (3, 0), (3, 0)))
        cells = sliding_window_view(planes, (3, CELL + 3, CELL + 3))[0, ::CELL, ::CELL]
        positions = self._positions.of_cells(rows, cols)

        parts = []
        for batch in _batches(rows * cols, _CELLS_AT_ONCE * self._batch_factor):
            chosen = np.divmod(batch, cols)
            parts.append(self._run(self._local, pixels=cells[chosen], positions=positions[chosen]))
        tokens, middle, fine = (np.concatenate(part) for part in zip(*parts, strict=True))
        members, seats = _attention_windows(rows, cols)
        (tokens,) = self._run(self._context, tokens=tokens, members=members, seats=seats)

        def by_token(array: np.ndarray, *shape: int) -> np.ndarray:
            return unnest(array.reshape(rows, cols, 2, 2, -1)).reshape(2 * rows, 2 * cols, *shape)

        return Embedding(by_token(tokens, 256), by_token(middle, 2, 2, 64), by_token(fine, 2, 2, 2, 2, 32))

    def decode(
        self,
        embedding: Embedding,
        points: np.ndarray,
        labels: np.ndarray,
        window: int,
        *,
        min_iou: float = 0.0,
    ) -> Masks:
        """The masks of N prompts, each on the `window` × `window` tokens round the middle of its points.

        `points` is (N, P, 2), as (row, col) in the tile's pixels, and `labels` (N, P) of `Label`. A window
        is moved to lie within the tile, and cut to the tile's size along a side that is shorter. A prompt
        with no predicted IoU of `min_iou` or more gets empty masks, which saves a quarter of its time.
        """
        points, labels = np.asarray(points, np.float32), np.asarray(labels, np.int64)
        if labels.ndim != 2 or points.shape != (*labels.shape, 2):
            raise ValueError(
                f"points must be (N, P, 2) and labels (N, P), got {points.shape}, {labels.shape}"
            )
        if not np.isin(labels, list(Label)).all() or (labels == Label.NONE).all(axis=1).any():
            raise ValueError("labels must be of Label, with a point in every prompt")
        if not 1 <= window <= LARGEST_TILE // TOKEN:
            raise ValueError(f"window must be from 1 to 64, got {window}")
        grid = np.array(embedding.tokens.shape[:2])
        rows, cols = shape = np.minimum(window, grid)
        corners = np.rint(_middles(points, labels) / TOKEN - shape / 2).astype(np.int64).clip(0, grid - shape)
        offsets = (np.arange(rows)[:, None] * grid[1] + np.arange(cols)).ravel()
        positions = self._positions.of_window(rows, cols)
        tokens, middle, fine = (
            part.reshape(grid.prod(), -1) for part in (embedding.tokens, embedding.middle, embedding.fine)
        )

        logits = np.full((len(points), 4, 4 * rows, 4 * cols), _NO_MASK, np.float32)
        ious = np.empty((len(points), 4), np.float32)
        z_order = unnest(np.arange(rows * cols * 16).reshape(rows, cols, 2, 2, 2, 2, 1))[..., 0]
        for batch in _batches(len(points), max(_TOKENS_AT_ONCE * self._batch_factor // len(offsets), 1)):
            places = (corners[batch] @ [grid[1], 1])[:, None] + offsets
            within = (points[batch] + 0.5) / TOKEN - corners[batch, None]
            prompts = self._positions.of_prompts(within, labels[batch], rows, cols)
            ious[batch], image, filters = self._run(
                self._prompt, prompts=prompts, positions=positions, tokens=tokens, places=places
            )
            worthy = ious[batch].max(axis=1) >= min_iou
            if not worthy.all():
                batch, image, filters, places = batch[worthy], image[worthy], filters[worthy], places[worthy]
            if len(batch):
                (nested,) = self._run(
                    self._mask, image=image, filters=filters, places=places, middle=middle, fine=fine
                )
                logits[batch] = nested.take(z_order, axis=2)
        return Masks(logits, ious, corners * TOKEN)

    def _run(self, session: onnxruntime.InferenceSession, **inputs: np.ndarray) -> list[np.ndarray]:
        with self._turn:
            return session.run(None, inputs)


def unnest(nested: np.ndarray) -> np.ndarray:
    """The (rows, cols, C) image of a map whose axes are (row, col, row, col, ..., C), from coarse to fine."""
    last = nested.ndim - 1
    image = nested.transpose(*range(0, last, 2), *range(1, last, 2), last)
    return image.reshape(np.prod(nested.shape[:last:2]), -1, nested.shape[last])


def _batches(count: int, size: int) -> list[np.ndarray]:
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]


def _middles(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The centre of the box round each prompt's points, in pixels from the tile's corner."""
    given = np.where(labels[..., None] == Label.NONE, np.nan, points)
    return (np.nanmin(given, axis=1) + np.nanmax(given, axis=1)) / 2 + 0.5


def _attention_windows(rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    """The `members` and `seats` of `encoder.context_graph` for a tile of so many cells."""
    cells = np.arange(rows * cols, dtype=np.int64).reshape(rows, cols)
    cells = np.pad(cells, ((0, -rows % 7), (0, -cols % 7)), constant_values=-1)
    members = sliding_window_view(cells, (7, 7))[::7, ::7].reshape(-1, 49)
    return members, np.argsort(members, axis=None)[-rows * cols :]


def _best_provider() -> str:
    """A GPU provider that is installed and starts, or else the CPU's."""
    for provider in _GPUS:
        if provider in onnxruntime.get_available_providers():
            probe = Graph(lambda name: np.empty(0), quantised=False)
            model = probe.finish(probe.op("Relu", probe.input("x", 1)))
            if provider in _session(model, provider).get_providers():
                return provider
    return _CPU


def _session(model: bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # no pool, so nothing spins
    options.enable_mem_pattern = False  # it would keep a plan for every shape
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=list(dict.fromkeys([provider, _CPU])))
