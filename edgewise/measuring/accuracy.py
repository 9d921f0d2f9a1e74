"""How well found objects agree with true ones, pixel by pixel and object by object."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from skimage import measure

from edgewise.errors import InputError
from edgewise.geometry.runs import paired_runs

Planes = np.ndarray | Sequence[np.ndarray]
"""One label image, or a stack of them."""

IOU_THRESHOLDS = np.arange(0.5, 0.96, 0.05)
SMALLEST_OBJECT = 25
"""In pixels. AP does not ask for a smaller true object, and does not punish a smaller stray one."""


@dataclass(frozen=True)
class Overlaps:
    """The objects of two label images, and only those pairs of them that share pixels.

    Attributes
    ----------
    true_ids, true_areas : (T,) ndarray
        Each true object's label and pixel count; `found_ids` and `found_areas` (F,) likewise.
    true_index, found_index, shared : (P,) ndarray
        Each pair's places in those arrays, and the pixels that it shares.
    """

    true_ids: np.ndarray
    true_areas: np.ndarray
    found_ids: np.ndarray
    found_areas: np.ndarray
    true_index: np.ndarray
    found_index: np.ndarray
    shared: np.ndarray

    @property
    def iou(self) -> np.ndarray:
        """Each pair's intersection over union."""
        union = self.true_areas[self.true_index] + self.found_areas[self.found_index] - self.shared
        return self.shared / union

    def matches(self, threshold: float = 0.5) -> np.ndarray:
        """The (M, 2) true and found labels whose IoU is above the threshold: one to one from 0.5 up."""
        pairs = np.c_[self.true_ids[self.true_index], self.found_ids[self.found_index]]
        return pairs[self.iou > threshold]

    def counts(self) -> np.ndarray:
        """Matched, missed and stray objects (TP, FN, FP), one row for each of `IOU_THRESHOLDS`."""
        wanted, punished = self.true_areas >= SMALLEST_OBJECT, self.found_areas >= SMALLEST_OBJECT
        hits = self.iou > IOU_THRESHOLDS[:, None]
        matched = (hits & wanted[self.true_index]).sum(1)
        strays = punished.sum() - (hits & punished[self.found_index]).sum(1)
        return np.c_[matched, wanted.sum() - matched, strays]


def overlaps(truth: np.ndarray, found: np.ndarray) -> Overlaps:
    """The overlaps of two label images of one shape. Labels may be any integers; 0 is background."""
    if truth.shape != found.shape:
        raise InputError(f"the labels have shape {found.shape}, but the truth has shape {truth.shape}")
    return _overlaps_of_runs(*paired_runs(truth, found))  # There are far fewer runs than pixels.


def _through_planes(planes: Sequence[Overlaps]) -> Overlaps:
    """The overlaps by voxels of objects that keep their labels from plane to plane."""
    runs = []
    for each in planes:
        true_alone = each.true_areas - np.bincount(each.true_index, each.shared, len(each.true_ids))
        found_alone = each.found_areas - np.bincount(each.found_index, each.shared, len(each.found_ids))
        runs += [
            (each.true_ids[each.true_index], each.found_ids[each.found_index], each.shared),
            (each.true_ids, np.zeros_like(each.true_ids), true_alone),
            (np.zeros_like(each.found_ids), each.found_ids, found_alone),
        ]
    return _overlaps_of_runs(*map(np.concatenate, zip(*runs, strict=True)))


def _overlaps_of_runs(truth: np.ndarray, found: np.ndarray, lengths: np.ndarray) -> Overlaps:
    true_ids, true_areas = _totals(truth[truth != 0], lengths[truth != 0])
    found_ids, found_areas = _totals(found[found != 0], lengths[found != 0])
    both = (truth != 0) & (found != 0)
    codes = np.searchsorted(true_ids, truth[both]) * len(found_ids) + np.searchsorted(found_ids, found[both])
    pairs, shared = _totals(codes, lengths[both])
    true_index, found_index = np.divmod(pairs, max(len(found_ids), 1))
    return Overlaps(true_ids, true_areas, found_ids, found_areas, true_index, found_index, shared)


def average_precision(counts: np.ndarray) -> np.ndarray:
    """TP / (TP + FN + FP) for each row of `Overlaps.counts`; 1 if there is nothing to find and none found."""
    total = counts.sum(1)
    return np.where(total > 0, counts[:, 0] / np.maximum(total, 1), 1.0)


