import threading

from edgewise.webapp import notifier


def test_settings_that_are_not_given_stay(client, project):
    client.patch("/api/projects/1", json={"settings": {"seed": 7}})
    changed = client.patch("/api/projects/1", json={"name": "Grains", "settings": {"layout": "filled"}}).json
    assert (changed["name"], changed["settings"]["seed"], changed["settings"]["layout"]) == (
        "Grains",
        7,
        "filled",
    )


def test_a_deleted_project_comes_back_whole(client, image):
    assert client.delete("/api/projects/1").status_code == 204
    assert client.get("/api/projects").json == []
    assert client.get("/api/images/1").status_code == 404
    assert [each["id"] for each in client.get("/api/projects?deleted=true").json] == [1]
    assert client.post("/api/projects/1/restore").json["image_count"] == 1
    assert client.get("/api/images/1").json == image


def test_every_refusal_has_the_same_shape(client):
    answers = {
        422: client.post("/api/projects", json={"name": " "}),
        400: client.post("/api/projects", data='{"name": "\\ud800"}'),
        404: client.get("/api/projects/99999999999999999999"),
        405: client.put("/api/projects"),
        413: client.post("/api/projects", data=b"{}", environ_overrides={"CONTENT_LENGTH": str(2**30)}),
    }
    for status, answer in answers.items():
        assert (answer.status_code, set(answer.json)) == (status, {"message", "detail"})
    assert answers[422].json["message"].startswith("name: ")
    assert answers[400].json["message"].startswith("The body is not valid JSON: ")


def test_a_waiting_poll_hears_of_a_change(client, project):
    stamp = client.get("/api/projects/1/status").json["stamp"]
    change = threading.Timer(0.05, lambda: client.patch("/api/projects/1", json={"auto_train": False}))
    change.start()
    assert client.get(f"/api/projects/1/status?since={stamp}&wait=20").json["auto_train"] is False
    change.join()


def test_polls_beyond_the_limit_hold_no_thread(monkeypatch):
    monkeypatch.setattr(notifier, "MAX_WAITING", 0)
    quiet = notifier.Notifier()
    assert quiet.wait(quiet.stamp, 3600) == quiet.stamp
