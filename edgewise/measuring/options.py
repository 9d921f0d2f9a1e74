"""The choices that turn measured objects into reported numbers."""

import re
from dataclasses import dataclass
from math import inf
from pathlib import PurePosixPath
from typing import Literal, get_args

from edgewise.errors import InputError
from edgewise.units import METRES, PIXELS, named_unit

Size = Literal["equivalent_diameter", "minor_axis", "min_feret"]
Weight = Literal["number", "area", "volume"]
Border = Literal["count", "keep", "drop", "correct"]

SIZE_NAMES: dict[Size, str] = {
    "equivalent_diameter": "equivalent diameter",
    "minor_axis": "b-axis",
    "min_feret": "minimum Feret diameter",
}

_CHOICES = {
    "size": get_args(Size),
    "weight": get_args(Weight),
    "border": get_args(Border),
    "unit": (None, *METRES),
    "limit_unit": (None, PIXELS, *METRES),
}
_GROUP = "{group}"
_UNGROUPED = "(no group)"


@dataclass(frozen=True)
class MeasuringOptions:
    """Which objects count, and how they are weighted and grouped. By default every object counts once.

    Attributes
    ----------
    size
        The property that filters and distributions take as an object's size.
    weight
        What an object counts for in a distribution. Its volume is that of a sphere of the same area.
    border
        What becomes of objects cut by the edge of the image or of an excluded region. "count" counts them,
        but takes sizes from the others, weighted up to make good the loss (Miles-Lantuéjoul). "keep" takes
        them at their visible size. "drop" leaves them out, and "correct" also weights the others.
    min_size, max_size
        Objects outside these limits are left out. They are in `limit_unit`, which defaults to `unit`.
    unit
        The unit of the results; None takes the one that most images have.
    group_by
        "folder", "class", or a pattern for file names in which `{group}` is the group and `*` is any text.
    grain_size
        Whether to give the grain size number; None gives it where objects fill the images.
    """

    size: Size = "equivalent_diameter"
    weight: Weight = "number"
    border: Border = "count"
    min_size: float | None = None
    max_size: float | None = None
    limit_unit: str | None = None
    unit: str | None = None
    group_by: str | None = None
    grain_size: bool | None = None

    def __post_init__(self) -> None:
        least, greatest = self.limits
        if not (0 <= least < inf and least <= greatest):
            raise InputError(
                f"Size limits must run upwards from 0 or more, not from {least:g} to {greatest:g}"
            )
        for field in "unit", "limit_unit":
            if unit := getattr(self, field):
                object.__setattr__(self, field, named_unit(unit))
        for field, known in _CHOICES.items():
            if (value := getattr(self, field)) not in known:
                raise InputError(f"{field} must be one of {', '.join(filter(None, known))}, not {value!r}")
        if self.group_by not in (None, "folder", "class") and str(self.group_by).count(_GROUP) != 1:
            raise InputError(f"A pattern for file names needs {_GROUP} once, as in {_GROUP}_* or *_{_GROUP}")

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest size that counts."""
        return self.min_size or 0, inf if self.max_size is None else self.max_size

    def group(self, name: str, folder: str) -> str:
        """The group of an image; empty if images are not grouped."""
        if self.group_by in (None, "class"):
            return ""
        if self.group_by == "folder":
            return folder or _UNGROUPED
        pattern, path = _compile(str(self.group_by)), PurePosixPath(name)
        match = pattern.fullmatch(path.stem) or pattern.fullmatch(path.name)
        return match[1] if match else _UNGROUPED


def _compile(pattern: str) -> re.Pattern[str]:
    """A name pattern as a regular expression. No wildcard but the last gives back, so matching is linear."""
    head, *rest = re.split(r"(\*|\{group\})", pattern)
    *steps, last = (
        ("(.+?)" if wildcard == _GROUP else ".*?") + re.escape(text)
        for wildcard, text in zip(rest[::2], rest[1::2], strict=True)
    )
    return re.compile(re.escape(head) + "".join(f"(?>{step})" for step in steps) + last, re.DOTALL)
