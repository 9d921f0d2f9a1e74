"""The commands start quickly. import-linter holds the layers; see pyproject.toml."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import edgewise

HEAVY = {
    "alembic",
    "flask",
    "numba",
    "numpy",
    "rich",
    "scipy",
    "shapely",
    "sqlalchemy",
    "waitress",
    "werkzeug",
}


def test_the_commands_load_no_heavy_library_until_they_run(tmp_path):
    listing = "import sys, edgewise.webapp.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", listing], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert not HEAVY & set(loaded.stdout.split())


def test_every_exported_name_loads():
    root = Path(edgewise.__file__).parent
    for stub in root.rglob("__init__.pyi"):
        package = import_module(".".join(["edgewise", *stub.parent.relative_to(root).parts]))
        assert package.__all__ and all(callable(getattr(package, name)) for name in package.__all__)
