"""Images in. The decoder is chosen by a file's content, never by its name."""

import logging
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import StrPath, read_head, refusing_as, version_of, whole_characters
from edgewise.formats.images import czi, gatan, lif, mrc, nd2, ome_zarr, pillow_formats, tiff, unread_formats
from edgewise.formats.images.pixel_layout import TURNS, ImageFormat, Scene, Stored, Upright
from edgewise.formats.images.scenes import locate, scene_name
from edgewise.image import MAX_PROJECTION, Image, PixelSize
from edgewise.runtime.cache import Cache, weightless

_MICROSCOPES = czi.CZI, nd2.ND2, lif.LIF, gatan.DM, mrc.MRC, ome_zarr.OME_ZARR

IMAGE_FORMATS = (
    pillow_formats.PNG,
    pillow_formats.JPEG,
    tiff.TIFF,
    pillow_formats.BMP,
    pillow_formats.WEBP,
    pillow_formats.GIF,
    pillow_formats.HEIC,
    *_MICROSCOPES,
)
"""Every format that images are read from."""

IMAGE_SUFFIXES = frozenset(suffix for format in IMAGE_FORMATS for suffix in format.suffixes)
MICROSCOPE_SUFFIXES = tuple(suffix for format in _MICROSCOPES for suffix in format.suffixes)

_STRIP_ROWS = 512
_WINDOWED_BYTES = 32 * 2**20  # About what a file that is read by window keeps of its overview.

_log = logging.getLogger(__name__)


def read_image(
    path: StrPath,
    *,
    plane: int | Literal["max"] = 0,
    axes: str | None = None,
    name: str | None = None,
    scene: int | None = None,
) -> Image:
    """The image in a file, upright and with its raw values. Pixels are read when they are asked for.

    Parameters
    ----------
    path : str or Path
    plane : int or "max"
        The plane of a stack, counted from 0; -1 or "max" is the maximum projection.
    axes : str, optional
        One letter for each of the file's dimensions, such as "CYX", to overrule the file or the guess.
    name : str, optional
        What to call the image, if not by the file's name.
    scene : int, optional
        Which of the file's scenes or stage positions, from 0. `read_scenes` gives them all.

    Examples
    --------
    >>> import tifffile
    >>> tifffile.imwrite("cells.tif", np.zeros((2, 48, 64), np.uint16), metadata={"axes": "CYX"})
    >>> edgewise.read_image("cells.tif").pixels.shape
    (48, 64, 2)
    """
    if plane != "max" and not isinstance(plane, int | np.integer):
        raise InputError(f'plane must be a whole number or "max", got {plane!r}')
    if scene is not None and not isinstance(scene, int | np.integer):
        raise InputError(f"scene must be a whole number, got {scene!r}")
    path, scene = locate(Path(path)) if scene is None else (Path(path), scene)
    with refusing_as(name or path.name):
        format = _format_of(path, name)
        as_stored = format.read(path, False) if scene is None else _read_scene(path, scene)
        stored = _with_axes(as_stored, axes.upper()) if axes else as_stored
        source = _FileSource(stored, path.absolute(), scene)
    name = name or (scene_name(path.name, scene) if scene is not None and stored.scenes > 1 else path.name)
    if scene is None and stored.scenes > 1:
        _log.warning(
            "%s: Read only one of its %d scenes. Choose one by its number, from 0.", name, stored.scenes
        )
    size, names = stored.pixel_size, tuple(map(whole_characters, stored.channel_names))
    if size and TURNS[stored.orientation].transposed:
        size = PixelSize(size.y, size.x, size.unit)
    return Image(
        source,
        name,
        pixel_size=size,
        is_rgb=stored.is_rgb and stored.size("S") >= 3,
        inverted=stored.inverted,
        channel_names=names if len(names) == source.shape[3] and any(names) else (),
        axes=stored.axes,
        axes_guessed=stored.axes_guessed,
        axes_choices=_axes_choices(as_stored),
        time_points=stored.size("T"),
        orientation=stored.orientation if format is tiff.TIFF else 1,
        data_bar=stored.data_bar if stored.orientation == 1 and source.shape[1] == as_stored.size("Y") else 0,
        z_spacing=stored.z_spacing if stored.size("Z") > 1 else None,
        time_step=stored.time_step if stored.size("T") > 1 else None,
        scene_name=whole_characters(stored.scene_name),
    ).at_plane(MAX_PROJECTION if plane == "max" else int(plane))


