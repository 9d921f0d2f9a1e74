import sqlite3
from contextlib import closing
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from shapely import LineString, box
from shapely.geometry import mapping, shape

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.geometry import vectorize
from edgewise.snapper import Snapper
from edgewise.webapp.schemas.annotations import ChangeOut

pytestmark = pytest.mark.usefixtures("untrained", "image")

_ids = map(str, count())


def send(client, route="changes", **body):
    return client.post(f"/api/images/1/{route}", json={"id": next(_ids), **body})


def square(id, corner=10, **fields):
    return {
        "id": id,
        "origin": "as_drawn",
        "geometry": mapping(box(corner, corner, corner + 9, corner + 9)),
        **fields,
    }


def stored(client):
    """Everything but the revisions, which only ever rise."""
    return [each | {"revision": 0} for each in client.get("/api/images/1/annotations").json["annotations"]]


def test_strokes_come_back_nearer_the_truth_with_their_tracings(client, draw, scene, tracings):
    answer = ChangeOut.model_validate(draw(tracings[:8]))
    truth = [vectorize(scene.labels)[int(tracing.name)] for tracing in tracings[:8]]
    outlines = [shape(each.geometry.model_dump()) for each in answer.annotations]
    before = sum(
        true.symmetric_difference(each.geometry).area for true, each in zip(truth, tracings, strict=False)
    )
    assert (
        sum(true.symmetric_difference(each).area for true, each in zip(truth, outlines, strict=True)) < before
    )
    assert {each.origin for each in answer.annotations} == {"snapped"}
    assert LineString(answer.annotations[0].tracing.coordinates).equals(tracings[0].geometry.exterior)
    assert (answer.missed, answer.warnings) == (False, [])
    assert send(client, "undo").json["outlines"] == 0


def test_a_stroke_is_on_disk_before_snapping_and_survives_its_failure(draw, tracings, tmp_path, monkeypatch):
    seen = []

    def fail(*_):
        with closing(sqlite3.connect(tmp_path / "workspace/edgewise.sqlite")) as database:
            seen.extend(database.execute("SELECT origin FROM annotation"))
        raise RuntimeError("secret detail")

    monkeypatch.setattr(Snapper, "snap", fail)
    answer = draw(tracings[:1])
    assert seen[0] == ("traced",)
    assert answer["annotations"][0]["origin"] == "as_drawn"
    assert "not snapped" in answer["warnings"][0]
    assert "secret" not in answer["warnings"][0]


@pytest.mark.parametrize(
    "points",
    [
        [(20, 20), (60, 60), (60, 20), (20, 60)],
        [(-30, 40), (30, 40), (30, 90), (-30, 90)],
        [(0, 0), (40, 0), (0, 40)],
    ],
    ids=["crosses itself", "leaves the image", "runs along the edge"],
)
def test_an_awkward_stroke_gives_a_valid_outline(draw, points):
    (saved,) = draw([Annotation(LineString(points))])["annotations"]
    assert shape(saved["geometry"]).is_valid
    assert box(0, 0, 256, 256).covers(shape(saved["geometry"]))
    assert saved["tracing"]["coordinates"] == [list(point) for point in points]


@pytest.mark.parametrize("points", [[(1, 1), (9, 9)], [(300, 300), (400, 300), (400, 400)]])
def test_a_stroke_that_encloses_nothing_refuses_its_whole_set(client, points):
    answer = send(client, created=[square("a"), {"id": "b", "geometry": mapping(LineString(points))}])
    assert (answer.status_code, stored(client)) == (422, [])
    assert "encloses nothing" in answer.json["message"]


def test_a_stroke_of_too_many_points_is_refused(client):
    points = [[n % 200, n % 199] for n in range(limits.MAX_STROKE_VERTICES + 1)]
    answer = send(client, created=[{"id": "a", "geometry": {"type": "LineString", "coordinates": points}}])
    assert answer.json["message"].startswith("too many points in one stroke")


