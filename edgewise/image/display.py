"""Raw values as colours on a screen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from edgewise.image.image import Image

_RGB = ("#ff0000", "#00ff00", "#0000ff")
# Green with magenta comes first because colour-blind users can tell that pair apart.
_STAINS = ("#00ff00", "#ff00ff", "#0080ff", "#ffff00", "#00ffff", "#ff8000")
_BY_NAME = {
    r"\bred$": _RGB[0],
    r"\bblue$": _RGB[2],
    r"gfp|fitc|488|green": _STAINS[0],
    r"rfp|cherry|tomato|tritc|cy3|555|568|594": _STAINS[1],
    r"dapi|hoechst|405": _STAINS[2],
}
_SHOWN_OF_MANY = 3  # more would add up to white
_SATURATED_PERCENT = 0.1


@dataclass(frozen=True)
class Channel:
    """How one channel is shown: black at `low`, and the full `color` ("#rrggbb") at `high`."""

    low: float
    high: float
    color: str = "#ffffff"
    visible: bool = True


def default_channels(image: Image) -> list[Channel]:
    """Photographs as they are; anything else stretched over the values that it holds."""
    sample = image.sample
    if image.channels == 1:
        return [Channel(*_range(sample))]
    colours = len(_RGB) if image.is_rgb else 0
    channels = []
    if colours:
        low, high = (0.0, 255.0) if image.dtype == np.uint8 else _range(sample[..., :colours])
        channels = [Channel(low, high, color) for color in _RGB]
    stains = _stains(image)
    for index in range(colours, image.channels):
        visible = not colours and (image.channels <= len(_STAINS) or index < _SHOWN_OF_MANY)
        channels.append(Channel(*_range(sample[..., index]), stains[index], visible))
    return channels


def _stains(image: Image) -> list[str]:
    """A colour for each channel: the one that its name suggests, such as blue for DAPI, or a free one."""
    named: dict[int, str] = {}
    for index, name in enumerate(image.channel_names):
        colour = next((colour for words, colour in _BY_NAME.items() if re.search(words, name, re.I)), None)
        if colour and colour not in named.values():
            named[index] = colour
    free = cycle(each for each in _STAINS if each not in named.values())
    return [named.get(index) or next(free) for index in range(image.channels)]


def render(image: Image, rows: slice, cols: slice, channels: Sequence[Channel] | None = None) -> np.ndarray:
    """A window as (h, w, 3) uint8, with the channels' colours added up. NaN is black."""
    window = image.window(rows, cols)
    light = np.zeros((3, *window.shape[:2]), np.float32)
    for values, channel in zip(np.moveaxis(window, 2, 0), channels or default_channels(image), strict=True):
        if not channel.visible:
            continue
        floats = values.astype(np.result_type(values, np.float32))
        with np.errstate(all="ignore"):
            share = (floats - channel.low) / (channel.high - channel.low)
        share = np.fmin(np.fmax(1 - share if image.inverted else share, 0), 1)
        for primary, strength in zip(light, bytes.fromhex(channel.color[1:]), strict=True):
            if strength:
                primary += share * strength
    return np.stack(list(np.minimum(light + 0.5, 255).astype(np.uint8)), axis=-1)


def _range(values: np.ndarray) -> tuple[float, float]:
    """Nearly all finite values, so that a few hot pixels do not darken the rest. A flat image is grey."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 1.0
    percents = [_SATURATED_PERCENT, 100 - _SATURATED_PERCENT]
    low, high = map(float, np.percentile(finite, percents, method="nearest"))
    if low == high:
        low, high = float(finite.min()), float(finite.max())
    if low < high:
        return low, high
    return (min(0.0, 2 * low), max(0.0, 2 * low)) if low else (0.0, 1.0)
