"""Size distributions and time courses as SVG, for the Measure tab and the report alike.

Axes and text take the surrounding text's colour, so one drawing serves both themes and paper.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, product
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from edgewise.measuring.checked_numbers import CheckedNumber
from edgewise.measuring.distribution import Distribution
from edgewise.measuring.options import SIZE_NAMES
from edgewise.measuring.pool import ClassPool, Pool
from edgewise.measuring.stack_tables import StackTables
from edgewise.measuring.study import ALL, Study

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 320, 40, 310, 10, 150
_MAIN = "#2f8fd6"
# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes come in when they run out.
_COLOURS = ("#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a8a8a")
_STYLES = list(product(("none", "5 2", "1 2"), _COLOURS))
_LOG_RATIO = 8
_SKEWED = 3  # the largest size over the median, past which a histogram's axis is logarithmic
_LEGEND_LETTERS = 24
_TIME_UNITS = (3600, "h"), (60, "min")


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    is_log: bool = False

    def share(self, values: np.ndarray | float) -> np.ndarray:
        if self.is_log:
            return np.log(np.divide(values, self.low)) / np.log(self.high / self.low)
        return np.subtract(values, self.low) / (self.high - self.low)

    def spread(self, count: int) -> np.ndarray:
        return (np.geomspace if self.is_log else np.linspace)(self.low, self.high, count)

    def ticks(self) -> np.ndarray:
        if self.is_log and self.high > _LOG_RATIO * self.low:
            decades = 10 ** np.arange(np.floor(np.log10(self.low)), np.log10(self.high))
            ticks = np.outer(decades, (1, 2, 5) if len(decades) < 5 else (1,)).ravel()
        else:
            least = (self.high - self.low) / 5
            step = next(s for s in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if s >= least)
            ticks = step * np.arange(np.ceil(self.low / step), self.high / step + 1)
        return ticks[(self.low <= ticks) & (ticks <= self.high)]


def histogram(study: Study) -> str | None:
    """The share of the weight in each size class, pooled as bars and by group as steps. None if empty."""
    overall = study.overall.distribution
    if overall is None:
        return None
    sizes = _size_axis(study, is_log=overall.sizes[-1] > _SKEWED * np.median(overall.sizes))
    edges = sizes.spread(int(np.clip(np.sqrt(len(overall.sizes)), 8, 30)) + 1)
    shares = np.diff(overall.passing(edges))
    groups = {name: np.diff(group.passing(edges)) for name, group in _groups(study).items()}
    tallest = max(values.max() for values in (shares, *groups.values()))

    chart = _Chart(
        "Size histogram", sizes, _Axis(0, tallest * 1.05), *_labels(study, "Share"), _series(study)
    )
    for left, right, share in zip(edges[:-1], edges[1:], shares, strict=True):
        chart.bar(left, right, share, opacity=0.3 if groups else 0.85)
    chart.series({name: (edges.repeat(2), np.r_[0, values.repeat(2), 0]) for name, values in groups.items()})
    return chart.markup()


def cumulative_curve(study: Study) -> str | None:
    """Percent passing against size on a log axis, with groups or else three D values. None if empty."""
    overall = study.overall.distribution
    if overall is None:
        return None
    sizes = _size_axis(study, is_log=True)
    along = sizes.spread(_RIGHT - _LEFT)
    chart = _Chart("Cumulative size curve", sizes, _Axis(0, 100), *_labels(study, "Passing"), _series(study))
    chart.series({name: (along, group.passing(along)) for name, group in _groups(study).items()})
    chart.line(along, overall.passing(along), stroke=chart.main, stroke_width=2)
    marked = () if _series(study) else (10, 50, 90)
    for percent, size in zip(marked, overall.percentiles(marked), strict=True):
        chart.mark(size, percent, f"D{percent} {figure(size)}")
    return chart.markup()


def over_time(stack: StackTables) -> list[str]:
    """The count, and the mean size, against time. There are none for a stack without time points."""
    if not stack.has_time or not stack.count:
        return []
    time, unit = stack.times["time"], stack.time_unit
    if unit == "s":
        seconds, unit = next((each for each in _TIME_UNITS if time[-1] >= 3 * each[0]), (1, unit))
        time = time / seconds
    drawn = []
    for name, label in ("count", "Objects"), ("mean_size", f"Mean {stack.size_name} ({stack.size_unit})"):
        values = stack.times[name]
        if (known := np.isfinite(values)).any():
            power = 3 * int(np.log10(values[known].max()) / 3) if name == "mean_size" else 0
            values, scaled = values[known] / 10.0**power, f"{label}, × {10.0**power:,g}" if power else label
            axes = _Axis(0, time[-1]), _Axis(0, max(values.max() * 1.1, 5 * (name == "count")))
            chart = _Chart(f"{label} over time", *axes, f"time ({unit})", scaled)
            chart.line(time[known], values, stroke=chart.main, stroke_width=2)
            drawn.append(chart.markup())
    return drawn


def volume_histogram(stack: StackTables) -> str | None:
    """The share of the objects through z in each class of volume. None if no object is whole."""
    if not stack.has_z or not len(volumes := stack.sized):
        return None
    axis = _Axis(volumes.min() / 1.05, volumes.max() * 1.05, volumes.max() > _SKEWED * np.median(volumes))
    edges = axis.spread(int(np.clip(np.sqrt(len(volumes)), 8, 30)) + 1)
    shares = 100 * np.histogram(volumes, edges)[0] / len(volumes)
    labels = f"volume ({stack.size_unit})", "Share (% by number)"
    chart = _Chart("Volume histogram", axis, _Axis(0, shares.max() * 1.05), *labels)
    for left, right, share in zip(edges[:-1], edges[1:], shares, strict=True):
        chart.bar(left, right, share, opacity=0.85)
    return chart.markup()


def figure(value: float | None) -> str:
    """A number for reading: three significant digits, or all of its whole part."""
    if value is None:
        return "–"
    decimals = 2 - int(np.floor(np.log10(abs(float(f"{value:.3g}"))))) if value else 0
    return f"{value:,.{max(decimals, 0)}f}"


def checked_figure(value: float | None, number: CheckedNumber) -> str:
    """One of a corrected number's values for reading: a count whole, and G to two decimals."""
    style = {"count": ",.0f", "g_planimetric": ".2f"}.get(number.name)
    return format(value, style) if style and value is not None else figure(value)


