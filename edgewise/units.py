"""Units of length, and numbers as people type them."""

import math
import re
import unicodedata
from dataclasses import dataclass

from edgewise.errors import InputError

PIXELS = "px"

# Each unit's length in metres, and its other spellings: in the singular, and with "meter" for "metre".
_UNITS = {
    "pm": (1e-12, "picometer"),
    "Å": (1e-10, "a angstrom ångström ångstrom angström angstroem"),
    "nm": (1e-9, "nanometer"),
    "µm": (1e-6, "um µ mum micron mikron micrometer mikrometer"),
    "mm": (1e-3, "millimeter"),
    "cm": (1e-2, "centimeter zentimeter"),
    "in": (0.0254, 'inch inche "'),
    "m": (1.0, "meter"),
    "km": (1e3, "kilometer"),
}

METRES = {unit: metres for unit, (metres, _) in _UNITS.items()}


@dataclass(frozen=True)
class PixelSize:
    """A pixel's width and height, in `unit`."""

    x: float
    y: float
    unit: str


def _folded(written: str) -> str:
    """A unit without case, spacing or variants: Unicode has two signs each for micro and for ångström."""
    letters = re.sub(r"[\s.-]", "", unicodedata.normalize("NFKC", written).casefold())
    return re.sub("m[eè]tre", "meter", letters)


_BY_SPELLING = {"px": PIXELS, "pixel": PIXELS} | {
    _folded(spelling): unit for unit, (_, others) in _UNITS.items() for spelling in (unit, *others.split())
}


def named_unit(written: str) -> str:
    """The unit as Edgewise spells it, such as "µm" for "Microns". An unknown one stays as written."""
    folded = _folded(written)
    singular = folded.removesuffix("s") if len(folded) > 3 else folded  # "ms" is no length.
    return _BY_SPELLING.get(singular, written)


def conversion(source: str, target: str) -> float | None:
    """How many `target` units make one `source` unit; None if there is no telling, as from pixels to mm."""
    if source == target:
        return 1.0
    if source in METRES and target in METRES:
        return METRES[source] / METRES[target]
    return None


def tidied(number: float) -> float:
    """A number without the last digits, which a change of unit has made."""
    return float(f"{number:.12g}")


def micrometres(size: PixelSize | None) -> float | None:
    """The side in µm of a square with a pixel's area; None without a size, or if its unit is no length."""
    if size is None or (factor := conversion(size.unit, "µm")) is None:
        return None
    return math.sqrt(size.x * size.y) * factor


def typed_number(text: str) -> float:
    """A finite number with a decimal point or a decimal comma. "1,250" is ambiguous, and is refused."""
    text = text.strip()
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{text} is ambiguous: write {text.replace(',', '.')} or {text.replace(',', '')}")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{text!r} is not a number")
    return number
