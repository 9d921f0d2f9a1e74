import io
from operator import itemgetter

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from shapely import box

from edgewise.annotations import Annotation
from edgewise.formats.images import pillow_formats
from edgewise.webapp.services import images
from edgewise.webapp.services.imaging import pixels

pytestmark = pytest.mark.usefixtures("untrained")


@pytest.fixture
def stack(client):
    values = np.arange(3 * 2 * 40 * 50, dtype=np.uint16).reshape(3, 2, 40, 50)
    metadata = {"axes": "ZCYX", "unit": "um"}
    tifffile.imwrite(data := io.BytesIO(), values, imagej=True, resolution=(2, 2), metadata=metadata)
    data.seek(0)
    return values, client.post("/api/projects/1/images", data={"file": (data, "stack.tif")}).json


def test_a_file_that_is_no_image_leaves_nothing(client, tmp_path):
    answer = client.post("/api/projects/1/images", data={"file": (io.BytesIO(b"hello"), "notes.png")})
    assert answer.status_code == 422
    assert answer.json["message"].startswith("notes.png: not an image")
    assert client.get("/api/projects/1/images").json == []
    assert list((tmp_path / "workspace/images").iterdir()) == []


def test_a_projects_first_image_is_decoded_once_and_again_when_memory_is_short(
    client, image, scene, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.delattr(pillow_formats, "read_picture")
        opened = pixels.open_image(images.get(1))
        assert np.array_equal(opened.pixels, scene.image.pixels)
    opened.source._decoded._drop(None)
    assert np.array_equal(opened.pixels, scene.image.pixels)


def test_several_files_in_one_upload_are_refused_and_not_dropped(client):
    png = iio.imwrite("<bytes>", np.eye(9, dtype=np.uint8), extension=".png")
    answer = client.post("/api/projects/1/images", data={"file": [(io.BytesIO(png), n) for n in "ab"]})
    assert "one file in each request" in answer.json["message"]
    assert client.get("/api/projects/1/images").json == []


def test_equal_files_are_stored_once_and_a_retry_adds_nothing(client, upload, scene, tmp_path):
    for name in ("b10.png", "b2.png", "b2.png"):
        upload(scene.image.pixels, name, folder="day 1/treated")
    listed = client.get("/api/projects/1/images").json
    assert [(each["name"], each["group"]) for each in listed] == [
        ("b2.png", "day 1/treated"),
        ("b10.png", "day 1/treated"),
    ]
    assert len(list((tmp_path / "workspace/images").iterdir())) == 1


def test_tiles_put_together_are_the_image(client, upload):
    pixels = np.random.default_rng(0).integers(0, 256, (600, 2100, 3), np.uint8)
    image = upload(pixels).json
    assert image["max_zoom"] == 3

    def tile(z, x, y):
        return iio.imread(client.get(f"/api/images/1/tiles/{z}/{x}/{y}").data, mode="RGBA")

    whole = np.vstack([np.hstack([tile(3, x, y) for x in range(5)]) for y in range(2)])
    assert np.array_equal(whole[:600, :2100, :3], pixels)
    assert whole[..., 3].astype(bool).sum() == 600 * 2100
    assert tile(0, 0, 0)[..., 3].astype(bool).sum() == 75 * 263
    assert client.get("/api/images/1/tiles/3/5/0").status_code == 404
    assert iio.imread(client.get("/api/images/1/thumbnail").data).shape[1] == 256


def test_the_browser_keeps_a_tile_only_under_its_own_key(client, image):
    address = f"/api/images/1/tiles/0/0/0?v={image['view_key']}"
    before = client.get(address)
    assert "immutable" in before.headers["Cache-Control"]
    client.patch("/api/images/1", json={"display": [{"low": 0, "high": 20, "color": "#00ff00"}]})
    after = client.get(address)
    assert after.data != before.data
    assert after.headers["Cache-Control"] == "no-store"
    assert client.patch("/api/images/1", json={"display": None}).json == image


def test_raw_values_follow_the_plane_and_the_axes(client, stack):
    values, image = stack
    assert (image["planes"], image["channels"], image["pixel_size"]["x"]) == (3, 2, 0.5)

    def value(**patch):
        assert client.patch("/api/images/1", json=patch).status_code == 200
        return client.get("/api/images/1/value?x=7.9&y=3.1").json["values"]

    assert value(plane=1) == values[1, :, 3, 7].tolist()
    assert value(plane=-1) == values[:, :, 3, 7].max(axis=0).tolist()
    assert value(axes="CZYX") == values[:, 0, 3, 7].tolist()
    assert client.patch("/api/images/1", json={"plane": 2}).status_code == 422


def test_annotations_stay_on_their_plane(client, stack):
    created = {"id": "a", "origin": "as_drawn", "geometry": box(5, 5, 20, 20).__geo_interface__}
    client.patch("/api/images/1", json={"plane": 2})
    client.post("/api/images/1/changes", json={"id": "1", "created": [created]})
    assert client.patch("/api/images/1", json={"plane": 0}).json["outlines"] == 0
    assert client.get("/api/images/1/annotations").json["annotations"] == []
    assert client.patch("/api/images/1", json={"plane": 2}).json["outlines"] == 1
    assert "would not fit" in client.patch("/api/images/1", json={"axes": "CZYX"}).json["message"]


def test_many_images_change_together_or_not_at_all(client, stack, upload, scene):
    upload(scene.image.pixels)
    size = {"x": 2.0, "y": 3.0, "unit": "mm"}
    assert client.patch("/api/projects/1/images", json={"plane": 1, "group": "b"}).status_code == 422
    changed = client.patch("/api/projects/1/images", json={"pixel_size": size}).json
    assert [(each["pixel_size"], each["group"]) for each in changed] == [(size, "")] * 2
    assert client.patch("/api/images/1", json={"pixel_size": None}).json["pixel_size"]["x"] == 0.5


def test_a_deleted_image_comes_back_with_its_outlines(client, draw):
    draw([Annotation(box(5, 5, 20, 20), origin="as_drawn")])
    client.delete("/api/images/1")
    assert client.get("/api/projects/1/images").json == []
    assert len(client.get("/api/projects/1/images?deleted=true").json) == 1
    assert client.post("/api/images/1/restore").json["outlines"] == 1


def test_the_contrast_follows_the_plane_unless_the_user_has_set_it(client, stack):
    values, image = stack
    first, second = image["display"]
    display = [first | {"color": "#123456"}, second | {"high": 77}]
    client.patch("/api/images/1", json={"display": display})
    first, second = client.patch("/api/images/1", json={"plane": -1}).json["display"]
    assert values[2, 0].min() <= first["low"] < first["high"] <= values[2, 0].max()
    assert (first["color"], second) == ("#123456", display[1])
    assert client.patch("/api/images/1", json={"plane": 0}).json["display"] == display


def trace(client, plane, id="a"):
    created = {"id": id, "origin": "as_drawn", "geometry": box(5, 5, 20, 20).__geo_interface__}
    return client.post(f"/api/images/1/changes?plane={plane}", json={"id": id, "created": [created]}).json


def test_a_request_names_its_plane_and_leaves_the_default_alone(client, stack):
    values, image = stack
    assert client.get("/api/images/1/value?x=7&y=3&plane=2").json["values"] == values[2, :, 3, 7].tolist()
    assert [each["plane"] for each in trace(client, 2)["annotations"]] == [2]
    assert client.post("/api/images/1/complete?plane=2", json={"id": "c"}).json["complete"]
    assert client.get("/api/images/1/annotations").json["annotations"] == []
    assert client.get("/api/images/1/measurements?plane=2").json["ids"] == ["a"]
    (listed,), shown = client.get("/api/projects/1/images").json, client.get("/api/images/1?plane=2").json
    facts = itemgetter("plane", "default_plane", "outlines", "complete", "stack_outlines", "annotated_planes")
    assert (facts(listed), facts(shown)) == ((0, 0, 0, False, 1, [2]), (2, 0, 1, True, 1, [2]))
    assert listed["view_key"] == image["view_key"] != shown["view_key"]
    assert "no plane 3" in client.get("/api/images/1/annotations?plane=3").json["message"]


def test_a_colour_chosen_on_one_plane_leaves_the_contrast_of_each_automatic(client, stack):
    _, image = stack
    first, second = client.get("/api/images/1?plane=2").json["display"]
    display = [first | {"color": "#123456"}, second]
    assert client.patch("/api/images/1?plane=2", json={"display": display}).json["display"] == display
    assert client.get("/api/images/1").json["display"][0] == image["display"][0] | {"color": "#123456"}


def test_other_axes_and_back_leave_outlines_on_the_projection(client, upload, scene):
    upload(scene.image.pixels[:32, :32].repeat(3, axis=2), "three.tif")
    client.patch("/api/images/1", json={"axes": "YXZ"})
    trace(client, -1)
    assert client.patch("/api/images/1", json={"axes": "YXC"}).json["outlines"] == 1
    back = client.patch("/api/images/1", json={"axes": "YXZ"}).json
    assert (back["plane"], back["outlines"], back["annotated_planes"]) == (-1, 1, [-1])
    trace(client, 0, "b")
    assert "would not fit" in client.patch("/api/images/1", json={"axes": "YXC"}).json["message"]
