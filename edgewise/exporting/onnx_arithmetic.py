"""Arithmetic that writes itself into an ONNX graph, so that it reads like the numpy that it stands for."""

from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np

from edgewise.pretrained.graph import Graph, Value

END = 2**62
"""Beyond the end of any axis."""


@dataclass(frozen=True, eq=False)
class Term:
    """A tensor in a graph. Beside it, Python's floats are float32, and its integers are int64."""

    graph: Graph
    name: Value
    __array_ufunc__ = None  # An array on the left leaves the operation to this class.

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Term":
        """An ONNX operation with this as its first input."""
        return self.apply(kind, self, *others, **attributes)

    def apply(self, kind: str, *inputs: Any, **attributes: Any) -> "Term":
        """An ONNX operation in this term's graph."""
        return Term(self.graph, self.graph.op(kind, *map(_input, inputs), **attributes))

    def _forward(self, kind: str, other: Any) -> "Term":
        return self.op(kind, other)

    def _reflected(self, kind: str, other: Any) -> "Term":
        return self.apply(kind, other, self)

    __add__ = __radd__ = partialmethod(_forward, "Add")
    __mul__ = __rmul__ = partialmethod(_forward, "Mul")
    __sub__, __rsub__ = partialmethod(_forward, "Sub"), partialmethod(_reflected, "Sub")
    __truediv__ = __floordiv__ = partialmethod(_forward, "Div")
    __mod__ = partialmethod(_forward, "Mod")
    __matmul__ = partialmethod(_forward, "MatMul")
    __lt__, __gt__ = partialmethod(_forward, "Less"), partialmethod(_forward, "Greater")

    def __abs__(self) -> "Term":
        return self.op("Abs")

    def cast(self, dtype: type) -> "Term":
        """The term as another number type."""
        return Term(self.graph, self.graph.cast(self.name, dtype))

    def reshape(self, *shape: int) -> "Term":
        """The term in another shape; 0 keeps an axis as it is, and -1 takes the rest."""
        return self.op("Reshape", shape)

    def length(self, axis: int) -> "Term":
        """The length of an axis, as a scalar."""
        return self.op("Shape").take(axis, 0)

    def range(self, step: "Term | int" = 1) -> "Term":
        """The integers from 0 up to this scalar."""
        return self.apply("Range", 0, self, step)

    def take(self, indices: Any, axis: int) -> "Term":
        """The entries at some indices, as `np.take`."""
        return self.op("Gather", indices, axis=axis)

    def cut(self, start: int, stop: int, axis: int) -> "Term":
        """A slice along one axis."""
        return self.op("Slice", [start], [stop], [axis])

    def join(self, *others: "Term", axis: int) -> "Term":
        """The terms end to end, as `np.concatenate`."""
        return self.op("Concat", *others, axis=axis)

    def pad(self, width: int, axis: int, mode: str = "edge") -> "Term":
        """The term extended at both ends of one axis."""
        return self.op("Pad", [width, width], "", [axis], mode=mode)

    def reduce(self, how: str, axis: int) -> "Term":
        """The "Sum", "Mean", "Min" or "Max" along an axis, which is kept."""
        return self.op(f"Reduce{how}", [axis])


def _input(value: Any) -> Value | np.ndarray:
    if isinstance(value, Term | str):
        return value if isinstance(value, str) else value.name
    array = np.asarray(value)
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
