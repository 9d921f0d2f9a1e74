"""The share of the tracings' error that each way of selecting samples leaves."""

from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.papers.result import Result
from benchmarks.sets import sets, snap_errors
from edgewise.runtime.threads import parallel_map

_EXTENDED: dict[str, Any] = {"selection": "extended"}
_CHOICES: dict[str, dict[str, Any]] = {
    "The default": {"selection": "auto"},
    "**Algorithm 2**": _EXTENDED,
    "on Gabor features": {"features": "gabor"},
    "on raw line profiles": {"features": "profile"},
    "with θ = 0.1": {"theta": 0.1},
    "with θ = 1": {"theta": 1},
    "without rows that break ranks": {"drop_outliers": True},
    "without flat rows": {"drop_flat": True},
    "with row contrast 0.5": {"row_contrast": 0.5},
    "Algorithm 1": {"selection": "basic"},
}


def errors_left(data: Path) -> Result:
    rows = []
    for name, options in _CHOICES.items():
        errors = parallel_map(partial(snap_errors, **_EXTENDED | options), sets(data))
        shares = [float(each[:, 1].sum() / each[:, 0].sum()) for each in errors]
        rows.append([name, *shares, f"**{fmean(shares):.2f}**"])
    return Result(["Selection", *(folder.name for folder in sets(data)), "Mean"], rows)
