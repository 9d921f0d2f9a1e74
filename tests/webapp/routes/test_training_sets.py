"""A project's training set."""

import io
import json
import zipfile

import shapely
from shapely.geometry import mapping


def test_the_classes_keep_the_projects_order_colours_and_thresholds(client, untrained, image, job_file):
    rule = {"column": "area", "value": 500}
    listed = [{"name": "live", "colour": "#010203"}, {"name": "dead"}]
    for each in [*listed, {"name": "big", "colour": "#040506", "threshold": rule}]:
        client.post("/api/projects/1/classes", json=each)
    squares = [shapely.box(left, 10, left + side, 10 + side) for left, side in [(10, 20), (150, 30)]]
    created = [
        {"id": f"square{number}", "origin": "as_drawn", "class_id": 1, "geometry": mapping(square)}
        for number, square in enumerate(squares)
    ]
    client.post("/api/images/1/changes", json={"id": "squares", "created": created})
    client.post("/api/images/1/complete", json={"id": "complete"})
    files = zipfile.ZipFile(io.BytesIO(job_file("training-set", format="coco")))
    sides = [json.loads(files.read(f"annotations/instances_{side}.json")) for side in ("train", "val")]
    assert [[each["name"] for each in side["categories"]] for side in sides] == [["live", "dead", "big"]] * 2
    found = {
        (each["area"], each["category_id"], *side["categories"][each["category_id"] - 1]["color"])
        for side in sides
        for each in side["annotations"]
    }
    assert found == {(400, 1, 1, 2, 3), (900, 3, 4, 5, 6)}


def test_a_refused_training_set_is_no_failure_of_the_learning(untrained, image, status, run_job):
    assert "mark one complete" in run_job("training-set", format="coco")["error"]
    assert status()["training"] is None
