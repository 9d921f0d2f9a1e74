from edgewise.webapp.services import demo, images, projects
from edgewise.webapp.services.annotating import annotations


def test_the_demo_opens_ready_to_trace_and_keeps_the_users_work(client, settle):
    view = demo.prepare()
    first, second, *_ = listed = client.get("/api/projects").json
    image_id = first["hint"]["image_id"]
    assert view == f"#/projects/{first['id']}/images/{image_id}"
    shown = client.get(f"/api/images/{image_id}").json
    assert (shown["channels"], shown["outlines"], shown["pixel_size"]["unit"]) == (2, 0, "µm")

    stroke = {"id": "first", "geometry": {"type": "Polygon", "coordinates": [first["hint"]["points"]]}}
    client.post(f"/api/images/{image_id}/changes", json={"id": "a", "created": [stroke]})
    settle()
    assert len(client.get(f"/api/images/{image_id}/proposals?wait=20").json["proposals"]) > 30

    last = images.listing(projects.get(second["id"]))[-1]
    client.post(f"/api/images/{last.id}/complete", json={"id": "b"})
    client.delete(f"/api/projects/{listed[-1]['id']}")
    assert demo.prepare() == f"#/projects/{second['id']}/images/{last.id}"
    assert len(projects.listing()) == len(listed) - 1
    assert len(annotations.load(images.get(image_id))) == 1
