"""Everything that a workspace remembers. Ids are never used twice, so caches can be keyed by them."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    String,
    TypeDecorator,
    UniqueConstraint,
    func,
    select,
)
from sqlalchemy.orm import Mapped, column_property, mapped_column

from edgewise.errors import InputError
from edgewise.image import MAX_PROJECTION
from edgewise.linking.page_axis import Pages

from .database import Base

_NEW_IDS = {"sqlite_autoincrement": True}


def now() -> datetime:
    """Return the present time in UTC."""
    return datetime.now(UTC)


class Moment(TypeDecorator):
    """A time in UTC. SQLite forgets the zone."""

    impl = DateTime
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        """Return a stored time with its zone."""
        return value and value.replace(tzinfo=UTC)


class _PlaneFacts:
    """What an image's columns say of one of its planes."""

    @property
    def outlines(self: Any) -> int:
        return self.by_plane.get(str(self.plane), {}).get("outlines", 0)

    @property
    def complete(self: Any) -> bool:
        return self.by_plane.get(str(self.plane), {}).get("complete", False)

    @property
    def is_stack(self: Any) -> bool:
        """Whether results cover many planes. A stack that is open on its projection is one flat image."""
        return self.planes > 1 and self.plane != MAX_PROJECTION

    @property
    def shares_scale(self: Any) -> bool:
        """Whether the objects of all planes are taken to be of one size."""
        return self.is_stack and self.pages != "separate"

    @property
    def annotation_plane(self: Any) -> int | None:
        """The plane of what is drawn here. Only in a stack do annotations name one."""
        return self.plane if self.planes > 1 else None


class ImageRow(_PlaneFacts, Base):
    __tablename__ = "image"
    __table_args__ = _NEW_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("project.id"), index=True)
    name: Mapped[str]
    folder: Mapped[str] = mapped_column(default="")
    group: Mapped[str] = mapped_column(default="")
    sha256: Mapped[str]
    width: Mapped[int]
    height: Mapped[int]
    channels: Mapped[int]
    planes: Mapped[int]
    # The default, for requests that name no plane. `display` and `survey` are this plane's.
    plane: Mapped[int] = mapped_column(default=0)
    # Where a flat image's annotations lay when it was last read as a stack, and go if it is again.
    former_plane: Mapped[int] = mapped_column(default=0, server_default="0")
    axes: Mapped[str | None]
    # Which of the file's images this is. None is its only one, or else its largest.
    scene: Mapped[int | None]
    # The user's word on a stack: what its pages are, and how far apart in µm and in seconds.
    pages: Mapped[Pages | None] = mapped_column(String)
    z_spacing: Mapped[float | None]
    time_step: Mapped[float | None]
    info: Mapped[dict[str, Any]] = mapped_column(JSON)
    pixel_size: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    display: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    revision: Mapped[int] = mapped_column(default=0)
    # `outlines` and `complete` of each plane that has annotations, so that listing images reads none.
    by_plane: Mapped[dict[str, dict[str, Any]]] = mapped_column(JSON, default=dict, server_default="{}")
    # These three sum up those on all planes, to hold them within the limits.
    shapes: Mapped[int] = mapped_column(default=0)
    vertices: Mapped[int] = mapped_column(default=0)
    length: Mapped[float] = mapped_column(default=0)
    survey: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    deleted_at: Mapped[datetime | None] = mapped_column(Moment)

    @property
    def full_name(self) -> str:
        """Return the name with its folder."""
        return f"{self.folder}/{self.name}" if self.folder else self.name

    @property
    def default_plane(self) -> int:
        """Return the plane of requests that name none."""
        return self.plane

    @property
    def annotated_planes(self) -> list[int]:
        """Return the planes that have annotations, in order."""
        return sorted(map(int, self.by_plane))

    @property
    def stack_outlines(self) -> int:
        """Return the number of outlines on all planes."""
        return sum(plane["outlines"] for plane in self.by_plane.values())

    def at(self, plane: int | None) -> "ImagePlane":
        """Return this image on a plane, or its default one for None. A flat image is its own projection."""
        if plane is None or (plane == MAX_PROJECTION and self.planes == 1):
            plane = self.plane
        if not MAX_PROJECTION <= plane < self.planes:
            raise InputError(f"{self.name} has no plane {plane}: its planes are 0 to {self.planes - 1}")
        return ImagePlane(self, plane)

    def covered(self, plane: int | None = None, *, all_planes: bool = False) -> "ImagePlane":
        """Return what a result is of: a stack whole, unless one of its planes is named."""
        shown = self.at(plane)
        return replace(shown, is_whole=shown.is_stack and (all_planes or plane is None))


