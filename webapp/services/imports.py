"""Annotation files into a project: all of them, or if one cannot be read, none."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.files import digest
from edgewise.formats.pairing import Ambiguous, images_for, pair, why_unpaired
from edgewise.formats.reading import import_annotations
from webapp import files
from webapp.database import writing
from webapp.schemas.annotations import ImportOut
from webapp.services import changes, history, images, jobs, pixels
from webapp.tables import ImageRow, Project
from webapp.workspace import workspace

_ADVICE = "open the image and import it there"


class _File(NamedTuple):
    name: str
    path: Path
    plane: int | None = None


def import_files(
    project: Project, uploads: Sequence[tuple[str, IO[bytes]]], *, finished: bool | None, image_id: int | None
) -> ImportOut:
    """Import named files, each to the images that it is named after, or all to one. It is one undo step."""
    rows = images.chosen(project, None if image_id is None else [image_id])
    added: dict[ImageRow, list[Annotation]] = defaultdict(list)
    with ExitStack() as stack:
        received = [
            _File(name, stack.enter_context(files.received(stream, workspace().cache)))
            for name, stream in uploads
        ]
        if image_id is None:
            pairs, unpaired, notes = _pair_all(received, rows)
        else:
            pairs, unpaired, notes = [(rows[0], file) for file in received], [], []
        for row, file in pairs:
            image = replace(pixels.open_image(row), name=row.full_name)
            imported = import_annotations(file.path, image, finished=finished, name=file.name)
            added[row] += (
                _as_stored(each if each.plane is not None else replace(each, plane=file.plane))
                for each in imported.annotations
            )
            notes += [f"{file.name}: {note}" for note in imported.notes]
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
        unpaired=unpaired,
        notes=notes,
        job=jobs.describe(job) if job else None,
    )


def _as_stored(annotation: Annotation) -> Annotation:
    """Importing another model's proposals approves them."""
    return replace(annotation, origin="imported") if annotation.origin == "proposed" else annotation


def _pair_all(
    received: list[_File], rows: list[ImageRow]
) -> tuple[list[tuple[ImageRow, _File]], list[str], list[str]]:
    """The one file that each image takes, the names of those that are for none, and notes on the rest."""
    by_key = {f"/{row.id}": row for row in rows}
    paths = {key: row.full_name for key, row in by_key.items()}
    originals = {row.sha256 for row in rows}
    offered = {file.name: file.path for file in received if digest(file.path) not in originals}
    notes = [
        f"{file.name}: left out, as it is the image itself." for file in received if file.name not in offered
    ]
    try:
        paired = pair(paths, offered)
    except Ambiguous as error:
        raise InputError(f"{error}: {_ADVICE}") from error
    taken, unpaired = set(paired.values()), []
    others = {name: path for name, path in offered.items() if name not in taken}
    for name, targets in images_for(paths, others).items():
        if rival := next((target for target in targets if target in paired), None):
            notes.append(f"{name}: left out, as {paired[rival]} is for {paths[rival.image]}.")
        else:
            unpaired.append(name)
    if unpaired and not paired:
        raise InputError(why_unpaired(unpaired[0], offered[unpaired[0]]))
    pairs = [(by_key[key], _File(name, offered[name], plane)) for (key, plane), name in paired.items()]
    return pairs, unpaired, notes
