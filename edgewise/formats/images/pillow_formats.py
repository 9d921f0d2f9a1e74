"""PNG, JPEG, BMP, WebP, GIF and HEIC, which are decoded whole."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageSequence

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import decoding
from edgewise.formats.images.pixel_layout import TURNS, ImageFormat, Stored, check_pixels

PIL.Image.MAX_IMAGE_PIXELS = limits.MAX_DECODED_PIXELS

_GREY_MODES = ("1", "L", "I", "I;16", "I;16B", "F")
_PNG_DEPTH_AT = 24
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs", b"mif1", b"msf1")


def _format(name: str, *suffixes: str, pillow_name: str = "") -> ImageFormat:
    format = pillow_name or name.upper()
    return ImageFormat(name, suffixes, partial(_recognises, format), partial(_read_file, format))


def _recognises(format: str, head: bytes) -> bool:
    if format == "HEIF":
        return head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS
    PIL.Image.preinit()
    if head.startswith(b"RIFF"):
        PIL.Image.init()
    accepts = PIL.Image.OPEN.get(format, (None, None))[1]
    return bool(accepts and accepts(head))


def _load_heif() -> None:
    try:
        import pi_heif  # slow to load, and few people have such files
    except ModuleNotFoundError as error:
        raise InputError(
            "HEIC needs the package pi-heif, which is made for Python up to 3.14: use that, or save as JPEG"
        ) from error
    pi_heif.register_heif_opener()


def _read_file(format: str, path: Path, indices: bool) -> Stored:
    if format == "HEIF":
        _load_heif()
    with path.open("rb") as file:
        return read_picture(file, format, indices=indices)


def read_picture(file: IO[bytes], format: str, *, indices: bool = False) -> Stored:
    """A picture's values. With `indices`, a palette is not looked up: a mask's indices are its labels."""
    head = file.read(64)
    file.seek(0)
    with decoding(f"{format} file"):
        # Image.open would refuse a huge picture without saying what its sides are.
        picture = PIL.Image.OPEN[format][0](file, "")
        check_pixels(*picture.size, limits.MAX_DECODED_PIXELS)
        picture.load()
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        if format == "PNG" and head[_PNG_DEPTH_AT] == 16 and picture.mode not in _GREY_MODES:
            file.seek(0)
            stored = _deep_png(file.read())
        elif indices and _is_only_alpha(picture):
            stored = Stored((np.asarray(picture.getchannel("A")) > 127).astype(np.uint8), "YX")
        else:
            stored = _frames(picture, indices=indices, animated=format in ("GIF", "WEBP", "PNG"))
    lossy = format in ("JPEG", "HEIF") or (format == "WEBP" and head[12:16] == b"VP8 ")
    return replace(stored, lossy=lossy, orientation=orientation if orientation in TURNS else 1)


def _is_only_alpha(picture: PIL.Image.Image) -> bool:
    """Whether a picture has one colour throughout, so that its shapes are in its transparency alone."""
    if picture.mode not in ("LA", "RGBA"):
        return False
    *colours, alpha = (len(set(band.getextrema())) > 1 for band in picture.split())
    return alpha and not any(colours)


def _frames(picture: PIL.Image.Image, *, indices: bool, animated: bool) -> Stored:
    """A picture's values, with an animation's frames as planes. A photograph's others are previews."""
    if picture.mode in _GREY_MODES or (indices and picture.mode == "P"):
        mode = picture.mode
    else:
        mode = "L" if picture.mode == "LA" else "RGB"

    def values(frame: PIL.Image.Image) -> np.ndarray:
        frame.info.pop("transparency", None)
        return np.asarray(frame if frame.mode == mode else frame.convert(mode))

    axes = "YXS" if mode == "RGB" else "YX"
    count = getattr(picture, "n_frames", 1) if animated else 1
    if count == 1:
        return Stored(values(picture), axes, is_rgb=mode == "RGB")
    limits.check(count * picture.width * picture.height, limits.MAX_DECODED_PIXELS, "pixels in all frames")
    frames = np.stack([values(frame) for frame in ImageSequence.Iterator(picture)])
    return Stored(frames, "T" + axes, is_rgb=mode == "RGB")


def _deep_png(data: bytes) -> Stored:
    """The values of a 16-bit PNG with several samples, of which Pillow would keep only 8 bits."""
    values = imagecodecs.png_decode(data)
    samples = values.shape[2]
    return Stored(values, "YXS", alpha=() if samples == 3 else (samples - 1,), is_rgb=samples >= 3)


PNG = _format("PNG", ".png", ".apng")
JPEG = _format("JPEG", ".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo")
BMP = _format("BMP", ".bmp", ".dib")
WEBP = _format("WebP", ".webp")
GIF = _format("GIF", ".gif")
HEIC = _format("HEIC", ".heic", ".heif", ".hif", pillow_name="HEIF")
