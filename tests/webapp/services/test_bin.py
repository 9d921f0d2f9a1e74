from shapely import box

from edgewise.annotations import Annotation
from edgewise.webapp.services.predicting import results
from edgewise.webapp.workspace import workspace


def stored_files():
    folders = workspace().images, workspace().models, workspace().cache
    return {path for folder in folders for path in folder.rglob("*") if path.is_file()}


def use(client, draw, image_id):
    draw([Annotation(box(5, 5, 30, 30), origin="as_drawn")], image_id)
    for route in "thumbnail", "proposals", "measurements":
        assert client.get(f"/api/images/{image_id}/{route}").status_code == 200


def test_deleted_images_give_their_space_back_but_not_a_twins(client, held_model, draw, upload, scene):
    use(client, draw, 1)
    before = stored_files()
    for image in upload(scene.image.pixels, "twin.png"), upload(scene.image.pixels[::-1], "other.png"):
        use(client, draw, image.json["id"])
        client.delete(f"/api/images/{image.json['id']}")
    assert stored_files() > before
    assert client.delete("/api/projects/1/bin").status_code == 204
    assert stored_files() == before
    assert client.post("/api/images/2/restore").status_code == 404
    assert len(client.get("/api/images/1/annotations").json["annotations"]) == 1


def test_a_deleted_project_leaves_nothing(client, held_model, draw, settle):
    use(client, draw, 1)
    client.post("/api/projects/1/exports", json={})
    settle()
    before = stored_files()
    client.delete("/api/bin")
    assert stored_files() == before
    client.post("/api/projects", json={"name": "Stays"})
    client.delete("/api/projects/1")
    assert client.delete("/api/bin").status_code == 204
    assert stored_files() == set()
    assert client.get("/api/projects?deleted=true").json == []
    assert [project["name"] for project in client.get("/api/projects").json] == ["Stays"]


def test_a_job_whose_image_is_dropped_meanwhile_says_so(
    client, held_model, image, upload, scene, settle, monkeypatch
):
    upload(scene.image.pixels, "second.png")

    def drop(*_):
        client.delete("/api/images/2")
        client.delete("/api/projects/1/bin")
        return {}

    monkeypatch.setattr(results, "found", drop)
    client.post("/api/projects/1/segment")
    settle()
    assert "deleted meanwhile" in client.get("/api/jobs/1").json["error"]
