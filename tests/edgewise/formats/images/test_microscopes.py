import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from functools import partial

import mrcfile
import numpy as np
import pytest
import tifffile
import zarr

from edgewise import InputError, read_image, read_scenes
from edgewise.formats.images.reading import describe
from edgewise.image import PixelSize
from tests import microscope_files as files
from tests.microscope_files import CHANNELS, SCENES
from tests.windows import open_files_locked


def write_zipped_zarr(path, **options):
    files.write_ome_zarr(path.with_suffix(""), **options)
    shutil.make_archive(path.with_suffix(""), "zip", path.parent, path.stem)


WITH_SCENES = {
    "raw.czi": files.write_czi,
    "xr.czi": partial(files.write_czi, compression=4),
    "zstd.czi": partial(files.write_czi, compression=5),
    "split.czi": partial(files.write_czi, compression=6),
    "raw.nd2": files.write_nd2,
    "packed.nd2": partial(files.write_nd2, packed=True),
    "a.lif": files.write_lif,
    "a.ome.tif": files.write_ome_tiff,
    "two.ome.zarr": partial(files.write_ome_zarr, version=2),
    "three.zarr": files.write_ome_zarr,
    "sharded.zarr.zip": partial(write_zipped_zarr, shards=(2, 2, 3, 16, 32)),
}
STACKS = {"a.mrc": files.write_mrc, "a.dm3": files.write_dm, "a.dm4": files.write_dm}
WRITERS = WITH_SCENES | STACKS


