"""The default learner as one ONNX file: from raw pixels to its maps, with standard operators only."""

import math
from importlib.metadata import version

import numpy as np
from onnx import helper
from scipy import ndimage

from edgewise.errors import InputError
from edgewise.exporting.contrast_graph import stretched
from edgewise.exporting.onnx_arithmetic import END, Term
from edgewise.features.blur import gaussian
from edgewise.features.ring_descriptor import REACH, SIGMAS, TURNED
from edgewise.image import Image
from edgewise.image.scaled_window import ScaledWindow
from edgewise.learning.ring_network import SURE, RingNetwork
from edgewise.model import Model
from edgewise.pretrained.graph import Graph

MAPS = "boundary", "inside", "depth"
OPSET = 18
TOLERANCE = 0.001
"""How far a value of the file's maps may lie from that of `maps_of`."""


def to_onnx(model: Model) -> bytes:
    """The file's bytes. Only a model of the default method has any."""
    if not isinstance(model.detector, RingNetwork):
        raise InputError(
            f"a model of the method {model.settings.method} cannot be exported, as it is no neural network: "
            "train with the default method, auto"
        )
    graph = Graph(name="edgewise")
    image = Term(graph, graph.input("image", 1, model.contrast.image_channels, "height", "width"))
    planes = stretched(
        image.take(model.contrast.channels, 1).op("Transpose", perm=[1, 0, 2, 3]), model.contrast
    )
    logits = _logits(
        _ring_planes(_at_working_scale(planes, model.downscale)), model.detector, len(model.contrast.channels)
    )
    maps = _blurred(logits, 0.9).op("Sigmoid")
    for axis in 2, 3:
        maps = _resampled(maps, axis, image.length(axis), 1 / model.downscale, width=1)
    maps = maps.op("Transpose", perm=[1, 0, 2, 3])
    return helper.make_model(
        graph.proto(maps=(maps.name, [1, len(MAPS), "height", "width"])),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=8,
        producer_name="Edgewise",
        producer_version=version("edgewise"),
        doc_string="\n\n".join(about(model)),
    ).SerializeToString()


def about(model: Model) -> list[str]:
    """Paragraphs on what the file takes and gives, and on what it leaves out."""
    scale = f", at {model.pixel_size:.3g} µm a pixel" if model.pixel_size else ""
    sam = " This model's outlines come from SAM 2.1, which is not in the file." if model.partner else ""
    return [
        f"It takes raw values as float32, of shape (1, {model.contrast.image_channels}, height, width), "
        "and gives three maps of that size, from 0 to 1: boundary, inside and depth. Give it whole images, "
        "since it sets their contrast itself.",
        "It gives maps, not objects: splitting them into objects, choosing among those, SAM, classes, "
        f"objects inside others and measuring are left out.{sam}",
        f"It keeps to one scale, for objects about {model.size:.0f} pixels across{scale}, and does not hide "
        f"scale bars or data bars. Otherwise its maps are within {TOLERANCE:g} of Edgewise's own.",
    ]


def maps_of(model: Model, image: Image) -> np.ndarray:
    """The (3, H, W) maps that Edgewise itself predicts at the model's scale, on the image's pixels."""
    found = model.predict_maps(image, ScaledWindow.around((0, 0, image.width, image.height), model.downscale))
    points = np.meshgrid(
        *found.window.coordinates(slice(0, image.height), slice(0, image.width)), indexing="ij"
    )
    return np.stack([ndimage.map_coordinates(getattr(found.maps, name), points, order=1) for name in MAPS])


def _at_working_scale(planes: Term, downscale: float) -> Term:
    """As `Stretched.read`."""
    block = max(int(downscale / 2), 1)
    means = planes.op("AveragePool", kernel_shape=[block, block], strides=[block, block], ceil_mode=1)
    for axis in 2, 3:
        # In single precision, a side could come out a pixel longer or shorter than Edgewise's.
        span = Term(
            planes.graph,
            planes.graph.op("Div", planes.length(axis).cast(np.float64).name, np.array(float(downscale))),
        )
        count = span.cast(np.int64)
        count += (span > count.cast(np.float64)).cast(np.int64)
        means = _resampled(
            means, axis, count.op("Max", 2), downscale / block, width=max(downscale / block, 1)
        )
    return means


