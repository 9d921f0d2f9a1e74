"""Cuts images into frames, and draws the order in which they are checked."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from edgewise.measuring.measurement import Measurement
from edgewise.measuring.spot_checks import Baseline, Checks, RecordedObjects, strata_of

OBJECTS_PER_FRAME = 5
_LEAST_DENSITY = 0.3  # of the mean. An image in which the model found little may still hold much.
_LEAST_SIDE = 8
_DECIMALS = 3


def draw_frames(
    measurements: Sequence[Measurement], stratum: str, rng: np.random.Generator, *, model: int | None = None
) -> list[Baseline]:
    """A baseline for each image, with frames of about five objects in one random order.

    The frames tile each image and all have the same chance, so every object has too: at an edge, beside an
    excluded region, or where the model found nothing.
    """
    density = sum(each.count for each in measurements) / max(sum(m.field_pixels for m in measurements), 1)
    grids = [_grid(each, _LEAST_DENSITY * density) for each in measurements]
    sizes = [rows * columns for rows, columns in grids]
    turns = np.split(_spread_turns(sum(sizes), rng), np.cumsum(sizes)[:-1])
    return [
        Baseline(stratum=stratum, columns=columns, turns=own.tolist(), model=model, objects=_recorded(each))
        for each, (_, columns), own in zip(measurements, grids, turns, strict=True)
    ]


def next_frame(checks: Sequence[Checks]) -> tuple[int, int] | None:
    """The index of the image and of its frame whose turn it is; None when all are known.

    Strata get frames by the square root of their size, which serves both them and their total.
    """
    strata = strata_of(checks)

    def place(image: int, frame: int) -> tuple[float, str, int]:
        baseline = checks[image].baseline
        stratum = strata[baseline.stratum]
        return max(stratum.checked - 1, 0) / sqrt(stratum.frames), baseline.stratum, baseline.turns[frame]

    firsts = [
        (image, min(waiting, key=each.baseline.turns.__getitem__))
        for image, each in enumerate(checks)
        if (waiting := each.waiting.tolist())
    ]
    return min(firsts, key=lambda first: place(*first), default=None)


def _grid(measurement: Measurement, least_density: float) -> tuple[int, int]:
    """Rows and columns of nearly square frames."""
    height, width = measurement.shape
    density = max(measurement.count / max(measurement.field_pixels, 1), least_density)
    frames = height * width * min(density / OBJECTS_PER_FRAME, _LEAST_SIDE**-2)
    rows = max(round(min(sqrt(frames * height / width), frames)), 1)
    return rows, max(round(frames / rows), 1)


def _spread_turns(count: int, rng: np.random.Generator) -> np.ndarray:
    """A random turn for each place in a line, such that the first few, however many, are spread along it.

    This is reverse hierarchical ordering, as in GRTS sampling: halves take turns, and so do their halves.
    The line starts at a random place, which makes the chances exactly equal.
    """
    levels = max(count - 1, 1).bit_length()
    slots = np.arange(count) * 2**levels // count
    turns = np.zeros(count, np.int64)
    for level in range(levels):
        half = slots >> (levels - level - 1)
        turns |= ((half & 1) ^ rng.integers(2, size=2**level)[half >> 1]) << level
    return np.roll(turns.argsort().argsort(), rng.integers(count))


def _recorded(measurement: Measurement) -> RecordedObjects:
    names = [field.alias or name for name, field in RecordedObjects.model_fields.items()]
    columns = {name: measurement.objects[name] for name in names}
    return RecordedObjects.model_validate(
        {
            name: (values.round(_DECIMALS) if values.dtype.kind == "f" else values).tolist()
            for name, values in columns.items()
        }
    )