def read_scenes(path: StrPath, *, plane: int | Literal["max"] = 0, axes: str | None = None) -> list[Image]:
    """One image for each scene or stage position in a file. Most files have one.

    Parameters
    ----------
    path : str or Path
    plane : int or "max"
    axes : str, optional
        As for `read_image`.

    Examples
    --------
    >>> import tifffile
    >>> with tifffile.TiffWriter("wells.ome.tif") as tiff:
    ...     for well in np.zeros((2, 48, 64), np.uint16):
    ...         _ = tiff.write(well)
    >>> [image.name for image in edgewise.read_scenes("wells.ome.tif")]
    ['wells_scene0.ome.tif', 'wells_scene1.ome.tif']
    """
    return [read_image(path, plane=plane, axes=axes, scene=scene) for scene in scene_numbers(Path(path))]


def scene_numbers(path: Path, name: str | None = None) -> list[int | None]:
    """The `scene` of each image in a file: None if it is the only one. Refusals call the file `name`."""
    with refusing_as(name or path.name):
        count = len(_scenes(path)) if _format_of(path, name).scenes else 1
    return list(range(count)) if count > 1 else [None]


def is_image(head: bytes) -> bool:
    """Whether a file that starts with these bytes is in one of the image formats."""
    return any(format.recognises(head) for format in IMAGE_FORMATS)


def read_stored(path: Path, *, indices: bool = False) -> Stored:
    """An image file's values as it stores them. With `indices`, a palette is not looked up."""
    return _format_of(path).read(path, indices)


def _format_of(path: Path, name: str | None = None) -> ImageFormat:
    """The format of a file's content. Its `name` only helps to say what an unreadable one is."""
    if ome_zarr.is_zarr(path):
        return ome_zarr.OME_ZARR
    if path.is_dir():
        raise InputError("this is a folder, and no OME-Zarr")
    head = read_head(path)
    if format := next((format for format in IMAGE_FORMATS if format.recognises(head)), None):
        return format
    if (name or path.name).lower().endswith(ome_zarr.ENDINGS) and head.startswith(b"PK"):
        raise InputError("the zip is cut short or damaged, or holds no OME-Zarr")
    *others, last = (format.name for format in IMAGE_FORMATS)
    raise InputError(
        unread_formats.refusal(name or path.name, head)
        or f"not an image in a format that Edgewise reads: {', '.join(others)} or {last}"
    )


_listed = Cache[list[Scene]](weightless, most=4)


def _scenes(path: Path) -> list[Scene]:
    """A file's scenes. Several are remembered, or a plate's index would be read again for each well."""
    format, key = _format_of(path), version_of(path)
    if not (list_scenes := format.scenes):
        return [lambda: format.read(path, False)]
    if key in _listed:
        return _listed.get(key, lambda: list_scenes(path.absolute()))
    scenes = list_scenes(path.absolute())
    return _listed.put(key, scenes) if len(scenes) > 1 else scenes


def _read_scene(path: Path, scene: int) -> Stored:
    scenes = _scenes(path)
    if not 0 <= scene < len(scenes):
        raise InputError(f"there is no scene {scene}: its scenes are 0 to {len(scenes) - 1}")
    return scenes[scene]()


