"""Volumes, surfaces, tracks and time courses against shapes whose answers are known."""

import csv
import io

import numpy as np
import pytest
import shapely

from edgewise.formats.report import charts
from edgewise.formats.tables import tables_of
from edgewise.image import Image, PixelSize
from edgewise.linking.stack import LinkedStack
from edgewise.measuring import MeasuringOptions, Study, measure_stack, score_labels
from edgewise.measuring.stack_measurement import StackMeasurement

HALF_MICRON = PixelSize(0.5, 0.5, "µm")


def study_of(labels, pages, options=None, parents=None, **about):
    image = Image(7 * (labels > 0)[..., None].astype(np.uint8), **about)
    measure_stack(LinkedStack(image, pages, list(labels), parents or {})).save(saved := io.BytesIO())
    saved.seek(0)
    return Study([], options, stacks=[StackMeasurement.load(saved)])


def ball(depth):
    """Of 10 µm radius, in voxels that are 0.5 µm wide and so deep."""
    z, y, x = np.ogrid[-12:12.1:depth, -12:12:0.5, -12:14:0.5]
    return 5 * ((z - 0.2) ** 2 + (y - 0.1) ** 2 + (x - 0.1) ** 2 < 100).astype(np.int32)


@pytest.mark.parametrize("depth", [0.5, 1.5])
def test_a_ball_has_its_volume_surface_and_extent(depth):
    labels = ball(depth)
    (stack,) = study_of(labels, "z", pixel_size=HALF_MICRON, z_spacing=depth).stacks
    row = {name: column[0] for name, column in stack.volumes.items()}
    assert (row["object"], row["voxels"], row["on_border"]) == (5, np.count_nonzero(labels), False)
    assert row["volume"] == pytest.approx(4 / 3 * np.pi * 1000, rel=0.01)
    assert row["surface"] == pytest.approx(4 * np.pi * 100, rel=0.02)
    assert [row[f"extent_{axis}"] for axis in "xyz"] == pytest.approx([20] * 3, abs=depth)
    assert (row["mean"], row["total"]) == (7, 7 * row["voxels"])
    assert (stack.unit, stack.notes) == ("µm", [])


def test_without_a_z_spacing_volumes_are_voxels_and_the_notes_say_so():
    study = study_of(ball(1.5), "z", pixel_size=HALF_MICRON)
    assert study.stacks[0].volumes["volume"].tolist() == [np.count_nonzero(ball(1.5))]
    assert "no z spacing, so volumes are in voxels" in study.notes[0]


def test_size_limits_judge_an_object_by_its_widest_section_and_leave_it_whole():
    for least, voxels in (35, [np.count_nonzero(ball(1.5))]), (45, []):
        (stack,) = study_of(ball(1.5), "z", MeasuringOptions(min_size=least)).stacks
        assert stack.volumes["voxels"].tolist() == voxels


def test_an_excluded_region_is_no_part_of_a_volume():
    labels = ball(1.5)
    stack = LinkedStack(Image(labels[..., None]), "z", list(labels))
    measured = measure_stack(stack, excluded=lambda plane: [shapely.box(0, 0, 24, 48)])
    volumes = Study([], stacks=[measured]).stacks[0].volumes
    assert (volumes["voxels"][0], volumes["on_border"][0]) == (np.count_nonzero(labels[:, :, 24:]), True)


@pytest.fixture
def dividing():
    """Track 1 moves 3 and 4 pixels a frame, is missed in frame 2, and divides after frame 3."""
    labels = np.zeros((6, 40, 40), np.int32)
    for t in 0, 1, 3:
        labels[t, 2 + 3 * t : 6 + 3 * t, 2 + 4 * t : 6 + 4 * t] = 1
    labels[4:, 20:22, 20:24], labels[4:, 30:32, 20:24] = 2, 3
    return labels


def test_tracks_have_their_parents_paths_and_speeds(dividing, tmp_path):
    study = study_of(
        dividing, "time", None, {2: 1, 3: 1}, pixel_size=HALF_MICRON, time_points=6, time_step=10
    )
    tables = {}
    for name, write in tables_of(study).items():
        write(tmp_path / name, study)
        tables[name] = list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))

    def column(table, name):
        return [row[name] for row in tables[f"{table}.csv"]]

    assert "volumes.csv" not in tables
    assert (column("tracks", "parent"), column("tracks", "speed")) == (["0", "1", "1"], ["0.25", "0", "0"])
    assert column("paths", "step")[:3] == ["", "2.5", "5"]
    assert column("times", "count") == list("110122")
    assert column("times", "divisions") == list("000010")
    assert column("times", "mean_size") == ["4", "4", "", "4", "2", "2"]
    assert list(zip(column("objects", "t"), column("objects", "object"), strict=True))[2] == ("3", "1")
    assert study.stacks[0].summary == "3 tracks with 1 division through 6 time points"
    assert len(charts.over_time(study.stacks[0])) == 2


def test_both_axes_give_volumes_that_move():
    labels = np.zeros((2, 6, 8, 8), np.int32)
    labels[0, 1:3, 2:4, 2:4] = labels[1, 3:5, 2:4, 2:4] = 1
    about = {"pixel_size": HALF_MICRON, "z_spacing": 2, "time_points": 2}
    (stack,) = study_of(labels.reshape(-1, 8, 8), "both", **about).stacks
    assert stack.volumes["volume"].tolist() == [4, 4]
    assert stack.volumes["surface"][0] == stack.volumes["surface"][1]
    assert (stack.tracks["speed"].tolist(), stack.time_unit) == ([4], "frame")


@pytest.mark.parametrize("pages", ["z", "time", "both", "separate"])
def test_an_empty_stack_has_tables_without_rows(pages, tmp_path):
    study = study_of(np.zeros((4, 8, 8), np.int32), pages, time_points={"time": 4, "both": 2}.get(pages, 1))
    for name, write in tables_of(study).items():
        write(tmp_path / name, study)
    assert (study.stacks[0].count, study.stacks[0].averages) == (0, [])


def test_stacks_are_scored_by_whole_objects():
    truth = ball(1.5)
    thirds = np.where(truth > 0, np.digitize(np.arange(len(truth)), [7, 10])[:, None, None] + 1, 0)
    scores = score_labels([(truth, thirds)])
    assert (scores["found_objects"], scores["ap50"], scores["section_ap50"]) == (3, 0, 1)
    assert score_labels([(truth, truth // 5)])["map"] == 1
