"""A measured stack as the Measure tab shows it."""

from math import isfinite

import numpy as np

from edgewise.formats.report import charts
from edgewise.measuring.properties import Columns
from edgewise.measuring.stack_tables import StackTables

from ...schemas.measure import StackSummaryOut, StackTablesOut, Table


def summary(image_id: int, stack: StackTables) -> StackSummaryOut:
    """Return a stack's count and typical size."""
    return StackSummaryOut.of(
        stack,
        id=image_id,
        pages=stack.measurement.pages,
        sentence=stack.summary,
        median_size=np.median(stack.sized) if len(stack.sized) else None,
    )


def tables(image_id: int, stack: StackTables) -> StackTablesOut:
    """Return the same with a stack's tables and charts."""
    places = {name: stack.paths[name] for name in ("object", "t", "x", "y", "z") if stack.paths}
    return StackTablesOut.of(
        stack,
        **dict(summary(image_id, stack)),
        cut=len((stack.volumes or stack.paths).get("object", stack.sized)) - len(stack.sized),
        volumes=as_table(stack.volumes),
        tracks=as_table(stack.tracks),
        paths=as_table(places),
        times=as_table(stack.times),
        volume_histogram=charts.volume_histogram(stack),
        over_time=charts.over_time(stack),
    )


def as_table(columns: Columns) -> Table:
    """Return columns as lists, with one for each channel of an intensity, and None for what is not finite."""
    flat = {name: values for name, values in columns.items() if values.ndim == 1}
    for name in "mean", "total":
        flat |= {
            f"{name}_{channel}": each for channel, each in enumerate(np.transpose(columns.get(name, [])), 1)
        }
    return {
        name: [
            None if isinstance(value, float) and not isfinite(value) else value for value in values.tolist()
        ]
        for name, values in flat.items()
    }
