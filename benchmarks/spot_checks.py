"""How near the corrected numbers come, and how often their intervals hold the truth.

python -m benchmarks.spot_checks DATA

A simulated user, who knows the true labels, checks 20 random frames of each set's unseen images.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import edgewise
from benchmarks import sets
from benchmarks.running import row, table
from edgewise.image import Image, PixelSize
from edgewise.measuring.correction import Correction
from edgewise.measuring.frame_estimates import Estimate
from edgewise.measuring.frame_sampling import draw_frames, next_frame
from edgewise.measuring.grains import planimetric_number
from edgewise.measuring.measurement import Measurement, ObjectOrigin, measure_labels
from edgewise.measuring.options import MeasuringOptions
from edgewise.measuring.pool import Pool
from edgewise.measuring.spot_checks import Checks
from edgewise.measuring.study import Study

FRAMES = 20
DRAWS = 400


def checked(
    truth: Sequence[Measurement], found: Sequence[Measurement], frames: int, rng: np.random.Generator
) -> list[Measurement]:
    """The true measurements with so many checks of the found ones. A correction reads only those frames."""
    checks = [Checks(baseline=each, checked=[], settled=[]) for each in draw_frames(found, "", rng)]
    for _ in range(frames):
        if turn := next_frame(checks):
            checks[turn[0]].checked.append(turn[1])
    return [replace(each, checks=own) for each, own in zip(truth, checks, strict=True)]


def report(measured: dict[str, tuple[list[Measurement], list[Measurement]]], draws: int = DRAWS) -> None:
    """Print the table, from each set's true and found measurements."""
    table(
        "Set", "Frames", "Objects a frame", "Count: unchecked, checked", "Holds", "D50: unchecked, checked",
        "Holds", "Half-width", "G: unchecked, checked", "Holds", "Mean size holds", "D50 by area holds",
    )  # fmt: skip
    for name, (truth, found) in measured.items():
        row(name, *_cells(truth, found, draws))


def _cells(truth: list[Measurement], found: list[Measurement], draws: int) -> Iterator[str]:
    rng, by_area = np.random.default_rng(0), MeasuringOptions(weight="area")
    drawn = [checked(truth, found, FRAMES, rng) for _ in range(draws)]
    corrections = [Correction(Study(each).fields) for each in drawn]
    true, unchecked = Study(truth).overall, Study(found).overall
    frames = corrections[0].coverage.checked + corrections[0].coverage.waiting
    yield from (f"{min(FRAMES, frames)} of {frames}", f"{true.counts.counted / frames:.1f}")

    for right, before, estimates in (
        (true.counts.counted, unchecked.counts.counted, [each.count for each in corrections]),
        (true.median, unchecked.median, medians := [each.d_value(50) for each in corrections]),
    ):
        assert right and before
        error = np.mean([abs(each.value / right - 1) for each in estimates if each])
        yield from (f"{before / right - 1:+.0%}, {error:.1%}", _holding(estimates, right))
    widths = [(each.high - each.low) / 2 / each.value for each in medians if each and each.low and each.high]
    yield f"{np.median(widths):.0%}"

    right = _pooled_g(true)
    before = _pooled_g(unchecked)
    numbers = [each.grain_number for each in corrections]
    error = np.mean([abs(each.value - right) for each in numbers if each])
    yield from (f"{before - right:+.2f}, {error:.2f}", _holding(numbers, right))
    yield _holding([each.mean() for each in corrections], true.mean("equivalent_diameter"))
    yield _holding(
        [Correction(Study(each, by_area).fields).d_value(50) for each in drawn],
        Study(truth, by_area).overall.median,
    )


def _pooled_g(pool: Pool) -> float:
    """G from all the grains over all their area, also where they are too sparse for a report to give it."""
    area = sum(field.grains.share * field.area for field in pool.fields)
    return planimetric_number(1e6 * sum(field.grains.count for field in pool.fields) / area)


def _holding(estimates: Sequence[Estimate | None], truth: float | None) -> str:
    """The share of the intervals that hold the truth. A missing one is a miss, and an open end no bound."""
    assert truth is not None
    holds = [each and (each.low or 0) - 1e-9 <= truth <= (each.high or np.inf) + 1e-9 for each in estimates]
    return f"{holds.count(True) / len(holds):.0%}"


def _measured(image: Image, labels: np.ndarray, origin: ObjectOrigin) -> Measurement:
    """With a pixel size, which G needs, and on which its error does not depend."""
    return replace(measure_labels(image, labels, origin=origin), pixel_size=PixelSize(1, 1, "µm"))


def main(data: Path) -> None:
    measured = {}
    for folder in sets.sets(data):
        model, unseen = edgewise.train(*sets.read_tracings(folder)), sets.read_part(folder, "test")
        measured[folder.name] = (
            [_measured(image, truth, "reviewed") for image, truth in unseen],
            [_measured(image, model.segment(image), "model") for image, _ in unseen],
        )
    report(measured)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
