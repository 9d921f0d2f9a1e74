"""How many actions a simulated user needs to finish an image, shown places in guided or in random order.

The user starts each set's first unseen image with no model, draws a few strokes, and then deals with one
place after another. Both orders get the same places; when these run out, what is still wrong is found by
eye. The quick model is retrained whenever the actions have grown by half.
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
from shapely import contains_xy
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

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
from edgewise.webapp.services.learning import training
from edgewise.webapp.services.predicting import results, review

GOAL = 0.95
_FIRST_TRACINGS = 3
_FIRST_SCRIBBLES = 2
_PATIENCE = 4
"""The user gives up after about this many actions per object."""
_AT_A_TIME = 8
"""Places taken from the product's list before it is asked for again."""
_SEEDS = range(3)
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

    def needed(self, level: float) -> int | None:
        """The actions after which the ap50 first reached a level, if it did."""
        return next((count for count, value in enumerate(self.curve) if value >= level), None)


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
    user.begin(_FIRST_TRACINGS, synthetic.background_strokes(truth, _FIRST_SCRIBBLES))
    curve, trained_at, tour = [0.0] * user.actions.total(), 0, _Tour(user, guided)
    for _ in range(_PATIENCE * (len(user.objects) + 10)):
        if user.actions.total() >= 1.5 * trained_at:
            trained_at = user.actions.total()
            training.train_quick(image.project_id)
            snapping.refit(projects.get(image.project_id))
            tour.ahead.clear()
        result = results.result(image, models.current(image.project_id))
        labels = geometry.rasterize([a.geometry for a in result.values()], truth.shape)
        curve.append(float(average_precision(overlaps(truth, labels).counts())[0]))
        if curve[-1] >= GOAL:
            break
        proposals = {key: a.geometry for key, a in result.items() if a.origin == "proposed"}
        if place := tour.next_place(proposals):
            user.visit(place, proposals)
        elif not user.tidy_up(proposals):
            break
    return Session(len(user.objects), curve, user.actions)


class _Tour:
    """The product's places, in its order or shuffled. As in the page, no empty spot is shown twice."""

    def __init__(self, user: User, guided: bool) -> None:
        self.user, self.guided = user, guided
        self.ahead: list[PlaceOut] = []
        self._passed: list[BaseGeometry] = []

    def next_place(self, proposals: Shapes) -> PlaceOut | None:
        self.ahead = self._open(self.ahead, proposals) or self._open(self._ask(), proposals)[:_AT_A_TIME]
        if not self.ahead:
            return None
        place = self.ahead.pop(0)
        if place.proposal_id is None:
            self._passed.append(shape(place.geometry.model_dump()))
        return place

    def _ask(self) -> list[PlaceOut]:
        places = review.next_places(self.user.row, PlacesQuery(x=0, y=0, limit=10_000)).places
        return places if self.guided else [places[i] for i in self.user.rng.permutation(len(places))]

    def _open(self, places: list[PlaceOut], proposals: Shapes) -> list[PlaceOut]:
        done = [*self._passed, *self.user.outlines().values()]
        return [
            place
            for place in places
            if place.proposal_id in proposals
            or (place.proposal_id is None and not contains_xy(done, *place.point).any())
        ]


def _run(folder: Path, guided: bool, seed: int) -> Session:
    path = min((folder / "test" / "images").iterdir())
    truth = read_labels(folder / "test" / "truth" / f"{path.stem}.png")
    return simulate(path, truth, guided=guided, seed=seed)


def _mean_needed(sessions: list[Session], level: float) -> int | None:
    counts = [count for session in sessions if (count := session.needed(level))]
    return round(np.mean(counts)) if len(counts) == len(sessions) else None


def report(names: list[str], guided: list[Session], random: list[Session]) -> None:
    """The sessions of each order go set by set, with one for each seed."""
    orders = {"guided": guided, "random": random}
    table("Mean ap50 after actions per object", *map(str, _SHARES))
    for order, sessions in orders.items():
        row(order, *(f"{np.mean([session.after(share) for session in sessions]):.3f}" for share in _SHARES))

    for level in (0.8, GOAL):
        table(f"Actions to {level}", "Tracing all", "Guided", "Random", "Guided / random", "Guided / all")
        ratios = []
        for number, name in enumerate(names):
            runs = slice(number * len(_SEEDS), (number + 1) * len(_SEEDS))
            every = math.ceil(level * guided[runs.start].objects)
            spent, by_chance = _mean_needed(guided[runs], level), _mean_needed(random[runs], level)
            if spent and by_chance:
                ratios.append([spent / by_chance, spent / every])
                row(name, every, spent, by_chance, *ratios[-1])
            else:
                row(name, every, spent or "not reached", by_chance or "not reached", "", "")
        row("mean", "", "", "", *np.mean(ratios, axis=0))

    totals = {order: sum((s.actions for s in sessions), Counter()) for order, sessions in orders.items()}
    kinds = [kind for kind, _ in sum(totals.values(), Counter()).most_common()]
    table("Actions in all runs", *kinds)
    for order, total in totals.items():
        row(order, *(total[kind] for kind in kinds))


def main(data: Path) -> None:
    folders = sets(data)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        guided, random = (
            list(pool.map(_run, *zip(*product(folders, [order], _SEEDS), strict=True)))
            for order in (True, False)
        )
    report([folder.name for folder in folders], guided, random)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
