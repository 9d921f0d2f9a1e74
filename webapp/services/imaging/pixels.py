"""Opening the files of stored images."""

import hashlib
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats.images.reading import moved, read_image
from edgewise.image import Image, PixelSize
from edgewise.image.display import Channel, default_channels
from edgewise.linking.page_axis import with_pages

from ...state import memory
from ...tables import OnPlane
from ...workspace import workspace

KEY_PREFIX = 16
"""So many characters of a `key` are those of the file's name."""


def path_of(row: OnPlane) -> Path:
    """Return where an image's file is kept."""
    return workspace().images / row.sha256


def key(row: OnPlane) -> str:
    """Return a key that two images share exactly when a model sees the same: pixels, and their size."""
    return f"{plane_key(row)}-{hashlib.sha256(repr(size_of(row)).encode()).hexdigest()[:12]}"


def plane_key(row: OnPlane) -> str:
    """Return a key that two images share exactly when their pixels are the same."""
    scene = "" if row.scene is None else f"-scene{row.scene}"
    return f"{row.sha256[:KEY_PREFIX]}{scene}-{row.axes}-{row.plane}"


def open_image(row: OnPlane) -> Image:
    """Return the image on its plane, with the user's axes and pixel size."""
    if not path_of(row).is_file():
        raise InputError(f"the file of {row.name} is missing from the workspace: add it again to get it back")
    return memory().images.get((key(row), row.name), lambda: _read(row))


def open_stack(row: OnPlane) -> Image:
    """Return the image with the user's word on its pages and their spacing too."""
    image = with_pages(open_image(row), row.pages)
    return replace(
        image, z_spacing=row.z_spacing or image.z_spacing, time_step=row.time_step or image.time_step
    )


def adopt(row: OnPlane, uploaded: Image) -> None:
    """Keep the pixels that were decoded to check an upload, so that opening it need not do that again."""
    if image := moved(uploaded, path_of(row)):
        memory().images.get((row.sha256, row.scene, row.axes), lambda: image)


def _read(row: OnPlane) -> Image:
    """All planes and names of a file share one source of pixels."""
    read = partial(read_image, path_of(row), axes=row.axes, name=row.name, scene=row.scene)
    shared = memory().images.get((row.sha256, row.scene, row.axes), read)
    return replace(shared, name=row.name, pixel_size=size_of(row)).at_plane(row.plane)


def size_of(row: OnPlane) -> PixelSize | None:
    """Return an image's pixel size, if it is known."""
    return PixelSize(**row.pixel_size) if row.pixel_size else None


def display_of(row: OnPlane) -> list[Channel]:
    """Return how each channel of this plane is displayed."""
    return carry_display([Channel(**channel) for channel in row.display], row.at(None), row)


def carry_display(display: list[Channel], source: OnPlane, target: OnPlane) -> list[Channel]:
    """Return one plane's display for another: automatic ranges follow the plane, and the user's stay."""
    if source.plane == target.plane:
        return display
    ends = attrgetter("low", "high")
    return [
        replace(shown, low=new.low, high=new.high) if ends(shown) == ends(old) else shown
        for shown, old, new in zip(display, automatic_display(source), automatic_display(target), strict=True)
    ]


def automatic_display(row: OnPlane) -> list[Channel]:
    """Return the display that a plane's own values suggest."""
    return memory().displays.get(plane_key(row), lambda: default_channels(open_image(row)))


def values_at(row: OnPlane, x: float, y: float) -> list[float]:
    """Return the raw value of each channel at a point."""
    if not (0 <= x < row.width and 0 <= y < row.height):
        raise InputError(f"({x:g}, {y:g}) is outside the image")
    top, left = int(y), int(x)
    return open_image(row).window(slice(top, top + 1), slice(left, left + 1))[0, 0].tolist()
