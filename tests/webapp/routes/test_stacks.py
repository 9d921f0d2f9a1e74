"""Stacks through the API: linking, the user's links, measuring and exporting."""

import csv
import io
import zipfile
from uuid import uuid4

import numpy as np
import pytest
import tifffile
from shapely.geometry import box, mapping

import edgewise
from edgewise import tiling
from edgewise.webapp.services import jobs

FRAMES = 5


def as_tiff(array, **options):
    tifffile.imwrite(file := io.BytesIO(), array, photometric="minisblack", **options)
    return io.BytesIO(file.getvalue())


def boxes():
    """Two boxes of 10 x 10 pixels, of which the second moves right by 2 pixels a plane."""
    labels = np.zeros((FRAMES, 64, 64), np.uint16)
    for plane in range(FRAMES):
        labels[plane, 10:20, 10:20] = 7
        labels[plane, 40:50, 10 + 2 * plane : 20 + 2 * plane] = 3
    return labels


class Stack:
    """One stack of the project, as a client sees it."""

    def __init__(self, client, settle, image):
        self.client, self.settle, self.id = client, settle, image["id"]
        self.path, self.project = f"/api/images/{image['id']}", f"/api/projects/{image['project_id']}"

    def run(self, path, **body):
        job = self.client.post(path, json=body).json
        self.settle()
        job = self.client.get(f"/api/jobs/{job['id']}").json
        assert job["state"] == "done", job
        return job

    def download(self, path, **body):
        return self.client.get(f"/api/jobs/{self.run(path, **body)['id']}/file").data

    def linked(self):
        if not self.client.get(f"{self.path}/stack").json["is_current"]:
            self.run(f"{self.path}/link")
        return self.client.get(f"{self.path}/stack").json

    def sections(self, plane):
        return self.client.get(f"{self.path}/sections?plane={plane}").json["sections"]

    def link(self, origin, plane, point, to_plane, to_point):
        line = {"type": "LineString", "coordinates": [point, to_point]}
        link = {"id": uuid4().hex, "kind": "link", "origin": origin, "geometry": line, "to_plane": to_plane}
        change = {"id": uuid4().hex, "created": [link]}
        return self.client.post(f"{self.path}/changes?plane={plane}", json=change)


@pytest.fixture
def add_stack(client, project, settle):
    def add(pixels, axes=None):
        options = {"imagej": True, "metadata": {"axes": axes}} if axes else {"metadata": None}
        file = as_tiff(pixels, **options), "stack.tif"
        return Stack(client, settle, client.post("/api/projects/1/images", data={"file": file}).json)

    return add


@pytest.fixture
def labelled(client, add_stack, untrained):
    """Adds a stack of the two boxes, with their labels imported."""

    def add(axes):
        stack = add_stack(boxes().astype(np.uint8) * 20, axes)
        upload = {"file": (as_tiff(boxes(), metadata=None), "stack_labels.tif"), "image_id": stack.id}
        assert client.post("/api/projects/1/imports", data=upload).status_code in (200, 201)
        return stack

    return add


def test_a_cut_is_undone_keeps_the_colours_and_travels_in_an_archive(client, labelled, status, settle):
    stack = labelled("ZYX")
    assert (stack.linked()["pages"], stack.linked()["count"]) == ("z", 2)
    hues, revision = {each["hue"] for each in stack.sections(0)}, status()["revision"]

    assert stack.link("rejected", 3, [15, 15], 2, [15, 15]).status_code == 200
    assert client.get(f"{stack.path}/stack").json["count"] == 3
    assert {each["hue"] for each in stack.sections(2)} == hues != {each["hue"] for each in stack.sections(3)}
    assert status()["revision"] == revision, "a link must not start a training"
    archive = stack.download(f"{stack.project}/archive")

    client.post(f"{stack.path}/undo", json={"id": uuid4().hex})
    assert stack.linked()["count"] == 2
    copy = client.post("/api/archives", data={"file": (io.BytesIO(archive), "a.edgewise-project")}).json
    (image,) = client.get(f"/api/projects/{copy['id']}/images").json
    assert Stack(client, settle, image).linked()["count"] == 3


