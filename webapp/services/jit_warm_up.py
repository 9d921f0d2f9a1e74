"""Loading, or on a first run compiling, the kernels while the user is still looking at the page."""

import gc
from dataclasses import replace

import numpy as np

import edgewise
from edgewise import synthetic
from edgewise.class_training import with_classes
from edgewise.editing.click_to_outline import pick
from edgewise.editing.clicking.prompt import Prompt
from edgewise.editing.clicking.surroundings import Scene
from edgewise.editing.map_cache import MapCache
from edgewise.geometry.regions import boxes_of, relabelled
from edgewise.image import as_image
from edgewise.image.scaled_window import ScaledWindow
from edgewise.objects.upsampling import upsample_labels
from edgewise.settings import Settings
from edgewise.snapper import Snapper


def run() -> None:
    """Run the whole loop on a tiny image, in the order in which the user will need it."""
    pixels, labels = synthetic.cells((96, 96), seed=0)
    image, tracings = as_image(pixels), synthetic.rough_tracings(labels, 2)
    snapper = Snapper.fit([], [], Settings())
    outlines = [snapper.snap(image, tracing).outline for tracing in tracings]
    model = edgewise.train([image], [outlines], quick=True)
    model.find(image).proposals()
    model.boundaries(image)
    pick(Scene(MapCache(image, model)), Prompt(inside=((48, 48),)))
    classed = [replace(each, class_name=name) for each, name in zip(outlines, "ab", strict=True)]
    with_classes(model, [image], [classed])
    side = slice(0, 3000)  # A large photo's labels are bytes, which take kernels of their own.
    large, _ = upsample_labels(labels, np.ones(labels.shape), ScaledWindow(0, 0, 96, 96, 32), side, side)
    boxes_of(relabelled(large[:1], np.zeros(256, np.uint8)))
    # What is loaded by now stays. Looking through it for garbage would halt every request for a while.
    gc.collect()
    gc.freeze()
