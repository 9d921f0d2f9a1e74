import pytest
import tifffile

from edgewise import synthetic


@pytest.fixture
def folder(tmp_path):
    """Three small images of nuclei: a.tif, b.tif and c.tif."""
    path = tmp_path / "images"
    path.mkdir()
    for seed, name in enumerate("abc", start=1):
        tifffile.imwrite(path / f"{name}.tif", synthetic.cells((96, 128), seed)[0])
    return path
