"""Generated images with their true labels, and simulated tracings: for the demo, tests and benchmarks.

Every function gives the same result for the same seed. Labels are int32, numbered 1..n without gaps.
"""

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from edgewise import geometry
from edgewise.annotations import Annotation

Shape = tuple[int, int]

_STROKE_LENGTH = 40  # pixels
_STONE_COLOURS = np.array(
    [[0.72, 0.70, 0.66], [0.52, 0.55, 0.59], [0.74, 0.62, 0.48], [0.62, 0.46, 0.39], [0.85, 0.83, 0.78]]
)


def cells(
    shape: Shape = (256, 256),
    seed: int = 0,
    *,
    diameter: float = 28,
    cover: float = 0.25,
    channels: int = 1,
    dtype: type[np.uint8] | type[np.uint16] = np.uint8,
) -> tuple[np.ndarray, np.ndarray]:
    """Fluorescent nuclei, some touching, on a dark background.

    Parameters
    ----------
    diameter : float
        Of a typical nucleus, in pixels.
    cover : float
        About this share of the image is nuclei; 0 gives an empty image.
    channels : int
        The first shows the nuclei, the second the cytoplasm round them, and the others spots inside them.
    dtype
        uint16 values fill 12 bits, as a camera's do.

    Returns
    -------
    pixels : (H, W) ndarray, or (H, W, channels) for more than one channel
    labels : (H, W) ndarray
    """
    rng = np.random.default_rng(seed)
    count = round(cover * shape[0] * shape[1] / (np.pi * diameter**2 / 4))
    radii = diameter / 2 * rng.lognormal(0, 0.13, count)
    labels, reach = _scatter(shape, radii, rng, lumpiness=0.035, overlap=0.12)
    inside = labels > 0
    brightness = rng.uniform(0.45, 0.8, labels.max() + 1)[labels]
    chromatin = 1 + 0.13 * texture(shape, diameter / 20, rng)
    stains = [inside * brightness * chromatin * (1 - 0.35 * reach**4)]
    if channels > 1:
        halo = np.minimum(1.6 * ndimage.gaussian_filter(inside.astype(np.float32), diameter / 4), 0.6)
        stains.append(halo * (1 - 0.6 * inside) * (1 + 0.2 * texture(shape, diameter / 14, rng)))
    stains += [
        inside * np.clip(texture(shape, diameter / 18, rng) - 1, 0.08, 0.8) for _ in range(channels - 2)
    ]
    haze = 0.07 + 0.012 * texture(shape, 2 * diameter, rng)
    light = ndimage.gaussian_filter(np.dstack(stains), (0.9, 0.9, 0)) + haze[..., None]
    light += 0.05 * np.sqrt(np.abs(light)) * rng.standard_normal(light.shape, np.float32)
    pixels = (np.clip(light, 0, 1) * (255 if dtype == np.uint8 else 4095)).astype(dtype)
    return pixels[..., 0] if channels == 1 else pixels, labels


