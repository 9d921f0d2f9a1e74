"""The options that say which class lies inside which, and which is set by a threshold."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from edgewise.errors import InputError
from edgewise.units import PIXELS, named_unit, typed_number

if TYPE_CHECKING:
    from edgewise.classes import ObjectClass

_EXAMPLE = '"positive: mean_2 above 300" or "large: area above 50 um among cell"'
_RULE = re.compile(
    r"(\S+) (above|below) ([-+]?[\d.,]+(?:[eE][-+]?\d+)?) ?([^\s\d²^]*)(?:\^?2|²)?(?: among (.+))?"
)

inside_option = click.option(
    "--inside",
    nargs=2,
    multiple=True,
    metavar="INNER OUTER",
    help="Objects of one class lie inside those of another, such as nucleus cell, or none. "
    "By default they do where the tracings plainly show it.",
)
threshold_option = click.option(
    "--threshold",
    "thresholds",
    multiple=True,
    metavar="RULE",
    help=f"Give a class by a column of objects.csv, as in {_EXAMPLE}. It can be repeated.",
)


def amended(
    classes: Sequence["ObjectClass"], thresholds: Sequence[str], inside: Sequence[tuple[str, str]] = ()
) -> tuple["ObjectClass", ...]:
    """The classes as the options change them, and those that the thresholds add."""
    from edgewise.classes import checked

    by_name = {each.name: each for each in classes}
    for inner, outer in inside:
        is_free = outer == "none" and outer not in by_name
        for name in (inner,) if is_free else (inner, outer):
            _require(name, by_name, "--inside")
        by_name[inner] = by_name[inner].model_copy(update={"inside": None if is_free else outer})
    for rule in map(_ruled_class, thresholds):
        if among := rule.threshold and rule.threshold.among:
            _require(among, by_name, "--threshold")
        level = {"inside": by_name[among].inside} if among else {}
        by_name[rule.name] = by_name.get(rule.name, rule).model_copy(
            update={"threshold": rule.threshold} | level
        )
    return checked(by_name.values())


def _require(name: str, classes: dict[str, "ObjectClass"], option: str) -> None:
    if name not in classes:
        known = f"the classes are {', '.join(classes)}" if classes else "the objects have no classes"
        raise click.BadParameter(f"there is no class {name!r}: {known}", param_hint=option)


def _ruled_class(text: str) -> "ObjectClass":
    from pydantic import ValidationError

    from edgewise.classes import ObjectClass, Threshold

    name, _, rule = text.partition(": ") if ": " in text else text.partition(":")
    if not (match := _RULE.fullmatch(" ".join(rule.split()))) or not name.strip():
        raise click.BadParameter(f"{text!r} is not like {_EXAMPLE}", param_hint="--threshold")
    column, side, number, unit, among = match.groups()
    try:
        fields = {"column": column, "side": side, "value": typed_number(number), "among": among}
        threshold = Threshold.model_validate(fields | {"unit": named_unit(unit) if unit else PIXELS})
    except InputError as error:
        raise click.BadParameter(str(error), param_hint="--threshold") from error
    except ValidationError as error:
        wrong = error.errors()[0]
        message = f"{wrong['input']!r} is no {wrong['loc'][0]} for a threshold: write it like {_EXAMPLE}"
        raise click.BadParameter(message, param_hint="--threshold") from error
    return ObjectClass(name=name.strip(), threshold=threshold)
