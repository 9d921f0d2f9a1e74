"""How many actions a simulated user needs to finish an image: python -m benchmarks.review DATA [SEEDS].

The user starts each set's first unseen image with no model and outlines a few objects. Then they follow the
review queue while it expects a mistake and is right, and otherwise look for mistakes by eye.
"""

import math
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.running import row, table
from benchmarks.sets import sets
from benchmarks.simulated_user import Shapes, User
from edgewise import geometry, synthetic
from edgewise.formats.annotations.masks import read_labels
from edgewise.measuring.accuracy import average_precision, overlaps
from edgewise.webapp.app import close_app, create_app
from edgewise.webapp.schemas.review import PlaceOut, PlacesQuery
from edgewise.webapp.services import images, models, projects
from edgewise.webapp.services.annotating import snapping
from edgewise.webapp.services.learning import fitting, training
from edgewise.webapp.services.predicting import results, review
from edgewise.webapp.tables import ImageRow

LEVELS = 0.8, 0.95
_FIRST_OUTLINES = 3
_FIRST_SCRIBBLES = 1
_PATIENCE = 4
"""The user gives up after about this many actions per object."""
_LIKELY = 0.75
"""The chance of a mistake below which the page advises to look over the image instead."""
_IN_VAIN = 2  # places that needed nothing, after which the user goes by eye alone
_QUICK_EVERY, _FULL_EVERY = 1.3, 4
"""The model is trained again when the actions have grown by the first factor, and in full by the second."""
_AMOUNTS = -0.4, 0, 0.4, 0.8
_POOR = 0.6  # the ap50 below which the user secures the right proposals before the model changes
_SETTLED = 10  # actions, before which the slider is left alone
_WORTH_SLIDING = 3  # mistakes fewer


@dataclass(frozen=True)
class Session:
    """The image's ap50 after each number of actions from 0 on, and what those actions were."""

    objects: int
    curve: list[float]
    actions: Counter[str]

    def needed(self, level: float) -> float:
        """The actions after which the ap50 first reached a level."""
        return next((count for count, value in enumerate(self.curve) if value >= level), math.inf)


def simulate(path: Path, truth: np.ndarray, *, seed: int = 0) -> Session:
    """Work on one image, in a workspace of its own, until its result reaches the last level."""
    with TemporaryDirectory() as workspace:
        app = create_app(workspace)
        try:
            with app.app_context(), path.open("rb") as stream:
                image = images.add(projects.create("Benchmark"), stream, path.name)
                return _work(User(image, truth, seed), truth)
        finally:
            close_app(app)


def _work(user: User, truth: np.ndarray) -> Session:
    image = user.row
    user.begin(_FIRST_OUTLINES, synthetic.background_strokes(truth, _FIRST_SCRIBBLES))
    curve, trained_at, paused_at = [0.0] * user.actions.total(), 0, 0
    in_vain = 0
    for _ in range(_PATIENCE * (len(user.objects) + 10)):
        if (done := user.actions.total()) >= _QUICK_EVERY * trained_at:
            trained_at = done
            if curve[-1] < _POOR and (version := models.current(image.project_id)):
                now = float(average_precision(_look(image, truth)[1])[0])
                curve += [now] * user.keep_right(results.proposals(image, version))
            snapping.refit(projects.get(image.project_id))
            if done >= _FULL_EVERY * paused_at:
                paused_at = done
                training.final_version(projects.get(image.project_id))
                fitting.prepare_fine_tuning(image.project_id)
                before = _look(image, truth)[1]
                if user.actions.total() > _SETTLED and _slide(user, truth):
                    curve.append(float(average_precision(before)[0]))
            else:
                training.train_quick(image.project_id)
        proposals, counts = _look(image, truth)
        curve.append(float(average_precision(counts)[0]))
        if curve[-1] >= LEVELS[-1]:
            break
        if in_vain < _IN_VAIN and (place := _next_place(image)):
            in_vain += not user.visit(place, proposals)
        elif not user.tidy_up(proposals):
            break
    return Session(len(user.objects), curve, user.actions)


def _look(image: ImageRow, truth: np.ndarray) -> tuple[Shapes, np.ndarray]:
    """The proposals on show, and the result's counts of right, false and missed objects."""
    result = results.result(image, models.current(image.project_id))
    labels = geometry.rasterize([each.geometry for each in result.values()], truth.shape)
    proposals = {key: each.geometry for key, each in result.items() if each.origin == "proposed"}
    return proposals, overlaps(truth, labels).counts()


def _slide(user: User, truth: np.ndarray) -> bool:
    """Drag the slider to where the image looks best, if that is clearly better. One drag shows all places."""
    project = projects.get(user.row.project_id)
    version = models.current(project.id)
    assert version

    def mistakes(amount: float) -> int:
        models.set_amount(project, amount)
        return int(_look(user.row, truth)[1][0, 1:].sum())

    now = version.description["amount"]
    if (present := mistakes(now)) < 8 * _WORTH_SLIDING:
        return False
    fewest, best = min((mistakes(amount), amount) for amount in _AMOUNTS if amount != now)
    models.set_amount(project, best if fewest <= present - _WORTH_SLIDING else now)
    user.actions["slider"] += 1
    return True


def _next_place(image: ImageRow) -> PlaceOut | None:
    places = review.next_places(image, PlacesQuery(x=0, y=0, limit=1)).places
    return places[0] if places and places[0].worth >= _LIKELY else None


def _run(folder: Path, seed: int) -> Session:
    path = min((folder / "test" / "images").iterdir())
    return simulate(path, read_labels(folder / "test" / "truth" / f"{path.stem}.png"), seed=seed)


def report(sessions: dict[str, list[Session]]) -> None:
    table(
        "Actions", "Objects", *(f"{title} {level}" for level in LEVELS for title in ("To", "Of tracing to"))
    )
    shares = []
    for name, own in sessions.items():
        spent = [np.mean([session.needed(level) for session in own]) for level in LEVELS]
        shares.append(
            [count / math.ceil(level * own[0].objects) for count, level in zip(spent, LEVELS, strict=True)]
        )
        row(name, own[0].objects, f"{spent[0]:.0f}", shares[-1][0], f"{spent[1]:.0f}", shares[-1][1])
    row("mean", "", "", np.mean(shares, axis=0)[0], "", np.mean(shares, axis=0)[1])
    kinds = sum((session.actions for own in sessions.values() for session in own), Counter()).most_common()
    table("Actions in all runs", *(kind for kind, _ in kinds))
    row("", *(count for _, count in kinds))


def main(data: Path, seeds: int = 1) -> None:
    folders = sets(data)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        sessions = iter(pool.map(_run, *zip(*product(folders, range(seeds)), strict=True)))
        report({folder.name: [next(sessions) for _ in range(seeds)] for folder in folders})


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
