import numpy as np
import PIL.Image
import pytest
import shapely
import skimage
import tifffile

import edgewise
from edgewise.image import PixelSize

BLANK = np.zeros((20, 512), np.uint8)
OME_NANOMETRES = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}


def fei(width, height, metres=2.5e-7):
    text = f"[Scan]\r\nPixelWidth={metres}\r\nPixelHeight={metres}\r\n"
    text += f"[Image]\r\nResolutionX={width}\r\nResolutionY={height}\r\n"
    return {"extratags": [(34682, "s", 0, text)], "resolution": (64, 64), "resolutionunit": "inch"}


def zeiss(*lines):
    return {"extratags": [(34118, "s", 0, "\r\n".join([*lines, ""]).encode("cp1252"))]}


def imagej(across, down, **units):
    return {"imagej": True, "resolution": (across, down), "metadata": units}


def tagged(resolution, unit):
    return {"resolution": (resolution, resolution), "resolutionunit": unit}


@pytest.fixture
def opened(tmp_path):
    def write_and_read(pixels, options):
        tifffile.imwrite(path := tmp_path / f"{len([*tmp_path.iterdir()])}.tif", pixels, **options)
        return edgewise.read_image(path)

    return write_and_read


@pytest.mark.parametrize(
    ("options", "size"),
    [
        (fei(512, 16), (0.25, 0.25, "µm")),
        (zeiss("0", "AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 12.5 nm"), (12.5, 12.5, "nm")),
        (zeiss("0", "AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 558.2 pm"), (558.2, 558.2, "pm")),
        (zeiss("0", "0", "0", "2.6145e-06", "AP_PIXEL_SIZE", "Pixel Size = 2.615 µm"), (5.229, 5.229, "µm")),
        (imagej(2, 0.004, unit="\\u00B5m", yunit="nm"), (0.5, 0.25, "µm")),
        ({"ome": True, "metadata": OME_NANOMETRES}, (250, 500, "nm")),
        (imagej(2, 2, unit="nanometer"), (0.5, 0.5, "nm")),
        (imagej(2, 2, unit="inches"), (12.7, 12.7, "mm")),
        (imagej(100, 100, unit="cm"), (0.01, 0.01, "cm")),
        (tagged(5000, "centimeter"), (0.0002, 0.0002, "cm")),
    ],
)
def test_a_calibration_is_read(opened, options, size):
    assert opened(BLANK, options).pixel_size == PixelSize(*size)


@pytest.mark.parametrize(
    "options",
    [
        *(tagged(dpi, "inch") for dpi in (64, 93, 95.987, 600, 2540)),
        *(tagged(per_cm, "centimeter") for per_cm in (1, 36.61, 38, 118, 236.22)),
        imagej(93, 93, unit="inch"),
        imagej(28.346, 28.346, unit="cm"),
        imagej(2, 2, unit="Pixels"),
        fei(1024, 16),
        fei(512, 20, "none"),
        zeiss("0", "AP_PIXEL_SIZE", "Pixel Size = off"),
    ],
)
def test_a_dpi_or_a_tag_that_does_not_fit_is_no_calibration(opened, options):
    image = opened(BLANK, options)
    assert (image.pixel_size, image.data_bar) == (None, 0)


def test_a_zeiss_caption_is_found_by_its_frame(opened):
    pixels = np.random.default_rng(0).integers(256, size=(384, 512), dtype=np.uint8)
    tag = zeiss("0", "AP_IMAGE_PIXEL_SIZE", "Image Pixel Size = 12.5 nm")
    pixels[300:320] = 0  # a pore from side to side
    assert opened(pixels, tag).data_bar == 0
    pixels[350:383, 1:-1], pixels[351:382, 2:-2] = 0, 243
    assert (opened(pixels, tag).data_bar, opened(pixels, {}).data_bar) == (34, 0)


def test_what_a_data_bar_shows_is_neither_learned_nor_found(opened, scene, tracings):
    pixels = scene.image.pixels[..., 0]
    white, cells = (
        opened(np.vstack([pixels, bar]), fei(256, 256))
        for bar in (np.full_like(pixels[:60], 255), pixels[:60])
    )
    assert (white.height, white.data_bar) == (316, 60)
    on_the_bar = edgewise.Annotation(shapely.box(20, 270, 60, 300), "complete", "as_drawn")
    model, other = (
        edgewise.train([image], [[*tracings, on_the_bar]], quick=True) for image in (white, cells)
    )
    assert model.fingerprint == other.fingerprint

    labels = model.segment(cells)
    assert not labels[256:].any()
    assert not model.boundaries(cells)[0][256:].any()
    assert not model.find(cells, slice(280, 316)).labels.any()
    assert labels.max() == model.segment(pixels).max() > 15


def test_each_file_of_a_split_ome_tiff_has_the_pixel_size(opened):
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{z}.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in (0, 1)
    )
    sizes = 'SizeX="512" SizeY="20" SizeZ="2" SizeC="1" SizeT="1" PhysicalSizeX="0.5"'
    pixels = f'<Pixels DimensionOrder="XYZCT" {sizes}>{planes}</Pixels>'
    xml = f'<?xml version="1.0"?><OME UUID="urn:uuid:0"><Image>{pixels}</Image></OME>'
    assert opened(BLANK, {"description": xml, "metadata": None}).pixel_size == PixelSize(0.5, 0.5, "µm")


def test_a_picture_with_a_palette_is_its_brightness_and_a_tint_keeps_the_values(opened, tmp_path):
    picture = PIL.Image.fromarray(skimage.data.astronaut()[:100, 150:300]).quantize()
    picture.save(tmp_path / "a.tif")
    read = edgewise.read_image(tmp_path / "a.tif").pixels[..., 0]
    np.testing.assert_allclose(read.astype(int), picture.convert("L"), atol=1)

    green = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)
    assert np.array_equal(opened(read, {"colormap": green}).pixels[..., 0], read)
