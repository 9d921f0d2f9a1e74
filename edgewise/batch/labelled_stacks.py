"""A stack's objects from a file: a label stack, or outlines on its planes."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgewise.annotations import Annotation
from edgewise.errors import InputError
from edgewise.formats.annotations.label_stacks import StackFacts, stack_facts
from edgewise.formats.images.reading import read_image
from edgewise.formats.images.tiff import TIFF
from edgewise.image import Image
from edgewise.linking.identities import has_identities
from edgewise.linking.page_axis import Pages, calibrated_like, is_unstated, with_pages
from edgewise.linking.sections import OnDemand, PlaneObjects
from edgewise.linking.stack import LinkedStack, arrangement, link_stack
from edgewise.linking.user_links import user_links
from edgewise.measuring.counted import counted_objects
from edgewise.runtime.progress import Progress

_log = logging.getLogger(__name__)


def calibrated_by(labels: Path, image: Image) -> Image:
    """A stack with the calibration of its label stack, if there is one at that path.

    Edgewise's own holds what `segment` was told, and overrules the image's. Another only fills its gaps.
    """
    if facts := stack_facts(labels):
        own = replace(
            image, pixel_size=facts.pixel_size, z_spacing=facts.z_spacing, time_step=facts.time_step
        )
        return calibrated_like(own, image)
    with suppress(InputError):  # Whatever is wrong with a file shows when its labels are read.
        if labels.suffix.lower() in TIFF.suffixes and (stated := read_image(labels)).planes > 1:
            return calibrated_like(image, stated)
    return image


def stack_of_labels(
    image: Image, source: Path, labels: Sequence[np.ndarray], pages: Pages | None, progress: Progress
) -> LinkedStack:
    """Return a label stack's objects. They are linked only if its values do not follow them already.

    Edgewise's own label stack knows its pages, its spacing and its tracks' parents.
    """
    if facts := stack_facts(source):
        pages, guessed = _pages_of(image, facts, pages)
        image = with_pages(image, pages)
        if pages in (None, facts.pages):
            known = facts.parents, facts.classes, guessed, facts.reviewed
            return LinkedStack(image, arrangement(image, pages), labels, *known)
    planes = OnDemand(len(labels), lambda plane: PlaneObjects.of_labels(labels[plane]))
    stack = link_stack(image, planes, pages=pages, progress=progress)
    if stack.pages == "separate":
        return replace(stack, labels=labels, reviewed={})
    if stack.linking and not has_identities(stack.linking.sections):
        _log.warning(
            "%s: Its values do not follow the objects, which were linked and numbered anew.", source.name
        )
    return replace(stack, reviewed={})


def stack_of_outlines(
    image: Image,
    annotations: Sequence[Annotation],
    facts: StackFacts | None,
    pages: Pages | None,
    progress: Progress,
) -> LinkedStack:
    """Return the objects that outlines and proposals make, with the numbers and links that they carry.

    `facts` are those of the label stack that was written with them.
    """
    pages, guessed = _pages_of(image, facts, pages) if facts else (pages, False)
    by_plane = defaultdict(list)
    for each in annotations:
        everywhere = each.plane is None and each.kind == "excluded"
        for plane in range(image.planes) if everywhere else [each.plane or 0]:
            by_plane[plane].append(each)

    def objects(plane: int) -> PlaneObjects:
        counted = counted_objects(by_plane[plane], replace(image, plane=plane))
        return PlaneObjects.of_annotations(list(counted.values()), image.shape, others=by_plane[plane])

    planes = OnDemand(image.planes, objects)
    cut, joined = user_links(annotations, planes)
    stack = link_stack(image, planes, pages=pages, cut=cut, joined=joined, progress=progress)
    return replace(stack, guessed=stack.guessed or guessed)


def _pages_of(image: Image, facts: StackFacts, asked: Pages | None) -> tuple[Pages | None, bool]:
    """What the pages are, as asked or as they were taken before, and whether that was a guess."""
    said = None if facts.pages == "both" else facts.pages
    return asked or said, facts.guessed and not asked and is_unstated(image)
