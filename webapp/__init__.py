"""The Edgewise server, installed as `edgewise.webapp`.

Its modules import each other relatively, so that mypy and import-linter can follow them in a checkout.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """`create_app` and `close_app` load on first use, so that the commands start without Flask."""
    if name in ("create_app", "close_app"):
        return getattr(import_module(".app", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
