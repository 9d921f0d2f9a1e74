"""What each part gives: a table, and pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import PIL.Image

_IMAGES = Path(__file__).parents[2] / "docs" / "images"


@dataclass(frozen=True)
class Result:
    """A table, whose floats are shown to two places, and pictures by file stem."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    pictures: Mapping[str, PIL.Image.Image] = field(default_factory=dict)

    @property
    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines]
        return "\n".join(f"| {' | '.join(line)} |" for line in cells)

    def save_pictures(self) -> None:
        for stem, picture in self.pictures.items():
            picture.quantize(128, PIL.Image.Quantize.MAXCOVERAGE).save(_IMAGES / f"{stem}.png", optimize=True)