def pebbles(
    shape: Shape = (256, 256), seed: int = 0, *, diameter: float = 30
) -> tuple[np.ndarray, np.ndarray]:
    """Stones of mixed sizes on sand, lit from the top left: (H, W, 3) uint8 pixels and (H, W) labels."""
    rng = np.random.default_rng(seed)
    count = round(0.4 * shape[0] * shape[1] / (np.pi * diameter**2 / 4))
    radii = np.sort(diameter / 2 * np.clip(rng.lognormal(0, 0.45, count), 0.4, 3))[::-1]
    labels, reach = _scatter(shape, radii, rng, lumpiness=0.07, overlap=0.03)
    inside = labels > 0
    size = np.sqrt(np.bincount(labels.ravel()) / np.pi)[labels]
    height = ndimage.gaussian_filter(0.5 * size * np.sqrt(1 - reach**3), 1)
    down, right = np.gradient(height)
    shading = 0.85 + 0.25 * (down + right) / np.sqrt(1 + down**2 + right**2)
    colours = rng.choice(_STONE_COLOURS, labels.max() + 1) * rng.uniform(0.8, 1.1, (labels.max() + 1, 1))
    mottle = 1 + 0.05 * texture(shape, 0.8, rng) + 0.04 * texture(shape, diameter / 8, rng)
    stone = colours[labels] * (shading * mottle * (1 - 0.25 * reach**6))[..., None]
    shadow = ndimage.gaussian_filter(np.roll(inside, (3, 3), (0, 1)).astype(np.float32), diameter / 12)
    sand = ((1 - 0.7 * shadow) * (1 + 0.16 * texture(shape, 0.7, rng)))[..., None] * [0.42, 0.37, 0.3]
    light = ndimage.gaussian_filter(np.where(inside[..., None], stone, sand), (0.6, 0.6, 0))
    return (255 * np.clip(light, 0, 1)).astype(np.uint8), labels


def grains(
    shape: Shape = (256, 256), seed: int = 0, *, diameter: float = 40
) -> tuple[np.ndarray, np.ndarray]:
    """Etched metal whose grains fill the image: (H, W) uint8 pixels and (H, W) labels."""
    rng = np.random.default_rng(seed)
    spacing = diameter * np.sqrt(np.pi) / 2
    lattice = np.mgrid[-spacing : shape[0] + spacing : spacing, -spacing : shape[1] + spacing : spacing]
    centres = lattice.reshape(2, -1).T + rng.uniform(-0.5, 0.5, (lattice[0].size, 2)) * spacing
    warp = np.stack([texture(shape, diameter / 3, rng) for _ in range(2)]) * diameter / 28
    distance, nearest = KDTree(centres).query(np.moveaxis(np.indices(shape) + warp, 0, -1), k=2)
    labels = geometry.renumbered(nearest[..., 0] + 1)
    etch = np.clip(0.5 + 0.12 * texture(shape, diameter / 4, rng), 0.2, 0.8)
    apart = np.linalg.norm(centres[nearest[..., 1]] - centres[nearest[..., 0]], axis=-1)
    to_boundary = (distance[..., 1] ** 2 - distance[..., 0] ** 2) / (2 * apart)
    groove = etch * np.exp(-((to_boundary / 1.4) ** 2))
    pits = np.clip(texture(shape, 1.1, rng) - 2.8, 0, 0.5)
    tone = rng.uniform(0.6, 0.88, labels.max() + 1)[labels] * (1 + 0.025 * texture(shape, 1.5, rng))
    light = ndimage.gaussian_filter(tone * (1 - groove) * (1 - pits), 0.5) + rng.normal(0, 0.015, shape)
    return (255 * np.clip(light, 0, 1)).astype(np.uint8), labels


