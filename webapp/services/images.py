"""A project's images: adding, describing, changing and deleting them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import IO, Any

from sqlalchemy import select

from edgewise.errors import InputError
from edgewise.formats.images import reading as image_files
from edgewise.formats.images.scenes import scene_name
from edgewise.image import MAX_PROJECTION, Image, display

from .. import files
from ..database import db, writing
from ..errors import NotFound
from ..schemas.images import ImageOut, ImagePatch
from ..state import alone
from ..tables import ImagePlane, ImageRow, OnPlane, Project, now
from ..workspace import workspace
from . import projects
from .annotating import annotations
from .imaging import pixels, pyramid


def get(image_id: int, *, even_deleted: bool = False) -> ImageRow:
    """Return an image's row, freshly read, or raise `NotFound`."""
    row = db.session.get(ImageRow, image_id, populate_existing=True)
    if row is None or (row.deleted_at and not even_deleted):
        raise NotFound(f"there is no image {image_id}, or it has been deleted")
    projects.get(row.project_id)
    return row


def get_plane(image_id: int, plane: int | None) -> ImagePlane:
    """Return an image on a plane, or on its default one for None."""
    return get(image_id).at(plane)


def listing(project: Project, *, deleted: bool = False) -> list[ImageRow]:
    """Return a project's images by folder and name, with "2" before "10"."""
    query = select(ImageRow).where(
        ImageRow.project_id == project.id, ImageRow.deleted_at.is_not(None) == deleted
    )
    rows = db.session.scalars(query.execution_options(populate_existing=True))
    return sorted(rows, key=lambda row: (_natural(row.folder), _natural(row.name), row.id))


def chosen(project: Project, image_ids: Sequence[int] | None) -> list[ImageRow]:
    """Return the project's images with these ids, or all of them for None."""
    rows = listing(project)
    if image_ids is None:
        return rows
    wanted = set(image_ids)
    if unknown := wanted - {row.id for row in rows}:
        raise NotFound(f"the project has no image {min(unknown)}")
    return [row for row in rows if row.id in wanted]


def describe(row: OnPlane) -> ImageOut:
    """Return an image's facts and state, as the API gives them."""
    tiles = {"tile_size": pyramid.SIZE, "max_zoom": pyramid.max_zoom(row), "view_key": pyramid.view_key(row)}
    return ImageOut.of(row, display=pixels.display_of(row), **tiles)


def add(
    project: Project, stream: IO[bytes], name: str, folder: str = "", members: IO[bytes] | None = None
) -> ImageRow:
    """Store an image file, with a row for each of its scenes, and return the first.

    The same file under the same name again gives the images that are already there. With `members`, the
    stream is a folder, as `files.received_folder` takes it.
    """
    *parents, name = re.split(r"[/\\]", f"{folder}/{name}")
    name, folder = name.strip()[-255:] or "image", "/".join(filter(None, parents))
    store = workspace().images
    with files.received_folder(stream, members, store) if members else files.received(stream, store) as path:
        scenes = {}
        for scene in image_files.scene_numbers(path, name):
            its_name = name if scene is None else scene_name(name, scene)[-255:]
            try:
                image = image_files.read_image(path, name=its_name, scene=scene)
                scenes[its_name, scene] = facts(image)
            except InputError as error:  # Damage that shows only in the pixels names the scratch file.
                raise InputError(str(error).replace(path.name, its_name)) from error
        with alone("image files"):
            file = {"project_id": project.id, "folder": folder, "sha256": files.keep(path)}
            with writing():
                rows = [
                    _row(project, file | {"name": its_name, "scene": scene}, known)
                    for (its_name, scene), known in scenes.items()
                ]
    if project.image_count == 1 and not rows[-1].axes:  # The page opens a project's first image at once.
        pixels.adopt(rows[-1], image)
    return rows[0]


def _row(project: Project, identity: dict[str, Any], known: dict[str, Any]) -> ImageRow:
    """The image with this identity, which is added if need be."""
    row = db.session.scalar(select(ImageRow).filter_by(**identity, deleted_at=None))
    if row is None:
        row = ImageRow(**identity, **known, group=identity["folder"], pixel_size=known["info"]["pixel_size"])
        db.session.add(row)
        project.images_revision += 1
        db.session.flush()
    return row


