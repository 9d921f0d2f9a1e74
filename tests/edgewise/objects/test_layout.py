import numpy as np
import pytest
import shapely

import edgewise
from edgewise import Annotation, synthetic
from edgewise.measuring.accuracy import score_labels


@pytest.mark.parametrize(("count", "seed"), [(3, 0), (3, 1), (5, 2), (9, 3), (30, 4)])
@pytest.mark.parametrize("generate", [synthetic.cells, synthetic.pebbles, synthetic.grains])
def test_only_grains_are_taken_to_fill_the_image(generate, count, seed):
    pixels, labels = generate(seed=seed)
    model = edgewise.train([pixels], [synthetic.rough_tracings(labels, count, seed)], quick=True)
    assert model.fills_image == (generate is synthetic.grains)


def test_grains_are_still_found_once_a_stroke_shows_a_background():
    pixels, labels = synthetic.grains()
    pixels = np.pad(pixels, ((0, 60), (0, 0)), constant_values=20)
    stroke = Annotation(shapely.LineString([(30, 290), (220, 290)]), "background")
    model = edgewise.train([pixels], [[*synthetic.rough_tracings(labels, 12), stroke]], quick=True)
    found = model.segment(pixels)
    assert model.source.scorer.packed
    assert not found[270:].any()
    assert score_labels([(labels, found[:256])])["ap50"] > 0.75
