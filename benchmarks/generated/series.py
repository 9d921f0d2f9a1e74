"""Generated time series with their true tracks, and a simulated segmenter's mistakes on them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from edgewise import geometry
from edgewise.synthetic import Shape, texture

_CYCLE = 40  # frames from one division to the next
_WALL = 2.0  # diameters beyond the image's edge, up to which cells wander


@dataclass
class _Cell:
    number: int
    centre: np.ndarray
    velocity: np.ndarray
    grown_radius: float
    age: float
    turn: float
    stretch: float
    brightness: float

    @property
    def radius(self) -> float:
        """The area doubles over the cycle, and the nucleus condenses just before it divides."""
        return self.grown_radius * np.sqrt((1 + min(self.age, 1)) / 2) * (0.88 if self.age > 0.96 else 1)


def dividing_cells(
    frames: int = 30,
    shape: Shape = (256, 256),
    seed: int = 0,
    *,
    diameter: float = 22,
    cover: float = 0.15,
    speed: float = 0.15,
) -> tuple[np.ndarray, np.ndarray, dict[int, int]]:
    """Return nuclei that wander, jostle, divide, and cross the image's edge.

    They begin by covering `cover` of the image, and move by about `speed` diameters in a frame.

    Returns
    -------
    pixels : (frames, H, W) ndarray of uint8
    labels : (frames, H, W) ndarray of int32
        One value for each track.
    parents : dict
        The mother of each track that has one.
    """
    rng, margin = np.random.default_rng(seed), _WALL * diameter
    far, cells, parents = np.add(shape, margin), list[_Cell](), dict[int, int]()

    def born(centre: np.ndarray, radius: float, age: float) -> _Cell:
        looks = rng.uniform((0, 1, 0.4), (np.pi, 1.25, 0.8))
        number = first + len(parents) if age == 0 else len(cells) + 1
        return _Cell(number, centre, np.zeros(2), radius, age, *looks)

    first = round(cover * np.prod(far + margin) / (np.pi * diameter**2 / 4)) + 1
    for _ in range(first - 1):
        cells.append(
            born(rng.uniform(-margin, far), 0.58 * diameter * rng.lognormal(0, 0.1), rng.uniform(0.01, 1))
        )
    _jostle(cells, 20)
    pixels, labels = np.zeros((frames, *shape), np.uint8), np.zeros((frames, *shape), np.int32)
    for frame in range(frames):
        pixels[frame], labels[frame] = _drawn(cells, shape, diameter, rng)
        for cell in list(cells):
            cell.velocity = 0.6 * cell.velocity + rng.normal(0, 0.64 * speed * diameter, 2)
            cell.centre = np.clip(cell.centre + cell.velocity, -margin, far)
            cell.turn, cell.age = cell.turn + rng.normal(0, 0.15), cell.age + 1 / _CYCLE
            if cell.age > 1:
                cells.remove(cell)
                heading = np.array([np.sin(cell.turn), np.cos(cell.turn)])
                apart = rng.uniform(0.7, 1.4) * cell.grown_radius * heading
                for side in apart, -apart:
                    cells.append(born(cell.centre + side, cell.grown_radius * rng.lognormal(0, 0.04), 0))
                    parents[cells[-1].number] = cell.number
        _jostle(cells, 3)
    number = np.zeros(first + len(parents), int)
    seen = np.setdiff1d(labels, 0)
    number[seen] = np.arange(1, len(seen) + 1)
    mothers = {int(number[c]): int(number[m]) for c, m in parents.items() if number[c] and number[m]}
    return pixels, number[labels].astype(np.int32), mothers


def flickering(
    labels: np.ndarray, seed: int = 0, *, rate: float = 0.03
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each plane's labels, numbered 1..n, and scores as a poor segmenter would give them.

    About `rate` of the objects are missed, as many split, and as many invented. Three times that share of
    those that touch are merged. A mistake tends to recur on the next plane.
    """
    rng, planes, luck = np.random.default_rng(seed), [], np.ones(labels.max() + 1)
    grid = np.indices(labels.shape[1:])
    for truth in labels:
        luck = np.where(rng.random(len(luck)) < 0.3, luck, rng.random(len(luck)))
        warp = [0.8 * texture(truth.shape, 6, rng) for _ in range(2)]
        found, spare = ndimage.map_coordinates(truth, grid + warp, order=0, mode="nearest"), len(luck)
        scores, areas = rng.uniform(0.55, 0.95, 3 * len(luck)), np.bincount(truth.ravel())[1:]
        for label, box in enumerate(ndimage.find_objects(found), 1):
            if box is None or not (body := found == label).any():
                continue
            if luck[label] < rate:
                found[body] = 0
            elif luck[label] < 2 * rate:
                along = grid[:, body].T @ rng.normal(size=2)
                found[body] = np.where(along > np.quantile(along, rng.uniform(0.25, 0.75)), spare, label)
                scores[[label, spare]] *= 0.8
                spare += 1
            elif luck[label] < 3.5 * rate:
                beside = np.setdiff1d(found[ndimage.binary_dilation(body)], [0, label])
                found[np.isin(found, beside[:1])] = label
            if rng.random() < rate:
                radius = np.sqrt(np.median(areas[areas > 0]) / np.pi) * rng.uniform(0.4, 0.9)
                disk = np.hypot(*(grid - rng.uniform(0, truth.shape)[:, None, None])) < radius
                found[disk & (found == 0)], scores[spare] = spare, rng.uniform(0.25, 0.7)
                spare += 1
        planes.append((geometry.renumbered(found), scores[np.setdiff1d(found, 0)]))
    return planes


def _jostle(cells: list[_Cell], rounds: int) -> None:
    """Push cells apart until they only press on each other."""
    centres, radii = np.array([cell.centre for cell in cells]), np.array([cell.radius for cell in cells])
    for _ in range(rounds):
        between = centres[:, None] - centres
        distance = np.linalg.norm(between, axis=2) + 1e-9
        push = 0.4 * (0.9 * (radii[:, None] + radii) / distance - 1).clip(0)
        centres += (between * push[..., None]).sum(axis=1)
    for cell, centre in zip(cells, centres, strict=True):
        cell.centre = centre


def _drawn(
    cells: list[_Cell], shape: Shape, diameter: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    labels, reach, stain = np.zeros(shape, np.int32), np.ones(shape), np.zeros(shape)
    for cell in cells:
        low, high = np.clip(cell.centre + np.array([[-1.4], [1.4]]) * cell.radius, 0, shape).astype(int)
        window = np.s_[low[0] : high[0], low[1] : high[1]]
        rows, cols = np.ogrid[window]
        turned = (cols - cell.centre[1] + 1j * (rows - cell.centre[0])) * np.exp(-1j * cell.turn)
        own = np.hypot(turned.real / cell.stretch, turned.imag * cell.stretch) / cell.radius
        won = own < reach[window]
        labels[window][won], reach[window][won], stain[window][won] = cell.number, own[won], cell.brightness
    stain *= (1 + 0.13 * texture(shape, diameter / 20, rng)) * (1 - 0.35 * reach**4)
    light = ndimage.gaussian_filter(stain, 0.9) + 0.07
    light += 0.08 * np.sqrt(light) * rng.standard_normal(shape)
    return (255 * np.clip(light, 0, 1)).astype(np.uint8), labels
