"""A project's model versions: their files, which is current, and which are kept."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from sqlalchemy import func, select

from edgewise.class_training import relabelled
from edgewise.errors import InputError
from edgewise.formats.files import scratch
from edgewise.model import Model, load_model
from edgewise.pretrained import weights
from edgewise.stack_segmenting import suited_to_stack

from .. import files
from ..database import db, writing
from ..errors import NotFound
from ..state import alone, memory
from ..tables import Job, ModelVersion, OnPlane, Project
from ..workspace import workspace
from . import classes, jobs, projects
from .imaging import pixels

_KEPT_QUICK = 3
_KEPT_FULL = 5
_MILESTONE_RATIO = 1.25  # Of older full models, one stays each time the outlines have grown by this factor.


def get(version_id: int, project_id: int | None = None) -> ModelVersion:
    """Return a version, of this project if one is named, or raise `NotFound`."""
    version = db.session.get(ModelVersion, version_id)
    if version is None or project_id not in (None, version.project_id):
        raise NotFound(f"there is no model {version_id}: a newer one may have replaced it")
    return version


def listing(project: Project) -> list[ModelVersion]:
    """Return a project's versions, newest first."""
    query = select(ModelVersion).filter_by(project_id=project.id).order_by(ModelVersion.id.desc())
    return list(db.session.scalars(query))


def current(project_id: int) -> ModelVersion | None:
    """Return the version that a project uses, if it has one."""
    in_use = select(Project.model_id).filter_by(id=project_id).scalar_subquery()
    return db.session.scalar(select(ModelVersion).where(ModelVersion.id == in_use))


def lacks_weights(version: ModelVersion) -> bool:
    """Return whether a version needs SAM's weights, and this machine does not have them."""
    return version.description.get("pretrained") == "used" and not weights.is_here()


def base_of(project: Project) -> Model | None:
    """Return the uploaded model that a project's training refines, if there is one."""
    return load_to_refine(get(project.base_id)) if project.base_id else None


def set_base(project: Project, version: ModelVersion | None) -> None:
    """Let training refine an uploaded version, or none. A change outdates all models. Needs `writing()`."""
    if project.base_id != (base_id := version.id if version else None):
        project.base_id = base_id
        project.revision += 1


def _origin_of(version: ModelVersion) -> ModelVersion | None:
    """Return the uploaded version that a version is, or was built on."""
    if version.uploaded:
        return version
    if built_on := version.description.get("built_on"):
        # The stored fingerprint of an older file is not that of the model as it is loaded today.
        for each in listing(projects.get(version.project_id)):
            if each.uploaded and path_of(each).exists() and load(each).fingerprint == built_on["fingerprint"]:
                return each
    return None


def path_of(version: ModelVersion) -> Path:
    """Return where a version's file is kept."""
    return workspace().models / version.sha256


def cache_of(version: ModelVersion) -> Path:
    """Return the folder of what a version has found."""
    return workspace().disk_cache.folder / "models" / (version.finds_as or version.sha256)[:24]


def load(version: ModelVersion) -> Model:
    """Return a version's model, from memory if it was used lately."""
    return memory().models.get(version.sha256, lambda: load_model(_present(version)))


def load_to_refine(version: ModelVersion) -> Model:
    """Return a version's model with its classes as they have been renamed, merged or deleted since."""
    catalogue = classes.of(version.project_id)
    return relabelled(load(version), catalogue.present_names(version.class_ids), catalogue.classes)


def load_for(row: OnPlane, version: ModelVersion) -> Model:
    """Return a version's model for an image: at one scale for all of a stack, as on the command line."""
    if not row.shares_scale:
        return load(version)
    key = version.sha256, pixels.key(row.at(0))
    return memory().stack_models.get(key, lambda: suited_to_stack(load(version), pixels.open_image(row)))


def publish(
    project: Project, model: Model, *, revision: int, like: ModelVersion | None = None, **columns: Any
) -> ModelVersion:
    """Store a trained model. It becomes the current one unless a better one got there first.

    `like` is a version that finds the same objects. They share those, and the score. The amount that
    the user has set is kept.
    """
    with alone("model files"):
        if before := current(project.id):
            model = model.with_amount(_amount_of(before))
        is_like = like and _amount_of(like) == model.amount
        shared = {"finds_as": like.finds_as or like.sha256, "scores": like.scores} if like and is_like else {}
        sha256 = _store(model)
        with writing():
            version = add(
                project, model, sha256, revision=revision, outlines=model.outlines, **shared | columns
            )
            if project.auto_train and not is_at_least(current(project.id), revision, quick=model.quick):
                project.model_id = version.id
            pruned = _prune(project)
        remove_files(pruned)
    return version


def set_amount(project: Project, amount: float) -> ModelVersion:
    """Put a version that finds more or fewer objects in the current one's place, and return it."""
    with alone("model files"):
        before = current(project.id)
        if before is None:
            raise InputError("There is no model yet: outline an object first.")
        if _amount_of(before) == amount:
            return before
        model = load(before).with_amount(amount)
        sha256 = _store(model)
        with writing():
            kept = {name: getattr(before, name) for name in ("uploaded", "revision", "outlines", "scores")}
            version = add(project, model, sha256, name=before.name if before.uploaded else None, **kept)
            version.class_ids = before.class_ids
            projects.get(project.id).model_id = version.id
            # Or dragging the slider would fill the list of versions.
            is_kept = before.exported or before.name != version.name or before.id == project.base_id
            dropped = [before] if _amount_of(before) and not (is_kept or _is_working(project)) else []
            for each in dropped:
                db.session.delete(each)
        remove_files(dropped)
    return version


