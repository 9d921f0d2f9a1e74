"""Annotation files into a project: all of them, or if one cannot be read, none."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edgewise.annotations import Annotation
from edgewise.editing.join_imported import join
from edgewise.errors import InputError
from edgewise.formats.annotations import zip_bundles
from edgewise.formats.annotations.file_kinds import kinds_of
from edgewise.formats.annotations.masks import inner_name
from edgewise.formats.annotations.pairing import Ambiguous, images_for, pair, why_unpaired
from edgewise.formats.annotations.reading import import_annotations
from edgewise.formats.annotations.registry import FORMATS, SIDE_FILES
from edgewise.formats.files import digest, refusing_as

from ... import files
from ...database import writing
from ...schemas.images import ImagePatch
from ...schemas.imports import FormatOut, ImportIn, ImportOut, KindsIn, KindsOut
from ...tables import ImagePlane, ImageRow, Project
from ...workspace import workspace
from .. import classes, images, jobs, models, projects
from ..annotating import annotations, history
from ..imaging import pixels
from ..learning import training
from ..predicting import results
from . import exports


class _File(NamedTuple):
    """An annotation file, with the plane that its name gives."""

    name: str
    path: Path
    plane: int | None = None


def formats() -> list[FormatOut]:
    """Return each annotation format's name, label and file endings."""
    return [FormatOut.of(each, endings=[*each.endings, *each.fallbacks]) for each in FORMATS.values()]


def kinds(asked: KindsIn) -> KindsOut:
    """Return what kind of file each path is, judging by the names and the project's images."""
    present = [] if asked.project_id is None else images.listing(projects.get(asked.project_id))
    found = kinds_of(asked.paths, [row.full_name for row in present])
    return KindsOut(kinds=[found[path] for path in asked.paths])


def import_files(project: Project, upload: ImportIn) -> ImportOut:
    """Import files, each to the images that it is named after, or all to one. It is one undo step."""
    rows = images.chosen(project, None if upload.image_id is None else [upload.image_id])
    read: dict[ImageRow, dict[int, list[Annotation]]] = defaultdict(lambda: defaultdict(list))
    with _received(upload) as (received, was_zipped):
        side_files = {name: file.path for file in received if (name := _base_name(file)) in SIDE_FILES}
        received = [file for file in received if _base_name(file) not in side_files] or received
        # A zip holds the files of many images, or of many planes, which their names tell apart.
        if upload.image_id is None or was_zipped:
            pairs, unpaired, notes = _pair_all(received, rows)
        else:
            pairs, unpaired, notes = [(rows[0], file) for file in received], [], []
        for row, file in pairs:
            shown = row.at(_asked_plane(row, upload) if file.plane is None else file.plane)
            imported = import_annotations(
                file.path,
                replace(pixels.open_image(shown), name=row.full_name),
                finished=None if upload.mode == "auto" else upload.mode == "finished",
                mask=upload.mask,
                complete=upload.complete,
                keep_proposals=True,
                name=file.name,
                companions=side_files,
            )
            notes += [f"{file.name}: {note}" for note in imported.notes]
            planes = read[row]
            for each in imported.annotations:
                on = shown if each.plane is None else row.at(each.plane)
                planes[on.plane].append(replace(each, plane=on.annotation_plane))

    counts = _store(project, read, replace=upload.existing == "replace")
    other_planes = {
        row: min(planes) for row, planes in read.items() if planes and _asked_plane(row, upload) not in planes
    }
    for row, plane in other_planes.items():
        if row.plane not in row.annotated_planes:  # The stack opens on its work from now on.
            images.update({row.at(None): ImagePatch(plane=plane)})
    job = jobs.submit(project, "snap", again=False) if counts["rough"] else None
    if job:
        training.changed_projects().discard(project.id)  # Learning waits for the job's end.
    return ImportOut(
        images=len(read),
        annotations=counts["read"],
        repeated=counts["read"] - counts["added"],
        replaced=counts["replaced"],
        other_planes={row.id: plane for row, plane in other_planes.items()},
        unpaired=unpaired,
        notes=notes,
        job=jobs.describe(job) if job else None,
    )


