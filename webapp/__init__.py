"""The Edgewise server."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """`create_app` and `close_app` load on first use, so that the commands start without Flask."""
    if name in ("create_app", "close_app"):
        return getattr(import_module("webapp.app"), name)
    raise AttributeError(f"module 'webapp' has no attribute {name!r}")
