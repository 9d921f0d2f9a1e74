"""Figures 1 and 4 of Horn and Berthold, on generated and scikit-image pictures with simulated tracings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image
import skimage
from scipy import ndimage
from shapely import affinity

import edgewise
from benchmarks.papers.drawing import panel, sheet
from benchmarks.papers.result import Result
from edgewise import geometry, synthetic
from edgewise.annotations import Annotation
from edgewise.geometry import curves
from edgewise.image import as_image
from edgewise.image.scaled_window import ScaledWindow
from edgewise.papers.horn_berthold.forest import BoundaryForest
from edgewise.settings import Settings
from edgewise.snapper import Snapper

Scene = tuple[np.ndarray, np.ndarray]

_SHIFTS = range(6)
_NAIVE = Settings(method="forest", features="contrast", selection="none")
_OURS = Settings(method="forest", features="contrast", selection="extended")
_ACROSS = np.arange(-6, 6.01, 0.1)


def shifted_tracings(_: Path) -> Result:
    """Trace one object exactly, move the tracing up step by step, and measure on objects not traced."""
    rows, pictures = [], {}
    for name, (pixels, labels) in {"disks": _disks(), "coins": _coins()}.items():
        traced = int(np.bincount(labels[50:90, 50:90].ravel())[1:].argmax() + 1)
        outline = geometry.vectorize(labels, smooth=True)[traced]
        col, row = np.round(outline.centroid.coords[0]).astype(int)
        near = slice(row - 24, row + 24), slice(col - 24, col + 24)
        strips: dict[str, list[PIL.Image.Image]] = {"Tracing": [], "Naive": [], "Algorithm 2": []}
        for shift in _SHIFTS:
            tracing = Annotation(affinity.translate(outline, 0, -shift))
            (naive, naive_nodes), (ours, our_nodes) = (_detect(pixels, [tracing], s) for s in (_NAIVE, _OURS))
            objective = Snapper(_OURS).snap(pixels, tracing).homogeneity
            widths = [_ridge(boundary, labels * (labels != traced))[0] for boundary in (naive, ours)]
            rows.append([name, shift, *widths, naive_nodes, our_nodes, objective[0], objective[-1]])
            ring = geometry.to_points(tracing.geometry.exterior) - (near[0].start, near[1].start)
            strips["Tracing"].append(panel(pixels[near], 96, [ring]))
            strips["Naive"].append(panel(naive[near], 96))
            strips["Algorithm 2"].append(panel(ours[near], 96))
        pictures[f"papers-figure-1-{name}"] = sheet([f"{shift} px up" for shift in _SHIFTS], strips)
    header = ["Picture", "Shift, px", "Width, naive", "Width, Algorithm 2", "Nodes, naive"]
    return Result([*header, "Nodes, Algorithm 2", "Homogeneity before", "After"], rows, pictures)


def examples(_: Path) -> Result:
    """Trace a few objects roughly, and learn from the grid as drawn and as corrected."""
    scenes = {
        "disks": _disks(),
        "nuclei": synthetic.cells((144, 144), seed=4, diameter=25),
        "coins": _coins(),
        "pebbles": synthetic.pebbles((144, 144), seed=1, diameter=24),
    }
    rows, strips = [], {}
    for name, (pixels, labels) in scenes.items():
        tracings = synthetic.rough_tracings(labels, 3)
        untraced = labels * ~np.isin(labels, [int(tracing.name or 0) for tracing in tracings])
        snapper = Snapper.fit([pixels], [tracings], _OURS)
        snapped = [snapper.snap(pixels, tracing) for tracing in tracings]
        naive, ours = (_detect(pixels, tracings, settings)[0] for settings in (_NAIVE, _OURS))
        before, after = _ridge(naive, untraced), _ridge(ours, untraced)
        rows.append([name, *np.ravel([before, after], "F").tolist()])
        strips[name] = [
            panel(pixels, 144, [each.grid[:, each.grid.shape[1] // 2] for each in snapped]),
            panel(_unrolled([each.before for each in snapped]), 144),
            panel(naive, 144),
            panel(_unrolled([each.after for each in snapped]), 144),
            panel(ours, 144),
        ]
    columns = ["Tracings", "Grid as drawn", "Naive detector", "Corrected grid", "Algorithm 2"]
    header = ["Picture", "Width, naive", "Width, Algorithm 2", "Peak, naive", "Peak, Algorithm 2"]
    return Result(header, rows, {"papers-figure-4": sheet(columns, strips)})


def _detect(pixels: np.ndarray, tracings: Sequence[Annotation], settings: Settings) -> tuple[np.ndarray, int]:
    """The boundary map before any thinning, and the number of nodes in the forest that gave it."""
    model = edgewise.train([pixels], [tracings], settings=settings)
    assert isinstance(model.detector, BoundaryForest)
    height, width = pixels.shape[:2]
    prediction = model.predict_maps(
        as_image(pixels), ScaledWindow.around((0, 0, width, height), model.downscale)
    )
    coordinates = np.meshgrid(
        *prediction.window.coordinates(slice(0, height), slice(0, width)), indexing="ij"
    )
    boundary = ndimage.map_coordinates(prediction.maps.boundary, coordinates, order=1)
    return boundary, len(model.detector.boundary.value)


def _ridge(boundary: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Across true outlines: the mean width at half height, weighted by the peak, and the mean peak."""
    profiles = []
    for outline in geometry.vectorize(skimage.segmentation.clear_border(labels), smooth=True).values():
        points = curves.resample(next(curves.curves_of(outline))[0], closed=True)
        across = points[:, None] + _ACROSS[:, None] * curves.normals(points, True, 2)[:, None]
        profiles.append(ndimage.map_coordinates(boundary, np.moveaxis(across, 2, 0), order=1))
    values = np.vstack(profiles)
    peaks = values.max(1, keepdims=True)
    widths = (values > peaks / 2).mean(1) * np.ptp(_ACROSS)
    return float(np.average(widths, weights=peaks[:, 0])), float(peaks.mean())


def _unrolled(bands: Sequence[np.ndarray]) -> np.ndarray:
    """The (N, K, C) bands side by side, in a square."""
    stretched = [skimage.transform.resize(band, (144, 44), order=0) for band in bands]
    return np.hstack([np.pad(band, ((0, 0), (2, 2), (0, 0)), constant_values=1) for band in stretched])


def _disks() -> Scene:
    rng = np.random.default_rng(0)
    centres = np.mgrid[24:144:48, 24:144:48].reshape(2, -1).T + rng.uniform(-2, 2, (9, 2))
    distance = np.linalg.norm(np.moveaxis(np.indices((144, 144)), 0, 2)[:, :, None] - centres, axis=3)
    shade = 70 + 120 * np.clip(13 - distance.min(2), 0, 1) + rng.normal(0, 4, (144, 144))
    return shade.astype(np.uint8), (distance.argmin(2) + 1) * (distance.min(2) < 12.5)


def _coins() -> Scene:
    """At half size. The labels are a watershed's, from the darkest and the brightest pixels."""
    coins = skimage.data.coins()[12:300, 8:296]
    markers = (coins < 40) + 2 * (coins > 160)
    found = ndimage.binary_fill_holes(
        skimage.segmentation.watershed(skimage.filters.sobel(coins), markers) == 2
    )
    pixels, cover = (skimage.transform.downscale_local_mean(plane, 2) for plane in (coins, found))
    return pixels.astype(np.uint8), ndimage.label(ndimage.binary_opening(cover >= 0.5, iterations=2))[0]
