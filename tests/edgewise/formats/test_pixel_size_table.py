import pytest

from edgewise.errors import InputError
from edgewise.formats.pixel_size_table import read_scales
from edgewise.image import PixelSize

HEADER = "image,pixel_width,unit\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        (tmp_path / "scales.csv").write_bytes(text.encode())
        return read_scales(tmp_path / "scales.csv")

    return write_and_read


@pytest.mark.parametrize(
    "table",
    [
        " Image , Pixel Width ,UNIT\nday/a.tif,1.125,MM\n",
        "image\tpixel_width\tunit\rday\\a.tif\t1.125\tmillimetres\r",
        "sep=;\r\nimage;pixel_width;unit\r\nday/a.tif;1,125;mm\r\n",
        'Scales; by image, in mm\n\n"note, if any","unit","image","PixelWidth"\n,mm,day/a.tif,1.125\n,,,\n',
    ],
)
def test_tables_are_read_as_people_save_them(read, table):
    assert read(table) == {"day/a.tif": PixelSize(1.125, 1.125, "mm")}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "no column image"),
        (HEADER, "no rows"),
        ("image,width,unit\na,1,mm", "no column pixel_width"),
        ("image,pixel_width,Pixel width,unit\na,1,2,mm", "two columns named pixel_width"),
        (HEADER + "a,1,mm\nb,,mm", "row 3: b has no pixel_width"),
        ("Title\n" + HEADER + "a,n/a,mm", "row 3: 'n/a' is not a number"),
        (HEADER + "a,0,mm", "row 2: the pixel size of a must be above 0"),
        (HEADER + "a,1,ell", "row 2: the unit of a is 'ell'"),
        (HEADER + 'a,"1,250",mm', "row 2: 1,250 is ambiguous"),
        ("image,unit,pixel_width\na,mm,1,5", "row 2: it has more cells than the header"),
    ],
)
def test_a_refusal_names_the_row_and_the_cause(read, table, cause):
    with pytest.raises(InputError, match=f"scales.csv: .*{cause}"):
        read(table)
