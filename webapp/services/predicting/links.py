"""A stack's links as the page shows them. The last ones stay on show until there are new ones."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry import mapping

from edgewise.errors import InputError
from edgewise.geometry import vectorize
from edgewise.geometry.polygons import middle
from edgewise.linking.links import Link, Linking
from edgewise.linking.mending import Mender
from edgewise.linking.page_axis import is_unstated
from edgewise.linking.sections import REACH, Sections
from edgewise.linking.stack import Arrangement, arrangement

from ...schemas.stacks import LinkOut, OutlinedOut, OutlinesOut, SectionOut, SectionsOut, StackOut
from ...state import alone, memory
from ...tables import ImageRow, Job, OnPlane
from .. import jobs, models, projects
from ..imaging import pixels
from .stacks import Compared, StackResult

_DOUBTFUL = 0.5
_LISTED = 50
_RESHAPED = 0.3  # of an area
_QUICK_PIXELS = 30_000_000
_SMALLEST_PLANE = 512**2  # pixels; a smaller plane is hardly quicker
_GOLDEN = 0.618034


@dataclass(frozen=True)
class Shown:
    """One linking of a stack, with a hue for each number."""

    key: str
    compared: Compared
    linking: Linking
    pages: Arrangement
    guessed: bool
    hues: np.ndarray
    doubtful: list[Link]

    def section(self, number: int, area: shapely.Geometry) -> SectionOut:
        """Return an area as part of the object or track with this number."""
        point, parent = middle(area), self.linking.parents.get(number, 0)
        return SectionOut(point=[point.x, point.y], number=number, parent=parent, hue=self.hues[number])

    def outline(self, plane: int, number: int, area: shapely.Geometry) -> OutlinedOut:
        """Return the same with its plane and its shape."""
        more = {"plane": plane, "geometry": mapping(area)}
        return OutlinedOut.model_validate(dict(self.section(number, area)) | more)

    def numbered(self, index: int) -> tuple[int, shapely.Geometry]:
        """Return the number and the area of a section."""
        return int(self.linking.number[index]), shapely.from_wkb(self.compared.outlines[index])

    def outlined(self, index: int) -> OutlinedOut:
        """Return the `outline` of a section."""
        return self.outline(int(self.linking.sections.plane[index]), *self.numbered(index))


def describe(row: ImageRow) -> StackOut:
    """Return what a stack's pages are and how far it is linked. Links are renewed if that is quick."""
    if row.planes == 1:
        raise InputError(f"{row.name} is no stack: it has one plane")
    with alone("links", row.id):
        result, shown = StackResult(row, models.current(row.project_id)), _shown(row)
        if result.is_compared and (shown is None or shown.key != result.key):
            shown = memory().shown_links.put(_name(row), _link(result, shown))
    image, is_current = pixels.open_stack(row), bool(shown and shown.key == result.key)
    guess = shown.pages if shown and shown.guessed and row.pages is None else None
    pages = guess or row.pages or arrangement(image)
    active = jobs.listing(projects.get(row.project_id), Job.kind == "link", Job.state.in_(jobs.ACTIVE))
    return StackOut(
        pages=pages,
        unstated=is_unstated(pixels.open_image(row)),
        guessed=bool(guess),
        depth=1 if pages == "time" else image.depth,
        key=shown.key if shown else None,
        is_current=is_current,
        is_quick=row.planes * max(row.width * row.height, _SMALLEST_PLANE) <= _QUICK_PIXELS,
        job_id=next((job.id for job in active if job.arguments["image_id"] == row.id), None),
        count=int(np.count_nonzero(np.unique(shown.linking.number))) if shown else 0,
        doubtful=[_link_out(shown, link) for link in shown.doubtful[:_LISTED]] if shown else [],
        doubtful_count=len(shown.doubtful) if shown else 0,
    )


def on_plane(row: OnPlane) -> SectionsOut:
    """Return the sections of a plane."""
    if not (row.is_stack and (shown := _shown(row))):
        return SectionsOut(sections=[])
    indices = _largest_first(shown.linking.sections, range(row.plane, row.plane + 1))
    return SectionsOut(sections=[shown.section(*shown.numbered(index)) for index in indices])


