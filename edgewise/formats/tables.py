"""Measurements as CSV: one row per object, per image, per group and per class, and the tables of stacks."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from math import isfinite
from pathlib import Path

import numpy as np

from edgewise.formats.file_names import plane_name
from edgewise.formats.files import replacing
from edgewise.measuring.checked_numbers import CheckedNumber, checked_numbers, differences
from edgewise.measuring.distribution import PERCENTS
from edgewise.measuring.measured_field import Field, Level
from edgewise.measuring.pool import NO_CLASS, ClassPool, Pool
from edgewise.measuring.properties import INTENSITIES, LENGTH_POWERS
from edgewise.measuring.stack_tables import StackTables
from edgewise.measuring.study import Study

Cell = str | float | bool | None

# Spreadsheets trim spaces and quotes, and in some countries also begin a cell after a semicolon or a tab.
_FORMULA = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=[ "\0\xa0\u3000\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\s\0])"""
)
_PLACE = "plane", "z", "t"
_STACK_TABLES = "volumes", "tracks", "paths", "times"
_OBJECT_COLUMNS = ("object", "class", "name", "origin", "on_border", "x", "y", *LENGTH_POWERS)


def write_objects(path: Path, study: Study) -> None:
    """Write one row for each counted object, in a stack on each plane. Channels are numbered from 1."""
    channels = max((field.objects["mean"].shape[1] for field in study.fields), default=0)
    fields = [field.of(Level.BOTH) for field in study.fields]
    nested = any((field.objects["inside"] != "").any() for field in fields)
    header = [*_object_header(channels, nested=nested), *(_PLACE if study.stacks else ())]

    def rows(field: Field) -> Iterator[Sequence[Cell]]:
        place, columns = _place(field, study).values(), object_columns(field, channels, nested=nested)
        return ((*row, *place) for row in zip(*(each.tolist() for each in columns.values()), strict=True))

    write_rows(path, header, chain.from_iterable(map(rows, fields)))


def write_images(path: Path, study: Study) -> None:
    """Write one row for each image, also for those without objects."""
    _write_records(path, [_image_record(pool, study) for pool in study.images])


def write_groups(path: Path, study: Study) -> None:
    """Write one row for all images pooled and one for each group, with intervals."""
    _write_records(path, [_group_record(pool, study) for pool in (study.overall, *study.groups)])


def write_classes(path: Path, study: Study) -> None:
    """Write one row for each class in all images, and one for each class in each group."""
    records = [
        {"group": pool.group.name, "class": pool.name, "inside": pool.inside, "colour": pool.colour}
        | _group_record(pool, study)
        | {"group": pool.group.name}
        for pool in study.classes_by_group
    ]
    if records:
        _write_records(path, records)
    else:
        write_rows(path, ["group", "class", "counted"], [])


def write_checks(path: Path, study: Study) -> None:
    """Write one row for each corrected number: of all images, each group, each class, and pairs of groups."""

    def rows(group: str, minus: str, class_name: str, numbers: list[CheckedNumber]) -> list[Sequence[Cell]]:
        return [(group, minus, n.name, n.unit, n.found, n.value, n.low, n.high, class_name) for n in numbers]

    groups = study.overall, *study.image_groups
    pools = [rows(pool.name, "", "", checked_numbers(study, pool)) for pool in groups]
    classes = [
        rows(group.name, "", pool.name, checked_numbers(study, pool))
        for group in groups
        if group.correction
        for pool in study.by_class(group)
    ]
    pairs = [rows(each.group, each.minus, each.class_name, each.numbers) for each in differences(study)]
    header = ["group", "minus", "quantity", "unit", "as_found", "checked", "low", "high", "class"]
    write_rows(path, header, chain(*pools, *classes, *pairs))


TABLES = {
    "objects.csv": write_objects,
    "images.csv": write_images,
    "groups.csv": write_groups,
    "classes.csv": write_classes,
    "checks.csv": write_checks,
}


def tables_of(study: Study) -> dict[str, Callable[[Path, Study], None]]:
    """Return the writers by file name: the `TABLES`, and those that the study's stacks have."""
    wanted = (name for name in _STACK_TABLES if any(getattr(stack, name) for stack in study.stacks))
    return {**TABLES, **{f"{name}.csv": partial(_write_stack_table, name) for name in wanted}}


def _write_stack_table(name: str, path: Path, study: Study) -> None:
    tables = [stack_columns(stack, name) for stack in study.stacks if getattr(stack, name)]
    header = _header(tables)

    def rows(table: dict[str, np.ndarray]) -> Iterator[Sequence[Cell]]:
        empty = np.full(len(table["image"]), np.nan)
        return zip(*(table.get(column, empty).tolist() for column in header), strict=True)

    write_rows(path, header, chain.from_iterable(map(rows, tables)))


def stack_columns(stack: StackTables, name: str) -> dict[str, np.ndarray]:
    """A stack's part of the table of its volumes, tracks, paths or times."""
    own = getattr(stack, name)
    count = len(next(iter(own.values())))
    columns = {"image": np.full(count, stack.name), "group": np.full(count, stack.group)}
    columns |= {column: values for column, values in own.items() if column not in INTENSITIES}
    units = {"unit": stack.unit} | ({"time_unit": stack.time_unit} if name != "volumes" else {})
    columns |= {column: np.full(count, unit) for column, unit in units.items()}
    for channel in range(own["mean"].shape[1] if "mean" in own else 0):
        columns |= {f"{column}_{channel + 1}": own[column][:, channel] for column in INTENSITIES}
    return columns


def _place(field: Field, study: Study) -> dict[str, Cell]:
    """Where a field lies in its stack, if the study has stacks."""
    measured = field.measurement
    place = plane_name(measured.plane), measured.z, measured.t
    return dict(zip(_PLACE, place, strict=True)) if study.stacks else {}


