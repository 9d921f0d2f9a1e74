"""Tables and pictures, and their places in docs/papers.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import PIL.Image

_DOCS = Path(__file__).parents[2] / "docs"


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

    def write(self, name: str) -> None:
        """Replace what stands between the page's two comments of this name."""
        page, mark = _DOCS / "papers.md", f"<!-- {name} -->"
        before, _, after = page.read_text("utf-8").split(mark)
        page.write_text(f"{before}{mark}\n{self.markdown}\n\n{mark}{after}", "utf-8")
        for stem, picture in self.pictures.items():
            picture.quantize(128, PIL.Image.Quantize.MAXCOVERAGE).save(
                _DOCS / "images" / f"{stem}.png", optimize=True
            )
