"""Imports run one way: commands and routes, then services, then the algorithm package."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SERVER_LIBRARIES = ("flask", "flask_sqlalchemy", "apiflask", "werkzeug", "sqlalchemy", "alembic", "waitress")


def imported_by(path):
    package = path.relative_to(ROOT).parts
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: -node.level], *filter(None, [node.module])]
            yield from (".".join([*base, alias.name]) for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("edgewise", ("webapp", "benchmarks", "click", *SERVER_LIBRARIES)),
        ("webapp", ("benchmarks", "tests")),
        ("webapp/schemas", ("webapp.services", "webapp.routes", "webapp.cli")),
        ("webapp/services", ("webapp.routes", "webapp.cli", "webapp.app")),
        ("webapp/routes", ("webapp.cli", "webapp.app")),
    ],
)
def test_a_layer_imports_nothing_above_it(folder, forbidden):
    files = sorted((ROOT / folder).rglob("*.py"))
    upward = [
        (path.name, name)
        for path in files
        for name in imported_by(path)
        if any(f"{name}.".startswith(f"{layer}.") for layer in forbidden)
    ]
    assert files
    assert upward == []


def test_the_commands_load_no_heavy_library_until_they_run():
    listing = "import sys, webapp.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", listing], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert not {"numpy", "numba", "scipy", "shapely", "rich", *SERVER_LIBRARIES} & set(loaded.stdout.split())
