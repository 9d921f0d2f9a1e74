"""Annotation files into a project: all of them, or if one cannot be read, none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import coco
from edgewise.formats.annotations import images_for, import_annotations
from edgewise.formats.files import refusing_as
from edgewise.formats.reading import load_document
from webapp import files
from webapp.database import writing
from webapp.schemas.annotations import ImportOut
from webapp.services import changes, history, images, jobs, pixels
from webapp.tables import ImageRow, Project
from webapp.workspace import workspace

_ADVICE = "open the image and import it there"


class _Unpaired(InputError):
    """A file is for none of the project's images."""


def import_files(
    project: Project, uploads: Sequence[tuple[str, IO[bytes]]], *, finished: bool | None, image_id: int | None
) -> ImportOut:
    """Import named files, each to the images that it is named after, or all to one. It is one undo step."""
    rows = images.chosen(project, None if image_id is None else [image_id])
    by_name, image_names = {row.full_name: row for row in rows}, [row.full_name for row in rows]
    added: dict[ImageRow, list[Annotation]] = {}
    notes, unpaired = [], {}
    for name, stream in uploads:
        with files.received(stream, workspace().cache) as path:
            try:
                targets = image_names if image_id is not None else _pair(path, name, image_names)
            except _Unpaired as error:
                unpaired[name] = error
                continue
            for target in targets:
                row = by_name[target]
                if row in added and image_id is None:
                    notes.append(f"{name}: left out, as another file is for {row.name}.")
                    continue
                image = replace(pixels.open_image(row), name=target)
                imported = import_annotations(path, image, finished=finished, name=name)
                added.setdefault(row, []).extend(map(_as_stored, imported.annotations))
                notes += [f"{name}: {note}" for note in imported.notes]
    if unpaired and not added:
        raise InputError(str(next(iter(unpaired.values()))))
    everything = [annotation for each in added.values() for annotation in each]
    batch = history.new_id()
    with writing():
        for row, each in added.items():
            changes.add(row, each, "Import", batch=batch)
        project.images_revision += 1
    job = jobs.submit(project, "snap", again=False) if any(each.is_rough for each in everything) else None
    return ImportOut(
        images=len(added),
        annotations=len(everything),
        unpaired=list(unpaired),
        notes=notes,
        job=jobs.describe(job) if job else None,
    )


def _as_stored(annotation: Annotation) -> Annotation:
    """Importing another model's proposals approves them."""
    return replace(annotation, origin="imported") if annotation.origin == "proposed" else annotation


def _pair(path: Path, name: str, image_names: list[str]) -> list[str]:
    """The images that a file is for. Only a dataset can be for several, and never for two of one name."""
    try:
        found = images_for(path, image_names, name=name)
    except InputError as error:
        _document(path, name)  # A file that cannot be read is refused, and not just left out.
        raise _Unpaired(str(error)) from error
    if len(found) == 1:
        return found
    if isinstance(_document(path, name), coco.Dataset):
        ((twin, count),) = Counter(found).most_common(1)
        if count > 1:
            raise InputError(f"{name} could be for {count} images named {twin}: {_ADVICE}")
        return found
    beside = [each for each in found if PurePosixPath(each).parent == PurePosixPath(name).parent]
    if len(beside) != 1:
        raise InputError(f"{name} could be for {found[0]} or {found[1]}: {_ADVICE}")
    return beside


def _document(path: Path, name: str) -> object:
    with refusing_as(name):
        return load_document(path)
