"""Which of an image's channels to learn from."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from shapely.geometry.base import BaseGeometry

from edgewise import geometry
from edgewise.errors import InputError
from edgewise.image.image import Image
from edgewise.image.scaled_window import ScaledWindow

MOST = 8
"""Each further channel costs time and memory, and those that show nothing drown out those that do."""

_ENOUGH_SHAPES = 24
_SAMPLES_ACROSS = 32


def channel_names(image: Image) -> list[str]:
    """What the page calls each channel: the file's name for it, its colour, or "Channel 1" for number 0."""
    names = [f"Channel {number + 1}" for number in range(image.channels)]
    if image.is_rgb:
        names[:3] = "Red", "Green", "Blue"
    return [own or name for name, own in zip_longest(names, image.channel_names)]


def channel_number(word: str, images: Sequence[Image]) -> int:
    """The number from 0 of a channel that is given by that number, or by a name that all images agree on."""
    widest = max(images, key=lambda image: image.channels)
    if word.isdecimal():
        return check_channels([int(word)], widest)[0]
    wanted = word.casefold().replace(" ", "")
    numbers = {
        number
        for image in images
        for number, name in enumerate(channel_names(image))
        if wanted in (name.casefold().replace(" ", ""), f"channel{number + 1}")
    }
    if len(numbers) > 1:
        raise InputError(f"{word} names more than one channel, numbers {sorted(numbers)}: give a number")
    if not numbers:
        names = ", ".join(channel_names(widest))
        raise InputError(f"there is no channel {word!r}: the channels of {widest.name} are {names}")
    return numbers.pop()


def check_channels(chosen: Sequence[int] | None, image: Image) -> list[int]:
    """The channels that the `channels` setting stands for."""
    channels = list(range(image.channels) if chosen is None else chosen)
    if max(channels) >= image.channels:
        raise InputError(f"there is no channel {max(channels)}: {image.name} has 0 to {image.channels - 1}")
    return channels


def narrow_channels(
    chosen: Sequence[int] | None, drawn: Sequence[tuple[Image, BaseGeometry]]
) -> Sequence[int] | None:
    """The setting as it is or, if it stands for too many, the channels that best show what is drawn."""
    widest = max((image for image, _ in drawn), key=lambda image: image.channels)
    channels = check_channels(chosen, widest)
    if len(channels) <= MOST:
        return chosen
    merit = np.zeros(widest.channels)
    for image, shape in drawn[:: math.ceil(len(drawn) / _ENOUGH_SHAPES)]:
        if image.channels == widest.channels and shape.intersects(geometry.image_box(image.shape)):
            merit += _explained(image, shape)
    return sorted(sorted(channels, key=lambda channel: -merit[channel])[:MOST])


def _explained(image: Image, shape: BaseGeometry) -> np.ndarray:
    """The share of each channel's variance round a shape that lies between its inside, rim and outside."""
    downscale = max(shape.length / np.pi / _SAMPLES_ACROSS, 1)
    window = ScaledWindow.around(shape.bounds, downscale, _SAMPLES_ACROSS // 4).within(image.shape)
    rim = (shape.boundary if shape.area else shape).buffer(3 * downscale)
    zones = window.rasterize([shape.buffer(0), rim]).ravel()
    pixels = window.resample(lambda *part: image.window(*part).astype(np.float32), image.shape)
    values = np.nan_to_num(pixels, posinf=0, neginf=0).reshape(len(zones), -1).astype(float)
    values -= values.mean(axis=0)
    between = sum(values[zones == zone].sum(axis=0) ** 2 / np.sum(zones == zone) for zone in np.unique(zones))
    return between / np.maximum(np.square(values).sum(axis=0), 1e-300)
