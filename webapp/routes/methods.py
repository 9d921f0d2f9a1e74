"""What the papers' methods show of themselves."""

from apiflask import APIBlueprint

from edgewise.settings import described_settings

from ..schemas.methods import ComponentOut, ComponentsQuery, ImportanceOut, SettingOut
from ..services import images, models
from ..services.learning import methods

bp = APIBlueprint("methods", __name__)


@bp.get("/settings")
@bp.output(list[SettingOut])
def list_settings() -> list[SettingOut]:
    """Return every setting that a project can have, with its choices, limits and default."""
    return [SettingOut(**each) for each in described_settings()]


@bp.get("/models/<int:model_id>/importance")
@bp.output(list[ImportanceOut])
def read_importance(model_id: int) -> list[ImportanceOut]:
    """Return how much each feature counts in a model."""
    return methods.importance(models.get(model_id))


@bp.get("/images/<int:image_id>/components")
@bp.input(ComponentsQuery, location="query", arg_name="query")
@bp.output(list[ComponentOut])
def read_components(image_id: int, query: ComponentsQuery) -> list[ComponentOut]:
    """Return an area of an image and its outlines, decomposed by one of OD-MoE's filter banks."""
    return methods.components(images.get_plane(image_id, query.plane), query)
