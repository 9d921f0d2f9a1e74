import shutil

import imageio.v3 as iio
import numpy as np
from shapely import union_all
from shapely.affinity import translate
from shapely.geometry import shape

from edgewise import tiling
from edgewise.annotations import Annotation
from edgewise.geometry import rasterize
from edgewise.webapp.schemas.overlays import ProposalsOut
from edgewise.webapp.services import images, models
from edgewise.webapp.services.predicting import predictions, results


def proposals(client, query=""):
    answer = client.get(f"/api/images/1/proposals?wait=20{query}").json
    ProposalsOut.model_validate(answer)
    return answer


def shapes(client):
    return [shape(each["geometry"]) for each in proposals(client)["proposals"]]


def test_without_a_model_the_overlays_are_empty(client, image):
    assert proposals(client) == {"model_id": None, "revision": 0, "pending": 0, "omitted": 0, "proposals": []}
    assert not iio.imread(client.get("/api/images/1/boundaries/0/0/0").data, mode="RGBA")[..., 3].any()


def test_proposals_are_the_models_labels(client, image, held_model, model, scene, tmp_path):
    assert np.array_equal(rasterize(shapes(client), scene.image.shape), model.segment(scene.image))
    before = proposals(client)
    shutil.rmtree(tmp_path / "workspace/cache")
    assert proposals(client) == before


def test_reviewed_proposals_go_and_none_overlaps_an_outline(client, draw, held_model):
    first, second, third, *_ = shapes(client)
    beside = translate(third, 0.8 * (third.bounds[2] - third.bounds[0]))
    draw(
        [
            Annotation(first, origin="accepted"),
            Annotation(second, origin="rejected"),
            Annotation(beside, origin="edited"),
        ]
    )
    left = union_all(shapes(client))
    assert left.intersection(union_all([first, second, beside])).area < 1
    assert left.intersection(third).area > third.area / 2


def test_a_large_image_is_segmented_where_it_is_viewed(client, image, held_model, model, scene, monkeypatch):
    monkeypatch.setattr(
        tiling, "plan", lambda *_: [(slice(0, 256), slice(0, 128)), (slice(0, 256), slice(128, 256))]
    )
    right = proposals(client, "&left=200")
    assert right["pending"] == 0
    assert min(shape(each["geometry"]).bounds[2] for each in right["proposals"]) >= 128
    drawn = iio.imread(client.get("/api/images/1/boundaries/0/0/0").data, mode="RGBA")[..., 3]
    assert (drawn[:, :128].any(), drawn[:, 128:].any()) == (False, True)
    assert np.array_equal(rasterize(shapes(client), scene.image.shape), model.segment(scene.image))
    monkeypatch.setattr(results, "MOST_IN_VIEW", 1)
    assert proposals(client, "&left=100") == right | {"omitted": 1}


def test_the_next_image_is_segmented_ahead(client, upload, image, scene, held_model, settle, monkeypatch):
    monkeypatch.setattr(predictions, "PREFETCH_DELAY", 0)
    for name in "x.png", "y.png":
        upload(np.roll(scene.image.pixels, ord(name[0])), name)
    proposals(client)
    settle()
    assert [results.is_ready(images.get(id), models.get(held_model["id"])) for id in (2, 3)] == [True, False]
    monkeypatch.setattr(predictions, "PREFETCH_DELAY", 3600)
    monkeypatch.setattr(predictions, "_PAINTING_SECONDS", 0)
    client.get("/api/images/2/proposals")
    settle()
    assert results.is_ready(images.get(3), models.get(held_model["id"])), "a step waited for a pause"


def test_boundaries_lie_where_the_model_puts_them(client, image, held_model, model, scene):
    strength, _ = model.boundaries(scene.image)
    plain = iio.imread(client.get("/api/images/1/boundaries/0/0/0?color=102030").data, mode="RGBA")[
        :256, :256
    ]
    shown = plain[..., 3] > 0
    assert shown[strength > 0.5].all()
    assert not shown[strength == 0].any()
    assert (plain[shown][:, :3] == (16, 32, 48)).all()
    by_direction = iio.imread(client.get("/api/images/1/boundaries/0/0/0?direction=true").data, mode="RGBA")[
        :256, :256
    ]
    assert len(np.unique(by_direction[shown][:, :3], axis=0)) > 8


def test_an_image_that_the_model_does_not_fit_says_so(client, upload, held_model):
    upload(np.zeros((40, 40, 2), np.uint16), "two.tif")
    answer = client.get("/api/images/1/proposals?wait=20")
    assert answer.status_code == 422
    assert "channel" in answer.json["message"]


def test_the_inspector_shows_the_band_in_the_display_colours(client, untrained, draw, tracings):
    [saved] = draw(tracings[:1])["annotations"]
    [channel] = client.get("/api/images/1").json["display"]
    client.patch("/api/images/1", json={"display": [channel | {"color": "#ff0000"}]})
    band = np.array(client.get(f"/api/images/1/annotations/{saved['id']}/inspection").json["before"])
    assert band[:, 0, 0].mean() > band[:, -1, 0].mean() + 20
    assert not band[..., 1:].any()


def test_grids_and_the_inspector_show_how_a_tracing_snaps(client, untrained, draw, tracings):
    saved = draw(tracings[:2])["annotations"]
    assert [each["id"] for each in client.get("/api/images/1/grids").json["grids"]] == [
        each["id"] for each in saved
    ]
    assert client.get("/api/images/1/grids?left=-9&right=-5").json["grids"] == []
    seen = client.get(f"/api/images/1/annotations/{saved[0]['id']}/inspection?band=6").json
    assert seen["band"] == 6
    assert np.shape(seen["before"]) == np.shape(seen["after"]) == (len(seen["path"]), seen["samples"], 3)
    assert np.abs(np.mean(seen["corrected_grid"], axis=1) - seen["curve"]).mean() < 1


def test_proposals_are_current_with_an_edit_made_while_they_were_awaited(
    client, draw, held_model, tracings, monkeypatch
):
    wait_for_tiles = predictions.wait_for_tiles
    monkeypatch.setattr(
        predictions,
        "wait_for_tiles",
        lambda *wanted, **how: draw(tracings[:1]) and wait_for_tiles(*wanted, **how),
    )
    assert proposals(client)["revision"] == client.get("/api/images/1").json["revision"] > 0