def update(patches: Mapping[ImagePlane, ImagePatch]) -> None:
    """Change all of these images, which are of one project, or none. A display is meant for their planes."""
    if not (rows := list(patches)):
        return
    columns = [_changed_columns(row, patch) for row, patch in patches.items()]
    with writing():
        project = projects.get(rows[0].project_id)
        listing(project)  # Refreshes every row with one query.
        for row, changed in zip(rows, columns, strict=True):
            _set_columns(project, row.row, changed)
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
    """Return the columns that follow from the file and the reading of its axes."""
    return {
        "width": image.width,
        "height": image.height,
        "channels": image.channels,
        "planes": image.planes,
        "info": image_files.describe(image),
        "display": [asdict(channel) for channel in display.default_channels(image)],
    }


def _changed_columns(shown: ImagePlane, patch: ImagePatch) -> dict[str, Any]:
    row, given = shown.row, patch.model_dump(include=patch.model_fields_set & ImagePatch.model_fields.keys())
    changed = {name: value for name, value in given.items() if value is not None}
    changed |= {name: given[name] for name in given.keys() & {"pages", "z_spacing", "time_step"}}
    if "pixel_size" in given and patch.pixel_size is None:
        changed["pixel_size"] = row.info["pixel_size"]
    if given.get("axes", row.axes) != row.axes:
        changed = _read_with_axes(row, patch) | {name: changed[name] for name in changed.keys() - {"plane"}}
    channels = changed.get("channels", row.channels)
    if patch.display is not None and len(patch.display) != channels:
        raise InputError(f"{row.name} has {channels} channels, but the display gives {len(patch.display)}")
    if "planes" not in changed and given.keys() & {"plane", "display"}:
        default = row.at(patch.plane)
        if patch.display is not None:
            wanted = [display.Channel(**channel) for channel in given["display"]]
            stored = pixels.carry_display(wanted, shown if patch.plane is None else default, default)
        else:
            stored = pixels.automatic_display(default) if "display" in given else pixels.display_of(default)
        changed |= {"plane": default.plane, "display": [asdict(channel) for channel in stored]}
    return changed


def _read_with_axes(row: ImageRow, patch: ImagePatch) -> dict[str, Any]:
    """The columns for other axes. Unless told otherwise, the image opens where its annotations are."""
    image = image_files.read_image(pixels.path_of(row), axes=patch.axes, name=row.name, scene=row.scene)
    annotated = row.annotated_planes if row.planes > 1 else [row.former_plane] * bool(row.shapes)
    plane = patch.plane
    if plane is None:
        plane = min([*annotated, image.planes - 1]) if annotated and image.planes > 1 else 0
    if plane == MAX_PROJECTION and image.planes == 1:
        plane = 0
    return facts(image.at_plane(plane)) | {"axes": patch.axes, "plane": plane, "pages": None}


def _set_columns(project: Project, row: ImageRow, changed: dict[str, Any]) -> None:
    if "planes" in changed and row.shapes:
        _check_annotations_fit(row, changed)
        if row.planes > 1:
            row.former_plane = row.annotated_planes[0] if changed["planes"] == 1 else 0
    before, default_plane = pixels.key(row.at(0)), row.plane
    for name, value in changed.items():
        setattr(row, name, value)
    if "planes" in changed and row.shapes:  # Storing them again gives them a plane, or takes it away.
        annotations.store(row, annotations.states(row, annotations.revisions(row, all_planes=True)))
    if pixels.key(row.at(0)) != before:  # The model sees something else, whatever the plane.
        row.revision += 1
        project.revision += bool(row.shapes)
    if changed.keys() & {"axes", "pixel_size"} or row.plane != default_plane:
        row.survey = None


def _check_annotations_fit(row: ImageRow, known: dict[str, Any]) -> None:
    resized = (known["width"], known["height"]) != (row.width, row.height)
    merged = known["planes"] == 1 and len(row.annotated_planes) > 1
    if resized or merged or max(row.annotated_planes) >= known["planes"]:
        raise InputError(f"the annotations on {row.name} would not fit those axes: delete them first")


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
