"""Which crops are for training and which for validation."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from edgewise.exporting.crops import Crop
from edgewise.image import Image

_ONE_IMAGE = (
    "Only one image has complete outlines, so validation uses {} of it and will flatter a model: "
    "complete a second image."
)


def split(crops: Sequence[Crop], share: float, seed: int) -> tuple[list[Crop], list[Crop], list[str]]:
    """The crops for training, those for validation, and notes. Some crop must have an outline.

    An image stays on one side, with all its planes and its copies, unless it is the only one with outlines.
    """
    images = {id(crop.image.source): crop.image for crop in crops}
    digests = {key: _digest(image) for key, image in images.items()}

    def image(crop: Crop) -> str:
        return digests[id(crop.image.source)]

    units: dict[str, Callable[[Crop], Hashable]] = {
        "": image,
        "other planes": lambda crop: (image(crop), crop.image.plane),
        "another part": lambda crop: (image(crop), crop.image.plane, crop.box),
    }
    for words, unit in units.items():
        groups = defaultdict(list)
        for crop in crops:
            groups[hashlib.sha256(repr((seed, unit(crop))).encode()).digest()].append(crop)
        if held := _held_out([groups[key] for key in sorted(groups)], share):
            notes = [_ONE_IMAGE.format(words)] if words else []
            return [c for c in crops if c not in held], [c for c in crops if c in held], notes
    halves = {crop: crop.cut(share) for crop in crops if crop.outlines}
    training = [halves[crop][0] if crop in halves else crop for crop in crops]
    return training, [second for _, second in halves.values()], [_ONE_IMAGE.format("another part")]


def _held_out(groups: list[list[Crop]], share: float) -> set[Crop]:
    """The first groups' crops, up to the share. One that has the last outlines of a class is passed over."""
    classes = [{each.class_name for crop in group for each in crop.outlines} for group in groups]
    outlined, empty = (
        [n for n, names in enumerate(classes) if bool(names) == kind] for kind in (True, False)
    )
    if len(outlined) < 2:
        return set()
    left, chosen = Counter(name for names in classes for name in names), list[int]()
    for n in outlined:
        if len(chosen) < max(round(share * len(outlined)), 1) and all(left[name] > 1 for name in classes[n]):
            chosen.append(n)
            left.subtract(classes[n])
    return {crop for n in (chosen or outlined[:1]) + empty[: round(share * len(empty))] for crop in groups[n]}


def _digest(image: Image) -> str:
    """What tells an image from others whatever its name."""
    every = slice(None, None, image.step_to_fit(256))
    return hashlib.sha256(image.source[0, every, every].tobytes()).hexdigest()
