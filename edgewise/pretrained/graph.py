"""Writes an ONNX graph, one operation a call, from a checkpoint's tensors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Tensors = Callable[[str], np.ndarray]
"""Reads a tensor of the checkpoint by its name."""

Value = str
"""The name of a tensor in the graph."""

_RUNTIME_OPERATORS = {"FusedMatMul", "Gelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
# Without VNNI, x86 adds pairs of byte products in 16 bits. 2 × 255 × 64 fits; larger weights would saturate.
_LARGEST_WEIGHT = 64


class Linear(NamedTuple):
    """The map `x @ weight + bias`."""

    weight: np.ndarray
    bias: np.ndarray

    def then(self, other: "Linear") -> "Linear":
        """The one map that does this and then the other."""
        return Linear(self.weight @ other.weight, self.bias @ other.weight + other.bias)

    def plus(self, offset: np.ndarray) -> "Linear":
        """This map with a constant added to its result."""
        return Linear(self.weight, self.bias + offset)


class Graph:
    """A graph being written. If `quantised`, its linear layers multiply 8-bit integers.

    Its values' names start with its `name`, so that it can lie within another graph and read that one's.
    """

    def __init__(
        self, tensors: Tensors = lambda name: np.empty(0), *, quantised: bool = False, name: str = "sam"
    ) -> None:
        self.tensors = tensors
        self._name = name
        self._quantised = quantised
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []
        self._bytes_of: dict[Value, list[Value]] = {}

    def input(self, name: str, *shape: int | str | None, dtype: DTypeLike = np.float32) -> Value:
        """A new input. An axis of `None`, or with a name, may have any length."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: Value | np.ndarray | list[int], **attributes: Any) -> Value:
        """The one result of a new operation. Arrays and lists become constants."""
        result = f"{self._name}_{kind}_{len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        domain = "com.microsoft" if kind in _RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(kind, names, [result], result, domain=domain, **attributes))
        return result

    def reshape(self, x: Value, *shape: int) -> Value:
        """The value reshaped; 0 keeps an axis as it is, and -1 takes the rest."""
        return self.op("Reshape", x, list(shape))

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        """The value as another number type."""
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def order(self, x: Value, count: Value) -> Value:
        """The indices of the `count` least values along the last axis, in rising order."""
        self._nodes.append(helper.make_node("TopK", [x, count], [f"{x}_least", f"{x}_order"], largest=0))
        return f"{x}_order"

    def layer(self, name: str) -> Linear:
        """The checkpoint's linear layer or 1 × 1 convolution of that name."""
        weight = self.tensors(f"{name}.weight")
        return Linear(weight.reshape(len(weight), -1).T, self.tensors(f"{name}.bias"))

    def linear(self, x: Value, layer: Linear | str, *, exact: bool = False) -> Value:
        """The result of a linear layer on the last axis; in floating point whatever the graph, if `exact`."""
        weight, bias = self.layer(layer) if isinstance(layer, str) else layer
        if exact or not self._quantised:
            return self.op("Add", self.op("MatMul", x, weight), bias)
        steps = np.abs(weight).max(axis=0).clip(1e-12) / _LARGEST_WEIGHT
        integers = np.rint(weight / steps).astype(np.int8)
        data, step, zero = self._as_bytes(x)
        return self.op("MatMulIntegerToFloat", data, integers, step, steps, zero, "", bias)

    def norm(self, x: Value, name: str, epsilon: float) -> Value:
        """The value after the checkpoint's layer normalisation of that name, on the last axis."""
        scale, shift = self.tensors(f"{name}.weight"), self.tensors(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, shift, epsilon=epsilon)

    def proto(self, **outputs: tuple[Value, list[int | str | None]]) -> GraphProto:
        """The graph with these float32 outputs, each given by its name, value and shape."""
        naming = [helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()]
        results = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, (_, s) in outputs.items()]
        return helper.make_graph(self._nodes + naming, self._name, self._inputs, results, self._constants)

    def finish(self, *outputs: Value) -> bytes:
        """The serialised model with these outputs."""
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, self._name, self._inputs, results, self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

    def _constant(self, array: np.ndarray) -> Value:
        self._constants.append(
            numpy_helper.from_array(array, f"{self._name}_constant_{len(self._constants)}")
        )
        return self._constants[-1].name

    def _as_bytes(self, x: Value) -> list[Value]:
        """`x` in 8 bits, with their step and zero. Layers that read one tensor share this."""
        if x not in self._bytes_of:
            self._bytes_of[x] = [f"{x}_{part}" for part in ("bytes", "step", "zero")]
            self._nodes.append(helper.make_node("DynamicQuantizeLinear", [x], self._bytes_of[x]))
        return self._bytes_of[x]
