"""OME-Zarr up to version 0.5, as a folder or a zip: one image, a series of them, or a plate."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.files import decoding, refusing_as
from edgewise.formats.images import microscopes
from edgewise.formats.images.pixel_layout import Stored
from edgewise.formats.images.pyramids import Pyramid
from edgewise.image import Array

ENDINGS = (".zarr", ".zarr.zip", ".ozx")
"""How the names of such folders and zips end."""

_METADATA = ("zarr.json", ".zgroup", ".zattrs", ".zarray")
# Other codecs may run code from the file, as pickle does.
_COMPRESSORS = {"blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd"}
_CODECS = _COMPRESSORS | {"bytes", "crc32c", "delta", "sharding_indexed", "shuffle", "transpose"}
# Empty chunks are not stored, so a small store can state any size. Beyond these, it must hold its share.
_FREE_BYTES, _FREE_CHUNKS = 2**28, 2048
_BEST_COMPRESSION, _LEAST_CHUNK_BYTES = 10_000, 16


def is_zarr(path: Path) -> bool:
    """Whether a path is a Zarr folder, or a zip of one."""
    if path.is_dir():
        return any((path / name).is_file() for name in _METADATA)
    return path.is_file() and _root(path) is not None


def _root(path: Path) -> str | None:
    """How the names of the outermost store's files in a zip begin. None if there is no such zip."""
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile), path.open("rb") as file:
        if file.read(2) == b"PK":
            names = [
                name for name in zipfile.ZipFile(file).namelist() if PurePosixPath(name).name in _METADATA
            ]
            return min((name[: name.rfind("/") + 1] for name in names), key=len, default=None)
    return None


def _read(path: Path) -> Iterator[Stored]:
    import zarr

    from edgewise.formats.images.zipped_store import ZippedStore

    store = path if path.is_dir() else ZippedStore(path, _root(path) or "")

    def stored_bytes(array: Any) -> int:
        if isinstance(store, Path):
            return sum(file.stat().st_size for file in (store / array.path).rglob("*"))
        return sum(each.compress_size for name, each in store.entries.items() if name.startswith(array.path))

    for group, name in _images(zarr.open(store, mode="r")):
        multiscale = _ome(group)["multiscales"][0]
        levels = [group[dataset["path"]] for dataset in multiscale["datasets"]]
        if levels[0].nbytes > _FREE_BYTES or _chunks(levels[0]) > _FREE_CHUNKS:
            held = stored_bytes(levels[0])
            if levels[0].nbytes > held * _BEST_COMPRESSION + _FREE_BYTES or (
                _chunks(levels[0]) > held / _LEAST_CHUNK_BYTES + _FREE_CHUNKS
            ):
                raise InputError(
                    "the OME-Zarr is unfinished or damaged: nearly all of its chunks are missing"
                )
        yield _stored([_Chunked(path, level) for level in levels], multiscale, _ome(group), name)


def _chunks(array: Any) -> int:
    return math.prod(math.ceil(length / side) for length, side in zip(array.shape, array.chunks, strict=True))


def _ome(node: Any) -> dict[str, Any]:
    return node.attrs.get("ome") or dict(node.attrs)


def _images(root: Any) -> Iterator[tuple[Any, str]]:
    """The group of each image, with its name."""
    ome = _ome(root)
    if "multiscales" in ome:
        yield root, ""
    elif "plate" in ome or "well" in ome:
        wells = [root[well["path"]] for well in ome["plate"]["wells"]] if "plate" in ome else [root]
        fields = (well[image["path"]] for well in wells for image in _ome(well)["well"]["images"])
        yield from ((field, field.path) for field in fields)
    elif "bioformats2raw.layout" in ome:
        yield from ((root[name], "") for name in takewhile(root.__contains__, map(str, count())))
    else:
        raise InputError(
            "this Zarr has no OME metadata to say what its axes are: save it as OME-Zarr or TIFF"
        )


def _stored(levels: list[Array], multiscale: dict[str, Any], ome: dict[str, Any], name: str) -> Stored:
    full = levels[0]
    described = [
        {"name": axis} if isinstance(axis, str) else axis for axis in multiscale.get("axes", "tczyx")
    ]
    letters = "".join(map(_letter, described))
    if len(letters) != len(full.shape) or not letters.endswith("YX"):
        raise InputError(f"the OME-Zarr's axes, {letters}, do not fit its values or do not end in y and x")
    scale = np.ones(len(letters))
    for owner in (multiscale, multiscale["datasets"][0]):
        for transformation in owner.get("coordinateTransformations") or ():
            scale = scale * transformation.get("scale", 1)
    steps = {
        letter: (float(step), axis.get("unit") or "")
        for letter, step, axis in zip(letters, scale, described, strict=True)
    }
    by_factor = {1: full}
    for level in levels[1:]:
        ratios = np.divide(full.shape[-2:], level.shape[-2:])
        if level.shape[:-2] == full.shape[:-2] and np.allclose(ratios, round(ratios[0]), rtol=0.01):
            by_factor.setdefault(round(ratios[0]), level)
    ((values, axes),) = microscopes.by_position(Pyramid(by_factor, len(letters) - 2), letters)
    return Stored(
        values,
        axes,
        pixel_size=microscopes.pixel_size(steps["X"], steps["Y"]),
        channel_names=tuple(
            str(each.get("label") or "") for each in ome.get("omero", {}).get("channels", ())
        ),
        z_spacing=microscopes.micrometres(steps.get("Z")),
        time_step=microscopes.seconds(steps.get("T")),
        scene_name=name or str(multiscale.get("name") or ""),
    )


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    return {"time": "T", "channel": "C"}.get(axis.get("type", ""), name if name in set("TCZYX") else "Z")


class _Chunked:
    """A Zarr array whose codecs are safe, and whose faults are refusals."""

    def __init__(self, path: Path, array: Any) -> None:
        self.shape, self.dtype = array.shape, array.dtype
        self._name, self._array = path.name, array
        limits.check(
            math.prod(array.chunks) * self.dtype.itemsize, limits.MAX_UNPACKED_BYTES, "bytes in one chunk"
        )
        if unknown := set(_codecs(array.metadata.to_dict())) - _CODECS:
            raise InputError(f"the OME-Zarr is packed with {min(unknown)}: save it with Blosc or Zstandard")

    def __getitem__(self, key: tuple[slice, ...]) -> np.ndarray:
        with refusing_as(self._name), decoding("OME-Zarr"):
            return self._array[key]


def _codecs(metadata: dict[str, Any]) -> Iterator[str]:
    """The name of each codec of an array in Zarr 2 or 3, and of those inside its shards."""
    lists = (metadata.get(key) or () for key in ("filters", "codecs", "index_codecs"))
    for codec in filter(None, [metadata.get("compressor"), *(codec for each in lists for codec in each)]):
        yield codec["id" if "id" in codec else "name"].removeprefix("numcodecs.")
        yield from _codecs(codec.get("configuration", {}))


OME_ZARR = microscopes.microscope_format("OME-Zarr", (".zarr", ".ozx"), lambda _: False, _read)
"""No first bytes tell it: `is_zarr` does."""