def test_a_retry_changes_nothing_even_after_an_undo(client):
    change = {"id": "once", "created": [square("a")]}
    first, again = (client.post("/api/images/1/changes", json=change).json for _ in range(2))
    assert (again["revision"], again["annotations"]) == (first["revision"], first["annotations"])
    send(client, created=[square("b")])
    for _ in range(2):
        assert client.post("/api/images/1/undo", json={"id": "back"}).json["deleted"] == ["b"]
    send(client, "undo")
    send(client, created=[square("c")])
    assert client.post("/api/images/1/changes", json=change).json["deleted"] == ["a"]
    assert [each["id"] for each in stored(client)] == ["c"]


def test_two_tabs_never_overwrite_each_other(client):
    seen = send(client, created=[square("a")]).json["revision"]
    send(client, updated=[{"id": "a", "revision": seen, "name": "first"}])
    late = send(client, created=[square("b")], deleted=[{"id": "a", "revision": seen}])
    assert (late.status_code, late.json["detail"]) == (409, {"conflicts": ["a"]})
    assert send(client, "undo", revision=seen).status_code == 409
    assert [each["name"] for each in stored(client)] == ["first"]
    assert send(client, revision=seen, created=[square("c")]).json["missed"]


def test_a_retry_does_not_hand_out_the_revision_of_anothers_edit(client):
    seen = send(client, id="lost", created=[square("a"), square("b", 40)]).json["revision"]
    send(client, updated=[{"id": "a", "revision": seen, "name": "theirs"}])
    retry = send(client, id="lost", created=[square("a"), square("b", 40)]).json
    assert ([each["id"] for each in retry["annotations"]], retry["deleted"], retry["missed"]) == (
        ["b"],
        [],
        True,
    )


def ids(client):
    return [each["id"] for each in stored(client)]


@pytest.mark.parametrize("origin", ["traced", "as_drawn", "accepted", "edited"])
def test_a_new_outline_replaces_its_objects_old_one_in_one_step(client, scene, tracings, origin):
    true = vectorize(scene.labels)[int(tracings[0].name)]
    others = {"cell": true.buffer(20), "body": true.centroid.buffer(2), "old": true}
    created = [{"id": id, "origin": "imported", "geometry": mapping(area)} for id, area in others.items()]
    send(client, created=[each | {"class_name": each["id"]} for each in created])
    before = stored(client)

    again = {"id": "new", "origin": origin, "geometry": mapping(tracings[0].geometry)}
    answer, retry = (send(client, id="again", created=[again]).json for _ in range(2))
    assert (answer["deleted"], retry["deleted"], answer["missed"]) == (["old"], ["old"], False)
    assert (ids(client), stored(client)[-1]["class_name"]) == (["cell", "body", "new"], "old")
    send(client, "undo")
    assert stored(client) == before
    send(client, "redo")
    assert ids(client) == ["cell", "body", "new"]


def test_of_two_outlines_of_one_object_in_one_set_the_later_stays(client):
    send(client, created=[square("a"), square("b", 11), square("wrong", origin="rejected")])
    assert ids(client) == ["b", "wrong"]


def test_a_named_step_is_undone_and_redone_past_other_work(client):
    send(client, id="mine", created=[square("a")])
    send(client, created=[square("b", 40)])
    assert client.get("/api/images/1/steps/mine").json == {"annotations": [], "deleted": ["a"]}
    for step in "mine", "mine", "never-saved":
        assert send(client, "undo", step=step).json["undone"] == ["mine"]
    assert ids(client) == ["b"]
    send(client, created=[square("c", 70)])
    send(client, "redo", step="mine")
    assert sorted(ids(client)) == ["a", "b", "c"]


def test_a_named_step_neither_overwrites_nor_doubles_later_work(client):
    seen = send(client, id="made", created=[square("a")]).json["revision"]
    send(client, id="deleted", deleted=[{"id": "a", "revision": seen}])
    send(client, created=[square("b")])
    assert [send(client, "undo", step=step).status_code for step in ("made", "deleted")] == [409, 409]
    assert ids(client) == ["b"]


