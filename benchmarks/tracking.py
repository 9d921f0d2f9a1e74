"""Links and divisions kept on generated series: python -m benchmarks.tracking."""

import itertools
from collections import Counter
from typing import Any

import numpy as np

from edgewise import synthetic_series
from edgewise.linking.links import link
from edgewise.linking.mending import Mender
from edgewise.linking.sections import PlaneObjects, compare_planes, shared_pixels

SERIES: dict[str, tuple[dict[str, Any], float]] = {
    "calm": ({}, 0),
    "flickering": ({}, 0.03),
    "very flickering": ({}, 0.07),
    "crowded, flickering": ({"cover": 0.3}, 0.03),
    "fast, flickering": ({"speed": 0.3}, 0.03),
}
"""The generator's options, and the rate of each kind of mistake."""

_SMALLEST = 25  # pixels; a sliver at the image's edge is not asked for


def tally(
    truth: np.ndarray, mothers: dict[int, int], found: np.ndarray, parents: dict[int, int]
) -> Counter[str]:
    """Return the true, the kept and the found links, divisions and tracks.

    A division is kept if both daughters are tracks of their mother within two frames of the true one.
    """
    under, counts = [], Counter[str]()
    for true, labels in zip(truth, found, strict=True):
        area = np.bincount(true.ravel())
        covered = {
            a: b for a, b, pixels in zip(*shared_pixels(true, labels), strict=True) if pixels > area[a] / 2
        }
        under.append({a: covered.get(a, 0) for a in np.flatnonzero(area >= _SMALLEST).tolist() if a})
    for here, there in itertools.pairwise(under):
        for track in here.keys() & there.keys():
            counts.update(links=1, links_kept=int(here[track] == there[track] != 0))
    for mother in set(mothers.values()):
        last = max((frame for frame, own in enumerate(under) if mother in own), default=len(under))
        daughters = [child for child in mothers if mothers[child] == mother]
        if (
            last + 1 < len(under)
            and len(daughters) == 2
            and all(each in under[last + 1] for each in daughters)
        ):
            before = {own.get(mother) for own in under[max(last - 2, 0) : last + 1]} - {None, 0}
            after = ({own.get(each, 0) for each in daughters} for own in under[last + 1 : last + 4])
            kept = any(len(two) == 2 and all(parents.get(each) in before for each in two) for two in after)
            counts.update(divisions=1, divisions_kept=int(kept))
    counts.update(divisions_found=len(set(parents.values())), tracks_found=len(np.setdiff1d(found, 0)))
    counts.update(tracks=len(set().union(*under)))
    return counts


def main() -> None:
    print(
        "| Series | Links kept | Divisions kept | Divisions found / true | Tracks found / true |\n"
        + "|---" * 5
        + "|"
    )
    for name, (options, rate) in SERIES.items():
        n = Counter[str]()
        for seed in range(3):
            _, truth, mothers = synthetic_series.dividing_cells(seed=seed, **options)
            planes = [
                PlaneObjects(labels, scores, np.zeros(len(scores), bool))
                for labels, scores in synthetic_series.flickering(truth, seed, rate=rate)
            ]
            linking = link(compare_planes(planes), 1)
            n += tally(
                truth,
                mothers,
                np.array(list(map(Mender(planes, linking).labels, range(len(planes))))),
                linking.parents,
            )
        print(
            f"| {name} | {n['links_kept'] / n['links']:.1%} | {n['divisions_kept'] / n['divisions']:.0%} "
            f"| {n['divisions_found']} / {n['divisions']} | {n['tracks_found']} / {n['tracks']} |"
        )


if __name__ == "__main__":
    main()
