"""SAM's image encoder (Hiera and its neck) as two graphs.

A *cell* is a square of 32 pixels. The first four blocks never look beyond one, so the local graph takes any
few cells, which stay in the processor's cache. The context graph takes a whole tile at 1/16.

A cell's tokens are in Z order: each four in a row make up one token of the next coarser stage. So a window is
a reshape, and pooling is a maximum over four neighbours.
"""

from collections.abc import Callable

import numpy as np

from edgewise.pretrained.graph import Graph, Linear, Value

_BACKBONE = "vision_encoder.backbone"
_HEAD_WIDTH = 96
_EPSILON = 1e-6
_GLOBAL_BLOCKS = (5, 7, 9)


def local_graph(g: Graph) -> bytes:
    """The graph from cells' pixels (and 3 more above and left) to tokens at 1/16, and two finer maps."""
    pixels = g.input("pixels", None, 3, 35, 35)
    positions = g.input("positions", None, 64, 96)
    kernel, bias = (g.tensors(f"{_BACKBONE}.patch_embed.projection.{part}") for part in ("weight", "bias"))
    x = g.op("Conv", pixels, kernel, bias, strides=[4, 4])
    x = g.op("Transpose", g.reshape(x, 0, 96, 64), perm=[0, 2, 1])
    z_order = np.arange(64).reshape((2,) * 6).transpose(0, 3, 1, 4, 2, 5).ravel()
    x = g.op("Gather", g.op("Add", x, positions), z_order, axis=1)

    x = _block(g, x, 0)
    fine = g.linear(x, _neck(g, 3).then(g.layer("mask_decoder.conv_s0")), exact=True)
    x = _block(g, _block(g, x, 1, pooled=True), 2)
    middle = g.linear(x, _neck(g, 2).then(g.layer("mask_decoder.conv_s1")), exact=True)
    return g.finish(_block(g, x, 3, pooled=True), g.cast(middle, np.float16), g.cast(fine, np.float16))


def context_graph(g: Graph) -> bytes:
    """The graph from the tokens of all a tile's cells to those that the decoder reads.

    `members` lists the cells of each window of 7 × 7, with -1 beyond the tile. `seats` gives each cell's
    place in that list.
    """
    x = g.input("tokens", None, 4, 384)
    windows = g.input("members", None, 49, dtype=np.int64), g.input("seats", None, dtype=np.int64)
    for index in range(4, 10):
        if index in _GLOBAL_BLOCKS:
            x = g.reshape(_block(g, g.reshape(x, 1, -1, 384), index), -1, 4, 384)
        else:
            x = _block(g, x, index, windows=windows)
    coarse = _block(g, _block(g, x, 10, windows=windows, pooled=True), 11, windows=windows)

    still_image = g.tensors("no_memory_embedding").ravel()
    x = g.op("Add", g.linear(x, _neck(g, 1).plus(still_image), exact=True), g.linear(coarse, _neck(g, 0)))
    return g.finish(g.cast(x, np.float16))


def _neck(g: Graph, level: int) -> Linear:
    return g.layer(f"vision_encoder.neck.convs.{level}")


def _block(
    g: Graph, x: Value, index: int, *, windows: tuple[Value, Value] | None = None, pooled: bool = False
) -> Value:
    """One transformer block on (groups, tokens, channels). Without `windows`, each group is a window."""
    name = f"{_BACKBONE}.blocks.{index}"
    weights, biases = (np.split(part, 3, axis=-1) for part in g.layer(f"{name}.attn.qkv"))
    width = len(biases[0])

    normed, folded = _norm(g, x, f"{name}.layer_norm1")
    # Softmax ignores the keys' bias, and the values' passes through it. Without them, padding is all zeros.
    query = g.linear(normed, folded(Linear(weights[0], biases[0])))
    key, value = (g.linear(normed, folded(Linear(each, np.zeros_like(biases[0])))) for each in weights[1:])
    projection = g.layer(f"{name}.attn.proj")
    projection = projection.plus(biases[2] @ projection.weight)
    if pooled:
        query, x = _pool(g, query, width), _pool(g, g.linear(normed, folded(g.layer(f"{name}.proj"))), width)

    if windows:
        query, key, value = (_partition(g, part, windows[0], width) for part in (query, key, value))
    mixed = g.op("MultiHeadAttention", query, key, value, num_heads=width // _HEAD_WIDTH)
    if windows:
        by_seat = g.reshape(g.reshape(mixed, 0, 49, -1), -1, 1 if width == 768 else 4, width)
        mixed = g.op("Gather", by_seat, windows[1])
    x = g.op("Add", x, g.linear(mixed, projection))

    normed, folded = _norm(g, x, f"{name}.layer_norm2")
    hidden = g.linear(normed, folded(g.layer(f"{name}.mlp.proj_in")))
    return g.op("Add", x, g.linear(g.op("Gelu", hidden), f"{name}.mlp.proj_out"))


def _norm(g: Graph, x: Value, name: str) -> tuple[Value, Callable[[Linear], Linear]]:
    """Layer normalisation without its scale, and a function that folds the scale into the next layer.

    Channels of one size lose less in 8 bits.
    """
    scale, shift = g.tensors(f"{name}.weight"), g.tensors(f"{name}.bias")
    size = np.abs(scale).clip(1e-3)
    normed = g.op("LayerNormalization", x, scale / size, shift / size, epsilon=_EPSILON)
    return normed, lambda layer: Linear(size[:, None] * layer.weight, layer.bias)


def _pool(g: Graph, x: Value, width: int) -> Value:
    return g.op("ReduceMax", g.reshape(x, 0, -1, 4, width), [2], keepdims=0)


def _partition(g: Graph, x: Value, members: Value, width: int) -> Value:
    with_blank_cell = g.op("Pad", x, [0, 0, 0, 1, 0, 0])
    return g.reshape(g.op("Gather", with_blank_cell, members), 0, -1, width)
