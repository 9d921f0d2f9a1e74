"""From raw values to the roughly 0..1 that snapping and learning expect."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from shapely.geometry.base import BaseGeometry

from edgewise.errors import InputError
from edgewise.image.channels import check_channels
from edgewise.image.image import STATISTICS_SIDE, Image
from edgewise.image.intensity_levels import Levels
from edgewise.image.scaled_window import ScaledWindow
from edgewise.runtime.threads import parallel_map

FLOOR = 0.5  # of the weakest training image's span
_TRACED_RANGE = 2, 98  # percentiles
SLACK = 0.3  # of the span; on the side of the median that shows only noise, a ratio would mean nothing
SAME_UNITS = 1.5  # the misfit, as a logarithm, that another exposure may explain
_CLIP = -3, 4
_BAND = 1024  # rows that one thread reads
_STRIP = 2**20  # values
_REMEMBERED_PIXELS = 110_000_000  # of an image whose coarse windows are kept


@dataclass(frozen=True)
class Stretched:
    """Some channels of an image, each shifted by `low` and divided by `span`."""

    image: Image
    channels: list[int]
    low: np.ndarray
    span: np.ndarray

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for two stretches of an image that give the same values."""
        return *self.channels, self.low.tobytes(), self.span.tobytes()

    def read(self, window: ScaledWindow) -> np.ndarray:
        """The window's (h, w, C) float32 pixels. A coarse window is resampled from the means of blocks."""
        block = max(int(window.downscale / 2), 1)
        height, width = (math.ceil(side / block) for side in self.image.shape)
        in_blocks = replace(window, downscale=window.downscale / block)
        resample = partial(in_blocks.resample, partial(self._blocks, block), (height, width))
        if block == 1 or math.prod(self.image.shape) > _REMEMBERED_PIXELS:
            return resample()
        # It is small beside the pixels that it is made from, and each fine-tuned model asks for it again.
        return self.image.cache.get((window, *self.key), resample).copy()

    def _blocks(self, block: int, rows: slice, cols: slice) -> np.ndarray:
        if block == 1:
            return np.moveaxis(self._planes(self._window(rows, cols)), 0, 2)
        height, across = math.ceil(_BAND / block), slice(cols.start * block, cols.stop * block)

        def band(top: int) -> np.ndarray:
            raw = self._window(slice(top * block, min(top + height, rows.stop) * block), across)
            # Strips that fit the cache spare a large photo from being held as floats.
            strips = np.split(raw, range(0, len(raw), block * math.ceil(_STRIP / (block * raw[0].size)))[1:])
            return np.concatenate([self._block_means(block, strip) for strip in strips], axis=1)

        bands = parallel_map(band, range(rows.start, rows.stop, height))
        return np.moveaxis(np.concatenate(bands, axis=1), 0, 2)

    def _block_means(self, block: int, raw: np.ndarray) -> np.ndarray:
        """(C, h, w). Where no value is clipped, rows are averaged before they are stretched."""
        ends = self._planes(np.broadcast_to([[[raw.min()], [raw.max()]]], (1, 2, raw.shape[2])))
        if raw.dtype.kind == "f" or np.isin(ends, _CLIP).any():
            return _means(_means(self._planes(raw), block, 1), block, 2)
        return _means(self._planes(_means(raw, block, 0, self.low.dtype)), block, 2)

    def _window(self, rows: slice, cols: slice) -> np.ndarray:
        """Raw values, with the specimen mirrored in place of a data bar, as it is beyond any other edge."""
        image = self.image
        if not image.data_bar or rows.stop <= image.field_height:
            return image.window_without_bars(rows, cols)
        wanted = np.pad(np.arange(image.field_height), (0, image.data_bar), "symmetric")[rows]
        return image.window_without_bars(slice(wanted.min(), wanted.max() + 1), cols)[wanted - wanted.min()]

    def _planes(self, raw: np.ndarray) -> np.ndarray:
        planes = np.empty((len(self.channels), *raw.shape[:2]), np.float32)
        for plane, channel, low, span in zip(planes, self.channels, self.low, self.span, strict=True):
            np.multiply(raw[..., channel] - low, 1 / span, out=plane)
            if raw.dtype.kind == "f":
                np.nan_to_num(plane, copy=False, posinf=1, neginf=0)
        # A few very bright pixels must not swamp the filters round them.
        return np.clip(planes, *_CLIP, out=planes)


