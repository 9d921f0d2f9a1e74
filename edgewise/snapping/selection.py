"""The default selection: Horn and Berthold's loop, with a discriminant for a score and a soft path."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgewise.snapping.appearance import Look, describe
from edgewise.snapping.grid import Selection, Strip
from edgewise.snapping.soft_path import posterior
from edgewise.threads import parallel_map

_ITERATIONS = 4


def select(strips: Sequence[Strip], known: Look | None) -> tuple[Selection, Look]:
    """Find the boundary in each strip, and what it looks like, given the look of other tracings."""
    descriptors = parallel_map(describe, strips)
    grids = [strip.grid for strip in strips]
    priors = [-0.5 * (grid.offsets / (3 * grid.half_width / 8)) ** 2 for grid in grids]
    chances = [
        np.tile(np.exp(prior) / np.exp(prior).sum(), (len(g.free), 1)) for prior, g in zip(priors, grids)
    ]
    free = [d[g.free] for d, g in zip(descriptors, grids)]
    look = Look(
        sum(len(d) for d in free) + 1e-9,
        np.zeros(descriptors[0].shape[2]),
        sum(d.sum(axis=(0, 1)) / d.shape[1] for d in free),
        sum(d.reshape(-1, d.shape[2]).T @ d.reshape(-1, d.shape[2]) / d.shape[1] for d in free),
    )
    homogeneity = []
    for _ in range(_ITERATIONS):
        own = replace(
            look, boundary=sum(np.einsum("nk,nkd->d", c[g.free], d) for c, d, g in zip(chances, free, grids))
        )
        total = own + known if known else own
        weights = total.discriminant()
        homogeneity.append(float(weights @ (total.boundary - total.mean) / total.rows))
        weights *= 1 / np.sqrt(max(homogeneity[-1], 1e-9))
        chances = [
            posterior(
                np.where(g.free[:, None], 0.7 * (d @ weights) + 0.25 * prior, -10.0 * np.abs(g.offsets)),
                closed=g.closed,
                step_sigma=0.6,
            )
            for d, g, prior in zip(descriptors, grids, priors)
        ]
    paths = [c @ g.offsets * g.free for c, g in zip(chances, grids)]
    return Selection(paths, [c.max(axis=1) for c in chances], homogeneity), own
