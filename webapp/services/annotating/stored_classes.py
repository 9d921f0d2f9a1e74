"""Between the ids of classes, which are stored, and their names, which the engine works with."""

import json
from collections.abc import Mapping
from typing import Any

from edgewise.classes import ObjectClass
from edgewise.measuring.spot_checks import Baseline

from .. import classes

State = dict[str, Any]
"""One annotation's columns, with the `class_name`, `colour` and `inside` of its class."""


def named(project_id: int, records: list[State]) -> list[State]:
    """Return rows of the table as states, with their classes as those are now."""
    if not records:
        return records
    catalogue = classes.of(project_id)
    marks = {id: catalogue.marks(id) for id in {record["class_id"] for record in records}}
    for record in records:
        record |= marks[record["class_id"]]
        if record["baseline"] and catalogue.all:
            record["baseline"] = _renamed(record["baseline"], catalogue)
    return records


def identified(project_id: int, states: Mapping[str, State | None]) -> dict[str, State | None]:
    """Return states with their `class_id`. A name counts where there is none. Needs `writing()`."""
    names = {state["class_name"] for state in states.values() if state and not state.get("class_id")}
    catalogue = classes.adopt(project_id, [ObjectClass(name=name) for name in sorted(filter(None, names))])
    ids = catalogue.ids

    def with_id(state: State) -> State:
        id = state.get("class_id") or ids.get(state["class_name"])
        if state.get("baseline") and ids:
            state = state | {"baseline": json.dumps(json.loads(state["baseline"]) | {"class_ids": ids})}
        return state | {"class_id": id} | catalogue.marks(id)

    return {key: state and with_id(state) for key, state in states.items()}


def _renamed(text: str, catalogue: classes.Catalogue) -> str:
    """A baseline with its objects' classes as they are called now. It stores the names of its time."""
    baseline = json.loads(text)
    names = {
        name: catalogue.marks(id)["class_name"] or "" for name, id in baseline.get("class_ids", {}).items()
    }
    baseline["objects"]["class"] = [names.get(name, name) for name in baseline["objects"]["class"]]
    return Baseline.model_validate(baseline).text