def test_the_links_follow_each_edit_of_a_plane(client, labelled):
    stack = labelled("ZYX")

    def change(**edits):
        client.post(f"{stack.path}/changes?plane=1", json={"id": uuid4().hex, **edits})

    def on_planes():
        stack.linked()
        return [len(stack.sections(plane)) for plane in range(FRAMES)]

    last = on_planes() and stack.sections(4)
    change(created=[{"id": uuid4().hex, "origin": "as_drawn", "geometry": mapping(box(40, 10, 50, 20))}])
    assert on_planes() == [2, 3, 2, 2, 2] and stack.sections(4) == last
    oldest = client.get(f"{stack.path}/annotations?plane=1").json["annotations"][0]
    change(deleted=[{"id": oldest["id"], "revision": oldest["revision"]}])
    assert on_planes() == [2, 2, 2, 2, 2] and [45, 15] in [each["point"] for each in stack.sections(1)]


def test_a_division_that_was_joined_comes_back_from_an_export_or_that_says_so(client, labelled, add_stack):
    def lineage(stack):
        tracks = client.get(f"{stack.path}/measurements").json["stack"]["tracks"]
        return sorted(zip(tracks["first_t"], tracks["last_t"], tracks["parent"], strict=True))

    stack = labelled("TYX")
    for daughter in [15, 15], [20, 45]:
        stack.link("accepted", 3, daughter, 2, [15, 15])
    for shade, (format, name) in enumerate({"geojson": "stack.geojson", "labels": "stack.tif"}.items(), 1):
        copy, exported = add_stack(shade * boxes(), "TYX"), client.get(f"{stack.path}/export?format={format}")
        client.post(
            "/api/projects/1/imports", data={"file": (io.BytesIO(exported.data), name), "image_id": copy.id}
        )
        assert lineage(stack) == lineage(copy) == [(0, 2, 0), (0, 2, 0), (3, 4, 7), (3, 4, 7)]
        assert exported.headers["Edgewise-Notes"] == "[]"
    assert "divisions" in client.get(f"{stack.path}/export?format=imagej").headers["Edgewise-Notes"]


@pytest.mark.parametrize(("to_plane", "point"), [(3, [5, 5]), (9, [5, 5]), (None, [5, 5]), (2, [500, 5])])
def test_a_link_to_nowhere_is_refused(add_stack, to_plane, point):
    assert add_stack(boxes(), "ZYX").link("accepted", 3, [15, 15], to_plane, point).status_code == 422


def test_the_guess_at_the_pages_is_shown_and_can_be_overruled(client, labelled):
    stack = labelled(None)
    assert {"pages": "time", "unstated": True, "guessed": True}.items() <= stack.linked().items()
    client.patch(stack.path, json={"pages": "separate"})
    assert {"pages": "separate", "guessed": False, "count": 2 * FRAMES}.items() <= stack.linked().items()


def test_the_result_is_that_of_python_and_a_link_outlasts_the_model(
    client, add_stack, scene, held_model, model, tmp_path
):
    frames = np.stack([np.roll(scene.image.pixels[:128, :128, 0], t, 1) for t in range(3)])
    stack = add_stack(frames, "TYX")
    count = stack.linked()["count"]
    exported = tifffile.imread(io.BytesIO(client.get(f"{stack.path}/export").data))
    assert np.array_equal(exported, edgewise.segment_stack(model, frames, pages="time").to_array())
    section = stack.sections(2)[0]
    before = client.get(f"{stack.path}/sections/earlier?plane=2").json["sections"]
    (earlier,) = (each for each in before if each["number"] == section["number"])
    stack.link("rejected", 2, section["point"], earlier["plane"], earlier["point"])
    assert stack.linked()["count"] == count + 1 > 3

    model.scaled(1.05).save(path := tmp_path / "other.edgewise")
    client.post("/api/projects/1/models", data={"file": path.open("rb")})
    assert not client.get(f"{stack.path}/stack").json["is_current"]
    stack.linked()

    def number_near(plane):
        return min(
            stack.sections(plane), key=lambda each: np.hypot(*np.subtract(each["point"], section["point"]))
        )["number"]

    assert number_near(0) == number_near(1) != number_near(2)


