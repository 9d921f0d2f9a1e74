import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgewise
from edgewise import InputError
from edgewise.formats.annotations.masks import read_labels
from edgewise.measuring.accuracy import overlaps
from tests.second_version import MODELS, found_by, recorded

SAVED = Path(__file__).parent / "first_version"


def rewritten(path, name, change):
    out = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(out, "w") as target:
        for member in source.namelist():
            content = change(source.read(member)) if member == name else source.read(member)
            if content is not None:
                target.writestr(member, content)
    return out


def with_fields(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


def npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return lambda _: out.getvalue()


def test_a_loaded_model_gives_the_same_labels(scene, model, model_path):
    loaded = edgewise.load_model(model_path)
    assert loaded.fingerprint == model.fingerprint
    assert np.array_equal(loaded.segment(scene.image), model.segment(scene.image))


@pytest.mark.parametrize("method", ["auto", "forest", "od-moe"])
def test_models_of_the_first_version_give_the_results_that_they_gave(method):
    model = edgewise.load_model(SAVED / f"{method}.edgewise")
    found = model.segment(edgewise.read_image(SAVED / "cells.png"))
    pairs = overlaps(read_labels(SAVED / f"{method}_labels.png"), found)
    assert (pairs.iou > 0.98).sum() == len(pairs.true_ids) == len(pairs.found_ids) > 3


@pytest.mark.parametrize(
    ("name", "parts"),
    [("nested", ["gauge", "classifier", "inner", "built_on", "amount"]), ("partnered", ["partner"])],
)
def test_models_of_the_second_version_open_whole_and_give_the_results_that_they_gave(name, parts):
    model = edgewise.load_model(MODELS / f"{name}.edgewise")
    assert all(getattr(model, part) for part in parts)
    assert found_by(model, edgewise.read_image(MODELS / f"{name}.png")) == recorded(MODELS)[name]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("manifest.json", with_fields(version=3, novelty=True), "newer Edgewise"),
        ("manifest.json", with_fields(step=0), "damaged"),
        ("manifest.json", with_fields(image_channels=3, channels=[0, 1, 2]), "damaged"),
        ("manifest.json", with_fields(channels=[5]), "damaged"),
        ("manifest.json", with_fields(channels=[-1]), "damaged"),
        ("manifest.json", with_fields(settings={"method": "forest"}), "damaged"),
        ("manifest.json", lambda _: None, "not an Edgewise model"),
        ("layer0.npy", lambda _: None, "layer0"),
        ("layer0.npy", npy(np.zeros((3, 64), np.float32)), "layer0"),
        ("layer0.npy", npy(np.array([print], object)), "not plain numbers"),
        ("layer0.npy", lambda content: content[:200], "damaged"),
        ("layer0.npy", lambda content: content.replace(b"}", b"(", 1), "damaged"),
        ("judge.npy", npy(np.full(14, np.nan)), "not finite"),
    ],
)
def test_a_faulty_file_is_refused_in_words(model_path, name, change, message):
    with pytest.raises(InputError, match=message):
        edgewise.load_model(rewritten(model_path, name, change))


@settings(max_examples=60)
@given(st.sampled_from(["auto", "forest", "od-moe"]), st.randoms(use_true_random=False))
def test_a_mutated_file_is_refused_or_runs(method, random):
    def mutate(content):
        mutated = bytearray(content)
        for reach in (140, len(content), len(content)):
            if random.random() < 0.6:
                mutated[random.randrange(min(reach, len(content)))] = random.randrange(256)
        return bytes(mutated)

    path = SAVED / f"{method}.edgewise"
    file = rewritten(path, random.choice(zipfile.ZipFile(path).namelist()), mutate)
    with suppress(InputError), np.errstate(all="ignore"):
        assert edgewise.load_model(file).segment(np.eye(24)).shape == (24, 24)
