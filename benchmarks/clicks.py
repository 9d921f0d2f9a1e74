"""How often a click outlines an object that the model missed: python -m benchmarks.clicks DATA."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import read_part, read_tracings, sets
from edgewise import geometry
from edgewise.editing.click_to_outline import pick
from edgewise.editing.clicking.prompt import XY, Prompt
from edgewise.editing.clicking.sam_prompts import SamPyramid
from edgewise.editing.clicking.surroundings import Scene
from edgewise.editing.map_cache import MapCache
from edgewise.errors import InputError
from edgewise.geometry.curves import diameter
from edgewise.geometry.polygons import middle, overlap, parts
from edgewise.image import Image
from edgewise.measuring.accuracy import SMALLEST_OBJECT
from edgewise.model import Model

GOOD = 0.6
"""The IoU from which a shape looks right."""
_IMAGES = 2
_OBJECTS = 24  # at most, of each image
_SCREEN = 900  # pixels, which the image fills


def objects_of(truth: np.ndarray) -> list[BaseGeometry]:
    return [area for area in geometry.vectorize(truth).values() if area.area >= SMALLEST_OBJECT]


def unmatched(objects: Sequence[BaseGeometry], found: Sequence[BaseGeometry]) -> list[BaseGeometry]:
    tree = shapely.STRtree(found)
    return [real for real in objects if all(overlap(real, found[i]) <= 0.5 for i in tree.query(real))]


def aim(real: BaseGeometry, rng: np.random.Generator, unsteadiness: float = 1 / 12) -> XY:
    """A point near the middle of an area: off by a share of its diameter each way, but inside it."""
    centre = middle(real).coords[0]
    points = centre + rng.normal(0, unsteadiness * diameter(real), (8, 2))
    x, y = next((point for point in points if shapely.contains_xy(real, *point)), centre)
    return float(x), float(y)


def boxed(real: BaseGeometry, rng: np.random.Generator) -> Prompt:
    """A box that is dragged round an area: a little loose, and each side off by a twentieth."""
    low, high = np.reshape(real.bounds, (2, 2))
    (left, top), (right, bottom) = (
        [low, high] + (high - low) * rng.normal([[-0.03], [0.03]], 0.05, (2, 2))
    ).tolist()
    return Prompt(box=(left, top, right, bottom))


def ready_sam(scene: Scene) -> SamPyramid:
    """SAM with the whole image encoded, as the server has it soon after the tool is chosen."""
    sam, image = SamPyramid.of(scene.stretched, scene.size), scene.map_cache.image
    for mosaic, tile in sam.missing(np.array([0, 0, image.width, image.height])):
        mosaic.encoded(tile)
    return sam


def some(objects: list[BaseGeometry], count: int, rng: np.random.Generator) -> list[BaseGeometry]:
    return [objects[index] for index in rng.permutation(len(objects))[:count]]


def without_model(scene: Scene) -> Scene:
    image = scene.map_cache.image
    return Scene(MapCache(image, None), zoom=_SCREEN / max(image.shape))


def _answers(scene: Scene, prompt: Prompt, sam: SamPyramid | None) -> list[BaseGeometry]:
    with suppress(InputError):
        return pick(scene, prompt, sam)
    return [shapely.Polygon()]


def trials(scene: Scene, truth: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, float]]:
    """Whether each gesture outlines each of some objects, and how long the clicks take."""
    objects, sam = objects_of(truth), ready_sam(scene)
    for real in some(unmatched(objects, [each.geometry for each in scene.proposals]), _OBJECTS, rng):
        point, start = aim(real, rng), time.process_time()
        first, *others = _answers(scene, Prompt(inside=(point,)), sam)
        yield "ms", 1000 * (time.process_time() - start)
        is_right = overlap(first, real) > GOOD
        yield "One click", is_right
        yield "Or an alternative", is_right or any(overlap(each, real) > GOOD for each in others)
        yield (
            "Or a second click",
            is_right or overlap(_corrected(scene, first, point, real, sam), real) > GOOD,
        )
        yield "A box", overlap(_answers(scene, boxed(real, rng), sam)[0], real) > GOOD
        yield "Click without SAM", overlap(_answers(scene, Prompt(inside=(point,)), None)[0], real) > GOOD
    bare = without_model(scene)
    sam = ready_sam(bare)
    for real in some(objects, _OBJECTS // 3, rng):
        yield (
            "Any object, no model",
            overlap(_answers(bare, Prompt(inside=(aim(real, rng),)), sam)[0], real) > GOOD,
        )


def _corrected(
    scene: Scene, outline: BaseGeometry, first: XY, real: BaseGeometry, sam: SamPyramid
) -> BaseGeometry:
    """The outline after a click in the middle of its largest error."""
    if outline.is_empty:
        return outline
    x, y = middle(max(parts(real - outline) + parts(outline - real), key=shapely.area)).coords[0]
    inside, outside = ((first, (x, y)), ()) if shapely.contains_xy(real, x, y) else ((first,), ((x, y),))
    return _answers(scene, Prompt(inside, outside, outline=outline, latest=(x, y)), sam)[0]


def scene_of(model: Model, image: Image) -> Scene:
    """An image with a model's proposals, and nothing outlined."""
    found = model.find(image)
    return Scene(MapCache(image, model, found.prediction), proposals=found.proposals())


def trained(folder: Path, budget: str = "more") -> Model:
    return edgewise.train(*read_tracings(folder, budget))


def main(data: Path) -> None:
    shares = ["One click", "Or an alternative", "Or a second click", "A box", "Click without SAM"]
    shares.append("Any object, no model")
    table("Missed objects outlined", "Tried", *shares, "Median (ms)", "95th percentile (ms)")
    means = []
    for folder in sets(data):
        results, rng = defaultdict(list), np.random.default_rng(0)
        model = trained(folder)
        for image, truth in read_part(folder, "test")[:_IMAGES]:
            for name, value in trials(scene_of(model, image), truth, rng):
                results[name].append(value)
        if times := results["ms"]:
            means.append([np.mean(results[name]) for name in shares])
            row(folder.name, len(times), *means[-1], *np.percentile(times, [50, 95]).round().astype(int))
    row("mean", "", *np.mean(means, axis=0), "", "")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
