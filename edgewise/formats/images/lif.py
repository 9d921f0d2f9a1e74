"""Leica LIF. liffile finds the images, whose values lie uncompressed in the file."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from edgewise import limits
from edgewise.errors import InputError
from edgewise.formats.images import microscopes
from edgewise.formats.images.lazy_arrays import Mapped
from edgewise.formats.images.pixel_layout import Stored

# By Leica's numbers. Wavelengths of emission and of excitation are channels, and a tile is a stage position.
_LETTERS = {"1": "X", "2": "Y", "3": "Z", "4": "T", "5": "C", "9": "C", "10": microscopes.POSITION}
_DESCRIPTION = "Data/Image/ImageDescription"
_RGB_TAGS = ["1", "2", "3"]

_log = logging.getLogger(__name__)


class _Axis(NamedTuple):
    letter: str
    length: int
    stride: int
    step: microscopes.Measure | None = None
    start: float = 0


def _read(path: Path) -> Iterator[Stored]:
    from liffile import LifFile

    # Given an open file, liffile does not open the others that it may name.
    with path.open("rb") as file, LifFile(file) as lif:
        if lif.xml_element.find("Element/Children/Reference") is not None:
            raise InputError("the images are in other files: save the project as one LIF file in LAS X")
        for image in lif.images:
            described = image.xml_element.iterfind(f"{_DESCRIPTION}/Dimensions/DimensionDescription")
            axes = [_axis(each) for each in described]
            if image.is_flim or not {"X", "Y"} <= {axis.letter for axis in axes}:
                _log.warning("Passed over %s in a LIF file: it is no picture in x and y.", image.path)
            else:
                yield from _scenes(path, image, sorted(axes, key=lambda axis: -axis.stride))


def _axis(described: Element) -> _Axis:
    length, letter = int(described.attrib["NumberOfElements"]), _LETTERS.get(described.attrib["DimID"], "Z")
    # The stated length runs from the first pixel's centre to the last one's.
    step = float(described.get("Length", 0)) / max(length - 1, 1), described.get("Unit", "")
    return _Axis(
        "Z" if letter == "C" and length > limits.MAX_CHANNELS else letter,
        length,
        int(described.attrib["BytesInc"]),
        step if length > 1 and described.attrib["DimID"] in _LETTERS else None,
        float(described.get("Origin", 0)),
    )


def _scenes(path: Path, image: Any, axes: list[_Axis]) -> Iterator[Stored]:
    channels = image.xml_element.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
    is_rgb = sorted(each.get("ChannelTag", "") for each in channels) == _RGB_TAGS
    channels.sort(key=lambda each: int(each.attrib["ChannelTag" if is_rgb else "BytesInc"]))
    offsets = [int(each.attrib["BytesInc"]) for each in channels]
    stride = offsets[1] - offsets[0] if len(offsets) > 1 else 0
    if offsets != [offsets[0] + stride * index for index in range(len(offsets))]:
        raise InputError(f"the channels of {image.path} are stored unevenly: export it as TIFF in LAS X")
    names = _channel_names(image.xml_element, channels, axes)
    steps = {a.letter: a.step for a in axes if a.step}
    letters, shape, strides, *_ = zip(
        *axes, _Axis("S" if is_rgb else "C", len(channels), stride), strict=True
    )
    block = image.memory_block
    if max(offsets) + sum((axis.length - 1) * axis.stride for axis in axes) >= block.size:
        raise InputError(f"the LIF file is cut short or damaged: {image.path} lacks pixels")
    whole = Mapped(path, block.offset + offsets[0], shape, image.dtype, strides)
    for values, its_axes in microscopes.by_position(whole, "".join(letters)):
        yield Stored(
            values,
            its_axes,
            is_rgb=is_rgb and "C" not in its_axes,
            pixel_size=microscopes.pixel_size(steps.get("X"), steps.get("Y"), "µm"),
            channel_names=() if is_rgb else names,
            z_spacing=microscopes.micrometres(steps.get("Z")),
            time_step=microscopes.seconds(steps.get("T")),
            scene_name=image.path,
        )


def _channel_names(image: Element, channels: list[Element], axes: list[_Axis]) -> tuple[str, ...]:
    """The wavelengths of a sweep, or else each channel's dye, or else the colour that it was shown in."""
    for axis in axes:
        if axis.letter == "C" and axis.step:
            return tuple(
                f"{(axis.start + index * axis.step[0]) * 1e9:.4g} nm" for index in range(axis.length)
            )
    dyes = [each.findtext("ChannelProperty[Key='DyeName']/Value") for each in channels]
    bands = image.iterfind("Data/Image/Attachment/ATLConfocalSettingDefinition//MultiBand")
    for names in (dyes, [name for band in bands if (name := band.get("DyeName"))]):
        if len(names) == len(channels) and all(names):
            return tuple(str(name).removeprefix("Leica/") for name in names)
    return tuple(each.get("LUTName", "") for each in channels)


def _recognises(head: bytes) -> bool:
    return head.startswith(b"\x70\0\0\0") and head[8:9] == b"\x2a" and head[13:15] == b"<\0"


LIF = microscopes.microscope_format("LIF", (".lif",), _recognises, _read)
