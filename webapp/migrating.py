"""Bringing a workspace's database up to date, at start."""

import sqlite3
from contextlib import closing
from importlib import resources

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from edgewise.errors import InputError
from edgewise.formats.files import replacing

from .tables import now
from .workspace import Workspace

SCRIPTS = resources.files("edgewise.migrations")


def migrate(workspace: Workspace) -> None:
    """Apply the missing migrations, after a backup. A database from a newer version is refused untouched."""
    config = Config(str(SCRIPTS / "alembic.ini"), attributes={"database": workspace.database})
    scripts = ScriptDirectory.from_config(config)
    version = _version(workspace)
    if version == scripts.get_current_head():
        return
    if version is not None:
        if version not in {script.revision for script in scripts.walk_revisions()}:
            raise InputError(f"{workspace.root} was made by a newer Edgewise: update Edgewise to open it")
        _back_up(workspace, version)
    command.upgrade(config, "head")


def _version(workspace: Workspace) -> str | None:
    if not workspace.database.exists():
        return None
    with closing(sqlite3.connect(workspace.database)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return None
        return database.execute("SELECT version_num FROM alembic_version").fetchone()[0]


def _back_up(workspace: Workspace, version: str) -> None:
    with (
        replacing(workspace.backups / f"edgewise-{now():%Y%m%d-%H%M%S}-{version}.sqlite") as partial,
        closing(sqlite3.connect(workspace.database)) as database,
        closing(sqlite3.connect(partial)) as backup,
    ):
        database.backup(backup)