def describe(image: Image) -> dict[str, Any]:
    """An image's facts, ready for JSON. `min` and `max` are over the finite values of all planes."""
    extremes = []
    for plane, top in product(range(image.planes), range(0, image.height, _STRIP_ROWS)):
        values = image.source[plane, top : top + _STRIP_ROWS, :]
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
        if values.size:
            extremes += [values.min().item(), values.max().item()]
    return {
        "name": image.name,
        "height": image.height,
        "width": image.width,
        "channels": image.channels,
        "planes": image.planes,
        "dtype": image.dtype.name,
        "min": min(extremes, default=None),
        "max": max(extremes, default=None),
        "pixel_size": asdict(image.pixel_size) if image.pixel_size else None,
        "data_bar": image.data_bar,
        "rgb": image.is_rgb,
        "inverted": image.inverted,
        "channel_names": list(image.channel_names),
        "axes": image.axes,
        "axes_guessed": image.axes_guessed,
        "axes_choices": list(image.axes_choices),
        "z_spacing": image.z_spacing,
        "time_step": image.time_step,
        "scene_name": image.scene_name,
    }


def moved(image: Image, path: Path) -> Image | None:
    """An image whose file is now at `path`, with the pixels that were decoded. None if it reads by window."""
    source = image.source
    assert isinstance(source, _FileSource)
    held = [each.stored for _, each in source._decoded.items() if type(each.stored.values) is np.ndarray]
    return replace(image, source=_FileSource(held[0], path.absolute(), source._scene)) if held else None


class _FileSource:
    """A file's pixels, decoded again if other images have needed the memory. It pickles as its path."""

    def __init__(self, stored: Stored, path: Path, scene: int | None) -> None:
        upright = Upright(stored)
        self.shape, self.dtype = upright.shape, upright.dtype
        self._path, self._axes, self._modified = path, stored.axes, path.stat().st_mtime_ns
        self._scene = scene
        self._decoded = Cache(_bytes_held)
        self._decoded.put(None, upright)

    def __getitem__(self, key: tuple[int, slice, slice]) -> np.ndarray:
        return self._decoded.get(None, self._read_again)[key]

    def __reduce__(self) -> tuple[object, ...]:
        return _reopen, (self._path, self._axes, self._scene, self._modified)

    def _read_again(self) -> Upright:
        with refusing_as(self._path.name):
            stored = read_stored(self._path) if self._scene is None else _read_scene(self._path, self._scene)
            upright = Upright(_with_axes(stored, self._axes))
            if (upright.shape, upright.dtype) != (self.shape, self.dtype):
                raise InputError("the file has changed since it was opened")
        return upright


def _bytes_held(upright: Upright) -> int:
    values = upright.stored.values
    return values.nbytes if isinstance(values, np.ndarray) else _WINDOWED_BYTES


_reopened = Cache[object](weightless, most=1)


def _reopen(path: Path, axes: str, scene: int | None, modified: int) -> object:
    """A pickled `_FileSource`. A worker that gets tile after tile opens it once, unless it is `modified`."""
    return _reopened.get(
        (path, axes, scene, modified), lambda: read_image(path, axes=axes, scene=scene).source
    )


def _with_axes(stored: Stored, axes: str) -> Stored:
    shape = stored.values.shape
    if len(axes) != len(shape) or set(axes) - set("TZCYXS") or [axes.count(side) for side in "YX"] != [1, 1]:
        raise InputError(
            f"the axes {axes} do not fit its {' x '.join(map(str, shape))} values, read as {stored.axes}: "
            "give each a letter: one Y, one X, C for channels, Z or T for planes"
        )
    changed = replace(stored, axes=axes, axes_guessed=False)
    return changed if changed.size("S") == stored.size("S") else replace(changed, alpha=(), is_rgb=False)


def _axes_choices(stored: Stored) -> tuple[str, ...]:
    """The file's reading, then each with one axis taken the other way, or with two of them swapped."""
    axes, choices = stored.axes, [stored.axes]
    for index, axis in enumerate(axes):
        others = {"Z": "C", "T": "C", "C": "Z", "S": "CZ"}.get(axis, "")
        choices += [axes[:index] + other + axes[index + 1 :] for other in others]
    choices.append(axes.translate(str.maketrans("ZC", "CZ")))
    fitting = (each for each in choices if replace(stored, axes=each).size("CS") <= limits.MAX_CHANNELS)
    return tuple(dict.fromkeys(fitting))
