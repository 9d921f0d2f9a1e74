"""A model's feature importance, and OD-MoE's view of an image."""

import base64

import imagecodecs
import numpy as np

from edgewise.image.contrast import Contrast
from edgewise.image.scaled_window import ScaledWindow
from edgewise.papers.od_moe.decomposition import separated
from edgewise.papers.od_moe.filter_banks import REACH, filter_bank

from ...schemas.methods import ComponentOut, ComponentsQuery, ImportanceOut
from ...tables import ModelVersion, OnPlane
from .. import models, projects
from ..annotating import annotations
from ..imaging import pixels

_HALF_SIDE = 80


def importance(version: ModelVersion) -> list[ImportanceOut]:
    """Return each feature's share in a model's decisions, the largest first."""
    shares = sorted(models.load(version).detector.importance().items(), key=lambda item: -item[1])
    return [ImportanceOut(feature=feature, share=share) for feature, share in shares]


def components(row: OnPlane, query: ComponentsQuery) -> list[ComponentOut]:
    """Return pictures of an area and of its outlines, whole and by scale, at the model's working size."""
    project, image = projects.get(row.project_id), pixels.open_image(row)
    version = models.current(project.id)
    downscale = models.load(version).suited_to(image).downscale if version else 1.0
    # The area slides so as to stay on the image, or is centred on one that is smaller.
    size = np.array([image.width, image.height])
    inset = np.minimum(_HALF_SIDE * downscale, size / 2)
    x, y = np.clip((query.x, query.y), inset, size - inset)
    window = ScaledWindow.around((x, y, x, y), downscale, _HALF_SIDE + REACH)
    outlines = [each.geometry for each in annotations.load(row).values() if each.is_outline]
    source = Contrast.fit([image], projects.settings_of(project).channels).stretch(image)
    planes = [source.read(window).mean(2), separated(window.rasterize(outlines)).astype(np.float32)]

    bank = filter_bank(query.bank)
    shown = bank.across_scales(query.orientation, odd=query.odd)
    columns = []
    for plane in planes:
        *responses, rest = bank.decompose(plane)[shown]
        stretched = [0.5 + response / (2 * np.abs(response).max() + 1e-4) for response in responses]
        columns.append([_data_url(each) for each in (plane[REACH:-REACH, REACH:-REACH], *stretched, rest)])
    names = ["whole", *(bank.component_bands[index] for index in shown)]
    return [ComponentOut(name=name, image=a, labels=b) for name, a, b in zip(names, *columns, strict=True)]


def _data_url(plane: np.ndarray) -> str:
    png = imagecodecs.png_encode((255 * plane.clip(0, 1)).round().astype(np.uint8))
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
