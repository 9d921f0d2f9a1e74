"""The Gauss transform v̂_i = Σ_j exp(-|p_i - p_j|² / 2) v_j (Horn and Berthold, eq. 6)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from edgewise.papers.horn_berthold.permutohedral import Lattice

Transform = Callable[[np.ndarray], np.ndarray]
"""From (N, V) values at N fixed points to their (N, V) sums."""

_MOST_EXACT = 250  # about where the lattice becomes the faster one, over ten iterations
_BLOCK = 2**18


def gauss_transform(points: np.ndarray) -> Transform:
    """The transform for (N, d) points, exact or on a lattice, whichever is faster for so many."""
    if len(points) > _MOST_EXACT:
        return Lattice(points)
    return partial(exact_sum, points, points)


def exact_sum(targets: np.ndarray, sources: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The (M, V) transform at (M, d) targets of (N, V) values at (N, d) sources, in O(M N)."""
    used = values.any(axis=1)
    sources, values = sources[used], values[used]
    source_norms = (sources**2).sum(1) / 2
    blocks = np.array_split(targets, len(targets) * len(sources) // _BLOCK + 1)
    exponents = (block @ sources.T - source_norms - (block**2).sum(1)[:, None] / 2 for block in blocks)
    return np.vstack([np.exp(exponent) @ values for exponent in exponents])
