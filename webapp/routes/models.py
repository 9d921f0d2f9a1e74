"""Training, and model versions."""

from apiflask import APIBlueprint
from flask import Response

from ..responses import FILE, download
from ..schemas.base import FileIn
from ..schemas.exports import ModelQuery
from ..schemas.models import ModelOut, ModelPatch
from ..schemas.projects import ProjectOut
from ..schemas.review import AmountIn
from ..services import models, projects
from ..services.learning import training
from ..services.transfer import other_tools
from ..tables import ModelVersion, Project

bp = APIBlueprint("models", __name__)


@bp.post("/projects/<int:project_id>/train")
@bp.output(ProjectOut, status_code=202)
def train(project_id: int) -> Project:
    """Train now if the model is out of date, and after every change from now on."""
    training.restart(projects.get(project_id))
    return projects.get(project_id)


@bp.delete("/projects/<int:project_id>/base")
@bp.output(ProjectOut, status_code=202)
def start_afresh(project_id: int) -> Project:
    """Train from the project's outlines alone, and no longer on top of an uploaded model."""
    training.restart(projects.get(project_id), afresh=True)
    return projects.get(project_id)


@bp.get("/projects/<int:project_id>/model")
@bp.input(ModelQuery, location="query", arg_name="query")
@bp.output(FILE, content_type="application/octet-stream")
def download_final_model(project_id: int, query: ModelQuery) -> Response:
    """Download the full model of the present annotations, waiting for it if need be."""
    return download(*other_tools.model_file(projects.get(project_id), query.format))


@bp.put("/projects/<int:project_id>/model/amount")
@bp.input(AmountIn, arg_name="wanted")
@bp.output(ModelOut)
def set_amount(project_id: int, wanted: AmountIn) -> ModelVersion:
    """Have the model find more or fewer objects. Later versions keep the amount."""
    return models.set_amount(projects.get(project_id), wanted.amount)


@bp.get("/projects/<int:project_id>/models")
@bp.output(list[ModelOut])
def list_models(project_id: int) -> list[ModelVersion]:
    """List a project's model versions, newest first."""
    return models.listing(projects.get(project_id))


@bp.post("/projects/<int:project_id>/models")
@bp.input(FileIn, location="files", arg_name="upload")
@bp.output(ModelOut, status_code=201)
def upload_model(project_id: int, upload: FileIn) -> ModelVersion:
    """Use a model file in this project. Training pauses, and refines that model when it is resumed."""
    return models.upload(projects.get(project_id), upload.file.stream, upload.file.filename or "")


@bp.patch("/models/<int:model_id>")
@bp.input(ModelPatch, arg_name="patch")
@bp.output(ModelOut)
def name_model(model_id: int, patch: ModelPatch) -> ModelVersion:
    """Name a version, which keeps it."""
    return models.rename(model_id, patch.name)


@bp.post("/models/<int:model_id>/restore")
@bp.output(ModelOut)
def restore_model(model_id: int) -> ModelVersion:
    """Make a version the current one. Training pauses."""
    return models.restore(model_id)


@bp.get("/models/<int:model_id>/file")
@bp.output(FILE, content_type="application/octet-stream")
def download_model(model_id: int) -> Response:
    """Download a version, which keeps it."""
    return download(*models.export(model_id))
