"""One generated scene, its simulated tracings and a model of it. Shared by all tests: do not alter them."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

import edgewise
from edgewise import synthetic
from edgewise.image import Image, as_image

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


class Scene(NamedTuple):
    image: Image
    labels: np.ndarray


@pytest.fixture(scope="session")
def scene():
    """About 25 nuclei in 256 x 256 8-bit pixels."""
    pixels, labels = synthetic.cells((256, 256), seed=0)
    return Scene(as_image(pixels), labels)


@pytest.fixture(scope="session")
def tracings(scene):
    """Eight rough tracings of the scene's nuclei, then three background strokes."""
    return synthetic.rough_tracings(scene.labels, 8) + synthetic.background_strokes(scene.labels, 3)


@pytest.fixture(scope="session")
def model(scene, tracings):
    return edgewise.train([scene.image], [tracings], quick=True)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "cells.edgewise"
    model.save(path)
    return path
