"""Links and divisions kept on generated series: python -m benchmarks.tracking."""

import itertools
from collections import Counter
from typing import Any

import numpy as np

import edgewise
from benchmarks.generated.series import dividing_cells, flickering
from benchmarks.running import row, table
from edgewise import synthetic
from edgewise.image import Image
from edgewise.linking.sections import PlaneObjects, shared_pixels
from edgewise.linking.stack import link_stack
from edgewise.measuring.accuracy import SMALLEST_OBJECT

SERIES: dict[str, tuple[dict[str, Any], float]] = {
    "Moving, touching, dividing": ({}, 0),
    "Twice as crowded": ({"cover": 0.3}, 0),
    "Twice as fast": ({"speed": 0.3}, 0),
    "Flickering": ({}, 0.03),
}
"""The generator's options, and the rate of each simulated mistake. At 0 a trained model finds the objects."""

_SEEDS = range(10, 14)  # The constants were chosen on others.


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
        under.append({a: covered.get(a, 0) for a in np.flatnonzero(area >= SMALLEST_OBJECT).tolist() if a})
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
    table("Series", "Links kept", "Divisions kept", "Tracks found / true")
    for name, (options, rate) in SERIES.items():
        n, model = Counter[str](), None
        for seed in _SEEDS:
            frames, truth, mothers = dividing_cells(seed=seed, **options)
            if rate:
                found = flickering(truth, seed, rate=rate)
                planes = [PlaneObjects(labels, scores, scores < 0) for labels, scores in found]
                stack = link_stack(Image(frames[..., None]), planes, pages="time")
            else:
                tracings = [synthetic.rough_tracings(labels, 8) for labels in truth[::20]]
                model = model or edgewise.train(list(frames[::20]), tracings, pretrained="off")
                stack = edgewise.segment_stack(model, frames)
            n += tally(truth, mothers, stack.to_array(), dict(stack.parents))
        links, divisions = n["links_kept"] / n["links"], n["divisions_kept"] / n["divisions"]
        tracks = f"{n['tracks_found']} / {n['tracks']}"
        row(name, f"{links:.1%}", f"{divisions:.0%} of {n['divisions']}", tracks)


if __name__ == "__main__":
    main()