def _resampled(planes: Term, axis: int, count: Term, step: float, *, width: float) -> Term:
    """`count` values along an axis, `step` pixels apart, each under a triangle that reaches `width`."""
    centres = ((count.range().cast(np.float32) + 0.5) * float(step) - 0.5).reshape(-1, 1)
    taps = centres.op("Floor") + np.arange(1.0 - math.ceil(width), 1 + math.ceil(width))
    weights = (float(width) - abs(taps - centres)).op("Relu")
    weights /= weights.reduce("Sum", 1)
    values = planes.take(taps.cast(np.int64).op("Max", 0).op("Min", planes.length(axis) - 1), axis)
    return (values * (weights.reshape(0, 0, 1) if axis == 2 else weights)).op(
        "ReduceSum", [axis + 1], keepdims=0
    )


def _blurred(planes: Term, sigma: float) -> Term:
    """As `blur`, of (N, 1, H, W) planes."""
    kernel = gaussian(sigma)
    for axis, shape in (2, (1, 1, -1, 1)), (3, (1, 1, 1, -1)):
        planes = planes.pad(len(kernel) // 2, axis).op("Conv", kernel.reshape(shape))
    return planes


def _ring_planes(colour: Term) -> Term:
    """As `planes_of`, with the axes (C + 2, levels, H, W)."""
    fine = _blurred(colour, 0.6)

    def squared_slope(axis: int) -> Term:
        extended = fine.pad(1, axis) * 2.0 - fine.pad(1, axis, "reflect")
        slope = (extended.cut(2, END, axis) - extended.cut(0, -2, axis)) / 2.0
        return (slope * slope).reduce("Mean", 0)

    edge = (squared_slope(2) + squared_slope(3)).op("Sqrt")
    detail = fine.reduce("Mean", 0)
    detail -= _blurred(detail, 6)
    local_contrast = detail / (_blurred(detail * detail, 6).op("Sqrt") + 0.02)
    base = colour.join(edge / (edge + 0.05), local_contrast, axis=0)
    first, *others = (_blurred(base, sigma) for sigma in SIGMAS)
    return first.join(*others, axis=1)


def _logits(planes: Term, network: RingNetwork, channels: int) -> Term:
    """The (3, 1, H, W) answers to the ring descriptors. As in `RingNetwork`, row by row to spare memory."""
    padded = planes.pad(REACH, 2).pad(REACH, 3)
    places = padded.reshape(0, -1).op("Transpose")
    height, width = padded.length(2), padded.length(3)
    rows, cols = planes.length(2).range(), planes.length(3).range()
    # These are by the row's parity and the column's.
    turns, gains = (
        ([[0, 0], [2, 2]], 2 * np.eye(2)) if network.checkerboard else ([[0, 2], [1, 3]], np.ones((2, 2)))
    )
    down, right, level = np.moveaxis(TURNED[turns] + (REACH, REACH, 0), 3, 0)
    ring = ((height * level + down) * width + right).take(cols % 2, 1) + cols.reshape(-1, 1)

    body = Graph(name="row")
    row = Term(body, body.input("row_number", dtype=np.int64))
    values = row.apply("Gather", places, row * width + row.apply("Gather", ring, row % 2))
    colour = values.cut(0, channels, 2)
    difference = abs(colour - colour.cut(0, 1, 1)) @ np.ones((channels, 1))
    x = values.join(difference / (difference + 0.1 * channels), axis=2).reshape(0, -1)
    for layer in network.layers:
        x = x @ layer[:-1] + layer[-1]
        x = x if layer is network.layers[-1] else x.op("Relu")

    each_row = body.proto(row_logits=(x.name, [None, len(MAPS)]))
    logits = rows.op("Scan", body=each_row, num_scan_inputs=1)
    if network.sparing:
        first = logits.take(rows // 2 * 2, 0).take(cols // 2 * 2, 1)
        doubt = (first.cut(0, 1, 2) + SURE).op("Max", SURE - abs(first.cut(1, 2, 2))).op("Clip", 0.0, 1.0)
        logits = first + doubt * (logits - first)
    logits *= logits.apply("Gather", gains[..., None], rows % 2).take(cols % 2, 1)
    return logits.op("Transpose", perm=[2, 0, 1]).op("Unsqueeze", [1])
