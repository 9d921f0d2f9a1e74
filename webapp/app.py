"""The app factory."""

import mimetypes
import sqlite3
from contextlib import ExitStack
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pydantic_core
from apiflask import APIFlask
from flask import g, request
from flask.json.provider import JSONProvider
from flask.typing import ResponseReturnValue
from sqlalchemy import URL, event
from sqlalchemy.exc import DBAPIError
from werkzeug.routing import IntegerConverter

from edgewise.errors import InputError
from edgewise.runtime.progress import heartbeat

from . import errors, security
from .database import db, make_durable
from .migrating import migrate
from .request import Request
from .routes import (
    annotations,
    checks,
    classes,
    exports,
    images,
    imports,
    jobs,
    measure,
    methods,
    models,
    overlays,
    page,
    projects,
    review,
    stacks,
)
from .schemas.base import ErrorOut
from .services.imaging.calibration import renew_workspace
from .services.jobs import recover
from .services.learning import training
from .state import Memory, scheduler
from .workspace import Workspace


class _App(APIFlask):
    def dispatch_request(self) -> ResponseReturnValue:
        """Run the route, pausing for other requests' edits."""
        with scheduler().pausing_for_edits(), ExitStack() as g.until_answered:
            if request.method == "GET":
                heartbeat()
            answer = super().dispatch_request()
            training.follow_changes()  # while an edit still goes first
            return answer


class _Json(JSONProvider):
    """JSON by pydantic, which is several times faster, writes NaN as null, and refuses broken Unicode."""

    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return pydantic_core.to_json(obj, inf_nan_mode="null").decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return pydantic_core.from_json(s, allow_inf_nan=False)


class _Integer(IntegerConverter):
    regex = "[0-9]{1,15}"  # More would overflow SQLite's integers.


def create_app(workspace: Path | str, *, host: str = "127.0.0.1") -> APIFlask:
    """Return the app for a workspace, old or new, that will listen on `host`. End it with `close_app`."""
    folder = Workspace(Path(workspace))
    try:
        folder.claim()
        migrate(folder)
        app = _build(folder, host)
        with app.app_context():
            event.listen(db.engine, "connect", make_durable)
            recover()
            renew_workspace()
    except BaseException as error:
        folder.release()
        if isinstance(error, OSError | sqlite3.Error | DBAPIError):
            cause = errors.storage_trouble(error) or (error.orig if isinstance(error, DBAPIError) else error)
            raise InputError(f"cannot open the workspace {folder.root}: {cause}") from error
        raise
    return app


def close_app(app: APIFlask, *, patience: float = 10) -> None:
    """Stop the background work, waiting `patience` seconds at most, and let go of the workspace."""
    with app.app_context():
        scheduler().close(patience)
        db.engine.dispose()
    app.config["WORKSPACE"].release()


def _reset_mime_types() -> None:
    """Give files Python's own types. Any program can change Windows', and a wrong one blanks the page."""
    built_in = mimetypes.MimeTypes().types_map[True]
    for suffix, kind in (built_in | {".js": "text/javascript", ".woff2": "font/woff2"}).items():
        mimetypes.add_type(kind, suffix)


def _build(workspace: Workspace, host: str) -> APIFlask:
    _reset_mime_types()
    app = _App(
        "edgewise.webapp",
        title="Edgewise",
        version=version("edgewise"),
        spec_path="/api/openapi.json",
        docs_path=None,
        static_folder=str(resources.files("edgewise.static")),
        template_folder=str(resources.files("edgewise.templates")),
    )
    app.request_class = Request
    app.json = _Json(app)
    app.url_map.converters["int"] = _Integer
    app.config.update(
        WORKSPACE=workspace,
        TOKEN=workspace.token(),
        OPENAPI_VERSION="3.1.0",
        HTTP_ERROR_SCHEMA=ErrorOut.model_json_schema(),
        VALIDATION_ERROR_SCHEMA=ErrorOut.model_json_schema(),
        SQLALCHEMY_DATABASE_URI=URL.create("sqlite", database=str(workspace.database)),
        SQLALCHEMY_ENGINE_OPTIONS={"pool_size": 16, "max_overflow": -1, "connect_args": {"timeout": 30}},
    )
    app.extensions["edgewise"] = Memory(app)
    db.init_app(app)
    app.teardown_appcontext(training.follow_changes)  # It runs before the session is closed.
    security.protect(app, host)
    errors.answer_errors(app)
    app.register_blueprint(page.bp)
    for routes in (
        projects,
        classes,
        images,
        imports,
        annotations,
        overlays,
        models,
        jobs,
        exports,
        review,
        measure,
        checks,
        methods,
        stacks,
    ):
        app.register_blueprint(routes.bp, url_prefix="/api")
    return app
