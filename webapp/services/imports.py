"""Annotation files into a project: all of them, or if one cannot be read, none."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats import coco
from edgewise.formats.files import digest, refusing_as
from edgewise.formats.names import Names
from edgewise.formats.pairing import Unpaired, images_for, precedence
from edgewise.formats.reading import import_annotations, load_document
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
            added[row] += map(_as_stored, imported.annotations)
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
    by_name, image_names = {row.full_name: row for row in rows}, [row.full_name for row in rows]
    offered, unpaired, notes = defaultdict(list), {}, []
    for file in received:
        try:
            targets = _pair(file.path, file.name, image_names)
        except Unpaired as error:
            unpaired[file.name] = error
            continue
        if digest(file.path) == by_name[targets[0]].sha256:
            notes.append(f"{file.name}: left out, as it is the image itself.")
            continue
        for target in targets:
            offered[target].append(file)
    if unpaired and not offered:
        raise next(iter(unpaired.values()))
    pairs = []
    for target, some in offered.items():
        best, *others = sorted(some, key=lambda file: precedence(file.name, target))
        pairs.append((by_name[target], best))
        notes += [f"{file.name}: left out, as {best.name} is for {target}." for file in others]
    return pairs, list(unpaired), notes


def _pair(path: Path, name: str, image_names: list[str]) -> list[str]:
    """The images that a file is for. Only a dataset can be for several, and never for two of one name."""
    found = images_for(path, image_names, name=name)
    if len(found) == 1:
        return found
    with refusing_as(name):
        document = load_document(path)
    if isinstance(document, coco.Dataset):
        ((twin, count),) = Counter(found).most_common(1)
        if count > 1:
            raise InputError(f"{name} could be for {count} images named {twin}: {_ADVICE}")
        return found
    # The image beside the file, or else the one whose folders the file's mirror.
    own, others = _place(name), _places(tuple(found))
    nearest = [index for index, each in enumerate(others.names) if each == own] or others.matching(own)
    if len(nearest) != 1:
        raise InputError(f"{name} could be for {found[0]} or {found[1]}: {_ADVICE}")
    return [found[nearest[0]]]


def _place(name: str) -> str:
    """A path in which only the folders count."""
    return str(PurePosixPath(name).parent / "file")


@lru_cache(64)
def _places(namesakes: tuple[str, ...]) -> Names:
    return Names(map(_place, namesakes))
