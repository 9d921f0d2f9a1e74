"""A whole project as one zip file that another workspace imports. The bin and the undo history stay behind.

    project.json             the manifest: see `webapp/schemas/archive.py`
    images/SHA256            the original files
    annotations/N.geojson    the annotations of the manifest's Nth image, on all its planes
    models/SHA256            the model files

No name from an archive becomes a path, and each member is read and checked as an upload of its kind is.
"""

import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, ValidationError

from edgewise import limits
from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations.reading import import_annotations
from edgewise.formats.files import decoding, digest, scratch
from edgewise.formats.images.reading import read_image
from edgewise.formats.model_file import MAX_BYTES as MAX_MODEL_BYTES
from edgewise.formats.result_files import write_annotations
from edgewise.measuring.options import MeasuringOptions
from edgewise.model import Model, load_model
from edgewise.runtime.progress import Progress

from ... import files
from ...database import db, writing
from ...schemas.archive import VERSION, ArchivedImage, ArchivedModel, ArchivedScore, Header, Manifest
from ...state import alone
from ...tables import ImageRow, Job, Project
from ...workspace import workspace
from .. import classes, images, jobs, models, projects
from ..annotating import annotations, history
from ..imaging import calibration, pixels
from ..measuring import measure

MAX_BYTES = limits.MAX_IMAGE_BYTES
"""Unpacked. An archive is one upload, so it has the limit of one."""

_MANIFEST = "project.json"
_MAX_MANIFEST_BYTES = 64 * 2**20


def start(project: Project) -> Job:
    """Queue the job that packs a project into one file, and return it."""
    return jobs.submit(project, "archive")


@jobs.handler("archive")
def _run(job: Job, progress: Progress) -> dict[str, Any]:
    return classes.under_steady_names(job.project_id, lambda: _pack(job, progress))[0]


def _pack(job: Job, progress: Progress) -> dict[str, Any]:
    project = projects.get(job.project_id)
    revision, rows = project.revision, images.listing(project)
    originals = {f"images/{row.sha256}": pixels.path_of(row) for row in rows}
    size = sum(original.stat().st_size for original in originals.values() if original.exists())
    limits.check(size, MAX_BYTES, "bytes of images for one archive")
    with (
        jobs.writing_output(job) as partial,
        zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive,
    ):
        for number, row in enumerate(rows):
            image = pixels.open_image(row)
            if original := originals.pop(f"images/{row.sha256}", None):
                archive.write(original, f"images/{row.sha256}")
            if drawn := list(annotations.load(row, all_planes=True).values()):
                with scratch(workspace().root, ".geojson") as geojson:
                    write_annotations(geojson, drawn, image)
                    archive.write(geojson, f"annotations/{number}.geojson", zipfile.ZIP_DEFLATED, 1)
            progress((number + 1) / len(rows))
        with alone("model files"):
            manifest = _describe(projects.get(project.id), rows, revision)
            written = set(archive.namelist())
            for number, entry in enumerate(manifest.images):
                entry.annotated = f"annotations/{number}.geojson" in written
            for sha256 in {each.sha256 for each in manifest.models}:
                archive.write(workspace().models / sha256, f"models/{sha256}")
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)
    return {"filename": f"{project.name}.edgewise-project"}


def unpack(stream: IO[bytes]) -> Project:
    """Import an archive as a new project. All of it is checked before any of it is kept."""
    with files.received(stream, workspace().root) as path, ExitStack() as stack:
        with decoding("project archive"):
            unpacker = _Unpacker(stack.enter_context(zipfile.ZipFile(path)), stack)
        manifest = unpacker.manifest()
        pictures = [
            unpacker.image(number, entry, manifest.version) for number, entry in enumerate(manifest.images)
        ]
        trained = [unpacker.model(entry) for entry in manifest.models]
        with alone("image files"), alone("model files"):
            unpacker.keep()
            with writing():
                return _store(manifest, pictures, trained)


def _describe(project: Project, rows: list[ImageRow], revision: int) -> Manifest:
    """The project's manifest. `revision` is the project's from before its annotations were read."""
    versions = [version for version in reversed(models.listing(project)) if models.path_of(version).exists()]
    catalogue = classes.of(project.id)
    return Manifest(
        format="edgewise-project",
        version=VERSION,
        name=project.name,
        settings=projects.settings_of(project),
        classes=list(catalogue.classes),
        measuring=measure.choices(project),
        auto_train=project.auto_train,
        scores=[ArchivedScore(**point) for point in project.scores],
        images=[ArchivedImage(**_columns(row, ArchivedImage)) for row in rows],
        models=[
            ArchivedModel(
                **_columns(version, ArchivedModel),
                class_names=catalogue.present_names(version.class_ids),
                current=version.id == project.model_id,
                base=version.id == project.base_id,
                up_to_date=version.revision == revision == project.revision,
            )
            for version in versions
        ],
    )


def _columns(row: object, schema: type[BaseModel]) -> dict[str, Any]:
    return {name: getattr(row, name) for name in schema.model_fields if hasattr(row, name)}


