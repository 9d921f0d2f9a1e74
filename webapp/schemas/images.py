"""Images, and how they are shown."""

from datetime import datetime
from typing import Annotated, Any

from apiflask.fields import UploadFile
from pydantic import AfterValidator, Field

from edgewise import image
from edgewise.image import display
from edgewise.linking.page_axis import Pages
from edgewise.units import named_unit

from .base import FileIn, ImageIds, In, Name, Out, PlaneQuery, Text

Axes = Annotated[str, Field(pattern="^[A-Za-z]{2,8}$")]
Spacing = Annotated[float, Field(ge=1e-12, le=1e12)]


class ImageIn(FileIn):
    folder: Text = Field("", description="The folder it came from, with slashes. It is the first group.")
    members: UploadFile | None = Field(
        None,
        description="For an OME-Zarr folder: a JSON list of each file's [path, size]. "
        "`file` is then those files, one after another.",
    )


class PixelSize(In):
    x: float = Field(ge=1e-12, le=1e12)
    y: float = Field(ge=1e-12, le=1e12)
    unit: Annotated[Name, AfterValidator(named_unit)]


class Channel(In):
    low: float = Field(description="The raw value shown as black.")
    high: float = Field(description="The raw value shown in full colour.")
    color: str = Field(pattern="^#[0-9a-fA-F]{6}$")
    visible: bool = True


class ImagePatch(In):
    """Only the fields that are given change. Null puts all but name, group and plane back to the file's."""

    name: Name | None = None
    group: Text | None = None
    plane: int | None = Field(None, ge=-1, description="The default plane. -1 is the maximum projection.")
    axes: Axes | None = None
    pages: Pages | None = Field(
        default=None, description="What a stack's planes are. Null guesses if need be."
    )
    z_spacing: Spacing | None = Field(default=None, description="In µm.")
    time_step: Spacing | None = Field(default=None, description="In seconds.")
    pixel_size: PixelSize | None = None
    display: Annotated[list[Channel], Field(fail_fast=True)] | None = None


class ImagesPatch(ImagePatch):
    image_ids: ImageIds = None
    displays: dict[int, list[Channel]] = Field({}, description="Some images' own `display`, by their ids.")

    def for_image(self, image_id: int) -> ImagePatch:
        """Return the patch for one image, with its own display if it has one."""
        own = self.displays.get(image_id)
        return self if own is None else self.model_copy(update={"display": own})


class ImageOut(Out):
    id: int
    project_id: int
    name: str
    folder: str
    group: str
    width: int
    height: int
    channels: int
    planes: int
    plane: int = Field(description="The plane that `display`, `view_key`, `outlines` and `complete` are of.")
    default_plane: int = Field(description="For requests that name no plane.")
    annotated_planes: list[int]
    stack_outlines: int = Field(description="The outlines on all planes.")
    scene: int | None = Field(description="Which of its file's scenes this is, from 0, if there are several.")
    axes: str | None = Field(description="The user's reading of the file's axes.")
    pages: Pages | None = Field(description="The user's word on what the planes are.")
    z_spacing: float | None = Field(description="The user's, in µm. The file's is in `info`.")
    time_step: float | None = Field(description="The same, in seconds.")
    info: dict[str, Any] = Field(
        description="As `edgewise info` gives it: dtype, min, max, any guess at axes."
    )
    pixel_size: image.PixelSize | None
    display: list[display.Channel]
    tile_size: int
    max_zoom: int = Field(description="The z of full-size tiles. Each z below halves the size.")
    view_key: str = Field(
        description="Changes when tiles would. Add it to their address as ?v= to cache them."
    )
    revision: int
    outlines: int
    complete: bool
    deleted_at: datetime | None


class PositionQuery(PlaneQuery):
    x: float
    y: float


class ValueOut(Out):
    values: list[float | None] = Field(description="One raw value per channel; null where it is not finite.")
