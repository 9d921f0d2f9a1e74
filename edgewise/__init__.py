"""Trace a few objects roughly; get every object, precisely.

The names below load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgewise.annotations import Annotation
    from edgewise.errors import InputError
    from edgewise.formats.annotations.reading import read_annotations
    from edgewise.formats.images.reading import read_image
    from edgewise.formats.result_files import write_annotations
    from edgewise.model import Model, load_model
    from edgewise.settings import Settings
    from edgewise.snapper import snap
    from edgewise.training import train

__all__ = [
    "Annotation",
    "InputError",
    "Model",
    "Settings",
    "load_model",
    "read_annotations",
    "read_image",
    "snap",
    "train",
    "write_annotations",
]

_MODULES = {
    "Annotation": "annotations",
    "InputError": "errors",
    "Model": "model",
    "Settings": "settings",
    "load_model": "model",
    "read_annotations": "formats.annotations.reading",
    "read_image": "formats.images.reading",
    "snap": "snapper",
    "train": "training",
    "write_annotations": "formats.result_files",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'edgewise' has no attribute {name!r}")
    return getattr(import_module(f"edgewise.{_MODULES[name]}"), name)