def _base_name(file: _File) -> str:
    return file.name.rpartition("/")[2].lower()


def _asked_plane(row: ImageRow, upload: ImportIn) -> int:
    return row.at(upload.plane if row.id in (upload.image_id, upload.open_image_id) else None).plane


@contextmanager
def _received(upload: ImportIn) -> Iterator[tuple[list[_File], bool]]:
    """The uploaded files with the content of zips in their place, and whether there were any."""
    received, was_zipped = [], False
    with ExitStack() as stack:
        folder = Path(stack.enter_context(workspace().scratch_folder()))
        for file in upload.file:
            name, path = file.filename or "", stack.enter_context(files.received(file.stream, folder))
            with refusing_as(name):
                members = zip_bundles.unpack(path, folder)
            was_zipped |= members is not None
            received += [_File(*each) for each in (members or {name: path}).items()]
        yield received, was_zipped


def _store(
    project: Project, read: dict[ImageRow, dict[int, list[Annotation]]], *, replace: bool
) -> Counter[str]:
    """Join what was read for each plane to what is there, as one step, and count what happened."""
    counts, batch = Counter[str](), history.new_id()
    proposed = {
        (row, plane): _proposed_now(row.at(plane))
        for row, planes in read.items()
        for plane, imported in planes.items()
        if any(each.origin == "proposed" for each in imported)
    }
    with writing():
        taken = iter(
            classes.take_in(project.id, [each for planes in read.values() for each in planes.values()])
        )
        read = {row: {plane: next(taken) for plane in planes} for row, planes in read.items()}
        for row, planes in read.items():
            new: dict[str, annotations.State | None] = {}
            for plane, shapes in planes.items():
                added, gone = join(
                    annotations.load(row.at(plane)),
                    shapes,
                    pixels.open_image(row.at(plane)),
                    replace=replace,
                    proposed=proposed.get((row, plane), []),
                )
                new |= dict.fromkeys(gone) | {history.new_id(): annotations.state_of(each) for each in added}
                rough = sum(each.is_rough for each in added)
                counts.update(read=len(shapes), added=len(added), replaced=len(gone), rough=rough)
            history.record(row, new, "Import", batch=batch)
        project.images_revision += 1
    return counts


def _proposed_now(row: ImagePlane) -> list[Annotation]:
    """The model's proposals, if it has made them. Their own export must not freeze them."""
    version = models.current(row.project_id)
    return list(results.proposals(row, version).values()) if results.is_ready(row, version) else []


def _pair_all(
    received: list[_File], rows: list[ImageRow]
) -> tuple[list[tuple[ImageRow, _File]], list[str], list[str]]:
    """The file of each image or plane, the names of those that are for none, and notes on the rest."""
    by_key = {stem: row for row, stem in exports.stems_of(rows).items()}
    paths = {key: row.full_name for key, row in by_key.items()}
    originals = {row.sha256 for row in rows}
    offered = {file.name: file.path for file in received if digest(file.path) not in originals}
    notes = [
        f"{file.name}: left out, as it is the image itself." for file in received if file.name not in offered
    ]
    try:
        paired = pair(paths, offered)
    except Ambiguous as error:
        raise InputError(f"{error}: open the image and import it there") from error
    inner = {target: own for target, name in paired.items() if (own := inner_name(name)) in offered}
    taken, unpaired = {*paired.values(), *inner.values()}, []
    others = {name: path for name, path in offered.items() if name not in taken}
    for name, targets in images_for(paths, others).items():
        if rival := next((target for target in targets if target in paired), None):
            notes.append(f"{name}: left out, as {paired[rival]} is for {paths[rival.image]}.")
        else:
            unpaired.append(name)
    if unpaired and not paired:
        raise InputError(why_unpaired(unpaired[0], offered[unpaired[0]]))
    chosen = [*paired.items(), *inner.items()]
    pairs = [(by_key[key], _File(name, offered[name], plane)) for (key, plane), name in chosen if name]
    return pairs, unpaired, notes
