"""Results that show as pictures in a notebook, and are plain arrays and dictionaries otherwise."""

import base64
import html
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from edgewise.formats.overlay import draw_overlay
from edgewise.image import Image, PixelSize
from edgewise.image.image import STATISTICS_SIDE
from edgewise.units import PIXELS

_ROWS_SHOWN = 10


@dataclass(frozen=True)
class Thumbnail:
    """Every `step`th pixel of an image. Unlike the image, it is small and holds no file open."""

    image: Image
    step: int

    @classmethod
    def of(cls, image: Image) -> Self:
        """The thumbnail of the open plane, without its data bar."""
        step, size = image.step_to_fit(STATISTICS_SIDE), image.pixel_size or PixelSize(1, 1, PIXELS)
        size = replace(size, x=size.x * step, y=size.y * step)
        small = Image(
            image.sample[None].copy(), pixel_size=size, is_rgb=image.is_rgb, inverted=image.inverted
        )
        return cls(small, step)

    def png(self, labels: np.ndarray) -> bytes:
        """The picture with the objects of labels that are thinned as it is."""
        draw_overlay(self.image, labels[: self.image.height]).save(stream := io.BytesIO(), "PNG")
        return stream.getvalue()


class Labels(np.ndarray):
    """A label array that a notebook draws over its image. What is worked out from it is a plain array."""

    _thumbnail: Thumbnail | None = None

    @classmethod
    def on(cls, image: Image, labels: np.ndarray) -> Self:
        """A view of an image's labels."""
        view = labels.view(cls)
        view._thumbnail = Thumbnail.of(image)
        return view

    def _repr_png_(self) -> bytes | None:
        small = self._thumbnail
        return small.png(np.asarray(self)[:: small.step, :: small.step]) if small else None

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return self if array is self else np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)  # A pickle opens without Edgewise.

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Table(dict[str, np.ndarray]):
    """Columns by name, with a row for each object. `pandas.DataFrame(table)` takes it as it is."""

    picture: bytes = b""

    def _repr_html_(self) -> str:
        count = len(next(iter(self.values()), ()))
        rows = zip(*(column[:_ROWS_SHOWN].tolist() for column in self.values()), strict=True)
        cells = [_row("th", list(self)), *(_row("td", row) for row in rows)]
        picture = base64.b64encode(self.picture).decode()
        more = f", of which the first {_ROWS_SHOWN} are listed" if count > _ROWS_SHOWN else ""
        return (
            f'<img alt="The measured objects" src="data:image/png;base64,{picture}">'
            f"<p>Objects: {count:,}{more}.</p>"
            f'<div style="overflow-x: auto"><table>{"".join(cells)}</table></div>'
        )


def _row(tag: str, values: Sequence[Any]) -> str:
    texts = (f"{value:.5g}" if isinstance(value, float) else html.escape(str(value)) for value in values)
    return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"