def _amount_of(version: ModelVersion) -> float:
    return version.description.get("amount", 0)


def _store(model: Model) -> str:
    """Write a model's file, and return its hash. Needs `alone("model files")`."""
    with scratch(workspace().models) as path:
        model.save(path)
        sha256 = files.keep(path)
    memory().models.get(sha256, lambda: model)
    return sha256


def _is_working(project: Project) -> bool:
    """Whether a job is running that may be using any full version."""
    return bool(jobs.listing(project, ~jobs.IS_TRAINING, Job.state == "running"))


def remove_files(dropped: Iterable[ModelVersion]) -> None:
    """Remove the files that no other version shares. Needs `alone("model files")`."""
    for version in dropped:
        if not db.session.scalar(select(ModelVersion.id).filter_by(sha256=version.sha256)):
            files.remove(path_of(version))
        found_as, own = func.coalesce(ModelVersion.finds_as, ModelVersion.sha256), version.finds_as
        if not db.session.scalar(select(ModelVersion.id).where(found_as == (own or version.sha256))):
            files.remove(cache_of(version))


def is_at_least(version: ModelVersion | None, revision: int, *, quick: bool) -> bool:
    """Return whether a version is from after this `revision` of its project, or from it and as thorough."""
    if version is None or version.revision is None:
        return False
    return (version.revision, not version.quick) >= (revision, not quick)


def full_since(project: Project, revision: int) -> ModelVersion | None:
    """Return the newest full version that has learned from at least this revision of the project."""
    full = select(ModelVersion).filter_by(project_id=project.id, quick=False)
    query = full.where(ModelVersion.revision >= revision)
    return db.session.scalar(query.order_by(ModelVersion.id.desc()).limit(1))


def upload(project: Project, stream: IO[bytes], name: str) -> ModelVersion:
    """Take in a model file, and hold it as the current model."""
    with files.received(stream, workspace().models) as path, alone("model files"):
        model = load_model(path)
        sha256 = files.keep(path)
        with writing():
            title = Path(name).stem[:255] or "Uploaded"
            classes.adopt(project.id, model.classes)
            version = add(project, model, sha256, name=title, uploaded=True, outlines=model.outlines)
            restore(version.id)
    return version


def restore(version_id: int) -> ModelVersion:
    """Make a version the current one, and its base the project's. Training pauses, lest it be replaced."""
    with writing():
        version = get(version_id)
        project = projects.get(version.project_id)
        set_base(project, _origin_of(version))
        project.model_id, project.auto_train = version.id, False
    return version


def rename(version_id: int, name: str | None) -> ModelVersion:
    """Name a version, which keeps it from being pruned, and return it."""
    with writing():
        version = get(version_id)
        version.name = name
    return version


def export(version_id: int) -> tuple[Path, str]:
    """Return a version's file and a name for it. From now on it is never pruned."""
    version = get(version_id)
    if not version.exported:
        with writing():
            get(version_id).exported = True
    label = version.name or f"{projects.get(version.project_id).name} v{version.number}"
    return _present(version), f"{label}.edgewise"


def _present(version: ModelVersion) -> Path:
    if not path_of(version).is_file():
        raise InputError(
            f"the file of model version {version.number} is missing from the workspace: train again"
        )
    return path_of(version)


def add(project: Project, model: Model, sha256: str, **columns: Any) -> ModelVersion:
    """Return a new version of a stored model file, with the next number. Needs `writing()`."""
    last = db.session.scalar(select(func.max(ModelVersion.number)).filter_by(project_id=project.id)) or 0
    version = ModelVersion(
        project_id=project.id,
        number=last + 1,
        quick=model.quick,
        sha256=sha256,
        fingerprint=model.fingerprint,
        description=model.describe(),
        **{"class_ids": classes.of(project.id).ids} | columns,
    )
    db.session.add(version)
    db.session.flush()
    return version


def _recent(versions: list[ModelVersion], count: int) -> list[ModelVersion]:
    """Of versions that differ only in their classes, the newest counts. The last but one may be on show."""
    newest: dict[str, ModelVersion] = {}
    for each in versions:
        newest.setdefault(each.finds_as or each.sha256, each)
    return [*versions[:2], *list(newest.values())[:count]]


def _prune(project: Project) -> list[ModelVersion]:
    versions = listing(project)
    quick, full = ([each for each in versions if each.quick == wanted] for wanted in (True, False))
    milestones = {int(math.log(each.outlines + 1, _MILESTONE_RATIO)): each for each in reversed(full)}
    kept = {*_recent(quick, _KEPT_QUICK), *_recent(full, _KEPT_FULL), *milestones.values()}
    if _is_working(project):
        kept.update(full)
    kept.update(each for each in versions if each.name or each.exported or each.uploaded)
    pruned = [each for each in versions if each not in kept and each.id != project.model_id]
    for version in pruned:
        db.session.delete(version)
    return pruned
