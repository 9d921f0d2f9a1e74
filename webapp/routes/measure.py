"""Measurements of one image or a whole project, as JSON, tables and a report."""

from apiflask import APIBlueprint

bp = APIBlueprint("measure", __name__)
