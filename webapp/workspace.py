"""The one movable folder that holds everything."""

import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from flask import current_app

from edgewise.errors import InputError
from edgewise.formats.files import PARTIAL, replacing

from . import files
from .disk_cache import DiskCache


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self.database = self.root / "edgewise.sqlite"
        self.images = self.root / "images"
        self.models = self.root / "models"
        self.backups = self.root / "backups"
        self.cache = self.root / "cache"
        self.disk_cache = DiskCache(self.cache)
        self._lock = FileLock(self.root / "lock", thread_local=False)

    def claim(self) -> None:
        """Become the only server here, and clear away half-written files and the caches of other versions."""
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another Edgewise server is using {self.root}: stop it, or choose another folder"
            ) from None
        for folder in (self.root, self.images, self.models, self.backups, self.cache, self.cache / "jobs"):
            for leftover in folder.glob(f".*{PARTIAL}*"):
                files.remove(leftover)
        self.disk_cache.drop_other_versions()

    def release(self) -> None:
        """Let another server claim the workspace."""
        self._lock.release()

    def scratch_folder(self) -> TemporaryDirectory[str]:
        """Return a folder for files in the making. If the server is killed, the next one clears it away."""
        return TemporaryDirectory(prefix=".", suffix=PARTIAL, dir=self.root)

    def token(self) -> str:
        """Return the secret of the link. It outlives a restart, so an open page can send what it has kept."""
        path = self.root / "token"
        if not (path.exists() and path.read_text().strip()):
            with replacing(path) as partial:
                partial.touch(0o600)
                partial.write_text(secrets.token_hex(24))
        return path.read_text().strip()


def workspace() -> Workspace:
    """Return the current app's workspace."""
    return current_app.config["WORKSPACE"]
