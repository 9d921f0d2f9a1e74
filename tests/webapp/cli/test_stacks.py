"""Whole stacks through segment, measure and evaluate."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from click.testing import CliRunner

import edgewise
from edgewise import stack_segmenting
from edgewise.image import Image
from edgewise.linking.stack import LinkedStack
from edgewise.webapp.cli import main


def run(line, status=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def column(path, name):
    return [row[name] for row in csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())]


@pytest.fixture(autouse=True)
def frames(scene, model_path, tmp_path, monkeypatch):
    """Six pages of a field that drifts by three pixels on each, in a file that says nothing of its axes."""
    monkeypatch.chdir(tmp_path)
    Path("m.edgewise").write_bytes(model_path.read_bytes())
    pixels = np.stack([scene.image.pixels[:128, 3 * t : 3 * t + 128, 0] for t in range(6)])
    tifffile.imwrite("s.tif", pixels)
    return pixels


def test_a_series_is_tracked_written_and_measured(frames, model):
    said = run(
        "segment m.edgewise s.tif -o out --format geojson,imagej,ctc --time-step 2min --pixel-size 0.5um"
    )
    assert "they look like time points" in said
    with tifffile.TiffFile("out/s_labels.tif") as tiff:
        labels, about = tiff.asarray(), tiff.imagej_metadata
        assert (tiff.series[0].axes, tiff.pages[0].resolution) == ("TYX", (2, 2))
    assert (about["finterval"], about["unit"]) == (120, "um")
    assert np.array_equal(labels, edgewise.segment_stack(model, frames).to_array())
    inside = (labels[0, :, 15:] > 0) & (labels[5, :, :-15] > 0)
    assert np.mean(labels[0, :, 15:][inside] == labels[5, :, :-15][inside]) > 0.97

    sections = sorted((t, int(n)) for t, plane in enumerate(labels) for n in np.setdiff1d(plane, 0))
    listed = zip(column("out/objects.csv", "t"), column("out/objects.csv", "object"), strict=True)
    assert [(int(t), int(n)) for t, n in listed] == sections
    assert sorted((roi.position - 1, int(roi.name)) for roi in roifile.roiread("out/s_rois.zip")) == sections
    for name in "s_labels.tif", "s.geojson", "s_rois.zip":
        shapes = edgewise.read_annotations(f"out/{name}", edgewise.read_image("s.tif"), complete=False)
        assert sorted((each.plane, int(each.name)) for each in shapes) == sections

    masks = np.stack([tifffile.imread(f"out/s_RES/mask{t:03d}.tif") for t in range(6)])
    tracks = np.loadtxt("out/s_RES/res_track.txt", int)
    assert (masks.dtype, len(tracks)) == (np.uint16, len(np.setdiff1d(masks, 0)))
    for number, begin, end, _ in tracks:
        assert np.flatnonzero((masks == number).any(axis=(1, 2))).tolist() == list(range(begin, end + 1))

    run("measure s.tif --labels out/s_labels.tif -o sizes")  # It knows what `segment` was told.
    assert column("sizes/times.csv", "time") == [str(120 * t) for t in range(6)]
    speeds = [float(each) for each in column("sizes/paths.csv", "speed") if each]
    assert np.median(speeds) == pytest.approx(1.5 / 120, 0.1)
    assert "Objects over time" in Path("sizes/report.html").read_text("utf-8")
    run("measure s.tif --labels out -o outlines")  # The GeoJSON comes first.
    assert Path("outlines/tracks.csv").read_bytes() == Path("sizes/tracks.csv").read_bytes()


def test_a_z_stack_is_measured_with_its_spacing_or_in_voxels():
    run("segment m.edgewise s.tif -o out --pages z --format geojson")
    labels = tifffile.imread("out/s_labels.tif")
    assert "volumes are in voxels" in run("measure s.tif --labels out -o plain")
    run("measure s.tif --labels out -o scaled --pixel-size 0.5um --z-spacing 4000nm")
    voxels = [str(count) for count in np.bincount(labels.ravel())[1:] if count]
    assert column("plain/volumes.csv", "volume") == column("scaled/volumes.csv", "volume") == voxels
    assert column("plain/volumes.csv", "unit")[0] + column("scaled/volumes.csv", "unit")[0] == "voxelµm"
    assert column("plain/groups.csv", "d50_low") == [""], "an object's sections are no independent sample"
    run("measure s.tif --labels out -o one --plane 2")
    assert column("one/objects.csv", "object") == [str(n) for n in np.setdiff1d(labels[2], 0)]

    Path("truth").mkdir()
    tifffile.imwrite("truth/s.tif", 3 * labels)
    scores = json.loads(run("evaluate out truth --json"))
    assert (scores["ap50"], scores["images"]) == (1, 1)
    run("segment m.edgewise s.tif -o out --plane 0")
    assert tifffile.imread("out/s_plane0_labels.tif").ndim == 2
    assert np.array_equal(tifffile.imread("out/s_labels.tif"), labels)


def test_another_programs_label_stack_calibrates_an_image_that_is_not(frames):
    labels = np.zeros(frames.shape, np.uint16)
    labels[1:4, 10:20, 10:20] = 7
    about = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("l.tif", labels, imagej=True, resolution=(2, 2), metadata=about)
    run("measure s.tif --labels l.tif -o own --pages z")
    run("measure s.tif --labels l.tif -o given --pages z --pixel-size 1um")
    assert column("own/volumes.csv", "volume") + column("given/volumes.csv", "volume") == ["150", "600"]

    stack = LinkedStack(Image(frames[..., None]), "z", list(labels))
    assert edgewise.measure(edgewise.read_image("l.tif"), stack)["volume"].tolist() == [150]


def test_a_file_with_both_axes_keeps_its_shape(frames):
    about = {"axes": "TZYX", "spacing": 2, "unit": "um", "finterval": 5}
    tifffile.imwrite("s.tif", frames[:2, None].repeat(3, 1), imagej=True, resolution=(2, 2), metadata=about)
    run("segment m.edgewise s.tif -o out")
    written = edgewise.read_image("out/s_labels.tif")
    assert (written.axes, written.depth, written.z_spacing, written.time_step) == ("TZYX", 3, 2, 5)
    run("measure s.tif --labels out -o sizes")
    assert set(column("sizes/volumes.csv", "extent_z")) == {"6"}
    assert column("sizes/times.csv", "time") == ["0", "5"]


def test_a_stopped_run_goes_on_with_the_planes_that_are_missing(monkeypatch):
    find, asked = stack_segmenting._find, []

    def stopping(*arguments):
        asked.append(arguments[-1])
        if asked == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return find(*arguments)

    monkeypatch.setattr(stack_segmenting, "_find", stopping)
    CliRunner().invoke(main, ["segment", "m.edgewise", "s.tif", "-o", "out", "--jobs", "1"])
    assert not Path("out/s_labels.tif").exists()
    asked.clear()
    run("segment m.edgewise s.tif -o out --jobs 1")
    assert "from an earlier run" in run("segment m.edgewise s.tif -o out")
    assert "through 6 planes" in run("segment m.edgewise s.tif -o out --pages z")
    assert asked == [3, 4, 5]


def test_a_track_with_a_gap_goes_on_as_its_own_child_in_the_challenges_layout():
    labels = np.zeros((4, 4, 4), np.uint32)
    labels[[0, 2], 0], labels[3, 1], labels[3, 2] = 1, 2, 3
    stack = LinkedStack(Image(labels[..., None], time_points=4), "time", list(labels), {2: 1, 3: 1})
    edgewise.write_stack(".", "a", ["ctc"], stack)
    assert Path("a_RES/res_track.txt").read_text() == "1 0 0 0\n2 3 3 4\n3 3 3 4\n4 2 2 1\n"


@pytest.mark.parametrize("option", ["--z-spacing 2", "--z-spacing 0um", "--time-step 5m", "--time-step ''"])
def test_a_spacing_needs_a_positive_number_and_a_unit(option):
    assert "one of the units" in run(f"segment m.edgewise s.tif -o out {option}", 2)