def earlier(row: OnPlane, *, in_time: bool) -> OutlinesOut:
    """Return what a plane's objects may follow: the last section of each object that was seen just before."""
    if not (row.is_stack and (shown := _shown(row))) or shown.pages == "separate":
        return OutlinesOut(sections=[])
    depth, number = shown.linking.depth, shown.linking.number
    frame, z = divmod(row.plane, depth)
    if shown.pages == "time" or (shown.pages == "both" and in_time):
        steps = [range(at * depth, (at + 1) * depth) for at in range(max(frame - REACH - 1, 0), frame)]
    else:
        steps = [range(at, at + 1) for at in range(row.plane - min(z, REACH), row.plane)]
    last = dict[int, int]()
    for planes in reversed(steps):
        mothers = {shown.linking.parents.get(each) for each in last}
        for index in _largest_first(shown.linking.sections, planes):
            if number[index] and number[index] not in mothers:
                last.setdefault(int(number[index]), index)
    return OutlinesOut(sections=[shown.outlined(index) for index in last.values()])


def mended(row: OnPlane) -> OutlinesOut:
    """Return the objects that the planes round this one add to it, or reshape by much."""
    shown = _shown(row) if row.is_stack else None
    if not shown or (result := StackResult(row, models.current(row.project_id))).key != shown.key:
        return OutlinesOut(sections=[])
    planes, linking = result.planes, shown.linking
    found = linking.numbers(row.plane)[planes[row.plane].labels]
    labels = Mender(planes, linking).labels(row.plane)
    area, differs = np.bincount(labels.ravel(), minlength=len(shown.hues)), labels != found
    changed = np.bincount(np.r_[labels[differs], found[differs]], minlength=len(area))
    outlines = vectorize(np.where((changed > _RESHAPED * area)[labels], labels, 0), smooth=True)
    return OutlinesOut(sections=[shown.outline(row.plane, *each) for each in outlines.items()])


def _name(row: OnPlane) -> tuple[int, str]:
    return row.id, pixels.plane_key(row.at(0))


def _shown(row: OnPlane) -> Shown | None:
    return dict(memory().shown_links.items()).get(_name(row))


def _link(result: StackResult, before: Shown | None) -> Shown:
    stack = result.linked()
    assert stack.linking
    hues, doubtful = _hues(stack.linking, before), stack.linking.links(_DOUBTFUL)
    return Shown(result.key, result.compared(), stack.linking, stack.pages, stack.guessed, hues, doubtful)


def _hues(linking: Linking, before: Shown | None) -> np.ndarray:
    """Each number's hue. An object keeps that of the one that lay where it begins, unless that is taken."""
    hues = np.arange(linking.number.max(initial=0) + 1) * _GOLDEN % 1
    if before is None or not before.linking.number.any() or not linking.number.any():
        return hues
    numbers, first = np.unique(linking.number, return_index=True)
    numbers, first = numbers[numbers > 0], first[numbers > 0]
    order = np.argsort(first)
    numbers, first = numbers[order], first[order]
    old, new = (np.c_[each.sections.plane * 1e3, each.sections.centre] for each in (before.linking, linking))
    counted = before.linking.number > 0
    former = before.linking.number[counted][KDTree(old[counted]).query(new[first])[1]]
    hues[numbers] = (before.hues[former] + 0.2 + 0.6 * hues[numbers]) % 1  # Far from the hue that is taken.
    former, heirs = np.unique(former, return_index=True)
    hues[numbers[heirs]] = before.hues[former]
    return hues


def _largest_first(sections: Sections, planes: range) -> list[int]:
    indices = np.arange(sections.starts[planes.start], sections.starts[planes.stop])
    return indices[np.argsort(-sections.area[indices], kind="stable")].tolist()


def _link_out(shown: Shown, link: Link) -> LinkOut:
    earlier, later = (
        shown.outlined(shown.linking.sections.index(*end)) for end in (link.earlier, link.later)
    )
    return LinkOut(kind=link.kind, doubt=link.doubt, earlier=earlier, later=later)
