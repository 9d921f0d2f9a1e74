import json
import pickle
import struct
import sys
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageOps

from edgewise.errors import InputError
from edgewise.formats.images import tiff
from edgewise.formats.images.reading import describe, read_image
from edgewise.image import PixelSize, display

FILES = Path(__file__).parents[3] / "files"
EXPECTED = json.loads((FILES / "expected.json").read_bytes())["images"]
EVERYTHING = slice(None), slice(None)


def noise(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 250, shape).astype(dtype)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.tif"


@pytest.fixture
def by_window(monkeypatch):
    monkeypatch.setattr(tiff, "_DECODED_AT_ONCE_BYTES", 0)


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "refuse" not in case])
def test_sample_file_has_its_known_values(name):
    case, image = EXPECTED[name], read_image(FILES / "images" / name)
    facts = json.loads(json.dumps(describe(image), allow_nan=False))
    for key in ("height", "width", "channels", "planes", "dtype"):
        assert facts[key] == case[key]
    assert facts["pixel_size"] == pytest.approx(case["pixel_size"])
    assert facts["inverted"] == case.get("inverted", False)
    x, y = map(int, case["probe"]["at"])
    found = [facts["min"], facts["max"], *image.pixels[y, x].tolist()]
    assert found == pytest.approx(
        [case["min"], case["max"], *case["probe"]["values"]], abs=case["tolerance"]["value"]
    )
    if case["spot"]:
        shown = display.render(image, *EVERYTHING).sum(axis=2)
        x, y = map(int, case["spot"])
        assert shown[y, x] >= shown.max() - 3 * case["tolerance"]["value"]


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "refuse" in case])
def test_bad_sample_file_is_refused_with_its_cause(name):
    with pytest.raises(InputError) as refusal:
        read_image(FILES / "images" / name)
    assert str(refusal.value).startswith(f"{name}: ")
    assert EXPECTED[name]["refuse"].replace("image too", "image is too") in str(refusal.value)


def test_missing_file_is_refused(path):
    with pytest.raises(InputError, match="cannot be read: No such file"):
        read_image(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_windows_of_a_turned_tiff_match_pillow(path, orientation):
    tifffile.imwrite(
        path, noise(20, 30, 3, dtype=np.uint8), extratags=[(274, "H", 1, orientation)], compression="lzw"
    )
    with PIL.Image.open(path) as picture:
        upright = np.asarray(ImageOps.exif_transpose(picture))
    image = read_image(path)
    for window in [EVERYTHING, np.s_[3:17:4, 5:99:3], np.s_[0:0, 50:60]]:
        assert np.array_equal(image.window(*window), upright[window])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"tile": (32, 48)},
        {"tile": (32, 32), "compression": "lzw", "predictor": True, "bigtiff": True},
        {"rowsperstrip": 7, "compression": "zlib"},
    ],
)
@pytest.mark.parametrize("axes", ["ZYXS", "ZSYX", "CZYX"])
def test_windows_of_a_large_tiff_match_the_whole(path, by_window, axes, options):
    values = noise(2, 100, 130, 3)
    stored = values.transpose(["ZYXS".index(axis) for axis in axes.replace("C", "S")])
    photometric = "rgb" if "S" in axes else "minisblack"
    tifffile.imwrite(path, stored, photometric=photometric, metadata={"axes": axes}, **options)
    image = read_image(path, plane=1)
    windows = [EVERYTHING, np.s_[31:65, 47:200], np.s_[5::3, 1::7], np.s_[::16, 32::16], np.s_[9:9, :]]
    with ThreadPoolExecutor(4) as threads:
        for window, read in zip(windows, threads.map(lambda key: image.window(*key), windows), strict=True):
            assert np.array_equal(read, values[1][window])
    assert np.array_equal(image.at_plane(-1).window(*windows[3]), values.max(axis=0)[windows[3]])


def test_far_out_views_come_from_the_pyramid(path, by_window):
    with tifffile.TiffWriter(path) as writer:
        writer.write(np.full((513, 1025), 1, np.uint8), tile=(64, 64), subifds=1)
        writer.write(np.full((128, 256), 2, np.uint8), tile=(64, 64), subfiletype=1)
    image = read_image(path)
    assert image.planes == 1
    assert (image.pixels == 1).all()
    assert np.array_equal(image.window(*np.s_[::8, ::8]), np.full((65, 129, 1), 2))


def test_image_pickles_as_its_path(path):
    tifffile.imwrite(path, noise(3, 200, 200), photometric="minisblack")
    image = read_image(path, axes="CYX")
    packed = pickle.dumps(image)
    assert len(packed) < 2000
    assert np.array_equal(pickle.loads(packed).pixels, image.pixels)


@pytest.mark.parametrize(
    ("shape", "axes", "planes", "channels"),
    [((5, 20, 30), "ZYX", 5, 1), ((20, 30, 5), "YXC", 1, 5), ((9, 2, 20, 30), "ZCYX", 9, 2)],
)
def test_unnamed_axes_are_guessed_and_say_so(path, shape, axes, planes, channels):
    tifffile.imwrite(path, noise(*shape))
    image = read_image(path)
    assert (image.axes, image.axes_guessed, image.planes, image.channels) == (axes, True, planes, channels)
    assert image.shape == (20, 30)
    assert not any(read_image(path, axes=choice).axes_guessed for choice in image.axes_choices)


