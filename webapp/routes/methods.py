"""What the papers' methods show of themselves."""

from apiflask import APIBlueprint

bp = APIBlueprint("methods", __name__, url_prefix="/api", tag="Methods")
