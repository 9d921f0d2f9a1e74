"""A stack whose objects keep their numbers from plane to plane: what is measured and written."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from edgewise.annotations import Annotation
from edgewise.geometry import vectorize
from edgewise.image import Image
from edgewise.linking.identities import has_identities, with_identities
from edgewise.linking.links import Linking, Place, link, unlinked
from edgewise.linking.mending import Mender
from edgewise.linking.page_axis import Pages, guess_pages, is_unstated, with_pages
from edgewise.linking.sections import OnDemand, PlaneObjects, Sections, compare_planes, pooled
from edgewise.runtime.progress import Progress, silent
from edgewise.units import micrometres

Arrangement = Literal["z", "time", "both", "separate"]

PAGE_NAMES: dict[Arrangement, str] = {
    "z": "planes along z",
    "time": "time points",
    "both": "planes along z at each time point",
    "separate": "unrelated images",
}


@dataclass(frozen=True)
class LinkedStack:
    """The objects of all planes, with one number for each object through z, or each track through time.

    Attributes
    ----------
    image : Image
        With its `depth` and `time_points` as the pages were taken.
    pages : "z", "time", "both" or "separate"
        What the planes are. `guessed` says that neither the file nor the user told.
    labels : sequence of (H, W) ndarray
        Each plane's labels, made when they are asked for. Planes count through z first.
    parents : dict
        The mother of each track that began with a division.
    classes : dict
        The class of each number that has one: that of the user's outlines, or else of most of its pixels.
    reviewed : dict
        By plane, the numbers of the user's outlines.
    planes, linking
        The objects of the single planes and their links, unless the labels were read as they are.
    """

    image: Image
    pages: Arrangement
    labels: Sequence[np.ndarray]
    parents: Mapping[int, int] = field(default_factory=dict)
    classes: Mapping[int, str] = field(default_factory=dict)
    guessed: bool = False
    reviewed: Mapping[int, Sequence[int]] = field(default_factory=dict)
    planes: Sequence[PlaneObjects] = ()
    linking: Linking | None = None

    def to_array(self) -> np.ndarray:
        """Return all labels at once: (planes, H, W), or (T, Z, H, W) where there are both axes."""
        return np.stack(list(self.labels)).reshape(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `to_array`."""
        image = self.image
        pages = (image.time_points, image.depth) if self.pages == "both" else (image.planes,)
        return *pages, *image.shape

    def annotations(self, plane: int) -> list[Annotation]:
        """Return a plane's objects, named by their numbers. The user's outlines keep their exact shapes."""
        outlines, doubts = list[tuple[int, Annotation]](), dict[int, float]()
        if self.linking:
            objects, numbers = self.planes[plane], self.linking.numbers(plane)[1:].tolist()
            outlines = [pair for pair in zip(numbers, objects.outlines, strict=False) if pair[1].is_outline]
            doubts = dict(zip(numbers, np.clip(1 - objects.scores, 0, 1).tolist(), strict=True))
        # An object may have a proposed piece beside an outlined one.
        labels = self.labels[plane]
        if outlines:
            labels = np.where(np.r_[False, objects.fixed][objects.labels], 0, labels)
        proposals = [
            (number, Annotation(shape, origin="proposed", doubt=doubts.get(number, 0.5)))
            for number, shape in vectorize(labels, smooth=True).items()
        ]
        return [
            replace(each, name=str(number), plane=plane, class_name=self.classes.get(number))
            for number, each in proposals + outlines
        ]


def link_stack(
    image: Image,
    planes: Sequence[PlaneObjects],
    *,
    sections: Sections | None = None,
    linking: Linking | None = None,
    pages: Pages | None = None,
    cut: Iterable[tuple[Place, Place]] = (),
    joined: Iterable[tuple[Place, Place]] = (),
    progress: Progress = silent,
) -> LinkedStack:
    """Join the objects of an image's planes through z and follow them through time.

    Parameters
    ----------
    sections
        `compare_planes(planes)`, if it is at hand. No pixels are read then.
    linking
        That of an earlier call with the same arguments, if it is at hand.
    pages
        What the planes are. By default what the file says, or else what they look like.
    cut, joined
        The user's links, each between two (plane, label). They overrule the automatic ones.
    """
    sections, cut, joined = sections or compare_planes(planes, progress=progress), list(cut), list(joined)
    guessed = pages is None and is_unstated(image)
    pages = guess_pages(sections) if guessed else pages
    image = with_pages(image, pages)
    is_given = pages != "separate" and has_identities(sections)
    if pages == "separate":
        linking = unlinked(sections)
    elif linking is None:
        pixel = micrometres(image.pixel_size)
        z_scale = image.z_spacing / pixel if image.z_spacing and pixel else 1
        linking = link(sections, image.depth, cut=cut, joined=joined, z_scale=z_scale)
        linking = with_identities(linking, cut, joined) if is_given else linking

    def renumbered(plane: int) -> np.ndarray:
        return linking.numbers(plane)[planes[plane].labels]

    labels = OnDemand(len(planes), renumbered if is_given else Mender(planes, linking).labels)
    reviewed = defaultdict(list)
    for plane, number in np.c_[sections.plane, linking.number][sections.fixed].tolist():
        reviewed[plane].append(number)
    about = linking.parents, _majority_classes(linking), guessed, dict(reviewed)
    return LinkedStack(image, arrangement(image, pages), labels, *about, planes, linking)


def arrangement(image: Image, pages: Pages | None = None) -> Arrangement:
    """Return what the planes are of an image `with_pages`."""
    if pages == "separate":
        return pages
    return "z" if image.time_points == 1 else "time" if image.depth == 1 else "both"


def _majority_classes(linking: Linking) -> dict[int, str]:
    sections = linking.sections
    own = np.flatnonzero((sections.class_name != "") & (linking.number > 0))
    names, kind = np.unique(sections.class_name[own], return_inverse=True)
    # One outline of the user's outvotes all proposals.
    votes = np.where(sections.fixed[own], sections.area.sum(), sections.area[own])
    number, kind, votes = pooled(linking.number[own], kind, votes)
    order = np.argsort(votes, kind="stable")
    return dict(zip(number[order].tolist(), names[kind[order]].tolist(), strict=True))