@dataclass(frozen=True)
class ImagePlane(_PlaneFacts):
    """A read-only view of an image's row on one plane. All that does not depend on the plane is the row's."""

    row: ImageRow
    plane: int
    is_whole: bool = False
    """Whether it stands for all planes of a stack."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.row, name)


OnPlane = ImagePlane | ImageRow
"""An image on one plane. A bare row is on its default one."""


class Project(Base):
    __tablename__ = "project"
    __table_args__ = _NEW_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    hint: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    settings: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    measuring: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    scores: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    # Each is a `ProjectClass`.
    classes: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list, server_default="[]")
    # The latest run of revisions in which only classes changed: the one before it, and its last.
    class_edits: Mapped[list[int] | None] = mapped_column(JSON)
    auto_train: Mapped[bool] = mapped_column(default=True)
    model_id: Mapped[int | None]
    # The uploaded version that training refines.
    base_id: Mapped[int | None]
    revision: Mapped[int] = mapped_column(default=0)
    images_revision: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(Moment, default=now)
    deleted_at: Mapped[datetime | None] = mapped_column(Moment)

    image_count: Mapped[int] = column_property(
        select(func.count(ImageRow.id))
        .where(ImageRow.project_id == id, ImageRow.deleted_at.is_(None))
        .scalar_subquery(),
        deferred=True,
    )
    cover_image_id: Mapped[int | None] = column_property(
        select(func.min(ImageRow.id))
        .where(ImageRow.project_id == id, ImageRow.deleted_at.is_(None))
        .scalar_subquery(),
        deferred=True,
    )


class AnnotationRow(Base):
    """An `edgewise.Annotation`, with its geometry and tracing as WKB."""

    __tablename__ = "annotation"
    __table_args__ = (Index(None, "image_id", "kind", "origin", "plane"), Index(None, "image_id", "order"))

    image_id: Mapped[int] = mapped_column(ForeignKey("image.id"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    order: Mapped[int]
    kind: Mapped[str]
    origin: Mapped[str]
    class_id: Mapped[int | None]
    name: Mapped[str | None]
    plane: Mapped[int | None]
    zoom: Mapped[float | None]
    band: Mapped[float | None]
    # How many tracings the snapper had learned from when it placed this one; -1 if its settings have changed.
    snapped_with: Mapped[int | None]
    geometry: Mapped[bytes]
    tracing: Mapped[bytes | None]
    baseline: Mapped[str | None]
    to_plane: Mapped[int | None]
    # Of an imported proposal.
    doubt: Mapped[float | None]
    class_doubt: Mapped[float | None]


class Step(Base):
    """One entry of an image's history.

    `other` maps the id of each annotation that it touched to the state on the other side of the step, or to
    null where there is none. Undo and redo both swap that with the present state.
    """

    __tablename__ = "step"
    __table_args__ = (UniqueConstraint("image_id", "change_id"), Index(None, "image_id", "state"), _NEW_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("image.id"))
    change_id: Mapped[str]
    # Shared by the steps of one action on many images.
    batch: Mapped[str | None] = mapped_column(index=True)
    label: Mapped[str]
    # "done"; "undone"; "dropped": undone before a later edit; "spent": kept only to recognise a retry.
    state: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(Moment, default=now)
    other: Mapped[dict[str, Any]] = mapped_column(JSON, deferred=True)


class ModelVersion(Base):
    __tablename__ = "model_version"
    __table_args__ = _NEW_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("project.id"), index=True)
    number: Mapped[int]
    name: Mapped[str | None]
    quick: Mapped[bool]
    uploaded: Mapped[bool] = mapped_column(default=False)
    exported: Mapped[bool] = mapped_column(default=False)
    sha256: Mapped[str]
    # The hash of an earlier version's file that finds the same objects, and differs only in their classes.
    finds_as: Mapped[str | None]
    # The project's ids of the classes, by the names that they have in the file.
    class_ids: Mapped[dict[str, int]] = mapped_column(JSON, default=dict, server_default="{}")
    fingerprint: Mapped[str]
    revision: Mapped[int | None]
    outlines: Mapped[int] = mapped_column(default=0)
    description: Mapped[dict[str, Any]] = mapped_column(JSON)
    scores: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(Moment, default=now)


class Job(Base):
    __tablename__ = "job"
    __table_args__ = _NEW_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("project.id"), index=True)
    kind: Mapped[str]
    arguments: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    state: Mapped[str] = mapped_column(default="queued")
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(Moment, default=now)
