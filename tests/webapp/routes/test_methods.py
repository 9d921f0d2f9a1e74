import io
from base64 import b64decode

import numpy as np
import PIL.Image
import pytest
import shapely

from edgewise.annotations import Annotation
from edgewise.settings import Settings
from edgewise.webapp.services import projects


def decoded(data_url):
    return np.asarray(PIL.Image.open(io.BytesIO(b64decode(data_url.split(",")[1]))))


def test_every_setting_is_on_offer_and_its_limits_are_accepted(client, project):
    offered = client.get("/api/settings").json
    assert {each["name"]: each["default"] for each in offered} == Settings().model_dump()
    for each in offered:
        for value in each["choices"] or {each["minimum"], each["maximum"]} - {None}:
            value = int(value) if each["type"] == "integer" else value
            method = "od-moe" if each["name"] in ("features", "expert", "alpha") else "forest"
            settings = {"method": method, "selection": "basic", each["name"]: value}
            changed = client.patch(f"/api/projects/{project['id']}", json={"settings": settings})
            assert changed.json["settings"][each["name"]] == value


def test_a_misfit_is_refused_but_the_method_can_always_change(client, project):
    def patch(**settings):
        return client.patch(f"/api/projects/{project['id']}", json={"settings": settings})

    assert "method = od-moe" in patch(alpha=1).json["message"]
    new = client.post("/api/projects", json={"name": "New", "settings": {"alpha": 1}})
    assert "method = od-moe" in new.json["message"]
    patch(method="od-moe", alpha=1, features="dog", seed=3)
    assert (
        patch(method="forest").json["settings"]
        == Settings(method="forest", seed=3, pretrained="off").model_dump()
    )


def test_a_project_stored_with_a_misfit_learns_without_it(app):
    with app.app_context():
        project = projects.create("Older", Settings(features="dog", theta=2, seed=3))
        assert projects.settings_of(project) == Settings(seed=3)


def test_importance_is_sorted_and_sums_to_one(client, held_model):
    shares = [each["share"] for each in client.get(f"/api/models/{held_model['id']}/importance").json]
    assert shares == sorted(shares, reverse=True)
    assert sum(shares) == pytest.approx(1)
    assert client.get("/api/models/999/importance").status_code == 404


@pytest.mark.parametrize("query", ["bank=dog", "orientation=5&odd=true"])
def test_components_show_the_outlines_round_a_point(client, untrained, image, draw, query):
    draw([Annotation(shapely.box(200, 10, 220, 40), origin="as_drawn")])
    whole, *scales = client.get(f"/api/images/{image['id']}/components?x=1e9&y=-5&{query}").json
    expected = np.zeros((160, 160))
    expected[10:40, 104:124] = 255
    np.testing.assert_array_equal(decoded(whole["labels"]), expected)
    assert len(scales) == 7 + 1
    assert all(decoded(each["image"]).std() > 0 and decoded(each["labels"]).std() > 0 for each in scales)


def test_components_of_a_tiny_bare_image_are_blank(client, upload):
    tiny = upload(np.zeros((3, 5), np.uint8)).json
    parts = client.get(f"/api/images/{tiny['id']}/components?x=0&y=0").json
    assert not any(np.ptp(decoded(each["labels"])) for each in parts)
    assert client.get(f"/api/images/{tiny['id']}/components?x=0&y=0&orientation=6").status_code == 422
