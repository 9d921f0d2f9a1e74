"""Reproduces the figures and tables of the two papers, and scores their methods on the benchmark's sets."""

from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.papers import decomposition, figures, lattice, methods, selection
from benchmarks.papers.result import Result

PARTS: dict[str, Callable[[Path], Result]] = {
    "figure-1": figures.shifted_tracings,
    "figure-4": figures.examples,
    "selection": selection.errors_left,
    "table-1": decomposition.comparisons,
    "objects": methods.accuracy,
    "lattice": lattice.scaling,
    "timing": methods.timing,
}


def main(data: Path, parts: Iterable[str] = PARTS, *, write: bool = False) -> None:
    """Print each part's table; with `write`, also save its pictures in the docs."""
    for name in parts:
        result = PARTS[name](data)
        print(f"\n## {name}")
        result.show()
        if write:
            result.save_pictures()