def rough_tracings(
    labels: np.ndarray, count: int = 10, seed: int = 0, *, wobble: float = 2, shift: float = 1.5
) -> list[Annotation]:
    """Simulated quick tracings of up to `count` objects, chosen among those clear of the image's edge.

    Parameters
    ----------
    wobble : float
        Standard deviation of the stroke's slow drift across the true boundary, in pixels.
    shift : float
        How far each whole tracing is moved, in pixels.

    Returns
    -------
    tracings : list of Annotation
        Each is named after its object's label, so `int(tracing.name)` finds the truth.
    """
    rng = np.random.default_rng(seed)
    cut = np.r_[0, labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    chosen = rng.permutation(np.setdiff1d(labels, cut))[:count]
    outlines = geometry.vectorize(np.where(np.isin(labels, chosen), labels, 0), smooth=True)
    tracings = []
    for label in chosen:
        ring = max(shapely.get_parts(outlines[int(label)]), key=shapely.area).exterior
        along = np.linspace(0, 1, max(16, round(ring.length / 2)), endpoint=False)
        xy = shapely.get_coordinates(shapely.line_interpolate_point(ring, along, normalized=True))
        xy = ndimage.gaussian_filter1d(xy, 1, axis=0, mode="wrap")
        tangent = np.roll(xy, -2, axis=0) - np.roll(xy, 2, axis=0)
        normal = tangent[:, ::-1] * [1, -1] / np.hypot(*tangent.T)[:, None]
        drift = _harmonics(2 * np.pi * along, rng)
        heading = rng.uniform(0, 2 * np.pi)
        xy += normal * (wobble * drift / drift.std())[:, None]
        xy += shift * np.array([np.cos(heading), np.sin(heading)])
        tracings.append(Annotation(geometry.clean_polygon(xy, labels.shape), name=str(label)))
    return tracings


def background_strokes(labels: np.ndarray, count: int = 3, seed: int = 0) -> list[Annotation]:
    """Simulated short scribbles that keep clear of objects; none if there is no room."""
    rng = np.random.default_rng(seed)
    clear = ~ndimage.binary_dilation(labels > 0, iterations=4, border_value=1)
    starts = np.argwhere(clear)
    strokes = []
    for start in rng.choice(starts, 20 * count) if len(starts) else ():
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.12, _STROKE_LENGTH))
        points = start + np.cumsum(np.c_[np.sin(heading), np.cos(heading)], axis=0)
        points = points[np.logical_and.accumulate(ndimage.map_coordinates(clear, points.T, order=0))]
        if len(points) > 1:
            strokes.append(shapely.LineString(geometry.to_xy(points)))
    longest = sorted(strokes, key=lambda stroke: -round(stroke.length))[:count]
    return [Annotation(stroke, kind="background", origin="as_drawn") for stroke in longest]


def _scatter(
    shape: Shape, radii: np.ndarray, rng: np.random.Generator, *, lumpiness: float, overlap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Drop lumpy ellipses where at most `overlap` of each is taken already; those that meet share the gap.

    Returns labels, and each pixel's reach: 0 at its object's centre, 1 on the rim and outside.
    """
    labels, reach = np.zeros(shape, np.int32), np.ones(shape, np.float32)
    for label, radius in enumerate(radii, start=1):
        for centre in rng.uniform(0, shape, (12, 2)):
            if labels[int(centre[0]), int(centre[1])]:
                continue
            low = np.maximum(centre - 1.7 * radius, 0).astype(int)
            high = np.minimum(centre + 1.7 * radius + 1, shape).astype(int)
            window = np.s_[low[0] : high[0], low[1] : high[1]]
            rows, cols = np.ogrid[window]
            turned = (cols - centre[1] + 1j * (rows - centre[0])) * np.exp(1j * rng.uniform(0, np.pi))
            stretch = rng.uniform(1, 1.25)
            turned = turned.real / stretch + 1j * turned.imag * stretch
            own = np.abs(turned) / (radius * (1 + lumpiness * _harmonics(np.angle(turned), rng)))
            if np.count_nonzero(labels[window][own < 1]) <= overlap * np.count_nonzero(own < 1):
                won = own < reach[window]
                labels[window][won], reach[window][won] = label, own[won]
                break
    return geometry.renumbered(labels), reach


def _harmonics(angle: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A smooth random function of the angle, of about unit size."""
    return np.sum([np.cos(k * angle + rng.uniform(0, 2 * np.pi)) * 1.6 / k for k in range(2, 6)], axis=0)


def texture(shape: Shape, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise with unit variance and a grain of `scale` pixels."""
    step = max(1, int(scale / 3))
    coarse = rng.standard_normal((shape[0] // step + 2, shape[1] // step + 2), np.float32)
    coarse = ndimage.gaussian_filter(coarse, scale / step, mode="wrap")
    coarse = (coarse - coarse.mean()) / coarse.std()
    return (ndimage.zoom(coarse, step, order=1) if step > 1 else coarse)[: shape[0], : shape[1]]
