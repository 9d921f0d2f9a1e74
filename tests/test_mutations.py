"""A few mutants of the kinds of file that have no such test of their own, and what many more once found."""

import struct
import zipfile
from pathlib import Path
from random import Random

import pytest

from edgewise import InputError, read_image
from tests import microscope_files, mutations
from tests.app_client import call, opened
from tests.mutations import KINDS, mutated


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("workspace")) as client:
        yield client


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def members_of(name):
    Path("sound.zip").write_bytes(KINDS[name][0](name))
    with zipfile.ZipFile("sound.zip") as file:
        return {member: file.read(member) for member in file.namelist()}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "pyramid.ome.tif",
        "two.zarr.zip",
        "qupath.geojson",
        "sizes.csv",
        "nested.edgewise",
        "second.edgewise-project",
    ],
)
def test_a_mutated_file_opens_or_is_refused(client, name):
    make, attempt = KINDS[name]
    sound = make(name)
    outcomes = [attempt(client, name, mutated(sound, Random(seed))) for seed in range(6)]
    assert not all(outcomes)


def test_pixels_that_are_said_to_lie_before_the_files_start_are_refused():
    microscope_files.write_mrc(path := Path("a.mrc"))
    data = bytearray(path.read_bytes())
    data[92:96] = struct.pack("<i", -(2**30))  # the length of the extended header
    path.write_bytes(data)
    with pytest.raises(InputError, match="cut short or damaged"):
        read_image(path)


def test_half_a_character_in_a_name_becomes_a_replacement_character(client):
    members = {name: data.replace(b"GFP", rb"\ud800") for name, data in members_of("two.zarr.zip").items()}
    image = mutations.open_image(client, "a.zarr.zip", mutations.zipped(members)).json
    assert image["info"]["channel_names"] == ["DAPI", "\ufffd"]
    assert mutations.open_annotations(client, "a.json", KINDS["via.json"][0]("").replace(b"cell", rb"\ud800"))
    assert {each["name"] for each in call(client, "GET", "projects")[0]["classes"]} == {"grain", "\ufffd"}


def test_a_pixel_size_that_nothing_has_counts_as_none(client):
    members = {name: data.replace(b"0.25", b"1e300") for name, data in members_of("two.zarr.zip").items()}
    assert mutations.open_image(client, "a.zarr.zip", mutations.zipped(members)).json["pixel_size"] is None


def test_an_archive_that_lacks_an_images_annotations_is_refused(client):
    members = members_of("second.edgewise-project")
    del members["annotations/1.geojson"]
    assert not mutations.open_archive(client, "a.edgewise-project", mutations.zipped(members))
