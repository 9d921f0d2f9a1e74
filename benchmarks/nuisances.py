"""What a scale bar, dust, another bit depth and another stated magnification cost in `ap50`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

import edgewise
from benchmarks.running import row, table
from benchmarks.sets import Scene, precisions_of, read_part, read_tracings, sets
from edgewise.image import PixelSize, as_image

MICRON = PixelSize(1, 1, "µm")


def painted(scene: Scene, opacity: np.ndarray, shade: float) -> Scene:
    """The scene under (H, W) paint whose shade runs from 0 for black to 1 for white."""
    image, truth = scene
    colour = shade * np.iinfo(image.dtype).max
    pixels = image.pixels + opacity[..., None] * (colour - image.pixels.astype(float))
    return as_image(pixels.round().astype(image.dtype)), truth


def scale_bar(scene: Scene, shade: float) -> Scene:
    height, width = scene[0].shape
    ink = PIL.Image.new("L", (width, height))
    pen = PIL.ImageDraw.Draw(ink)
    pen.rectangle((0.74 * width, 0.94 * height, 0.96 * width, 0.96 * height), fill=255)
    pen.text((0.85 * width, 0.93 * height), "100 um", 255, PIL.ImageFont.load_default(height / 30), "mb")
    return painted(scene, np.asarray(ink) / 255, shade)


def dust(scene: Scene) -> Scene:
    """A soft white speck over about half a percent of the image."""
    height, width = scene[0].shape
    rows, cols = np.ogrid[:height, :width]
    distance = np.hypot(rows - 0.3 * height, cols - 0.6 * width) / np.sqrt(height * width)
    return painted(scene, np.exp(-((distance / 0.04) ** 4)), 1)


def other_depth(scene: Scene) -> Scene:
    """8 bits become 12, and 16 become 8 over the image's own range."""
    pixels = scene[0].pixels
    if pixels.dtype == np.uint8:
        return as_image(pixels.astype(np.uint16) * 16), scene[1]
    return as_image((255.0 * (pixels - pixels.min()) / np.ptp(pixels)).round().astype(np.uint8)), scene[1]


def resized(pixels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    planes = (PIL.Image.fromarray(plane) for plane in np.moveaxis(pixels.astype(np.float32), 2, 0))
    size = shape[1], shape[0]
    values = np.dstack([np.asarray(plane.resize(size, PIL.Image.Resampling.LANCZOS)) for plane in planes])
    return values.round().clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)


def magnified(scene: Scene, factor: float) -> Scene:
    image, truth = scene
    rows, cols = (((np.arange(round(side * factor)) + 0.5) / factor).astype(int) for side in image.shape)
    grown = as_image(resized(image.pixels, (len(rows), len(cols))))
    labels = truth[np.ix_(rows.clip(max=image.height - 1), cols.clip(max=image.width - 1))]
    return replace(grown, pixel_size=PixelSize(1 / factor, 1 / factor, "µm")), labels


def blurred_by_halving(scene: Scene) -> Scene:
    """What is left of the scene at half the magnification, on its own pixels."""
    return as_image(resized(magnified(scene, 0.5)[0].pixels, scene[0].shape)), scene[1]


CHANGES: dict[str, Callable[[Scene], Scene]] = {
    "As it is": lambda scene: scene,
    "White bar": partial(scale_bar, shade=1),
    "Black bar": partial(scale_bar, shade=0),
    "Dust": dust,
    "Bit depth": other_depth,
    "× 2": partial(magnified, factor=2),
    "× 4": partial(magnified, factor=4),
    "× 0.5": partial(magnified, factor=0.5),
    "× 0.5 and back": blurred_by_halving,
}


def main(data: Path) -> None:
    table("`ap50`", *CHANGES)
    for folder in sets(data):
        images, tracings = read_tracings(folder)
        model = edgewise.train([replace(image, pixel_size=MICRON) for image in images], tracings)
        scenes = read_part(folder, "test")
        row(folder.name, *(precisions_of(model, map(change, scenes))[0] for change in CHANGES.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