def pixel_scores(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    """Jaccard, accuracy, precision and recall of object against background. 0 / 0 counts as 1."""
    wanted, given = truth != 0, found != 0
    both = np.count_nonzero(wanted & given)
    ratios = {
        "jaccard": (both, np.count_nonzero(wanted | given)),
        "accuracy": (np.count_nonzero(wanted == given), wanted.size),
        "precision": (both, np.count_nonzero(given)),
        "recall": (both, np.count_nonzero(wanted)),
    }
    return {name: float(part / whole) if whole else 1.0 for name, (part, whole) in ratios.items()}


def label_score(truth: np.ndarray, found: np.ndarray) -> float:
    """Levner, Greiner and Zhang's local intersection over union, which punishes fused and cut objects.

    With A_j and B_i the 4-connected regions of one value, L = min(S(A, B), S(B, A)) and
    S(A, B) = Σ_j (|A_j| / |A|) Σ_i IoU(A_j, B_i) |B_i| / Σ_{i' meets A_j} |B_i'|.
    """
    pairs = overlaps(measure.label(truth, connectivity=1), measure.label(found, connectivity=1))
    if not len(pairs.shared):
        return float(len(pairs.true_ids) == len(pairs.found_ids) == 0)

    def one_way(areas: np.ndarray, index: np.ndarray, partner_areas: np.ndarray) -> float:
        met = np.bincount(index, partner_areas)[index]
        return float(np.sum(areas[index] * pairs.iou * partner_areas / met) / areas.sum())

    return min(
        one_way(pairs.true_areas, pairs.true_index, pairs.found_areas[pairs.found_index]),
        one_way(pairs.found_areas, pairs.found_index, pairs.true_areas[pairs.true_index]),
    )


def boundary_distance(truth: np.ndarray, found: np.ndarray) -> float | None:
    """Mean distance in pixels from each image's boundaries to the other's; None if either has none."""
    true_edges, found_edges = _edges(truth), _edges(found)
    return mean_distance(true_edges, found_edges) if len(true_edges) and len(found_edges) else None


def score_labels(pairs: Iterable[tuple[Planes, Planes]]) -> dict[str, float | None]:
    """The scores of (truth, found) label images, or stacks of them, by name. One plane is held at a time.

    Objects are pooled over the images: `true_objects`, `found_objects`, `count_ratio`, `ap50`, `ap75` and
    `map`. In a stack they are matched whole, by voxels, and `section_ap50` is that of the single planes.
    The others are means over the planes: `jaccard`, `accuracy`, `precision`, `recall`, `label_score`
    and `boundary_distance`. A score that is undefined is None.
    """
    counts, of_sections = np.zeros((2, len(IOU_THRESHOLDS), 3), np.int64)
    files, images, distances = 0, [], []
    for pair in pairs:
        planes = []
        stacks = [[each] if isinstance(each, np.ndarray) and each.ndim == 2 else each for each in pair]
        if len(stacks[0]) != len(stacks[1]):
            raise InputError(f"the labels have {len(stacks[1])} planes, but the truth has {len(stacks[0])}")
        for truth, found in zip(*stacks, strict=True):
            planes.append(overlaps(truth, found))
            of_sections += planes[-1].counts()
            images.append(pixel_scores(truth, found) | {"label_score": label_score(truth, found)})
            if (distance := boundary_distance(truth, found)) is not None:
                distances.append(distance)
        counts += _through_planes(planes).counts()
        files += 1
    if not images:
        raise InputError("there are no label images to score")
    matched, missed, strays = counts[0].tolist()
    ap = average_precision(counts)
    return {
        "images": files,
        "true_objects": matched + missed,
        "found_objects": matched + strays,
        "count_ratio": (matched + strays) / (matched + missed) if matched + missed else None,
        "ap50": float(ap[0]),
        "ap75": float(ap[5]),
        "map": float(ap.mean()),
        **({"section_ap50": float(average_precision(of_sections)[0])} if len(images) > files else {}),
        **{name: float(np.mean([scores[name] for scores in images])) for name in images[0]},
        "boundary_distance": float(np.mean(distances)) if distances else None,
    }


def _totals(values: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of runs, and how many pixels have each."""
    distinct, index = np.unique(values, return_inverse=True)
    return distinct, np.bincount(index, lengths).astype(np.int64)


def _edges(labels: np.ndarray) -> np.ndarray:
    """The points midway between neighbouring pixels of different labels. The image's edge is no boundary."""
    below, beside = np.argwhere(labels[1:] != labels[:-1]), np.argwhere(labels[:, 1:] != labels[:, :-1])
    return np.vstack([below + np.array([0.5, 0]), beside + np.array([0, 0.5])])


def mean_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The mean distance from each of two sets of (N, 2) points to the nearest of the other."""
    return (_mean_nearest(a, b) + _mean_nearest(b, a)) / 2


def _mean_nearest(points: np.ndarray, targets: np.ndarray) -> float:
    tree = KDTree(targets, leafsize=32, compact_nodes=False, balanced_tree=False)  # quickest for one query
    return float(tree.query(points, workers=-1)[0].mean())
