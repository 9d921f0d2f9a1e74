import io

import edgewise
from edgewise.learning.ring_network import RingNetwork
from edgewise.webapp.services import models, projects


def test_the_amount_changes_the_proposals_and_stays_with_the_model(client, project, image, model_path, scene):
    base = f"/api/projects/{project['id']}"
    assert client.put(f"{base}/model/amount", json={"amount": 1}).status_code == 422
    client.post(f"{base}/models", data={"file": (io.BytesIO(model_path.read_bytes()), "cells.edgewise")})

    def proposed(amount):
        client.put(f"{base}/model/amount", json={"amount": amount})
        places = client.get(f"/api/images/{image['id']}/places").json["places"]
        return sum(place["proposal_id"] is not None for place in places)

    most, usual, fewest = map(proposed, (1, 0, -1))
    assert most >= usual > fewest
    assert len(client.get(f"{base}/models").json) <= 3
    saved = edgewise.load_model(io.BytesIO(client.get(f"{base}/model").data))
    assert (saved.amount, saved.segment(scene.image).max()) == (-1, fewest)


def test_another_amount_does_not_run_the_detector_again(client, image, held_model, monkeypatch):
    def proposed(amount):
        client.put("/api/projects/1/model/amount", json={"amount": amount})
        return len(client.get("/api/images/1/proposals?wait=20").json["proposals"])

    usual = proposed(0)
    monkeypatch.delattr(RingNetwork, "maps")
    assert proposed(1) >= usual > proposed(-1)


def test_a_newly_trained_version_keeps_the_amount(project, model):
    row = projects.get(project["id"])
    models.publish(row, model, revision=0)
    models.set_amount(row, 0.4)
    assert models.load(models.publish(row, model, revision=1)).amount == 0.4
