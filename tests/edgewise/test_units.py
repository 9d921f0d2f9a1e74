import pytest

from edgewise.errors import InputError
from edgewise.image import PixelSize
from edgewise.units import micrometres, named_unit, typed_number

SPELLINGS = {
    "µm": ["um", "UM", "μm", "Microns", "micrometres", "micro meter", "Mikrometer"],
    "nm": ["nanometer", "Nanometres"],
    "mm": ["MM", " mm ", "millimètres"],
    "in": ["inch", "inches", "in."],
    "Å": ["\u212b", "A", "Angstroms"],
    "px": ["pixel", "Pixels"],
    "ms": ["ms"],
    "furlong": ["furlong"],
}


@pytest.mark.parametrize("unit", SPELLINGS)
def test_every_spelling_gives_the_one_name(unit):
    assert {named_unit(written) for written in SPELLINGS[unit]} == {unit}


def test_pixel_size_converts_to_micrometres():
    assert micrometres(PixelSize(200, 800, "nm")) == pytest.approx(0.4)
    assert micrometres(PixelSize(1, 1, "px")) is micrometres(None) is None


def test_a_comma_is_decimal_unless_it_could_mark_thousands():
    assert [*map(typed_number, ["0,39", "0,125", " 1.250", "12,5", "1,5e-3"])] == [
        0.39,
        0.125,
        1.25,
        12.5,
        0.0015,
    ]
    with pytest.raises(InputError, match=r"write 1\.250 or 1250"):
        typed_number("1,250")
    for text in "", "nan", "1,250.5", "one":
        with pytest.raises(InputError, match="not a number"):
            typed_number(text)
