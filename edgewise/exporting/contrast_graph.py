"""`Contrast.stretch` and the `Levels` that it reads, as ONNX operations. A row is a channel throughout."""

import numpy as np

from edgewise.exporting.onnx_arithmetic import END, Term
from edgewise.image import intensity_levels as levels
from edgewise.image.contrast import FLOOR, SAME_UNITS, SLACK, Contrast
from edgewise.image.image import STATISTICS_SIDE

_PEELS = 12  # Each lowers a level by `STANDS_OUT` at least, and images seldom need more than three.


def stretched(raw: Term, contrast: Contrast) -> Term:
    """The (C, 1, H, W) raw values of the model's channels, at the contrast of the training images."""
    least_span, clarity, middle = (x[:, None] for x in (contrast.span, contrast.clarity, contrast.middle))
    median, below, above, noise = _levels(raw)

    def misfit(heights: Term, expected: Term | np.ndarray, share: np.ndarray) -> Term:
        return abs(((heights / expected + SLACK) / (np.maximum(share, 0) + SLACK)).op("Log"))

    sides = (below, middle), (above, 1 - middle)
    low_fit, high_fit = (misfit(heights, least_span, share).reduce("Min", 1) for heights, share in sides)
    expected = (low_fit + high_fit < SAME_UNITS).op("Where", least_span, noise * clarity)
    below, above = (
        heights.op("GatherElements", misfit(heights, expected, share).op("ArgMin", axis=1), axis=1)
        for heights, share in sides
    )
    span = (below + above).op("Max", (noise * (2 * clarity)).op("Min", least_span) * FLOOR)
    trust = (below + above) / span
    low = median - trust * below - (1.0 - trust) * middle * span

    planes = (raw - low.reshape(-1, 1, 1, 1)) / span.reshape(-1, 1, 1, 1)
    planes = planes.op("IsInf").op("Where", (planes > 0.0).cast(np.float32), planes)
    return planes.op("IsNaN").op("Where", 0.0, planes).op("Clip", -3.0, 4.0)


def _levels(raw: Term) -> tuple[Term, Term, Term, Term]:
    """The median, how far each of the lows and highs lies from it, and the noise."""
    longest, powers = raw.length(2).op("Max", raw.length(3)), 2 ** np.arange(21)
    step = raw.apply(
        "Gather", powers, (longest > powers * STATISTICS_SIDE).cast(np.int64).op("ReduceSum", keepdims=0)
    )
    rows = _thinned(_thinned(_thinned(raw, step, 2), step, 3), None, 2)
    lattice = _thinned(rows, None, 3)
    down, across = (lattice.length(axis).range() * levels.BLOCKS // lattice.length(axis) for axis in (2, 3))
    values, known, order = _sorted(lattice)
    blocks = (down.reshape(-1, 1) * levels.BLOCKS + across).reshape(-1).take(order, 0)

    median = _percentile(values, known, 50)
    below, above = (_peeled(values, known, blocks, median, sign) for sign in (-1.0, 1.0))

    lines = _thinned(rows, 2, 2)
    steps, counted, _ = _sorted(abs(lines.cut(1, END, 3) - lines.cut(0, -1, 3)))
    small = counted * (counted.op("CumSum", 1) < (counted.reduce("Sum", 1) * 0.75).op("Floor") + 1.5).cast(
        np.float32
    )
    noise = (steps * small).reduce("Sum", 1) / small.reduce("Sum", 1).op("Max", 1.0)
    largest = abs(median - below.cut(0, 1, 1)).op("Max", abs(median + above.cut(0, 1, 1)), 1e-26)
    has_fractions = abs(values - values.op("Floor")).reduce("Max", 1) > 0.0
    return median, below, above, noise.op("Max", has_fractions.op("Where", largest * 1e-4, 0.5))


def _thinned(planes: Term, step: Term | int | None, axis: int) -> Term:
    """Every `step`th row or column, or for None as many as the lattice of `Levels` has."""
    length = planes.length(axis)
    return planes.take(
        length.range((length + (levels.SIDE - 1)) // levels.SIDE if step is None else step), axis
    )


def _sorted(planes: Term) -> tuple[Term, Term, Term]:
    """Each channel's values in rising order, 1 for those that are finite, and where they came from."""
    values = planes.reshape(0, -1)
    unknown = values.op("IsNaN").op("Or", values.op("IsInf"))
    values = unknown.op("Where", 0.0, values)
    order = Term(values.graph, values.graph.order(values.name, values.length(1).reshape(1).name))
    known = 1.0 - unknown.cast(np.float32)
    return values.op("GatherElements", order, axis=1), known.op("GatherElements", order, axis=1), order


def _percentile(values: Term, kept: Term, percent: float) -> Term:
    """As `np.percentile`, of those sorted values for which `kept` is 1."""
    rank = (kept.reduce("Sum", 1) - 1.0) * (percent / 100)
    weights = (1.0 - abs(kept.op("CumSum", 1) - 1.0 - rank)).op("Relu") * kept
    return (values * weights).reduce("Sum", 1)


def _peeled(values: Term, known: Term, blocks: Term, median: Term, sign: float) -> Term:
    """The heights of `Levels.highs` above the median, or of its `lows` below. The last one repeats."""
    percent, heights = levels.HIGH if sign > 0 else levels.LOW, (values - median) * sign
    nothing = median * 0.0 + np.zeros(levels.BLOCKS**2)
    tops, used = (
        nothing.op("ScatterElements", blocks, x, axis=1, reduction="max") for x in (heights * known, known)
    )
    found = [_percentile(heights, known, percent)]
    for _ in range(_PEELS):
        patches = (tops > found[-1] / levels.STANDS_OUT).cast(np.float32)
        too_many = patches.reduce("Sum", 1) > used.reduce("Sum", 1) * levels.LARGEST_PATCHES
        rest = _percentile(heights, known * (1.0 - patches.op("GatherElements", blocks, axis=1)), percent)
        found.append((found[-1] > 0.0).op("And", too_many.op("Not")).op("Where", rest, found[-1]))
    return found[0].join(*found[1:], axis=1)