def _means(planes: np.ndarray, count: int, axis: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """Of every `count` values along an axis, and of the rest at its end."""
    values = np.moveaxis(planes, axis, 0)
    sums = values[::count].astype(dtype)
    for first in range(1, count):
        sums[: len(values[first::count])] += values[first::count]
    sums[:-1] /= count
    sums[-1] /= (len(values) - 1) % count + 1
    return np.moveaxis(sums, 0, axis)


@dataclass(frozen=True)
class Contrast:
    """How the training images were exposed, as (C,) arrays over the channels learned from.

    Each image is stretched between its own percentiles, but never by much more than the training images
    were: otherwise an empty image's noise would grow into objects. A few places that are far darker or
    brighter than the training images lead one to expect are left out of the percentiles.

    Attributes
    ----------
    span
        The least distance between the percentiles.
    clarity
        The least span over noise. It tells an image in other units from an empty one.
    middle
        Where the median lay between the percentiles.
    """

    channels: list[int]
    image_channels: int
    span: np.ndarray
    clarity: np.ndarray
    middle: np.ndarray

    @classmethod
    def fit(
        cls,
        images: Sequence[Image],
        channels: Sequence[int] | None,
        drawn: Sequence[tuple[Image, BaseGeometry]] = (),
    ) -> "Contrast":
        """The exposure of the images, without the patches that outshine the shapes `drawn` on them."""
        widest = max(images, key=lambda image: image.channels)
        chosen = check_channels(channels, widest)
        shapes = defaultdict(list)
        for image, shape in drawn:
            shapes[id(image)].append(shape)

        def exposure(image: Image) -> np.ndarray:
            return _traced_exposure(image, _channels_of(image, chosen, widest.channels), shapes[id(image)])

        low, median, high, noise = np.stack(parallel_map(exposure, images), axis=1)
        span = np.maximum(high - low, noise)
        middle = np.median((median - low) / span, axis=0)
        return cls(chosen, widest.channels, span.min(axis=0), (span / noise).min(axis=0), middle)

    def stretch(self, image: Image) -> Stretched:
        """The image's channels at the contrast of the training images."""
        channels = _channels_of(image, self.channels, self.image_channels)
        levels = [image.levels[channel] for channel in channels]
        exposures = map(_likeliest_exposure, levels, self.span, self.clarity, self.middle)
        low, median, high, noise = np.transpose(list(exposures))
        floor = FLOOR * np.minimum(self.span, 2 * self.clarity * noise)
        span = np.maximum(high - low, floor)
        # The more of the span comes from the floor, the more the median is all that there is to go by.
        trust = (high - low) / span
        low = trust * low + (1 - trust) * (median - self.middle * span)
        precision = np.result_type(image.dtype, np.float32)
        return Stretched(image, channels, low.astype(precision), span.astype(precision))


def _traced_exposure(image: Image, channels: list[int], shapes: Sequence[BaseGeometry]) -> np.ndarray:
    """(4, C): low, median, high and noise, with the narrowest range that still holds what is traced."""
    levels = [image.levels[channel] for channel in channels]
    traced = np.empty((0, image.channels))
    if shapes and any(len(own.lows) + len(own.highs) > 2 for own in levels):
        height, width = image.sample.shape[:2]
        window = ScaledWindow(0, 0, height, width, image.step_to_fit(STATISTICS_SIDE))
        traced = image.sample[window.rasterize([shape for shape in shapes if shape.area]) > 0]
    exposure = []
    for own, values in zip(levels, traced[:, channels].T, strict=True):
        values = values[np.isfinite(values)].astype(float)
        darkest, brightest = np.percentile(values, _TRACED_RANGE) if values.size else (-np.inf, np.inf)
        low, high = own.lows[(own.lows[1:] <= darkest).sum()], own.highs[(own.highs[1:] >= brightest).sum()]
        exposure.append([low, own.median, high, own.noise])
    return np.transpose(exposure)


def _likeliest_exposure(levels: Levels, span: float, clarity: float, middle: float) -> list[float]:
    """Low, median, high and noise, with the range that is most like that of the training images."""
    below, above = levels.median - levels.lows[:, None], levels.highs - levels.median
    as_trained, in_other_units = (
        np.abs(np.log((below / expected + SLACK) / (max(middle, 0) + SLACK)))
        + np.abs(np.log((above / expected + SLACK) / (max(1 - middle, 0) + SLACK)))
        for expected in (span, clarity * levels.noise)
    )
    misfit = as_trained if as_trained.min() < SAME_UNITS else in_other_units
    low, high = np.unravel_index(misfit.argmin(), misfit.shape)
    return [levels.lows[low], levels.median, levels.highs[high], levels.noise]


def _channels_of(image: Image, chosen: list[int], expected: int) -> list[int]:
    """Grey pictures are saved with one channel or with three equal ones, so either stands for the other."""
    if image.channels == expected:
        return chosen
    if image.channels == 1 and expected == 3:
        return [0] * len(chosen)
    if image.channels == 3 and expected == 1 and (image.sample == image.sample[..., :1]).all():
        return chosen
    raise InputError(f"{image.name} has {image.channels} channels, but the traced images have {expected}")
