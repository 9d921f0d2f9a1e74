"""The permutohedral lattice against the exact Gauss transform."""

import timeit
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.papers.result import Result
from edgewise.papers.horn_berthold.gauss_transform import exact_sum
from edgewise.papers.horn_berthold.permutohedral import Lattice
from edgewise.papers.horn_berthold.sample_selection import automatic_theta
from edgewise.runtime.threads import serial_blas

_PROBES = 200


def scaling(_: Path) -> Result:
    """Six dimensions and automatic θ, as in selection. The exact time is scaled up from a few targets."""
    rng = np.random.default_rng(0)
    rows = []
    for count in (1000, 10_000, 100_000, 1_000_000):
        points = rng.normal(size=(count, 6))
        values = np.c_[points[:, 0] + rng.normal(size=count) > 1, np.ones(count)]
        points /= automatic_theta(points)
        on_lattice = partial(_transform, points, values)
        exactly = partial(exact_sum, points[:_PROBES], points, values)
        fast, exact = on_lattice()[:_PROBES], exactly()
        with serial_blas():
            seconds = min(timeit.repeat(on_lattice, number=1, repeat=3))
            exact_seconds = timeit.timeit(exactly, number=1) * count / _PROBES
        sum_error = np.median(np.abs(fast[:, 1] / exact[:, 1] - 1))
        mean_error = np.abs(fast[:, 0] / fast[:, 1] - exact[:, 0] / exact[:, 1]).mean()
        on_it, faster = [f"{seconds:.3f}", seconds / count * 1e6], f"{exact_seconds / seconds:,.0f}×"
        errors = f"{sum_error:.1%}", f"{mean_error:.4f}"
        rows.append([f"{count:,}", *on_it, f"{exact_seconds:,.3f}", faster, *errors])
    header = ["Samples", "Lattice, s", "µs a sample", "Exact, s", "Faster"]
    return Result([*header, "Error of a sum", "Error of an average"], rows)


def _transform(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    return Lattice(points)(values)
