"""The one page."""

from apiflask import APIBlueprint
from flask import render_template

from edgewise.units import METRES

bp = APIBlueprint("page", __name__, enable_openapi=False)


@bp.get("/")
def index() -> str:
    """Return the page."""
    return render_template("index.html", units=METRES)