def test_the_tab_the_tables_and_the_label_stack_hold_the_same_objects(client, labelled):
    stack = labelled("ZYX")
    measured = client.get(f"{stack.path}/measurements").json["stack"]
    assert (measured["count"], measured["size_unit"]) == (2, "voxels")
    assert any("no z spacing" in note for note in measured["notes"])

    client.patch(stack.path, json={"pixel_size": {"x": 0.5, "y": 0.5, "unit": "µm"}, "z_spacing": 2})
    volumes = client.get(f"{stack.path}/measurements").json["stack"]["volumes"]
    assert (volumes["object"], volumes["volume"], volumes["extent_z"]) == ([3, 7], [250, 250], [10, 10])
    (listed,) = client.get(f"{stack.project}/measurements").json["stacks"]
    assert listed["sentence"] == "2 objects through 5 planes"
    assert len(stack.download(f"{stack.project}/measure", file="volumes.csv").splitlines()) == 3
    assert b"2 objects through 5 planes" in stack.download(f"{stack.project}/measure", file="report.html")
    assert client.get(f"{stack.path}/measurements?plane=1").json["stack"] is None

    with tifffile.TiffFile(io.BytesIO(stack.download(f"{stack.path}/export"))) as tiff:
        assert np.array_equal(tiff.asarray(), boxes()) and tiff.imagej_metadata["spacing"] == 2
    assert tifffile.imread(io.BytesIO(client.get(f"{stack.path}/export?plane=1").data)).ndim == 2


def test_tracks_are_measured_and_exported_for_the_cell_tracking_challenge(client, labelled):
    stack = labelled("TYX")
    client.patch(stack.path, json={"time_step": 4})
    measured = client.get(f"{stack.path}/measurements").json["stack"]
    assert (measured["tracks"]["speed"], measured["times"]["count"]) == ([0.5, 0], [2] * FRAMES)
    assert len(measured["over_time"]) == 2
    packed = zipfile.ZipFile(
        io.BytesIO(stack.download(f"{stack.project}/exports", formats=["ctc", "geojson"]))
    )
    assert packed.read("stack_RES/res_track.txt").split() == b"3 0 4 0 7 0 4 0".split()
    assert "stack.geojson" in packed.namelist()


def test_a_missed_plane_is_mended_unless_the_user_has_rejected_that(client, add_stack, held_model):
    stack, square = add_stack(np.zeros((FRAMES, 64, 64), np.uint8), "ZYX"), mapping(box(10, 10, 30, 30))

    def draw(plane, origin):
        change = {"id": uuid4().hex, "created": [{"id": uuid4().hex, "origin": origin, "geometry": square}]}
        client.post(f"{stack.path}/changes?plane={plane}", json=change)

    def mended():
        assert stack.linked()["count"] == 1
        labels = tifffile.imread(io.BytesIO(client.get(f"{stack.path}/export").data))
        return len(client.get(f"{stack.path}/sections/mended?plane=2").json["sections"]), labels[2].sum()

    for plane in 0, 1, 3, 4:
        draw(plane, "as_drawn")
    assert mended() == (1, 400)
    assert not tifffile.imread(io.BytesIO(client.get(f"{stack.path}/export?proposals=false").data))[2].any()
    draw(2, "rejected")
    assert mended() == (0, 0)


def test_a_cancelled_job_goes_on_where_it_stopped(client, add_stack, held_model, settle, monkeypatch):
    stack, segment, planes = add_stack(boxes().astype(np.uint8), "ZYX"), tiling.segment_tile, []

    def segment_and_cancel(model, image, tile):
        found = segment(model, image, tile)
        planes.append(image.plane)
        if len(planes) == 2:
            jobs.cancel(jobs.get(1))
        return found

    monkeypatch.setattr(tiling, "segment_tile", segment_and_cancel)
    client.post(f"{stack.path}/link")
    settle()
    assert (client.get("/api/jobs/1").json["state"], planes) == ("cancelled", [0, 1])
    assert stack.linked()["is_current"] and planes == list(range(FRAMES))


def test_single_images_are_summed_up_without_the_sections_of_stacks(client, labelled, draw):
    stack = labelled("ZYX")
    client.patch(stack.path, json={"pixel_size": {"x": 0.5, "y": 0.5, "unit": "µm"}, "z_spacing": 2})
    draw([edgewise.Annotation(box(5, 5, 20, 20), origin="as_drawn")])
    measured = client.get("/api/projects/1/measurements").json
    assert (measured["summary"]["overall"]["counts"]["counted"], measured["stacks"][0]["count"]) == (1, 2)
    assert (measured["summary"]["unit"], measured["stacks"][0]["size_unit"]) == ("px", "µm³")
    table = stack.download(f"{stack.project}/measure", file="groups.csv").decode("utf-8-sig")
    (pooled,) = csv.DictReader(table.splitlines())
    assert (pooled["counted"], pooled["mean_area"], pooled["unit"]) == ("1", "225", "px")
