import csv
import json
import os
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from edgewise import read_annotations, read_image, synthetic, tiling
from edgewise.batch import segment_folder as folders
from edgewise.batch.inputs import Reader, find_images
from edgewise.batch.segment_folder import Batch
from edgewise.errors import InputError
from edgewise.geometry import rasterize
from edgewise.image import PixelSize
from edgewise.runtime.progress import silent
from edgewise.runtime.workers import local_workers


@pytest.fixture
def batch(model, tmp_path):
    return Batch(model, tmp_path / "found")


def run(batch, *paths, progress=silent):
    with local_workers(2) as workers:
        return batch.run(find_images(paths), workers, progress=progress)


def rows_by_image(batch):
    with (batch.output / "objects.csv").open(encoding="utf-8-sig") as file:
        return Counter(row["image"] for row in csv.DictReader(file))


def visible(folder):
    return {path.name for path in folder.glob("[!.]*")}


def test_files_hold_what_the_model_finds(batch, folder):
    outcome = run(replace(batch, formats=folders.FORMATS), folder)
    assert outcome.failed == {}
    assert len(visible(batch.output)) == 3 * len(set(folders.FORMATS) - {"ctc"}) + 1
    image = read_image(folder / "b.tif")
    labels = tifffile.imread(batch.output / "b_labels.tif")
    assert np.array_equal(labels, batch.model.segment(image))
    shapes = [each.geometry for each in read_annotations(batch.output / "b.geojson", image)]
    assert np.array_equal(labels, rasterize(shapes, image.shape))
    assert rows_by_image(batch)["b.tif"] == labels.max() > 0
    assert rows_by_image(batch).total() == outcome.objects


def test_a_bad_file_is_listed_and_stops_no_other(batch, folder):
    (folder / "b.tif").write_bytes(b"not an image")
    outcome = run(batch, folder)
    assert "not an image" in str(outcome.failed.pop(folder / "b.tif"))
    assert outcome.failed == {}
    assert visible(batch.output) == {"a_labels.tif", "c_labels.tif", "objects.csv"}


def test_an_interrupted_run_resumes_to_the_same_result(batch, folder, tmp_path):
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(batch, folder, progress=interrupt)
    assert "objects.csv" not in visible(batch.output)
    assert folder / "a.tif" in run(batch, folder).kept
    run(replace(batch, output=tmp_path / "at once"), folder)
    for name in visible(tmp_path / "at once"):
        assert (batch.output / name).read_bytes() == (tmp_path / "at once" / name).read_bytes()


def test_a_changed_image_or_a_damaged_result_is_done_again(batch, folder):
    run(batch, folder)
    tifffile.imwrite(folder / "a.tif", synthetic.cells((96, 128), 9)[0])
    (batch.output / "b_labels.tif").write_bytes(b"II")
    assert run(batch, folder).kept == [folder / "c.tif"]
    for stem in "ab":
        expected = batch.model.segment(read_image(folder / f"{stem}.tif"))
        assert np.array_equal(tifffile.imread(batch.output / f"{stem}_labels.tif"), expected)


def test_nothing_of_another_model_or_other_options_is_kept(batch, folder):
    run(replace(batch, formats=("geojson",)), folder)
    other = replace(batch, model=replace(batch.model, size=batch.model.size + 1))
    for changed in (other, batch, replace(batch, reader=Reader(pixel_size=PixelSize(2, 2, "mm")))):
        assert run(changed, folder).kept == []
    assert "a.geojson" not in visible(batch.output)


def test_an_image_that_goes_bad_loses_its_old_result(batch, folder):
    run(batch, folder)
    (folder / "a.tif").write_bytes(b"")
    run(batch, folder)
    assert "a_labels.tif" not in visible(batch.output)
    assert set(rows_by_image(batch)) == {"b.tif", "c.tif"}