def _store(
    manifest: Manifest, pictures: list[tuple[ImageRow, list[Annotation]]], trained: list[Model]
) -> Project:
    project = projects.create(manifest.name, manifest.settings)
    measuring = manifest.measuring
    # Version 1 wrote its defaults where nothing was chosen.
    if manifest.version == 1 and measuring.options == MeasuringOptions(border="keep"):
        measuring = measuring.model_copy(update={"options": MeasuringOptions()})
    measure.choose(project, measuring)
    project.auto_train = manifest.auto_train
    project.scores = [point.model_dump() for point in manifest.scores]
    ids = classes.adopt(project.id, manifest.classes).ids
    taken = classes.take_in(project.id, [drawn for _, drawn in pictures])
    for (row, _), drawn in zip(pictures, taken, strict=True):
        row.project_id = project.id
        db.session.add(row)
        db.session.flush()
        if drawn:
            annotations.store(row, {history.new_id(): annotations.state_of(each) for each in drawn})
    for entry, model in zip(manifest.models, trained, strict=True):
        columns = entry.model_dump(include={"sha256", "name", "uploaded", "exported", "outlines", "scores"})
        revision = project.revision if entry.up_to_date else None
        version = models.add(project, model, revision=revision, **columns)
        version.class_ids = {then: ids[now] for then, now in entry.class_names.items() if now in ids}
        version.number = entry.number or version.number
        version.created_at = entry.created_at or version.created_at
        if entry.current:
            project.model_id = version.id
        if entry.uploaded and (entry.base or (entry.current and manifest.version == 1)):
            project.base_id = version.id
    return project


class _Unpacker:
    """Copies members to scratch files, which `stack` removes again unless they are kept."""

    def __init__(self, archive: zipfile.ZipFile, stack: ExitStack) -> None:
        self._archive, self._stack = archive, stack
        self._members = {member.filename: member for member in archive.infolist()}
        self._originals: dict[str, Path] = {}
        self._models: dict[str, Model] = {}
        size = sum(member.file_size for member in self._members.values())
        limits.check(size, MAX_BYTES, "bytes in the unpacked archive")
        parsed = sum(each.file_size for name, each in self._members.items() if not name.startswith("images/"))
        limits.check(parsed, limits.MAX_UNPACKED_BYTES, "bytes of annotations and models in the archive")
        if size > shutil.disk_usage(workspace().root).free:
            raise InputError(f"the archive needs {size / 2**20:,.0f} MB, and the disk has less free")

    def manifest(self) -> Manifest:
        text = self._unpack(_MANIFEST, workspace().root, _MAX_MANIFEST_BYTES).read_bytes()
        limits.check_json(text)
        try:
            if Header.model_validate_json(text).version > VERSION:
                raise InputError("the archive is from a newer Edgewise: upgrade to open it")
            return Manifest.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"the archive's {_MANIFEST} is damaged at {first['loc']}: {first['msg']}"
            ) from error

    def image(self, number: int, entry: ArchivedImage, version: int) -> tuple[ImageRow, list[Annotation]]:
        original = self._original(f"images/{entry.sha256}", workspace().images, limits.MAX_IMAGE_BYTES)
        image = read_image(original, plane=entry.plane, axes=entry.axes, name=entry.name, scene=entry.scene)
        if len(entry.display) != image.channels:
            raise InputError(f"the archive's display settings do not fit {entry.name}")
        row = ImageRow(**images.facts(image) | entry.model_dump(exclude={"annotated"}))
        if version == 1:
            calibration.renew_archived(row, original)
        if (name := f"annotations/{number}.geojson") not in self._members and not entry.annotated:
            return row, []
        geojson = self._unpack(name, workspace().root, limits.MAX_ANNOTATION_BYTES)
        drawn = import_annotations(geojson, image, name=f"the annotations of {entry.name}").annotations
        return row, drawn

    def model(self, entry: ArchivedModel) -> Model:
        if entry.sha256 not in self._models:
            original = self._original(f"models/{entry.sha256}", workspace().models, MAX_MODEL_BYTES)
            self._models[entry.sha256] = load_model(original)
        return self._models[entry.sha256]

    def keep(self) -> None:
        for original in self._originals.values():
            files.keep(original)

    def _original(self, name: str, folder: Path, limit: int) -> Path:
        """A member that is named after its content."""
        if name not in self._originals:
            self._originals[name] = self._unpack(name, folder, limit)
            if not name.endswith(digest(self._originals[name])):
                raise InputError(f"the archive's {name} has been altered")
        return self._originals[name]

    def _unpack(self, name: str, folder: Path, limit: int) -> Path:
        member = self._members.get(name)
        if member is None:
            raise InputError(f"this is not a whole Edgewise project archive: it has no {name}")
        limits.check(member.file_size, limit, f"bytes in the archive's {name}")
        # Python bounds what one read unpacks only for these two methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"the archive's {name} is compressed in a way that Edgewise does not read")
        with decoding("project archive"), self._archive.open(member) as stream:
            return self._stack.enter_context(files.received(stream, folder))
