"""Everything that a running server holds in memory. It belongs to the app, so two apps share nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask, current_app, g

from edgewise.editing.map_cache import MapCache
from edgewise.fine_tuning import Checkpoint
from edgewise.image import Image
from edgewise.image.display import Channel
from edgewise.model import Model
from edgewise.runtime.cache import Cache, KeyedLock, nbytes, weightless

from .notifier import Notifier
from .scheduler import Scheduler

SHAPE_BYTES = 2000
"""About what one annotation takes in memory."""
_RECORD_BYTES = 500  # One object of a baseline, as lists.
_GRID_ROW_BYTES = 600  # One row of both grids, as lists.

alone = KeyedLock()
"""`with alone(*key):` lets in one thread at a time for each key."""


class Memory:
    """One app's scheduler, notes and caches. `Any` stands for a class of the service that is named."""

    def __init__(self, app: Flask) -> None:
        self.scheduler = Scheduler(app)
        self.notifier = Notifier()
        self.job_runs: dict[int, Any] = {}  # `jobs`, by job
        self.has_asked_for_weights = False

        # By project
        self.learning_from: dict[int, tuple[int, bool]] = {}  # the revision, and `auto_train`
        self.learning_waits_until: dict[int, float] = {}  # by `time.monotonic`
        self.last_viewed: dict[int, tuple[int, int]] = {}  # an image's id, and its plane
        self.snappers: dict[int, Any] = {}  # `snapping`
        self.visits: dict[int, list[Any]] = {}  # `review`
        self.worth_resnapping: dict[int, int] = {}  # a number of outlines

        # An open image is small: the engine keeps the pixels of only the latest ones.
        self.images = Cache[Image](weightless, most=10_000)
        self.displays = Cache[list[Channel]](weightless, most=10_000)
        # `annotations`, by the image's id and its plane, or None for all planes.
        self.annotations = Cache[Any](lambda loaded: SHAPE_BYTES * len(loaded.by_id), most=128)
        self.layers = Cache[dict[int, Any]](  # the same for whole stacks, by plane
            lambda layers: SHAPE_BYTES * sum(len(each.annotations) for each in layers.values()), most=2
        )
        # By an image's id and revision, as each spot check's turn depends on those of all images.
        self.checks = Cache[Any](
            lambda checks: _RECORD_BYTES * (len(checks.baseline.objects.x) + 1 if checks else 1)
        )
        self.snapping_grids = Cache[Any](lambda grid: _GRID_ROW_BYTES * len(grid.grid), most=1000)
        self.resnap_shifts = Cache[float](most=10)
        self.models = Cache[Model](most=6)
        # `classifying`, by the version's id and the project's revision. All but the classifier is shared.
        self.refitted_models = Cache[Any](weightless, most=3)
        self.stack_models = Cache[Model](weightless, most=4)  # each at the scale of one stack
        self.compared_stacks = Cache[Any](lambda compared: compared.nbytes, most=8)  # `stacks`
        self.linkings = Cache[Any](weightless, most=2)  # `stacks`
        self.shown_links = Cache[Any](weightless, most=4)  # `links`
        # By the project's id and their own. The older ones serve after an undo.
        self.checkpoints = Cache[Checkpoint](lambda each: nbytes((each.model, each.replay)), most=8)
        self.predictions = Cache[Any](lambda tile: tile.nbytes)
        self.kept_maps = Cache[Any](lambda kept: nbytes(kept[0]), most=4)  # for `keeping_predictions`
        # By the image's id, its `pixels.key` and the version's number.
        self.map_caches = Cache[MapCache](lambda map_cache: nbytes(map_cache.whole), most=3)


def memory() -> Memory:
    """Return what the current app holds."""
    return current_app.extensions["edgewise"]


def scheduler() -> Scheduler:
    """Return the current app's scheduler."""
    return memory().scheduler


@contextmanager
def goes_first() -> Iterator[None]:
    """Decorate a route that the user's hand is waiting for, so that other work pauses for it."""
    yield g.until_answered.enter_context(scheduler().editing())
