"""Sample projects that need no download: one for each kind of image, so that each model makes sense."""

import io
from collections.abc import Sequence

import numpy as np
import PIL.Image
import shapely
import skimage.data
import tifffile
from sqlalchemy import select

from edgewise import synthetic

from ..database import db, writing
from ..tables import ImageRow, Project, Step
from . import images, projects

_SHAPE = (480, 640)
_STAINS = ("#c8d4f0", "#1c3c58")  # Quiet colours, so that outlines stand out.
_A_COIN = shapely.Point(213, 193).buffer(26)


def prepare() -> str | None:
    """Fill a new workspace with the samples. Return the view to open: where the user left off."""
    with writing():
        if not db.session.scalar(select(Project.id).limit(1)):
            _add_samples()
    row = db.session.scalar(
        select(ImageRow)
        .join(Project)
        .outerjoin(Step)
        .where(Project.deleted_at.is_(None), ImageRow.deleted_at.is_(None))
        .order_by(Step.id.desc(), Project.id.desc(), ImageRow.id)
        .limit(1)
    )
    return f"#/projects/{row.project_id}/images/{row.id}" if row else None


def _add_samples() -> None:
    """Add the sample projects. The last one is listed first, and opens."""
    _add("Gravel (photograph)", {"gravel.png": _png(skimage.data.gravel())})
    _add("Coins (photograph)", {"coins.png": _png(skimage.data.coins())}, _A_COIN)
    grains = [synthetic.grains(_SHAPE, seed, diameter=55) for seed in range(2)]
    _add_generated("Metal grains (generated)", "steel", grains, 0.5, "um")
    pebbles = [synthetic.pebbles(_SHAPE, seed, diameter=42) for seed in range(2)]
    _add_generated("Pebbles (generated)", "beach", pebbles, 0.8, "mm")
    nuclei = [synthetic.cells(_SHAPE, seed, diameter=38, channels=2, dtype=np.uint16) for seed in range(3)]
    for row in _add_generated("Nuclei (generated)", "well", nuclei, 0.325, "um"):
        row.display = [
            channel | {"color": color} for channel, color in zip(row.display, _STAINS, strict=True)
        ]


def _add_generated(
    name: str, stem: str, scenes: Sequence[tuple[np.ndarray, np.ndarray]], pixel_size: float, unit: str
) -> list[ImageRow]:
    files = {f"{stem}-{n}.tif": _tiff(pixels, pixel_size, unit) for n, (pixels, _) in enumerate(scenes, 1)}
    middle = shapely.Point(_SHAPE[1] / 2, _SHAPE[0] / 2)
    shapes = [tracing.geometry for tracing in synthetic.rough_tracings(scenes[0][1], 20, wobble=1)]
    central = sorted(shapes, key=middle.distance)[:4]
    return _add(name, files, max(central, key=shapely.area))


def _add(name: str, files: dict[str, bytes], first_stroke: shapely.Geometry | None = None) -> list[ImageRow]:
    project = projects.create(name)
    rows = [images.add(project, io.BytesIO(data), file_name) for file_name, data in files.items()]
    if first_stroke:
        points = shapely.get_coordinates(first_stroke).round(1).tolist()
        project.hint = {"image_id": rows[0].id, "points": points}
    return rows


def _png(pixels: np.ndarray) -> bytes:
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _tiff(pixels: np.ndarray, pixel_size: float, unit: str) -> bytes:
    """A TIFF as ImageJ writes it, which keeps colours together and stains apart."""
    if pixels.ndim == 3 and pixels.dtype != np.uint8:
        pixels = np.moveaxis(pixels, 2, 0)
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, imagej=True, resolution=(1 / pixel_size,) * 2, metadata={"unit": unit})
    return file.getvalue()
