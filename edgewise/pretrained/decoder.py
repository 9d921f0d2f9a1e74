"""SAM's mask decoder as two graphs, with each prompt on a window of its own.

A prompt has about 8 tokens and its window hundreds. So the projections that SAM applies to the window are
applied, transposed, to the prompt's tokens: the same result for half the work.
"""

import numpy as np

from edgewise.pretrained.graph import Graph, Linear, Value

_TRANSFORMER = "mask_decoder.transformer"
_WIDTH = 256
_HEADS = 8
_HEAD_WIDTH = 16
_EPSILON = 1e-5


def prompt_graph(g: Graph) -> bytes:
    """The graph from prompts to the predicted IoUs of their four masks, and the mask graph's two inputs."""
    prompt = g.input("prompts", None, None, _WIDTH)
    positions = g.input("positions", None, _WIDTH)
    image = _window(g, g.input("tokens", None, _WIDTH, dtype=np.float16), _places(g))
    image = g.op("Add", image, g.tensors("prompt_encoder.no_mask_embed.weight").ravel())

    tokens = prompt
    for index in range(2):
        name = f"{_TRANSFORMER}.layers.{index}"
        if index == 0:
            tokens = _among_tokens(g, tokens, tokens, f"{name}.self_attn")
        else:
            update = _among_tokens(g, g.op("Add", tokens, prompt), tokens, f"{name}.self_attn")
            tokens = g.op("Add", tokens, update)
        tokens = g.norm(tokens, f"{name}.layer_norm1", _EPSILON)

        placed = g.op("Add", image, positions)
        update = _read(g, g.op("Add", tokens, prompt), placed, image, f"{name}.cross_attn_token_to_image")
        tokens = g.norm(g.op("Add", tokens, update), f"{name}.layer_norm2", _EPSILON)
        update = g.linear(g.op("Relu", g.linear(tokens, f"{name}.mlp.proj_in")), f"{name}.mlp.proj_out")
        tokens = g.norm(g.op("Add", tokens, update), f"{name}.layer_norm3", _EPSILON)
        update = _write(g, placed, g.op("Add", tokens, prompt), tokens, f"{name}.cross_attn_image_to_token")
        image = g.norm(g.op("Add", image, update), f"{name}.layer_norm4", _EPSILON)

    # Only the IoU's token and the four masks' are needed from here on.
    tokens, prompt = (g.op("Slice", each, [1], [6], [1]) for each in (tokens, prompt))
    placed = g.op("Add", image, positions)
    update = _read(g, g.op("Add", tokens, prompt), placed, image, f"{_TRANSFORMER}.final_attn_token_to_image")
    tokens = g.norm(g.op("Add", tokens, update), f"{_TRANSFORMER}.layer_norm_final_attn", _EPSILON)

    ious = g.op("Sigmoid", _head(g, tokens, 0, "iou_prediction_head"))
    filters = [_head(g, tokens, 1 + mask, f"output_hypernetworks_mlps.{mask}") for mask in range(4)]
    return g.finish(g.reshape(ious, 0, 4), image, g.op("Concat", *filters, axis=1))


def mask_graph(g: Graph) -> bytes:
    """The graph from the prompt graph's results to logits (prompts, 4, places × 16), each in Z order."""
    image = g.input("image", None, None, _WIDTH)
    filters = g.input("filters", None, 4, 32)
    places = _places(g)
    middle = _window(g, g.input("middle", None, 4 * 64, dtype=np.float16), places)
    fine = _window(g, g.input("fine", None, 16 * 32, dtype=np.float16), places)

    x = g.op("Add", g.linear(image, _upscaling(g, "upscale_conv1")), middle)
    x = g.op("Gelu", g.norm(g.reshape(x, 0, -1, 64), "mask_decoder.upscale_layer_norm", 1e-6))
    x = g.op("Add", g.linear(x, _upscaling(g, "upscale_conv2")), g.reshape(fine, 0, -1, 4 * 32))
    return g.finish(g.op("FusedMatMul", filters, g.reshape(g.op("Gelu", x), 0, -1, 32), transB=1))


def _places(g: Graph) -> Value:
    """For each prompt, which of the tile's tokens are in its window."""
    return g.input("places", None, None, dtype=np.int64)


def _window(g: Graph, tile: Value, places: Value) -> Value:
    return g.cast(g.op("Gather", tile, places), np.float32)