def test_axes_can_be_overruled():
    assert read_image(FILES / "images/pages_3.tif", axes="cyx").channels == 3
    assert read_image(FILES / "images/rgba.tif", axes="YXC").channels == 4
    with pytest.raises(InputError, match="do not fit its 3 x 96 x 128 values"):
        read_image(FILES / "images/pages_3.tif", axes="YX")


def test_stack_written_page_by_page_keeps_all_pages(path):
    for page in noise(4, 20, 30):
        tifffile.imwrite(path, page, append=True)
    assert read_image(path).planes == 4


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"metadata": None, "compression": "zlib"}, {}]
)
@pytest.mark.parametrize("kept", [0.3, 0.6, 0.9])
def test_cut_stack_is_refused(path, options, kept):
    tifffile.imwrite(path, noise(5, 40, 50), **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("options", [{}, {"bigtiff": True, "byteorder": ">"}])
@pytest.mark.parametrize(("pages", "back_to"), [(3, 0), (120, 0), (120, 110)])
def test_pages_that_loop_are_refused(path, pages, back_to, options):
    tifffile.imwrite(path, noise(pages, 9, 9), photometric="minisblack", metadata=None, **options)
    with tifffile.TiffFile(path, mode="r+b") as file:
        pointer = struct.pack(file.tiff.offsetformat, file.pages[back_to].offset)
        file.filehandle.seek(file.pages.next_page_offset)
        file.filehandle.write(pointer)
    with pytest.raises(InputError, match="damaged: its pages run in a loop"):
        read_image(path)


def test_ome_gives_channel_names_and_oblong_pixels(path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    tifffile.imwrite(
        path,
        noise(2, 9, 9),
        ome=True,
        metadata={"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes},
    )
    image = read_image(path)
    assert image.channel_names == ("DAPI", "GFP")
    assert image.pixel_size == PixelSize(0.5, 0.25, "µm")


def test_imagej_gives_channel_names(path):
    tifffile.imwrite(path, noise(2, 9, 9), imagej=True, metadata={"axes": "CYX", "Labels": ["DAPI", "GFP"]})
    assert read_image(path).channel_names == ("DAPI", "GFP")


@pytest.mark.parametrize("options", [{"rowsperstrip": 16}, {"tile": (16, 32)}])
@pytest.mark.parametrize("at_once", [0, 2**20])
def test_strip_or_tile_that_lacks_pixels_is_refused(path, monkeypatch, options, at_once):
    monkeypatch.setattr(tiff, "_DECODED_AT_ONCE_BYTES", at_once)
    pieces = (zlib.compress(bytes([9]) * size) for size in (512, 100))
    tifffile.imwrite(path, pieces, shape=(32, 32), dtype=np.uint8, compression="zlib", **options)
    with pytest.raises(InputError, match="cut short"):
        describe(read_image(path))


@pytest.mark.parametrize(
    ("sizes", "data"),
    [
        ((16, 20000, 1, 10000), ""),
        ((16, 1, 10**9, 1), ""),
        ((10**6, 1, 1, 1), ""),
        ((16, 1, 1, 1), 'PlaneCount="999999999"'),
    ],
)
def test_header_that_states_too_much_is_refused_before_memory_is_spent(path, sizes, data):
    pixels = 'DimensionOrder="XYZCT" SizeX="{0}" SizeY="{0}" SizeZ="{1}" SizeC="{2}" SizeT="{3}"'.format(
        *sizes
    )
    xml = f'<?xml version="1.0"?><OME><Image><Pixels {pixels}><TiffData {data}/></Pixels></Image></OME>'
    tifffile.imwrite(path, noise(16, 16), description=xml, metadata=None)
    with pytest.raises(InputError, match="too many planes"):
        read_image(path)


def test_the_projection_is_asked_for_by_name(path):
    tifffile.imwrite(path, noise(5, 9, 9))
    assert np.array_equal(read_image(path, plane="max").pixels[..., 0], noise(5, 9, 9).max(axis=0))
    with pytest.raises(InputError, match='whole number or "max"'):
        read_image(path, plane="mean")


def test_heic_is_refused_with_the_way_out_where_its_decoder_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(InputError, match="needs the package pi-heif"):
        read_image(FILES / "images/phone.heic")


def test_cmyk_tiff_is_rgb(path):
    PIL.Image.new("RGB", (5, 4), (200, 60, 40)).convert("CMYK").save(path)
    assert read_image(path).pixels[0, 0].tolist() == [200, 60, 40]


def test_frames_of_an_animation_are_planes(tmp_path):
    first, second = (PIL.Image.new("RGB", (5, 4), color) for color in ("red", "blue"))
    first.save(tmp_path / "a.gif", append_images=[second])
    assert read_image(tmp_path / "a.gif", plane=1).pixels[0, 0].tolist() == [0, 0, 255]


def test_many_open_images_hold_the_pixels_of_few(tmp_path, monkeypatch):
    values = noise(300, 300)
    monkeypatch.setattr("edgewise.runtime.cache.BUDGET", 4 * values.nbytes)
    for number in range(40):
        tifffile.imwrite(tmp_path / f"{number}.tif", values)
    tracemalloc.start()
    opened = [read_image(path) for path in tmp_path.iterdir()]
    assert all(np.array_equal(image.sample[..., 0], values) for image in opened)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20 * values.nbytes

    tifffile.imwrite(tmp_path / opened[0].name, values[:9])
    with pytest.raises(InputError, match="has changed"):
        opened[0].window(slice(5), slice(5))