def test_images_of_one_stem_keep_their_own_results(batch, folder):
    (folder / "more").mkdir()
    (folder / "b.tif").rename(folder / "more" / "a.tif")
    run(batch, folder)
    assert visible(batch.output) == {"a_labels.tif", "more_a_labels.tif", "c_labels.tif", "objects.csv"}
    assert len(rows_by_image(batch)) == 3


def test_a_namesake_from_another_folder_does_not_replace_an_images_results(batch, folder, tmp_path):
    run(batch, folder)
    before = (batch.output / "a_labels.tif").read_bytes()
    (tmp_path / "day2").mkdir()
    namesake = shutil.copyfile(folder / "b.tif", tmp_path / "day2" / "a.tif")
    assert "holds the results of" in str(run(batch, namesake).failed[namesake])
    assert (batch.output / "a_labels.tif").read_bytes() == before
    assert run(batch, folder, namesake).failed == {}


def test_results_can_lie_beside_the_images(batch, folder):
    batch = replace(batch, output=folder, formats=("overlay",))
    run(batch, folder)
    assert len(run(batch, folder).kept) == len(rows_by_image(batch)) == 3


def test_an_input_is_never_overwritten(batch, folder):
    shutil.copy(folder / "b.tif", folder / "a_labels.tif")
    with pytest.raises(InputError, match=r"a_labels\.tif is one of the images"):
        run(replace(batch, output=folder), *folder.iterdir())
    assert (folder / "a_labels.tif").read_bytes() == (folder / "b.tif").read_bytes()


def test_outlines_that_a_user_has_changed_are_never_overwritten(batch, folder):
    batch = replace(batch, formats=("geojson",))
    run(batch, folder)
    (batch.output / "a.geojson").write_text("corrected")
    assert "in the way" in str(run(batch, folder).failed[folder / "a.tif"])
    assert (batch.output / "a.geojson").read_text() == "corrected"


@pytest.mark.parametrize("corrected", [False, True], ids=["drawn", "corrected"])
def test_a_users_mask_is_never_overwritten(batch, folder, corrected):
    batch.output.mkdir()
    if corrected:
        run(batch, folder)
    tifffile.imwrite(batch.output / "a_labels.tif", mask := np.eye(96, 128, dtype=np.uint8))
    failed = run(batch, folder).failed
    assert [(path.name, "in the way" in str(error)) for path, error in failed.items()] == [("a.tif", True)]
    assert np.array_equal(tifffile.imread(batch.output / "a_labels.tif"), mask)


def test_a_picture_of_the_users_is_never_overwritten(batch, folder):
    batch.output.mkdir()
    shutil.copy(folder / "b.tif", batch.output / "a_boundaries.tif")
    assert "in the way" in str(run(replace(batch, formats=("boundaries",)), folder).failed[folder / "a.tif"])
    assert (batch.output / "a_boundaries.tif").read_bytes() == (folder / "b.tif").read_bytes()


def test_a_second_plane_is_written_beside_the_first(batch, tmp_path):
    planes = [synthetic.cells((96, 128), seed)[0] for seed in (1, 2)]
    tifffile.imwrite(stack := tmp_path / "s.tif", np.stack(planes), metadata={"axes": "ZYX"})
    second = replace(batch, reader=Reader(plane=1))
    assert [run(each, stack).kept for each in (batch, second, batch, second)] == [[], [], [stack], [stack]]
    assert visible(batch.output) == {
        "s_labels.tif",
        "s_plane1_labels.tif",
        "objects.csv",
        "objects_plane1.csv",
    }
    for name, plane in zip(("s_labels.tif", "s_plane1_labels.tif"), planes, strict=True):
        assert np.array_equal(tifffile.imread(batch.output / name), batch.model.segment(plane))
    run(replace(second, output=tmp_path / "alone"), stack)
    assert visible(tmp_path / "alone") == {"s_labels.tif", "objects.csv"}


