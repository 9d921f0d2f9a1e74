"""Correcting and guiding. These routes only compute: the page submits their change sets like any other."""

from apiflask import APIBlueprint

bp = APIBlueprint("review", __name__, url_prefix="/api")