def _object_header(channels: int, *, nested: bool) -> list[str]:
    header = ["image", "group", *_OBJECT_COLUMNS, "unit", "border_weight"]
    header += [f"{name}_{channel + 1}" for channel in range(channels) for name in INTENSITIES]
    return header + ["parent", "children"] * nested


def object_columns(field: Field, channels: int, *, nested: bool = False) -> dict[str, np.ndarray]:
    """An image's part of the table of objects, with intensities for so many channels.

    If objects are `nested`, it ends with the inner ones' parents and the outer ones' numbers of children.
    """
    count = len(field.border_weights)
    columns = [np.full(count, field.measurement.name), np.full(count, field.group)]
    if field.options.group_by == "class":
        columns[1] = np.where(field.column("class") == "", NO_CLASS, field.column("class"))
    columns += [*map(field.column, _OBJECT_COLUMNS), np.full(count, field.unit), field.border_weights]
    for values in zip(*(field.column(name).T for name in INTENSITIES), strict=True):
        columns += values
    columns += [np.full(count, np.nan)] * len(INTENSITIES) * (channels - field.objects["mean"].shape[1])
    if nested:
        columns += field.family.values()
    return dict(zip(_object_header(channels, nested=nested), columns, strict=True))


def _image_record(pool: Pool, study: Study) -> dict[str, Cell]:
    (field,) = pool.fields
    record: dict[str, Cell] = {
        "image": field.measurement.name,
        "group": field.group,
        "plane": plane_name(field.measurement.plane),
        **_place(field, study),
        "pixel_width": field.pixel_width,
        "pixel_height": field.pixel_height,
        **_pool_record(pool, study),
    }
    if pool.distribution:
        record |= zip((f"d{p}" for p in PERCENTS), pool.distribution.percentiles().tolist(), strict=True)
    record |= _grain_record(pool, study, intervals=False) | _check_record(pool)
    for each in study.by_class(pool):
        numbers = {"counted": each.counts.counted, **_class_record(each)}
        record |= {f"{name}_of_{each.name}": value for name, value in numbers.items()}
    return record


def _group_record(pool: Pool, study: Study) -> dict[str, Cell]:
    record: dict[str, Cell] = {"group": pool.name, "images": len(pool.fields), **_pool_record(pool, study)}
    for value in pool.d_values:
        d = f"d{value.percent}"
        record |= {d: value.size, f"{d}_low": value.low, f"{d}_high": value.high}
        record[f"{d}_too_small"] = value.too_small
    if fit := pool.rosin_rammler:
        record |= {f"rosin_rammler_{name}": value for name, value in asdict(fit).items()}
    record |= _grain_record(pool, study, intervals=True) | _check_record(pool)
    record["intervals_cover"] = "sampling only, not segmentation errors"
    for number in checked_numbers(study, pool):
        name = f"checked_{number.name}{'_percent' * (number.unit == '%')}"
        record |= {name: number.value, f"{name}_low": number.low, f"{name}_high": number.high}
    return record


def _class_record(pool: Pool) -> dict[str, Cell]:
    if not isinstance(pool, ClassPool):
        return {}
    record: dict[str, Cell] = {"share": pool.share, "area_fraction": pool.area_fraction}
    return record | {"per_parent": pool.per_parent} if pool.inside else record


def _check_record(pool: Pool) -> dict[str, Cell]:
    """The columns that say that those before them are uncorrected, and how far checks have come."""
    return {"numbers": "as found, unchecked", "frames_checked": pool.coverage.checked}


def _pool_record(pool: Pool, study: Study) -> dict[str, Cell]:
    return {
        "unit": pool.fields[0].unit,
        **asdict(pool.counts),
        **_class_record(pool),
        "field_area": pool.area,
        "unresolved_share": (pool.group if isinstance(pool, ClassPool) else pool).unresolved,
        **{f"mean_{name}": pool.mean(name) for name in LENGTH_POWERS if name != "angle"},
        **{f"mean_intensity_{channel}": mean for channel, mean in enumerate(pool.intensities, 1)},
        "size": study.options.size,
        "weight": study.options.weight,
    }


def _grain_record(pool: Pool, study: Study, *, intervals: bool) -> dict[str, Cell]:
    if not study.gives_grain_size or pool.grain_size is None:
        return {}
    size = pool.grain_size
    record: dict[str, Cell] = {"grains": size.grains, "hits": size.hits, "grain_share": size.share}
    for name, value, number in (
        ("g_planimetric", "grains_per_mm2", size.planimetric),
        ("g_intercept", "mean_intercept_mm", size.intercept),
    ):
        if number:
            record |= {value: number.value, name: number.number}
        if number and intervals:
            record |= {f"{name}_low": number.low, f"{name}_high": number.high}
            record[f"{name}_percent_ra"] = number.relative_accuracy
    return record


def _header(tables: Iterable[Collection[str]]) -> list[str]:
    """All the names of some tables' columns, in the order of the widest."""
    return list(dict.fromkeys(name for table in sorted(tables, key=len, reverse=True) for name in table))


def _write_records(path: Path, records: list[dict[str, Cell]]) -> None:
    header = _header(records)
    write_rows(path, header, ([record.get(name) for name in header] for record in records))


def write_rows(path: Path, header: list[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write a table that spreadsheets open safely."""
    # Excel reads a file as UTF-8 only if it has a byte order mark.
    with (
        replacing(path) as unfinished,
        unfinished.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Cell) -> str:
    """A value as a CSV's text. An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return _FORMULA.sub("'", value)
    if isinstance(value, int):
        return f"{value:d}"
    return f"{value:.12g}" if value is not None and isfinite(value) else ""