def test_a_table_from_elsewhere_is_kept(batch, folder):
    own = run(batch, folder).table.read_bytes()
    (batch.output / "objects.csv").write_text("measured")
    for _ in range(2):
        table = run(batch, folder).table
        assert (table.name, table.read_bytes()) == ("objects_segment.csv", own)
        assert (batch.output / "objects.csv").read_text() == "measured"


@pytest.mark.parametrize("measured", [False, True])
def test_a_table_from_before_tables_were_recorded_is_replaced_unless_it_was_measured(batch, folder, measured):
    run(batch, folder)
    (batch.output / ".edgewise" / ".folder.json").unlink()
    if measured:
        (batch.output / "images.csv").touch()
    assert run(batch, folder).table.name == ("objects_segment.csv" if measured else "objects.csv")


def test_no_hidden_path_is_longer_than_those_of_the_results(batch, folder, monkeypatch):
    image, moved = (folder / "b.tif").rename(folder / f"{'long name ' * 8}..tif"), []
    monkeypatch.setattr(os, "replace", lambda *paths, move=os.replace: (moved.extend(paths), move(*paths)))
    assert run(batch, image).failed == {}
    assert max(moved, key=lambda path: len(str(path))) == batch.output / f"{image.stem}_labels.tif"


def test_a_run_of_the_first_version_is_resumed(batch, folder):
    run(batch, folder / "b.tif")
    [record] = batch.output.glob(".edgewise/*/record.json")
    record.write_text(record.read_text().replace(record.parent.name, "b"))
    record.parent.rename(record.parent.with_name("b"))
    assert run(batch, folder / "b.tif").kept == [folder / "b.tif"]


def test_a_second_run_into_a_busy_folder_is_refused_and_harms_nothing(batch, folder):
    def start_another(share):
        with pytest.raises(InputError, match="another run is writing"):
            run(replace(batch, reader=Reader(pixel_size=PixelSize(2, 2, "mm"))), folder)

    assert run(batch, folder, progress=start_another).failed == {}
    assert len(run(batch, folder).kept) == 3


def test_each_coco_file_has_an_image_id_and_a_name_of_its_own(batch, folder):
    (folder / "more").mkdir()
    shutil.copy(folder / "a.tif", folder / "more")
    run(replace(batch, formats=("coco",)), folder)
    entries = [json.loads(path.read_bytes())["images"][0] for path in batch.output.glob("*_coco.json")]
    assert len({entry["id"] for entry in entries}) == 4
    assert {entry["file_name"] for entry in entries} == {"a.tif", "more/a.tif", "b.tif", "c.tif"}


def test_a_large_image_gives_the_same_labels_from_compressed_chunks(batch, folder, monkeypatch):
    monkeypatch.setattr(tiling, "LARGE_PIXELS", 1000)
    assert run(replace(batch, formats=("overlay",)), folder).failed == {}
    expected = batch.model.segment(read_image(folder / "a.tif"))
    assert np.array_equal(tifffile.imread(batch.output / "a_labels.tif"), expected)


def test_boundaries_made_tile_by_tile_are_those_of_the_whole_image(batch, scene, tmp_path, monkeypatch):
    monkeypatch.setattr(tiling, "LARGE_PIXELS", 1000)
    monkeypatch.setattr(tiling, "_IMAGE_SIDE", 128)
    pixels = np.tile(scene.image.pixels, (1, 3, 1))
    assert len(tiling.plan(batch.model, pixels.shape[:2])) > 1
    tifffile.imwrite(tmp_path / "wide.tif", pixels[..., 0])
    run(replace(batch, formats=("boundaries",)), tmp_path / "wide.tif")
    written = tifffile.imread(batch.output / "wide_boundaries.tif") / 255
    whole, _ = batch.model.boundaries(pixels)
    assert (np.abs(written - whole) > 0.06).sum() < 0.01 * (whole > 0.5).sum()
