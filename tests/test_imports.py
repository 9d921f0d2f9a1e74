"""The commands start quickly. import-linter holds the layers; see pyproject.toml."""

import subprocess
import sys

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
