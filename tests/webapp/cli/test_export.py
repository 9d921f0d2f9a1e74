import shlex
from pathlib import Path

import onnx
import pytest
import tifffile
from click.testing import CliRunner

from edgewise.webapp.cli import main

FOREST = Path(__file__).parents[2] / "edgewise/formats/first_version/forest.edgewise"


def invoke(line, *more):
    return CliRunner().invoke(main, [*shlex.split(line), *map(str, more)], catch_exceptions=False)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_export_says_what_the_file_leaves_out_and_refuses_what_it_cannot_write(model_path):
    assert "maps, not objects" in invoke("export -o new/cells.onnx", model_path).stdout
    assert "maps, not objects" in onnx.load("new/cells.onnx").doc_string
    assert "end the name in .onnx" in invoke("export -o cells.pt", model_path).stderr
    assert "forest cannot be exported" in invoke("export -o cells.bioimageio.zip", FOREST).stderr
    assert [path.name for path in Path().iterdir()] == ["new"]


def test_export_replaces_a_different_file_only_when_told_to(model_path):
    Path("cells.onnx").write_text("mine")
    assert "add --overwrite" in invoke("export -o cells.onnx", model_path).stderr
    assert Path("cells.onnx").read_text() == "mine"
    assert invoke("export -o cells.onnx --overwrite", model_path).exit_code == 0
    assert invoke("export -o cells.onnx", model_path).exit_code == 0, "the same again loses nothing"
    assert onnx.load("cells.onnx").producer_name == "Edgewise"


def test_a_training_set_goes_only_into_an_empty_folder(scene):
    tifffile.imwrite("a.tif", scene.image.pixels[..., 0])
    tifffile.imwrite("a_labels.tif", scene.labels)
    line = "training-set a.tif --tracings a_labels.tif --format yolo -o set"
    assert "add --complete" in invoke(f"{line} --partial").stderr
    assert invoke(line).exit_code == 0
    assert {path.name for path in Path("set").iterdir()} == {
        "README.txt",
        "data.yaml",
        "images",
        "labels",
        "sources.csv",
    }
    assert "not empty" in invoke(f"{line} --seed 1").stderr