def checked_interval(number: CheckedNumber) -> str:
    """A corrected number's interval for reading. It may be open at either end."""
    low, high = (checked_figure(end, number) for end in (number.low, number.high))
    if number.low is None:
        return "too few objects" if number.high is None else f"up to {high}"
    return f"{low} or more" if number.high is None else f"{low} to {high}"


def _labels(study: Study, quantity: str) -> tuple[str, str]:
    return f"{SIZE_NAMES[study.options.size]} ({study.unit})", f"{quantity} (% by {study.options.weight})"


def _size_axis(study: Study, *, is_log: bool) -> _Axis:
    sizes = [pool.distribution.sizes for pool in (study.overall, *_series(study)) if pool.distribution]
    return _Axis(min(each[0] for each in sizes) / 1.05, max(each[-1] for each in sizes) * 1.05, is_log)


def _series(study: Study) -> Sequence[Pool]:
    """The groups, or else the classes if there are several."""
    classes = study.by_class(study.overall)
    return study.groups or (classes if len(classes) > 1 else [])


def _groups(study: Study) -> dict[str, Distribution]:
    return {pool.name: pool.distribution for pool in _series(study) if pool.distribution}


class _Chart:
    def __init__(
        self, title: str, x: _Axis, y: _Axis, x_label: str, y_label: str, series: Sequence[Pool] = ()
    ) -> None:
        self._x_axis, self._y_axis = x, y
        self._colours = {
            pool.name: pool.colour or "#8a8a8a" for pool in series if isinstance(pool, ClassPool)
        }
        self.main = "currentColor" if self._colours else _MAIN  # A class may be blue.
        self._height = _BOTTOM + 34
        self._svg = Element(
            "svg", {"role": "img", "aria-label": title, "fill": "currentColor", "font-size": "10"}
        )
        grid = {"stroke": "currentColor", "opacity": 0.12}
        for tick in x.ticks():
            self.line(np.full(2, tick), y.spread(2), **grid)
            self._add("text", f"{tick:g}", x=self._x(tick), y=_BOTTOM + 13, text_anchor="middle", opacity=0.8)
        for tick in y.ticks():
            self.line(x.spread(2), np.full(2, tick), **grid)
            self._add("text", f"{tick:g}", x=_LEFT - 5, y=self._y(tick) + 3.5, text_anchor="end", opacity=0.8)
        self.line(x.spread(2), np.zeros(2), stroke="currentColor", opacity=0.5)
        self._add("text", x_label, x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 28, text_anchor="middle")
        upright = f"translate(10 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
        self._add("text", y_label, transform=upright, text_anchor="middle")

    def bar(self, left: float, right: float, share: float, *, opacity: float) -> None:
        x, y = self._x(left) + 0.5, self._y(share)
        width = self._x(right) - x - 0.5
        bar = self._add("rect", x=x, y=y, width=width, height=_BOTTOM - y, fill=self.main, opacity=opacity)
        SubElement(bar, "title").text = f"{figure(left)} to {figure(right)}: {share:.1f}%"

    def line(self, x: np.ndarray, y: np.ndarray, **style: object) -> None:
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(self._x(x), self._y(y), strict=True))
        self._add("polyline", None, points=points, fill="none", stroke_linejoin="round", **style)

    def mark(self, size: float, percent: float, text: str) -> None:
        """Dot the curve, and write on whichever side has room: below to the right, or above to the left."""
        x, y = self._x(size), self._y(percent)
        self._add("circle", cx=x, cy=y, r=3, fill=self.main)
        if x < _RIGHT - 62:
            self._add("text", text, x=x + 7, y=y + 8, font_weight=600)
        else:
            self._add("text", text, x=x - 7, y=y - 2, font_weight=600, text_anchor="end")

    def series(self, lines: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
        """Draw a line for each group, and a legend in two columns."""
        if not lines:
            return
        legend: list[tuple[str, dict[str, object]]] = [
            ("All objects" if self._colours else ALL, {"stroke": self.main, "stroke_width": 3})
        ]
        for (name, (sizes, shares)), (dash, colour) in zip(lines.items(), cycle(_STYLES)):
            style = {"stroke": self._colours.get(name, colour), "stroke_dasharray": dash, "stroke_width": 1.4}
            self.line(sizes, shares, **style)
            legend.append((name, style))
        for index, (name, style) in enumerate(legend):
            x, y = 10 + index % 2 * _WIDTH / 2, self._height + 9 + index // 2 * 13
            self._add("line", None, x1=x, x2=x + 14, y1=y - 3, y2=y - 3, **style)
            short = name if len(name) <= _LEGEND_LETTERS else f"…{name[1 - _LEGEND_LETTERS :]}"
            self._add("text", short, x=x + 18, y=y)
        self._height += (len(legend) + 1) // 2 * 13

    def markup(self) -> str:
        self._svg.set("viewBox", f"0 0 {_WIDTH} {self._height}")
        return tostring(self._svg, encoding="unicode")

    def _x(self, values: np.ndarray | float) -> np.ndarray:
        return _LEFT + (_RIGHT - _LEFT) * self._x_axis.share(values)

    def _y(self, values: np.ndarray | float) -> np.ndarray:
        return _BOTTOM - (_BOTTOM - _TOP) * self._y_axis.share(values)

    def _add(self, tag: str, text: str | None = None, **attributes: object) -> Element:
        written = {
            name.replace("_", "-"): f"{value:.2f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        element = SubElement(self._svg, tag, written)
        element.text = text
        return element
