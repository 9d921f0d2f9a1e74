"""Units of length."""

PIXELS = "px"

METRES = {"Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "in": 0.0254, "m": 1.0, "km": 1e3}

# The first has the Greek letter, where `METRES` has the micro sign.
_MICRONS = ("μm", "µm", "um", "micron", "microns", "micrometer", "micrometre")


def named_unit(written: str) -> str:
    """The unit as Edgewise spells it: few keyboards have a micro sign."""
    return "µm" if written.lower() in _MICRONS else written


def conversion(source: str, target: str) -> float | None:
    """How many `target` units make one `source` unit; None if there is no telling, as from pixels to mm."""
    if source == target:
        return 1.0
    if source in METRES and target in METRES:
        return METRES[source] / METRES[target]
    return None
