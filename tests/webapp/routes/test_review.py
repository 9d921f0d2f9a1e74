import io
from base64 import b64decode

import pytest
from shapely import box
from shapely.geometry import mapping, shape

from edgewise import geometry
from edgewise.geometry.polygons import overlap

pytestmark = pytest.mark.usefixtures("untrained")


def write(client, image, **change):
    answer = client.post(f"/api/images/{image['id']}/changes", json=change)
    assert answer.status_code == 200, answer.json


def outlines(client, image):
    return client.get(f"/api/images/{image['id']}/annotations").json["annotations"]


def correct(client, image, tool, stroke, **more):
    body = {"tool": tool, "stroke": stroke, "snap": False} | more
    return client.post(f"/api/images/{image['id']}/corrections", json=body).json


def square(id, left, **more):
    return {"id": id, "geometry": mapping(box(left, 10, left + 40, 50)), **more}


def test_a_split_is_one_undo_step_and_keeps_the_class(client, image):
    write(client, image, id="a", created=[square("one", 10, origin="imported", class_name="nucleus")])
    change = correct(client, image, "split", [[20, 0], [20, 60]])["change"]
    assert len(outlines(client, image)) == 1

    write(client, image, **change)
    halves = [(shape(a["geometry"]).area, a["origin"], a["class_name"]) for a in outlines(client, image)]
    assert halves == [(1200, "edited", "nucleus"), (400, "edited", "nucleus")]
    client.post(f"/api/images/{image['id']}/undo", json={"id": "b"})
    assert [shape(a["geometry"]).area for a in outlines(client, image)] == [1600]


def test_a_correction_that_is_saved_already_changes_nothing_more(client, image):
    write(client, image, id="a", created=[square("one", 10, origin="imported")])
    for _ in range(2):
        write(client, image, **correct(client, image, "split", [[20, 0], [20, 60]], id="cut")["change"])
    assert len(outlines(client, image)) == 2


def test_merging_an_outline_with_a_proposal_uses_the_proposal_up(client, image):
    write(client, image, id="a", created=[square("one", 10, origin="imported")])
    answer = correct(
        client, image, "merge", [[30, 30], [70, 30]], proposals=[square("p", 50), square("q", 90)]
    )
    write(client, image, **answer["change"])
    assert answer["consumed"] == ["p"]
    assert [shape(a["geometry"]).area for a in outlines(client, image)] == [pytest.approx(3200)]


@pytest.mark.parametrize("larger", ["outline", "proposal"])
def test_a_merge_keeps_the_class_of_the_smaller_object_if_the_larger_has_none(client, image, larger):
    large = {"id": "large", "geometry": mapping(box(50, 10, 150, 50))}
    saved = [large | {"origin": "imported"}] if larger == "outline" else []
    write(client, image, id="a", created=[square("one", 10, origin="imported", class_name="nucleus"), *saved])
    answer = correct(client, image, "merge", [[30, 30], [70, 30]], proposals=[] if saved else [large])
    write(client, image, **answer["change"])
    assert [each["class_name"] for each in outlines(client, image)] == ["nucleus"]


@pytest.mark.parametrize(("depth", "consumed"), [(1, ["p"]), (15, ["p", "q"])])
def test_a_neighbouring_proposal_becomes_an_outline_unless_it_is_only_grazed(client, image, depth, consumed):
    stroke = [[50, 15], [50 + depth, 30], [50, 45]]
    answer = correct(
        client, image, "redraw", stroke, proposals=[square("p", 10), square("q", 50)], selected="p"
    )
    assert answer["consumed"] == consumed


def test_a_correction_based_on_an_old_outline_conflicts(client, image):
    write(client, image, id="a", created=[square("one", 10, origin="imported")])
    first, second = (correct(client, image, "split", [[x, 0], [x, 60]])["change"] for x in (20, 30))
    write(client, image, **first)
    assert client.post(f"/api/images/{image['id']}/changes", json=second).status_code == 409


@pytest.mark.parametrize("tool", ["split", "merge", "redraw", "hole"])
@pytest.mark.parametrize(
    "stroke", [[[5, 5]], [[5, 5], [5, 5]], [[5, 5], [9, 9]], [[-90, -90], [-70, -50], [-90, -50]]]
)
def test_a_stroke_that_changes_nothing_says_why(client, image, tool, stroke):
    answer = correct(client, image, tool, stroke, snap=True)
    assert answer["change"] is None and answer["reason"]


def test_pick_and_wire_work_before_there_is_a_model(client, image, scene):
    client.patch("/api/projects/1", json={"settings": {"pretrained": "auto"}})
    nucleus = max(geometry.vectorize(scene.labels).values(), key=lambda area: area.area)
    spot = {"x": nucleus.centroid.x, "y": nucleus.centroid.y, "zoom": 2}
    picked = client.get(f"/api/images/{image['id']}/pick", query_string=spot).json
    assert overlap(shape(picked["geometry"]), nucleus) > 0.7

    wire = client.get(f"/api/images/{image['id']}/wire", query_string=spot | {"x": -500}).json
    steps = b64decode(wire["steps"])
    assert not wire["learned"] and len(steps) == wire["width"] * wire["height"] and steps.count(4) == 1
    assert client.get(f"/api/images/{image['id']}/places").json["places"] == []


@pytest.mark.parametrize(
    "prompt",
    [
        {},
        {"clicks": [{"x": 9, "y": 9, "inside": False}]},
        {"clicks": [{"x": -900, "y": 9e5}]},
        {"box": [5, 5, 5, 90]},
        {"box": [900, 900, 990, 990]},
        {"outline": mapping(box(10, 10, 50, 50))},
        {"outline": mapping(box(10, 10, 50, 50)), "clicks": [{"x": 20, "y": 20}]},
    ],
)
def test_a_prompt_that_means_nothing_says_why(client, image, prompt):
    answer = client.post(f"/api/images/{image['id']}/pick", json=prompt).json
    assert answer["geometry"] is None and answer["reason"]


def test_review_stops_showing_empty_spots_that_never_pay(client, project, image, model):
    model.with_amount(-1).save(file := io.BytesIO())
    client.post(
        f"/api/projects/{project['id']}/models", data={"file": (io.BytesIO(file.getvalue()), "m.edgewise")}
    )

    def spots():
        places = client.get(f"/api/images/{image['id']}/places").json["places"]
        return [place for place in places if place["proposal_id"] is None]

    count, looks = len(spots()), 0
    while left := spots():
        visit = {"point": left[0]["point"], "signs": left[0]["signs"], "is_proposal": False, "paid": False}
        assert client.post(f"/api/images/{image['id']}/visits", json=visit).status_code == 204
        looks += 1
    assert 0 < looks < 0.7 * count