@pytest.fixture
def path(tmp_path, name):
    WRITERS[name](tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize("name", WITH_SCENES)
def test_each_scene_has_its_pixels_channels_and_calibration(path, name):
    images = read_scenes(path, plane=4)
    assert [image.name for image in images] == [name.replace(".", f"_scene{n}.", 1) for n in (0, 1)]
    assert [image.scene_name for image in images] == ["A1", "B2"]
    for image, scene in zip(images, SCENES, strict=True):
        expected = np.moveaxis(scene[1, 1], 0, 2)
        assert np.array_equal(image.pixels, expected)
        for window in np.s_[3:11:2, 7:19:3], np.s_[::8, ::8], np.s_[4:4, 15:]:
            assert np.array_equal(image.window(*window), expected[window])
        assert (image.planes, image.time_points, image.channel_names) == (6, 2, CHANNELS)
        assert (image.pixel_size, image.z_spacing, image.time_step) == (PixelSize(0.25, 0.25, "µm"), 2, 30)
    assert np.array_equal(pickle.loads(pickle.dumps(images[1])).pixels, images[1].pixels)
    with pytest.raises(InputError, match="no scene 2: its scenes are 0 to 1"):
        read_image(path, scene=2)


@pytest.mark.parametrize("name", STACKS)
def test_an_electron_microscopes_stack_is_one_scene(path, name):
    (image,) = read_scenes(path, plane=2)
    assert np.array_equal(image.pixels[..., 0], SCENES[0, 0, 2, 0])
    assert image.pixel_size in (PixelSize(0.25, 0.25, "µm"), PixelSize(2500, 2500, "Å"))
    assert (image.name, image.planes, image.z_spacing, image.time_step) == (name, 3, 2, None)


def test_a_colour_czi_is_turned_from_bgr(tmp_path):
    rgb = np.moveaxis(SCENES[0, 0, :, 0], 0, 2)
    files.write_czi(tmp_path / "a.czi", rgb[None, None, None, None, ..., ::-1])
    image = read_image(tmp_path / "a.czi")
    assert image.is_rgb
    assert np.array_equal(image.pixels, rgb)


def test_an_nd2_that_was_stopped_early_keeps_its_whole_time_points(tmp_path):
    files.write_nd2(tmp_path / "a.nd2", acquired=8)
    assert [(image.planes, image.time_step) for image in read_scenes(tmp_path / "a.nd2")] == [(3, None)] * 2


def test_a_plate_gives_each_field_of_each_well(tmp_path):
    files.write_ome_zarr(tmp_path / "plate.zarr" / "B" / "3")
    zarr.open_group(tmp_path / "plate.zarr" / "B" / "3").attrs["ome"] = {
        "well": {"images": [{"path": "1"}, {"path": "0"}]}
    }
    zarr.open_group(tmp_path / "plate.zarr").attrs["ome"] = {"plate": {"wells": [{"path": "B/3"}]}}
    first, second = read_scenes(tmp_path / "plate.zarr")
    assert (first.scene_name, second.scene_name) == ("B/3/1", "B/3/0")
    assert np.array_equal(first.pixels[..., 0], SCENES[1, 0, 0, 0])


def test_imagej_states_spacing_and_interval(tmp_path):
    stated = {"axes": "TZCYX", "spacing": 500, "unit": "nm", "finterval": 2, "tunit": "min"}
    tifffile.imwrite(tmp_path / "a.tif", SCENES[0], imagej=True, metadata=stated)
    image = read_image(tmp_path / "a.tif")
    assert (image.z_spacing, image.time_step) == (0.5, 120)


def test_each_series_of_a_tiff_has_its_own_size_and_a_label_is_no_scene(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for name, rows, size in [("near", 5, 0.1), ("label image", 8, 9), ("far", 12, 0.4)]:
            tiff.write(SCENES[0, 0, 0, 0, :rows], metadata={"Name": name, "PhysicalSizeX": size})
    assert [image.pixel_size.x for image in read_scenes(tmp_path / "a.ome.tif")] == [0.1, 0.4]
    assert read_image(tmp_path / "a.ome.tif").scene_name == "far"


def test_stage_positions_along_an_axis_of_a_tiff_are_scenes(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", SCENES[:, 0, 0], photometric="minisblack", metadata={"axes": "PCYX"})
    assert np.array_equal(read_scenes(tmp_path / "a.tif")[1].pixels, np.moveaxis(SCENES[1, 0, 0], 0, 2))


def test_a_window_of_a_large_file_takes_little_memory(tmp_path):
    with mrcfile.new_mmap(tmp_path / "a.mrc", (2, 8000, 8000), mrc_mode=0) as file:
        file.data[1, 7000, 5] = 9
    tracemalloc.start()
    window = read_image(tmp_path / "a.mrc", plane=1).window(slice(7000, 7100), slice(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert window[0, 5, 0] == 9
    assert peak < 2**22


def test_an_mrc_that_states_a_huge_header_is_refused_in_little_memory(tmp_path):
    files.write_mrc(tmp_path / "a.mrc")
    data = bytearray((tmp_path / "a.mrc").read_bytes())
    data[95] = 127
    (tmp_path / "a.mrc").write_bytes(data)
    tracemalloc.start()
    with pytest.raises(InputError, match="cut short or damaged"):
        read_image(tmp_path / "a.mrc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


@pytest.mark.parametrize("name", ["raw.czi", "raw.nd2", "packed.nd2", "a.lif", "sharded.zarr.zip", *STACKS])
def test_a_file_that_has_been_read_can_be_moved_on_windows(path, name):
    images = read_scenes(path)
    pixels = images[0].pixels
    with open_files_locked():
        path.rename(path.with_name("moved"))
    assert pixels.any()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["raw.czi", "xr.czi", "split.czi", "raw.nd2", "packed.nd2", "a.lif", "sharded.zarr.zip", *STACKS]
)
def test_a_cut_file_is_refused_and_a_mutated_one_is_read_or_refused(path, name, capfd):
    whole, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for kept in (20, len(whole) // 2, len(whole) - 30):
        (cut := path.with_name(f"cut{kept}{name}")).write_bytes(whole[:kept])
        with pytest.raises(InputError, match=cut.name):
            [describe(image) for image in read_scenes(cut)]
    refusals = []
    for trial in range(25):
        data = whole.copy()
        # Sizes and offsets lie near bytes that are in use, and not in the padding.
        places = (
            rng.choice(np.flatnonzero(whole[: 100 if trial % 5 == 0 else None]), 6) + rng.integers(0, 4, 6)
        ) % len(whole)
        data[places] = rng.choice([0, 1, 127, 255], 6)
        (mutated := path.with_name(f"{trial}{name}")).write_bytes(data)
        try:
            [describe(image) for image in read_scenes(mutated)]
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert not any("\n" in refusal for refusal in refusals)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shape": [100, 2, 3, 40_000, 40_000]}, "nearly all of its chunks are missing"),
        ({"chunks": [1, 1, 1, 10**6, 10**6]}, "too many bytes in one chunk"),
        ({"compressor": {"id": "pickle"}}, "pickle"),
        ({"compressor": {"id": "base64"}}, "packed with base64"),
    ],
)
def test_a_zarr_that_is_huge_or_could_run_code_is_refused(tmp_path, change, cause):
    files.write_ome_zarr(tmp_path / "a.zarr", version=2)
    header = tmp_path / "a.zarr" / "0" / "0" / ".zarray"
    header.write_text(json.dumps(json.loads(header.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        read_scenes(tmp_path / "a.zarr")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("slide.vsi", b"\0\1", "Olympus cellSens.*QuPath"),
        ("data", b"\x89HDF\r\n", "HDF5.*Fiji"),
        ("old.nd2", b"\0\0\0\x0cjP  ", "early Nikon ND2.*bfconvert"),
    ],
)
def test_a_format_without_a_reader_is_named_with_a_way_to_convert_it(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=said):
        read_image(tmp_path / name)


def test_no_formats_library_is_loaded_before_its_file():
    listing = "import sys, edgewise.formats.images.reading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True)
    assert not {"czifile", "liffile", "mrcfile", "nd2", "nion", "zarr"} & set(loaded.stdout.split())


@pytest.mark.parametrize("name", ["a.nd2", "a.ome.zarr.zip"])
def test_a_cut_off_file_is_called_so_without_its_bytes_or_its_path(name, tmp_path):
    if name == "a.nd2":
        files.write_nd2(tmp_path / name)
        whole = (tmp_path / name).read_bytes()
    else:
        whole = b"PK\x03\x04" + bytes(200)
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"cut short or damaged[^/\\]*$"):
        read_image(tmp_path / name)
