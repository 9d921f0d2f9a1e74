"""The process's one copy of SAM, made when it is first needed."""

import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from edgewise.pretrained import weights
from edgewise.runtime.progress import Progress, silent

if TYPE_CHECKING:
    from edgewise.pretrained.network import Sam

_loading = threading.Lock()


def load_sam(progress: Progress = silent) -> "Sam":
    """The network, with its weights fetched if need be. Raises `weights.WeightsError`."""
    try:
        import onnxruntime  # noqa: F401 - before the download
    except ImportError as error:
        raise weights.RuntimeMissingError(error) from error
    path = weights.fetch(progress)
    with _loading:
        return _shared(path)


def require_sam(progress: Progress = silent) -> None:
    """Raise `weights.WeightsError` unless SAM can run here. A worker has nothing to send back."""
    load_sam(progress)


def sam_if_available(progress: Progress = silent) -> "Sam | None":
    """The network, or None if its weights cannot be had."""
    try:
        return load_sam(progress)
    except weights.WeightsError:
        return None


@cache
def _shared(path: Path) -> "Sam":
    from edgewise.pretrained.network import Sam  # ONNX takes half a second to import.

    return Sam(path)
