"""A project's images: adding, describing, changing and deleting them."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from operator import itemgetter
from typing import IO, Any

from sqlalchemy import func, select

from edgewise import display
from edgewise.errors import InputError
from edgewise.formats import images as image_files
from edgewise.image import MAX_PROJECTION, Image
from webapp import files
from webapp.database import db, writing
from webapp.errors import NotFound
from webapp.schemas.images import ImageOut, ImagePatch
from webapp.services import annotations, pixels, projects, tiles
from webapp.state import alone
from webapp.tables import AnnotationRow, ImageRow, Project, now
from webapp.workspace import workspace

_COLUMNS_OUT = [name for name in ImageOut.model_fields if hasattr(ImageRow, name)]


def get(image_id: int, *, even_deleted: bool = False) -> ImageRow:
    row = db.session.get(ImageRow, image_id, populate_existing=True)
    if row is None or (row.deleted_at and not even_deleted):
        raise NotFound(f"there is no image {image_id}, or it has been deleted")
    projects.get(row.project_id)
    return row


def listing(project: Project, *, deleted: bool = False) -> list[ImageRow]:
    """By folder and name, with "2" before "10"."""
    query = select(ImageRow).where(
        ImageRow.project_id == project.id, ImageRow.deleted_at.is_not(None) == deleted
    )
    rows = db.session.scalars(query.execution_options(populate_existing=True))
    return sorted(rows, key=lambda row: (_natural(row.folder), _natural(row.name), row.id))


def chosen(project: Project, image_ids: Sequence[int] | None) -> list[ImageRow]:
    """The project's images with these ids, or all of them for None."""
    rows = listing(project)
    if image_ids is None:
        return rows
    wanted = set(image_ids)
    if unknown := wanted - {row.id for row in rows}:
        raise NotFound(f"the project has no image {min(unknown)}")
    return [row for row in rows if row.id in wanted]


def describe(row: ImageRow) -> ImageOut:
    columns = {name: getattr(row, name) for name in _COLUMNS_OUT}
    return ImageOut(
        **columns, tile_size=tiles.SIZE, max_zoom=tiles.max_zoom(row), view_key=tiles.view_key(row)
    )


def add(project: Project, stream: IO[bytes], name: str, folder: str = "") -> ImageRow:
    """Store an image file. The same file under the same name again gives the image that is already there."""
    *parents, name = re.split(r"[/\\]", f"{folder}/{name}")
    name, folder = name.strip()[-255:] or "image", "/".join(filter(None, parents))
    with files.received(stream, workspace().images) as path:
        known = facts(image_files.read_image(path, name=name))
        with alone("image files"):
            identity = {"project_id": project.id, "name": name, "folder": folder, "sha256": files.keep(path)}
            with writing():
                row = db.session.scalar(select(ImageRow).filter_by(**identity, deleted_at=None))
                if row is None:
                    row = ImageRow(**identity, **known, group=folder, pixel_size=known["info"]["pixel_size"])
                    db.session.add(row)
                    project.images_revision += 1
                    db.session.flush()
    return row


def update(rows: Sequence[ImageRow], patch: ImagePatch) -> None:
    """Change all of these images, which are of one project, or none."""
    if not rows:
        return
    columns = [_changed_columns(row, patch) for row in rows]
    with writing():
        project = projects.get(rows[0].project_id)
        listing(project)  # Refreshes every row with one query.
        for row, changed in zip(rows, columns, strict=True):
            _set_columns(project, row, changed)
        project.images_revision += 1


def set_deleted(row: ImageRow, deleted: bool) -> None:
    """Move an image to the bin or back. The model does not learn from the bin."""
    with writing():
        project = projects.get(row.project_id)
        row.deleted_at = now() if deleted else None
        project.images_revision += 1
        if row.revision:
            project.revision += 1


def facts(image: Image) -> dict[str, Any]:
    """The columns that follow from the file and the reading of its axes."""
    return {
        "width": image.width,
        "height": image.height,
        "channels": image.channels,
        "planes": image.planes,
        "info": image_files.describe(image),
        "display": _default_display(image),
    }


def _default_display(image: Image) -> list[dict[str, Any]]:
    return [asdict(channel) for channel in display.default_channels(image)]


def _changed_columns(row: ImageRow, patch: ImagePatch) -> dict[str, Any]:
    given = patch.model_dump(include=patch.model_fields_set & ImagePatch.model_fields.keys())
    changed = {name: value for name, value in given.items() if value is not None}
    if given.get("axes", row.axes) != row.axes:
        image = image_files.read_image(pixels.path_of(row), axes=patch.axes, name=row.name)
        changed = facts(image) | {"axes": patch.axes, "plane": 0} | changed
    planes, channels = changed.get("planes", row.planes), changed.get("channels", row.channels)
    if planes == 1 and patch.plane == MAX_PROJECTION:
        changed["plane"] = 0
    if changed.get("plane", 0) >= planes:
        raise InputError(f"{row.name} has no plane {patch.plane}: its planes are 0 to {planes - 1}")
    if patch.display is not None and len(patch.display) != channels:
        raise InputError(f"{row.name} has {channels} channels, but the display gives {len(patch.display)}")
    if "pixel_size" in given and patch.pixel_size is None:
        changed["pixel_size"] = row.info["pixel_size"]
    if "display" not in changed and ("display" in given or changed.get("plane", row.plane) != row.plane):
        default = _default_display(pixels.open_image(row).at_plane(changed.get("plane")))
        changed["display"] = default if "display" in given else _with_ranges(row, default)
    return changed


def _with_ranges(row: ImageRow, new: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An image's display with the ranges of another plane, except where the user has set one."""
    ends = itemgetter("low", "high")
    return [
        shown | {"low": other["low"], "high": other["high"]} if ends(shown) == ends(default) else shown
        for shown, default, other in zip(
            row.display, _default_display(pixels.open_image(row)), new, strict=True
        )
    ]


def _set_columns(project: Project, row: ImageRow, changed: dict[str, Any]) -> None:
    if "planes" in changed and row.revision:
        _check_annotations_fit(row, changed)
        project.revision += 1
    before = pixels.key(row)
    for name, value in changed.items():
        setattr(row, name, value)
    if "planes" in changed and row.shapes:  # Storing them again gives them a plane, or takes it away.
        annotations.store(row, annotations.states(row, annotations.revisions(row, all_planes=True)))
    if pixels.key(row) != before:
        row.revision += 1
        row.survey = None
        annotations.sum_up(row)


def _check_annotations_fit(row: ImageRow, known: dict[str, Any]) -> None:
    query = select(func.count(), func.max(AnnotationRow.plane)).where(AnnotationRow.image_id == row.id)
    count, last_plane = db.session.execute(query).one()
    resized = (known["width"], known["height"]) != (row.width, row.height)
    if count and (resized or (last_plane or 0) >= known["planes"]):
        raise InputError(f"the annotations on {row.name} would not fit those axes: delete them first")


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