def test_a_tracing_goes_back_to_as_drawn_and_snaps_again(client, draw, tracings):
    (snapped,) = draw(tracings[:1])["annotations"]

    def update(old, **fields):
        return send(client, updated=[{"id": old["id"], "revision": old["revision"], **fields}]).json[
            "annotations"
        ][0]

    drawn = update(snapped, origin="as_drawn")
    assert shape(drawn["geometry"]).equals(tracings[0].geometry)
    again = update(drawn, origin="traced", band=5)
    assert (again["origin"], again["band"], again["tracing"]) == ("snapped", 5, snapped["tracing"])
    edited = update(again, geometry=mapping(box(1, 1, 9, 9)))
    assert (edited["origin"], edited["tracing"]) == ("edited", snapped["tracing"])


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["create", "move", "delete", "undo", "redo"]), max_size=12))
def test_undo_and_redo_retrace_every_state(client, actions):
    past, future = [stored(client)], []
    send(client, created=[square(next(_ids))])
    past.append(stored(client))
    for action in actions:
        present = client.get("/api/images/1/annotations").json["annotations"]
        oldest = [{"id": each["id"], "revision": each["revision"]} for each in present[:1]]
        if action == "undo" and len(past) > 1:
            send(client, "undo")
            future.append(past.pop())
        elif action == "redo":
            assert send(client, "redo").status_code == (200 if future else 409)
            past += [future.pop()] if future else []
        elif action == "create" or (oldest and action != "undo"):
            moved = [each | {"geometry": mapping(box(0, 0, 5, len(past)))} for each in oldest]
            change = {
                "create": {"created": [square(next(_ids))]},
                "move": {"updated": moved},
                "delete": {"deleted": oldest},
            }
            assert send(client, **change[action]).status_code == 200
            past, future = [*past, stored(client)], []
        assert stored(client) == past[-1]


def test_marking_complete_can_accept_what_remains(client, held_model):
    proposed = client.get("/api/images/1/proposals?wait=20").json["proposals"]
    marked = send(client, "complete", accept_model_id=held_model["id"]).json
    assert (marked["complete"], marked["outlines"]) == (True, len(proposed))
    assert client.get("/api/projects/1/images").json[0]["complete"]
    unmarked = send(client, "complete", complete=False).json
    assert (unmarked["complete"], unmarked["outlines"]) == (False, len(proposed))


def test_resnapping_is_one_step_over_all_images_and_spares_edits(
    client, upload, draw, scene, tracings, settle
):
    upload(scene.image.pixels, "second.png")
    draw([*tracings[:2], Annotation(box(5, 5, 30, 30), origin="edited")])
    draw(tracings[2:4], 2)
    client.patch("/api/projects/1", json={"settings": {"selection": "none"}})
    settle()

    def shapes():
        return [
            each["geometry"]
            for id in (1, 2)
            for each in client.get(f"/api/images/{id}/annotations").json["annotations"]
        ]

    before = shapes()
    client.post("/api/projects/1/resnap")
    settle()
    assert [index for index, now in enumerate(shapes()) if now == before[index]] == [2]
    assert client.get("/api/projects/1/status").json["resnap"] == 0
    send(client, "undo")
    assert shapes() == before


@pytest.mark.parametrize(
    ("limit", "two_squares"), [("MAX_OBJECTS", 2), ("MAX_VERTICES", 10), ("MAX_OUTLINE_LENGTH", 80)]
)
def test_an_images_limits_hold_over_many_change_sets(client, draw, monkeypatch, limit, two_squares):
    monkeypatch.setattr(limits, limit, two_squares)
    shown = box(0, 0, 10, 10)
    draw([Annotation(shown, origin="edited")])
    draw([Annotation(shown, origin="rejected")])
    third = [{"id": "third", "origin": "edited", "geometry": mapping(box(20, 0, 30, 10))}]
    assert "too many" in send(client, created=third).json["message"]
    assert len(stored(client)) == 2
    send(client, "undo")
    assert send(client, created=third).status_code == 200
