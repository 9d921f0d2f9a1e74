"""An output folder and each image's files in it, with a record of what made them: the basis of resuming."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.files import digest, replacing
from edgewise.formats.images.scenes import locate

STAGED = "new"
"""The stem of a file that is not yet published."""

_HIDDEN = ".edgewise"


@contextmanager
def claimed(path: Path, plane: int | None) -> Iterator["OutputFolder"]:
    """A folder for the results on one plane, or on all (None), which no other run can write to meanwhile."""
    (path / _HIDDEN).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / _HIDDEN / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {path}: wait for it, or choose another folder") from None
    with held:
        yield OutputFolder(path, plane)


class OutputFolder:
    """What a run shares with earlier ones in its folder.

    Attributes
    ----------
    tag
        What follows the stems in this run's names: nothing for the folder's first plane or for whole
        stacks, else the plane.
    """

    def __init__(self, path: Path, plane: int | None) -> None:
        self._record = path / _HIDDEN / ".folder.json"
        has_results = any(path.glob(f"{_HIDDEN}/*/record.json")) and any(path.glob("*_labels.tif"))
        record = _read(self._record)
        self._plane: int | None = record.get("plane", 0) if has_results else plane or 0
        self._tables: dict[str, str] = record.get("tables", {})
        self.tag = "" if plane is None or plane == self._plane else file_names.plane_tag(plane)
        self._names = path / f"objects{self.tag}.csv", path / f"objects{self.tag}_segment.csv"
        # Version 0.1 kept no record of its table. One from `measure` lies beside an images.csv.
        if (
            has_results
            and not record
            and (path / "objects.csv").is_file()
            and not (path / "images.csv").exists()
        ):
            self._tables["objects.csv"] = digest(path / "objects.csv")
        self._save()

    def keep_for_stacks(self) -> None:
        """Keep the plain names for whole stacks, so that single planes are written beside them."""
        self._plane = None
        self._save()

    def clear_table(self) -> None:
        """Delete the table of an earlier run, unless it has been changed or replaced since."""
        for table in self._names:
            if _holds(table, self._tables.get(table.name)):
                table.unlink()
        self._free_name()

    def publish_table(self, write: Callable[[Path], None]) -> Path:
        """Have the table written and return its path: objects.csv, unless that is someone else's."""
        table = self._free_name()
        with replacing(table) as partial:
            write(partial)
            self._tables[table.name] = digest(partial)
            self._save()
        return table

    def _free_name(self) -> Path:
        usual, other = self._names
        if not usual.exists():
            return usual
        require_free([other])
        return other

    def _save(self) -> None:
        _write(self._record, {"plane": self._plane, "tables": self._tables})


class Outputs:
    """One stem's files in an output folder.

    They are written in the hidden folder `staging`, recorded by content, and only then moved into place.
    So wherever a run stops, every file of ours in the output folder is whole and in the record.
    """

    def __init__(self, folder: Path, stem: str, tag: str) -> None:
        self.folder, self._prefix = folder, stem + tag
        # No hidden path holds the stem: Windows takes 260 characters, and no folder that ends in a dot.
        self.staging = folder / _HIDDEN / hashlib.sha256(os.fsencode(stem)).hexdigest()[:16] / tag
        if ((of_version_0_1 := folder / _HIDDEN / stem / tag) / "record.json").is_file():
            self.staging = of_version_0_1
        self.measurement = self.staging / "measurement.npz"
        self._record = self.staging / "record.json"

    def staged(self, name: str) -> Path:
        """Where to write the file that `publish` will give this name."""
        return self.staging / f"{STAGED}{name.removeprefix(self._prefix)}"

    def planes_folder(self, recipe: str) -> Path:
        """Where a stack's planes are kept as they are found. Those of any other recipe are deleted."""
        folder = self.staging / f"planes{hashlib.sha256(os.fsencode(recipe)).hexdigest()[:16]}"
        for other in set(self.staging.glob("planes*")) - {folder}:
            shutil.rmtree(other)
        return folder

    def are_current(self, recipe: str) -> bool:
        """Whether all were made by this recipe and are untouched since."""
        record = _read(self._record)
        return record.get("recipe") == recipe and all(
            _holds(self.folder / name, content) for name, content in record["files"].items()
        )

    def clear(self, source: Path) -> None:
        """Delete what an earlier run made, unless it has been changed since.

        Results for another image of the same name as `source`, which is still there, are refused.
        """
        record = _read(self._record)
        recorded, earlier = record.get("files", {}), Path(record.get("source", source))
        own = (name for name in recorded if name.startswith(self._prefix) and ".." not in Path(name).parts)
        left = [name for name in own if (self.folder / name).exists()]
        (before, _), (now, _) = locate(earlier), locate(source)
        if left and earlier != source and before.exists() and digest(before) != digest(now):
            raise InputError(
                f"{left[0]} holds the results of {earlier}: segment both in one run, or write elsewhere"
            )
        for name in left:
            if _holds(self.folder / name, recorded[name]):
                (self.folder / name).unlink()

    def publish(self, recipe: str, source: Path, staged: list[str]) -> None:
        """Move the staged files into the output folder."""
        files = {name: digest(self.staged(name)) for name in staged}
        files[self.measurement.relative_to(self.folder).as_posix()] = digest(self.measurement)
        _write(self._record, {"recipe": recipe, "source": str(source), "files": files})
        for name in staged:
            (self.folder / name).parent.mkdir(exist_ok=True)
            self.staged(name).replace(self.folder / name)


def require_free(paths: Iterable[Path]) -> None:
    """Refuse to go on if one of these files exists."""
    for path in paths:
        if path.exists():
            raise InputError(f"{path} is in the way and may hold your own work: move it first")


def _holds(path: Path, content: str | None) -> bool:
    return path.is_file() and digest(path) == content


def _read(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return {}


def _write(path: Path, record: dict[str, Any]) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(record))
