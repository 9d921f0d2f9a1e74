"""The baseline: ilastik's recipe (its 37 filters, a 100-tree forest, a watershed) on the same tracings.

It follows the recipe but is not ilastik. `main` prints its accuracy, with the best of 16 watershed
settings picked on the test truth itself, which flatters it. `benchmarks.speed` times `learn` and `segment`.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from bioimage_cpp import filters
from PIL import Image
from scipy import ndimage
from skimage import draw, morphology, segmentation
from sklearn.ensemble import RandomForestClassifier

from benchmarks.running import row, table
from benchmarks.sets import sets
from edgewise.formats.annotations.masks import read_labels
from edgewise.measuring.accuracy import average_precision, overlaps

INSIDE, EDGE, BACKGROUND = 1, 2, 3
SCALES = (0.7, 1.0, 1.6, 3.5, 5.0, 10.0)
SAMPLES_PER_CLASS = 4000


def learn(folder: Path) -> RandomForestClassifier:
    return _fit(*_samples(folder, "more"))


def segment(forest: RandomForestClassifier, path: Path) -> np.ndarray:
    return _split_on_edges(_predict(forest, _features(_read_image(path))), 1, 0.5, 50)


def accuracy(folder: Path, budget: str, images: int | None = None) -> np.ndarray:
    """AP at each IoU threshold on the first unseen `images`, for the setting with the best AP at 0.5."""
    x, y = _samples(folder, budget)
    regions = y != EDGE if BACKGROUND in y else np.ones(len(y), bool)
    three_class, two_class = _fit(x, y), _fit(x[regions], y[regions])
    shapes = [shape for path in (folder / f"tracings-{budget}").iterdir() for shape in _geometries(path)]
    area = float(np.median([len(_fill(shape)[0]) for shape in shapes if shape["type"] == "Polygon"]))
    counts = []
    for path in sorted((folder / "test" / "images").iterdir())[:images]:
        bank = _features(_read_image(path))
        truth = read_labels(folder / "test" / "truth" / f"{path.stem}.png")
        found = _candidates(_predict(three_class, bank), _predict(two_class, bank), area)
        counts.append([overlaps(truth, labels).counts() for labels in found])
    return max(map(average_precision, np.sum(counts, axis=0)), key=lambda ap: ap[0])


def _read_image(path: Path) -> np.ndarray:
    image = np.atleast_3d(np.asarray(Image.open(path), np.float32))[..., :3]
    image = image[..., :1] if np.ptp(image, axis=2).max() == 0 else image
    low, high = np.percentile(image, [1, 99.8])
    return ((image - low) / (high - low)).astype(np.float32)


def _responses(plane: np.ndarray, scale: float) -> list[np.ndarray]:
    base = filters.gaussian_smoothing(plane, np.sqrt(scale**2 - 1) if scale > 1 else scale)
    s = min(scale, 1.0)
    smooth = filters.gaussian_smoothing(base, s, window_size=2)
    return [
        smooth,
        smooth - filters.gaussian_smoothing(base, 0.66 * s, window_size=2),
        filters.laplacian_of_gaussian(base, s, window_size=2),
        filters.gaussian_gradient_magnitude(base, s, window_size=2),
        filters.structure_tensor_eigenvalues(base, s, s / 2, window_size=2),
        filters.hessian_of_gaussian_eigenvalues(base, s, window_size=2),
    ]


def _features(image: np.ndarray) -> np.ndarray:
    planes = [np.ascontiguousarray(plane) for plane in np.moveaxis(image, 2, 0)]
    with ThreadPoolExecutor() as pool:
        banks = pool.map(lambda job: _responses(*job), itertools.product(planes, SCALES))
        return np.dstack([image, *itertools.chain(*banks)])


def _geometries(path: Path) -> list[dict]:
    return [feature["geometry"] for feature in json.loads(path.read_text())["features"]]


def _fill(polygon: dict, shape: tuple[int, ...] | None = None) -> tuple[np.ndarray, np.ndarray]:
    cols, rows = np.array(polygon["coordinates"][0]).T - 0.5
    return draw.polygon(rows, cols, shape)


def _paint(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Tracings as the brush strokes that a pixel classifier takes."""
    painted = np.zeros(shape, np.uint8)
    for geometry in _geometries(path):
        mask = np.zeros(shape, bool)
        if geometry["type"] == "Polygon":
            mask[_fill(geometry, shape)] = True
            painted[ndimage.binary_erosion(mask, iterations=3)] = INSIDE
            painted[segmentation.find_boundaries(mask)] = EDGE
        else:
            mask[tuple(np.array(geometry["coordinates"]).astype(int)[:, ::-1].T)] = True
            painted[ndimage.binary_dilation(mask, iterations=2)] = BACKGROUND
    return painted


def _samples(folder: Path, budget: str) -> tuple[np.ndarray, np.ndarray]:
    xs, ys = [], []
    for path in sorted((folder / "train" / "images").iterdir()):
        image = _read_image(path)
        painted = _paint(folder / f"tracings-{budget}" / f"{path.stem}.geojson", image.shape[:2])
        xs.append(_features(image)[painted > 0])
        ys.append(painted[painted > 0])
    x, y, rng = np.concatenate(xs), np.concatenate(ys), np.random.default_rng(0)
    keep = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:SAMPLES_PER_CLASS] for c in np.unique(y)])
    return x[keep], y[keep]


def _fit(x: np.ndarray, y: np.ndarray) -> RandomForestClassifier:
    return RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(x, y)


def _predict(forest: RandomForestClassifier, bank: np.ndarray) -> np.ndarray:
    return forest.predict_proba(bank.reshape(-1, bank.shape[2])).reshape(*bank.shape[:2], -1)


def _split_on_edges(probability: np.ndarray, sigma: float, threshold: float, smallest: float) -> np.ndarray:
    p = ndimage.gaussian_filter(probability, (sigma, sigma, 0))
    seeds = ndimage.label(p[..., 0] > threshold)[0]
    seeds[(np.bincount(seeds.ravel()) < smallest)[seeds]] = 0
    outside = seeds.max() + 1
    if p.shape[2] == 3:
        seeds[(p[..., 2] > 0.5) & (seeds == 0)] = outside
    labels = segmentation.watershed(p[..., 1], seeds)
    return np.where(labels == outside, 0, labels)


def _split_on_shape(inside: np.ndarray, threshold: float, depth: float, smallest: float) -> np.ndarray:
    mask = ndimage.gaussian_filter(inside, 1) > threshold
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1)
    peaks = morphology.local_maxima(morphology.reconstruction(distance - depth, distance))
    labels = segmentation.watershed(-distance, ndimage.label(peaks, np.ones((3, 3)))[0], mask=mask)
    return np.where((np.bincount(labels.ravel()) < smallest)[labels], 0, labels)


def _candidates(three_class: np.ndarray, two_class: np.ndarray, area: float) -> Iterator[np.ndarray]:
    for setting in itertools.product((1, 2.5), (0.35, 0.5, 0.7), (0.03 * area, 0.15 * area)):
        yield _split_on_edges(three_class, *setting)
    for threshold, depth in itertools.product((0.5, 0.8), (0.02, 0.08)):
        yield _split_on_shape(two_class[..., 0], threshold, depth * np.sqrt(area), 0.15 * area)


def main(data: Path) -> None:
    table("Set", "Tracings", "ap50", "map")
    for folder, budget in itertools.product(sets(data), ("more", "few")):
        ap = accuracy(folder, budget)
        row(folder.name, budget, ap[0], ap.mean())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
