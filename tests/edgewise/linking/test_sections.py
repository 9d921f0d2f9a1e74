"""Comparing the planes of a stack."""

from dataclasses import asdict

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgewise.linking.sections import REACH, OnDemand, PlaneObjects, compare_planes


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sets(st.integers(0, 11), max_size=3))
def test_comparing_only_the_changed_planes_gives_the_same_sections(seed, changed):
    rng, asked = np.random.default_rng(seed), []
    before, others = (
        [PlaneObjects.of_labels(rng.integers(rng.integers(1, 6), size=(4, 5))) for _ in range(12)]
        for _ in range(2)
    )
    after = [(others if plane in changed else before)[plane] for plane in range(12)]
    watched = OnDemand(12, lambda plane: asked.append(plane) or after[plane])
    updated = compare_planes(watched, former=compare_planes(before), changed=changed)
    np.testing.assert_equal(asdict(updated), asdict(compare_planes(after)))
    assert asked == [plane for plane in range(12) if any(abs(plane - each) <= REACH for each in changed)]