def _upscaling(g: Graph, name: str) -> Linear:
    """A transposed 2 × 2 convolution, as the map from one token to its four children."""
    weight, bias = g.tensors(f"mask_decoder.{name}.weight"), g.tensors(f"mask_decoder.{name}.bias")
    return Linear(weight.transpose(0, 2, 3, 1).reshape(len(weight), -1), np.tile(bias, 4))


def _head(g: Graph, tokens: Value, index: int, name: str) -> Value:
    x = g.op("Gather", tokens, [index], axis=1)
    for layer in ("proj_in", "layers.0"):
        x = g.op("Relu", g.linear(x, f"mask_decoder.{name}.{layer}", exact=True))
    return g.linear(x, f"mask_decoder.{name}.proj_out", exact=True)


def _among_tokens(g: Graph, placed: Value, tokens: Value, name: str) -> Value:
    query, key = g.linear(placed, f"{name}.q_proj"), g.linear(placed, f"{name}.k_proj")
    mixed = g.op("MultiHeadAttention", query, key, g.linear(tokens, f"{name}.v_proj"), num_heads=_HEADS)
    return g.linear(mixed, f"{name}.o_proj")


def _read(g: Graph, placed_tokens: Value, placed_image: Value, image: Value, name: str) -> Value:
    """What the tokens take from the image. Softmax ignores the keys' bias."""
    queries = g.linear(placed_tokens, f"{name}.q_proj")
    probes = _by_head(g, queries, g.layer(f"{name}.k_proj").weight.T / _HEAD_WIDTH**0.5)
    attention = g.op("Softmax", g.op("FusedMatMul", probes, placed_image, transB=1))
    means = g.reshape(g.op("MatMul", attention, image), 0, _HEADS, -1, _WIDTH)

    values, output = g.layer(f"{name}.v_proj"), g.layer(f"{name}.o_proj")
    heads = values.weight.reshape(_WIDTH, _HEADS, _HEAD_WIDTH).transpose(1, 0, 2)
    mixed = g.op("MatMul", g.reshape(g.op("Transpose", means, perm=[1, 0, 2, 3]), _HEADS, -1, _WIDTH), heads)
    mixed = g.op("Reshape", g.op("Transpose", mixed, perm=[1, 0, 2]), g.op("Shape", queries))
    return g.linear(mixed, output.plus(values.bias @ output.weight))


def _write(g: Graph, placed_image: Value, placed_tokens: Value, tokens: Value, name: str) -> Value:
    """What the image takes from the tokens."""
    keys = g.linear(placed_tokens, f"{name}.k_proj")
    weight, bias = (part / _HEAD_WIDTH**0.5 for part in g.layer(f"{name}.q_proj"))
    scores = g.op("FusedMatMul", _by_head(g, keys, weight.T), placed_image, transB=1)
    scores = g.op("Add", scores, _by_head(g, keys, bias[:, None]))

    # Softmax over each head's tokens, spelt out because the operator is slow on so short an axis.
    by_head = g.op("Reshape", scores, g.op("Concat", [0, _HEADS, -1], g.op("Shape", scores, start=2), axis=0))
    odds = g.op("Exp", g.op("Sub", by_head, g.op("ReduceMax", by_head, [2])))
    attention = g.op("Reshape", g.op("Div", odds, g.op("ReduceSum", odds, [2])), g.op("Shape", scores))

    output = g.layer(f"{name}.o_proj")
    messages = _by_head(g, g.linear(tokens, f"{name}.v_proj"), output.weight)
    # Each head's attention sums to 1, so each carries an equal part of the bias.
    return g.op("FusedMatMul", attention, g.op("Add", messages, output.bias / _HEADS), transA=1)


def _by_head(g: Graph, x: Value, weight: np.ndarray) -> Value:
    """`x @ weight` without the sum over heads: (prompts, tokens, 128) to (prompts, heads × tokens, C)."""
    width = weight.shape[1]
    heads = g.op("Transpose", g.reshape(x, -1, _HEADS, _HEAD_WIDTH), perm=[1, 0, 2])
    products = g.op("MatMul", heads, weight.reshape(_HEADS, _HEAD_WIDTH, width))
    products = g.op("Reshape", products, g.op("Concat", [_HEADS], g.op("Shape", x, end=2), [width], axis=0))
    return g.reshape(g.op("Transpose", products, perm=[1, 0, 2, 3]), 0, -1, width)
