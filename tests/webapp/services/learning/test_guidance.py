import pytest
from shapely import Point
from shapely.geometry import shape

from edgewise import synthetic
from edgewise.guidance import held_out
from edgewise.runtime.progress import silent
from edgewise.webapp.services.learning import guidance


@pytest.fixture
def taught(draw, tracings, settle):
    draw(tracings)
    settle()


def test_the_score_waits_for_enough_tracings(client, project, image):
    report = client.get(f"/api/projects/{project['id']}/score").json
    assert (report["verdict"], report["latest"], report["curve"]) == ("too_few", None, [])
    assert client.get(f"/api/projects/{project['id']}/guidance").json == {"teach_most": None, "unusual": []}


def test_a_pause_gives_a_point_on_the_curve_and_advice_on_images(
    client, project, image, upload, draw, tracings, settle, model, monkeypatch
):
    monkeypatch.setattr(held_out, "train", lambda *_, **__: model)
    for seed in range(1, 5):
        upload(synthetic.cells(seed=seed)[0], f"{seed}.png")
    empty = upload(synthetic.cells(cover=0)[0], "empty.png").json["id"]
    for strokes in (tracings[3:], tracings[:3]):
        draw(strokes)
        settle()
        guidance.assess(project["id"], silent)

    report = client.get(f"/api/projects/{project['id']}/score").json
    assert [point["tested"] for point in report["curve"]] == [5, 8]
    assert report["headline"] == f"{report['latest']['found']} of 8 traced objects found"
    advice = client.get(f"/api/projects/{project['id']}/guidance").json
    assert [odd["image_id"] for odd in advice["unusual"]] == [empty]
    assert advice["teach_most"]["image_id"] != image["id"]


def test_places_cover_the_remaining_proposals_in_order_of_worth(client, image, taught):
    proposals = client.get(f"/api/images/{image['id']}/proposals?wait=20").json["proposals"]
    places = client.get(f"/api/images/{image['id']}/places").json["places"]
    assert {place["proposal_id"] for place in places} - {None} == {proposal["id"] for proposal in proposals}
    assert [place["worth"] for place in places] == sorted((place["worth"] for place in places), reverse=True)
    assert all(shape(place["geometry"]).contains(Point(place["point"])) for place in places)


def test_the_score_is_that_of_the_version_in_use(
    client, draw, tracings, status, settle, model, model_path, monkeypatch
):
    def tested():
        return [point["tested"] for point in client.get("/api/projects/1/score").json["curve"]]

    monkeypatch.setattr(held_out, "train", lambda *_, **__: model)
    versions = []
    for strokes in (tracings[3:], tracings[:3]):
        draw(strokes)
        settle()
        guidance.assess(1, silent)
        versions.append(status()["model"]["id"])
    client.post(f"/api/models/{versions[0]}/restore")
    assert tested() == [5]
    client.post("/api/projects/1/models", data={"file": model_path.open("rb")})
    assert tested() == []
    client.post(f"/api/models/{versions[1]}/restore")
    assert tested() == [5, 8]
