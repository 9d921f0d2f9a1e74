"""What each part gives: a table, and pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import PIL.Image

from benchmarks.running import row, table

_IMAGES = Path(__file__).parents[2] / "docs" / "images"


@dataclass(frozen=True)
class Result:
    """A table, whose floats are shown to two places, and pictures by file stem."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    pictures: Mapping[str, PIL.Image.Image] = field(default_factory=dict)

    def show(self) -> None:
        table(*self.header)
        for cells in self.rows:
            row(*cells)

    def save_pictures(self) -> None:
        for stem, picture in self.pictures.items():
            picture.quantize(128, PIL.Image.Quantize.MAXCOVERAGE).save(_IMAGES / f"{stem}.png", optimize=True)
