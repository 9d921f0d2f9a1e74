"""The files made from one image, with a record of what made them: the basis of resuming."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edgewise.errors import InputError
from edgewise.formats.files import digest, replacing


class Outputs:
    """One stem's files in an output folder.

    They are written in the hidden folder `staging`, recorded by content, and only then moved into place.
    So wherever a run stops, every file of ours in the output folder is whole and in the record.
    """

    def __init__(self, folder: Path, stem: str) -> None:
        self.folder = folder
        self.staging = folder / ".edgewise" / stem
        self.measurement = self.staging / "measurement.npz"
        self._record = self.staging / "record.json"

    def are_current(self, recipe: str) -> bool:
        """Whether all were made by this recipe and are untouched since."""
        made_by, files = self._read()
        return made_by == recipe and all(self._is(name, content) for name, content in files.items())

    def clear(self, names: Iterable[str]) -> None:
        """Delete what an earlier run made of `names`, unless it has been changed since."""
        _, files = self._read()
        for name in names:
            if name in files and self._is(name, files[name]):
                (self.folder / name).unlink()

    def require_free(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.folder / name).exists():
                raise InputError(
                    f"{self.folder / name} is in the way and may hold your own work: move it first"
                )

    def publish(self, recipe: str, names: list[str]) -> None:
        """Move the staged files into the output folder."""
        files = {name: digest(self.staging / name) for name in names}
        files[self.measurement.relative_to(self.folder).as_posix()] = digest(self.measurement)
        with replacing(self._record) as partial:
            partial.write_text(json.dumps({"recipe": recipe, "files": files}))
        for name in names:
            (self.staging / name).replace(self.folder / name)

    def _is(self, name: str, content: str) -> bool:
        return (self.folder / name).is_file() and digest(self.folder / name) == content

    def _read(self) -> tuple[str | None, dict[str, str]]:
        with suppress(FileNotFoundError, ValueError):
            record = json.loads(self._record.read_bytes())
            return record["recipe"], record["files"]
        return None, {}
