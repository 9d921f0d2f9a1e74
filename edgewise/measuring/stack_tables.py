"""A measured stack under the user's rules: its volumes, its tracks, and count and size over time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from edgewise.linking.stack import PAGE_NAMES
from edgewise.measuring.measured_field import Field
from edgewise.measuring.properties import Columns
from edgewise.measuring.stack_measurement import StackMeasurement
from edgewise.measuring.surfaces import surface_weights
from edgewise.units import PIXELS, conversion
from edgewise.wording import counted

VOXELS = "voxel"


class StackTables:
    """The tables of one stack, given a `Field` for each of its planes. Those that do not apply are empty.

    An object through z passes the size limits if its widest section does, and the first and the last plane
    are borders too. Positions are in pixels and planes.

    Attributes
    ----------
    unit
        Of the lengths. An object through z is in `VOXELS`, taken as cubes, unless both spacings are known.
    spacing : (3,) ndarray
        A voxel's depth, height and width in that unit.
    """

    def __init__(self, measurement: StackMeasurement, fields: Sequence[Field]) -> None:
        self.measurement, self.fields = measurement, fields
        first = fields[0]
        self.name, self.group, self._border = measurement.name, first.group, first.options.border
        self.has_z, self.has_time = (measurement.pages in (axis, "both") for axis in ("z", "time"))
        depth = (measurement.z_spacing or 0) * (conversion("µm", first.unit) or 0)
        self.unit, self.spacing = first.unit, np.array([depth, first.pixel_height, first.pixel_width])
        if self.has_z and not depth:
            self.unit, self.spacing = VOXELS, np.ones(3)
        self.size_name = "volume" if self.has_z else "area"
        self.size_unit = VOXELS + "s" if self.unit == VOXELS else self.unit + ("³" if self.has_z else "²")
        self.time_unit = "s" if measurement.time_step else "frame"
        self._step = measurement.time_step or 1

    @property
    def count(self) -> int:
        """The number of objects through z, or of tracks, that count."""
        numbers = self._counted["object"]
        return len(np.unique(numbers) if self.has_z or self.has_time else numbers)

    @property
    def divisions(self) -> int:
        """The number of tracks that end in daughters."""
        return len(np.setdiff1d(self.tracks.get("parent", []), 0))

    @property
    def summary(self) -> str:
        """What was found, in a few words."""
        if self.has_time:
            found = f"{counted(self.count, 'track')} with {counted(self.divisions, 'division')}"
            return f"{found} through {counted(len(self.times['t']), 'time point')}"
        where = f"through {len(self.fields):,} planes" if self.has_z else f"on {len(self.fields):,} pages"
        return f"{counted(self.count, 'object')} {where}"

    @property
    def guess(self) -> str:
        """A sentence on what the pages were taken for, if that was a guess."""
        pages = PAGE_NAMES[self.measurement.pages]
        return f"The file does not say what its pages are: they look like {pages}." * self.measurement.guessed

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        notes = [self.guess] if self.guess else []
        if self.unit == VOXELS:
            lacking = "pixel size" if self.measurement.z_spacing else "z spacing"
            notes.append(
                f"There is no {lacking}, so volumes are in voxels, and surfaces take them for cubes."
            )
        if self.has_time and not self.measurement.time_step:
            notes.append("There is no time step, so times are in frames.")
        return notes

    @cached_property
    def volumes(self) -> Columns:
        """A row for each object through z at each time point."""
        return self._counted if self.has_z else {}

    @property
    def sized(self) -> np.ndarray:
        """The volumes or areas of the objects whose size is known, at all time points."""
        return self._counted[self.size_name][self._is_sized]

    @property
    def averages(self) -> list[tuple[str, int, float, float]]:
        """The main quantities that have values, each with its label, number, mean and median."""
        length = PIXELS if self.unit == VOXELS else self.unit
        quantities = {f"{self.size_name.title()} ({self.size_unit})": self.sized}
        if self.has_z:
            surface, diameter = (self.volumes[name] for name in ("surface", "equivalent_diameter"))
            quantities[f"Surface ({length}²)"] = surface[self._is_sized]
            quantities[f"Equivalent diameter ({length})"] = diameter[self._is_sized]
        if self.has_time:
            moving = np.isfinite(self.tracks["speed"])
            quantities[f"Speed of a track ({length}/{self.time_unit})"] = self.tracks["speed"][moving]
            quantities[f"Duration of a track ({self.time_unit})"] = self.tracks["duration"]
        return [
            (label, len(values), float(values.mean()), float(np.median(values)))
            for label, values in quantities.items()
            if len(values)
        ]

    @cached_property
    def paths(self) -> Columns:
        """A row for each track at each time point, with its `step` and `speed` since the row before."""
        if not self.has_time:
            return {}
        rows = self._counted
        goes_on = np.diff(rows["object"], prepend=0) == 0
        moved = np.linalg.norm(self._places - np.roll(self._places, 1, axis=0), axis=1)
        step, time = np.where(goes_on, moved, np.nan), rows["t"] * self._step
        return {
            "object": rows["object"],
            "t": rows["t"],
            "time": time,
            **{name: rows[name] for name in ("x", "y", "z", self.size_name)},
            "step": step,
            "speed": step / np.where(goes_on, np.diff(time, prepend=0), 1),
        }

    @cached_property
    def tracks(self) -> Columns:
        """A row for each track. Its `parent` is 0 if it has none, and its speed is its path over its time."""
        if not self.has_time:
            return {}
        rows = self._counted
        numbers, first, frames = np.unique(rows["object"], return_index=True, return_counts=True)
        last = first + frames - 1
        duration = (rows["t"][last] - rows["t"][first]) * self._step
        length = np.add.reduceat(np.nan_to_num(self.paths["step"]), first)
        size = np.where(self._is_sized, rows[self.size_name], 0)
        return {
            "object": numbers,
            "class": rows["class"][first],
            "parent": np.array([self.measurement.parents.get(each, 0) for each in numbers.tolist()], int),
            "first_t": rows["t"][first],
            "last_t": rows["t"][last],
            "frames": frames,
            "duration": duration,
            "path_length": length,
            "displacement": np.linalg.norm(self._places[last] - self._places[first], axis=1),
            "speed": _ratio(length, duration),
            f"mean_{self.size_name}": _ratio(*np.add.reduceat([size, self._is_sized], first, axis=1)),
        }

    @cached_property
    def times(self) -> Columns:
        """A row for each time point. The mean size is of the `sized` objects, and the total of all."""
        if not self.has_time:
            return {}
        t, size = self._counted["t"], self._counted[self.size_name]
        frames = np.arange((self.fields[-1].measurement.t or 0) + 1)
        sized, summed, total = (
            np.bincount(t, each, len(frames)) for each in (self._is_sized, size * self._is_sized, size)
        )
        born = self.tracks["parent"] > 0
        _, first_daughters = np.unique(self.tracks["parent"][born], return_index=True)
        return {
            "t": frames,
            "time": frames * self._step,
            "count": np.bincount(t, minlength=len(frames)),
            "divisions": np.bincount(self.tracks["first_t"][born][first_daughters], minlength=len(frames)),
            "sized": sized.astype(int),
            "mean_size": _ratio(summed, sized),
            "total_size": total,
        }

    @cached_property
    def _places(self) -> np.ndarray:
        return np.column_stack([self._counted[axis] for axis in "zyx"]) * self.spacing

    @cached_property
    def _is_sized(self) -> np.ndarray:
        return ~self._counted["on_border"] | (self._border == "keep")

    @cached_property
    def _sections(self) -> Columns:
        """Those of all planes, in the order of object, time and z."""
        wanted = ["object", "class", "origin", "on_border", "x", "y", "area", "total", "min", "max"]
        wanted += ["entries", "box"] * self.has_z
        planes = [
            {name: field.objects[name] for name in wanted}
            | {"size": field.sizes, "outsized": field.is_outsized}
            | {axis: np.full(len(field.sizes), getattr(field.measurement, axis) or 0) for axis in "zt"}
            for field in self.fields
        ]
        order = np.argsort(np.concatenate([plane["object"] for plane in planes]), kind="stable")
        return {name: np.concatenate([plane[name] for plane in planes])[order] for name in planes[0]}

    @cached_property
    def _counted(self) -> Columns:
        """A row for each object at each time point, in that order."""
        rows = self._united() if self.has_z else dict(self._sections)
        left_out = rows.pop("outsized") | (rows["on_border"] & (self._border in ("drop", "correct")))
        return {name: column[~left_out] for name, column in rows.items()}

    def _united(self) -> Columns:
        sections, last_plane = self._sections, self.fields[-1].measurement.z
        begins = (np.diff(sections["object"], prepend=0) != 0) | (np.diff(sections["t"], prepend=0) != 0)
        first = np.flatnonzero(begins)

        def combined(values: np.ndarray, combine: np.ufunc = np.add) -> np.ndarray:
            return combine.reduceat(values, first)

        pixels, z = np.rint(sections["area"] / self.fields[0].pixel ** 2), sections["z"]
        voxels, total = combined(pixels), combined(sections["total"])
        low = combined(np.c_[z, sections["box"][:, :2]], np.minimum)
        high = combined(np.c_[z + 1, sections["box"][:, 2:]], np.maximum)
        volume = voxels * self.spacing.prod()
        surface = combined(sections["entries"]) @ surface_weights(self.spacing)
        extents = (high - low) * self.spacing
        diameter = np.cbrt(6 * volume / np.pi)
        widest = np.lexsort((-sections["size"], np.cumsum(begins)))[first]
        is_reviewed = combined(sections["origin"] == "reviewed", np.logical_and)
        unreviewed = np.where(combined(sections["origin"] == "unknown", np.logical_or), "unknown", "model")
        return {
            **{name: sections[name][first] for name in ("object", "t", "class")},
            "origin": np.where(is_reviewed, "reviewed", unreviewed),
            "on_border": combined(sections["on_border"] | (z == 0) | (z == last_plane), np.logical_or),
            **{axis: combined(pixels * sections[axis]) / voxels for axis in "xyz"},
            "first_z": low[:, 0],
            "last_z": high[:, 0] - 1,
            "voxels": voxels.astype(int),
            "volume": volume,
            "surface": surface,
            "equivalent_diameter": diameter,
            "sphericity": np.minimum(np.pi * diameter**2 / surface, 1),
            **{f"extent_{axis}": extents[:, "zyx".index(axis)] for axis in "xyz"},
            "mean": total / voxels[:, None],
            "total": total,
            "min": combined(sections["min"], np.minimum),
            "max": combined(sections["max"], np.maximum),
            "outsized": sections["outsized"][widest],
        }


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
