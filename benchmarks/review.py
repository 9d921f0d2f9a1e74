"""How many actions a simulated user needs to finish an image, shown places in guided or in random order.

The user starts each set's first unseen image with no model, draws a few strokes, and then deals with one
place after another. Both orders get the same places; when these run out, what is still wrong is found by
eye. The quick model is retrained whenever the actions have grown by half.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from shapely.geometry import Point, shape

from benchmarks.running import row, table
from benchmarks.sets import sets
from benchmarks.simulated_user import User
from edgewise import geometry, samples
from edgewise.formats.masks import read_labels
from edgewise.measuring.accuracy import average_precision, overlaps
from webapp.app import close_app, create_app
from webapp.schemas.review import PlaceOut, PlacesQuery
from webapp.services import images, models, projects, results, review, snapping, training

GOAL = 0.95
_FIRST_TRACINGS = 3
_FIRST_SCRIBBLES = 2
_PATIENCE = 4
"""The user gives up after about this many actions per object."""
_SHARES = (0.1, 0.2, 0.3, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Session:
    """The image's ap50 after each number of actions from 0 on, and what those actions were."""

    objects: int
    curve: list[float]
    actions: Counter[str]

    def after(self, share: float) -> float:
        """The ap50 after so many actions per true object."""
        return self.curve[min(round(share * self.objects), len(self.curve) - 1)]


def simulate(path: Path, truth: np.ndarray, *, guided: bool, seed: int = 0) -> Session:
    """Work on one image, in a workspace of its own, until its result reaches the goal."""
    with TemporaryDirectory() as workspace:
        app = create_app(workspace)
        try:
            with app.app_context(), path.open("rb") as stream:
                image = images.add(projects.create("Benchmark"), stream, path.name)
                return _work(User(image, truth, seed), truth, guided)
        finally:
            close_app(app)


def _work(user: User, truth: np.ndarray, guided: bool) -> Session:
    image = user.row
    user.begin(_FIRST_TRACINGS, samples.background_strokes(truth, _FIRST_SCRIBBLES))
    curve, trained_at = [0.0] * user.actions.total(), 0
    passed: list[PlaceOut] = []
    for _ in range(_PATIENCE * (len(user.objects) + 10)):
        if user.actions.total() >= 1.5 * trained_at:
            trained_at = user.actions.total()
            training.train_quick(image.project_id)
            snapping.refit(projects.get(image.project_id))
        result = results.result(image, models.current(projects.get(image.project_id)))
        labels = geometry.rasterize([a.geometry for a in result.values()], truth.shape)
        curve.append(float(average_precision(overlaps(truth, labels).counts())[0]))
        if curve[-1] >= GOAL:
            break
        proposals = {key: a.geometry for key, a in result.items() if a.origin == "proposed"}
        places = review.next_places(image, PlacesQuery(x=0, y=0, limit=10_000)).places
        order = range(len(places)) if guided else user.rng.permutation(len(places))
        unseen = (places[i] for i in order if not any(_same(places[i], seen) for seen in passed))
        if place := next(unseen, None):
            passed.append(place)
            user.visit(place, proposals)
        elif not user.tidy_up(proposals):
            break
    return Session(len(user.objects), curve, user.actions)


def _same(a: PlaceOut, b: PlaceOut) -> bool:
    """As in the page, no place is shown twice."""
    if a.proposal_id or b.proposal_id:
        return a.proposal_id == b.proposal_id
    return shape(a.geometry.model_dump()).contains(Point(b.point))


def _run(folder: Path, guided: bool) -> Session:
    path = min((folder / "test" / "images").iterdir())
    return simulate(path, read_labels(folder / "test" / "truth" / f"{path.stem}.png"), guided=guided)


def report(names: list[str], guided: list[Session], random: list[Session]) -> None:
    table("Mean ap50 after actions per object", *map(str, _SHARES))
    for order, sessions in (("guided", guided), ("random", random)):
        row(order, *(f"{np.mean([session.after(share) for session in sessions]):.3f}" for share in _SHARES))

    table(
        f"Actions to {GOAL}",
        "Tracing all",
        "Guided",
        "Random",
        "Guided / random",
        "Guided / all",
        "Traced / all",
    )
    ratios = []
    for name, ours, theirs in zip(names, guided, random, strict=True):
        every, spent = int(np.ceil(GOAL * ours.objects)), ours.actions.total()
        ratios.append([spent / theirs.actions.total(), spent / every, ours.actions["trace"] / every])
        counts = [
            f"{s.actions.total()}{'' if s.curve[-1] >= GOAL else ' (not reached)'}" for s in (ours, theirs)
        ]
        row(name, every, *counts, *ratios[-1])
    row("mean", "", "", "", *np.mean(ratios, axis=0))
    kinds = sum((session.actions for session in guided), Counter())
    print("\nGuided actions:", ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))


def main(data: Path) -> None:
    folders = sets(data)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        sessions = list(pool.map(_run, *zip(*product(folders, (True, False)), strict=True)))
    report([folder.name for folder in folders], sessions[::2], sessions[1::2])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
