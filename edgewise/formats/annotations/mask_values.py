"""What a mask's values mean: object numbers, classes, or only object and background."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage.measure import label

from edgewise import limits
from edgewise.classes import MAX_CLASSES, ObjectClass
from edgewise.errors import InputError
from edgewise.formats.annotations.mask_rims import enclosed_by, is_thin, surrounding_value, with_rim

_WHITES = (0xFF, 0xFFFF, 0xFFFFFF)
_VALUE = r"(?:[0-9]{1,10}|#[0-9a-f]{6})"
_JUDGED_SIDE = 4096
_SPECK = 4  # A piece of up to this many pixels is noise where there are many.
_FEW_VALUES = 8
_MOST_CLASSES = 32  # More values than this, used again and again, only keep neighbours apart.
_WIDEST_RIM = 8  # Pascal VOC's is about 5 pixels wide.
_WIDEST_LINE = 4
_LEAST_CONTRAST = 64
_LABELS = ("labels", "Each value is one object, even in several pieces")
_CLASSES = ("classes", "Each value is a class, and each connected piece of it an object")
_PIECES = ("pieces", "Each connected piece of each value is an object")


class UnclearMask(InputError):
    """A mask can be read in several ways. `choices` are the likely meanings, each with a sentence."""

    def __init__(self, cause: str, choices: list[tuple[str, str]]) -> None:
        ways = "; ".join(
            f"--mask {_quoted(meaning)} ({text[0].lower()}{text[1:]})" for meaning, text in choices
        )
        super().__init__(f"{cause}. Say what the objects are: {ways}")
        self.cause, self.choices = cause, choices


def check_meaning(meaning: str) -> str:
    """A meaning as `objects_in` takes it, or a refusal."""
    meaning = re.sub(r"\s", "", meaning).lower()
    if not re.fullmatch(
        rf"auto|outlines|classes|(labels|pieces)([+-]{_VALUE})?|{_VALUE}(,{_VALUE})*(\+{_VALUE})?", meaning
    ):
        raise InputError(
            f"{meaning[:40]!r} does not say what a mask's objects are: "
            "give auto, labels, pieces, classes, outlines, or their values, such as 1,3 or 1+2 or #ff0000"
        )
    return meaning


def objects_in(values: np.ndarray, meaning: str = "auto", *, colours: bool = False) -> np.ndarray:
    """The labels of `objects_and_classes`."""
    return objects_and_classes(values, meaning, colours=colours)[0]


def objects_and_classes(
    values: np.ndarray, meaning: str = "auto", *, colours: bool = False
) -> tuple[np.ndarray, dict[int, ObjectClass]]:
    """The (H, W) labels of a mask's (H, W) values, and each label's class if the values are classes.

    With `colours`, the values are 0xRRGGBB.

    Parameters
    ----------
    meaning
        "labels": each value is one object. "pieces": each connected piece of each value is one.
        "classes": the same, and its value is its class. "1,3": the same for these values alone.
        "1+2": each piece of 1 is one, with the rim of 2 round it.
        "labels+255", "labels-255": labels (or pieces) with the rim of 255 shared out among them, or left out.
        "outlines": each area that the mask's lines enclose is one.
        "auto" reads the mask where that is plain, and otherwise raises `UnclearMask`.
    """
    if meaning == "outlines":
        return enclosed_by(values != np.median(values)), {}
    if rimmed := re.fullmatch(r"(labels|pieces)([+-])(.+)", meaning):
        rim = values == _number(rimmed[3])
        labels = objects_in(np.where(rim, 0, values), rimmed[1], colours=colours)
        return with_rim(labels, rim) if rimmed[2] == "+" else labels, {}
    if meaning not in ("auto", "labels", "pieces", "classes"):
        return _chosen(values, meaning, colours)
    if meaning == "labels" and not colours:
        return values, {}
    if meaning == "auto" and (hard := thresholded(values, colours=colours)) is not None:
        values, colours = hard, False
    if meaning == "auto" and len(two := _up_to_two(values)) == 2:
        return _of_two_values(values, two[0], two[1], colours), {}
    values = _on_zero(values, colours)
    if meaning == "auto" and not _up_to_two(values):
        meaning = _meaning_of_many(_Pieces(_busiest(values)), colours)
    labels = values if meaning == "labels" else _split(values)
    return labels, _classes_of(labels, values, colours) if meaning == "classes" else {}


def are_labels(window: np.ndarray) -> bool:
    """Whether a part of a mask shows that each value is one object, on a background of 0."""
    try:
        return not window.any() or (not _up_to_two(window) and objects_in(window) is window)
    except UnclearMask:
        return False


def thresholded(values: np.ndarray, *, colours: bool) -> np.ndarray | None:
    """A mask of two flat tones with soft edges or JPEG's ripples, as 0 and 255. None for any other."""
    seen = _busiest(values)
    if _up_to_two(seen):
        return None
    bands = [(seen >> shift) & 0xFF for shift in (16, 8, 0)] if colours else [seen]
    widest = int(np.argmax([np.ptp(band) for band in bands]))
    grey = bands[widest]
    span = float(np.ptp(grey))
    bright = grey > grey.min() + span / 2
    if span < _LEAST_CONTRAST:
        return None
    tones = []
    for side in (~bright, bright):
        inner = next(filter(np.any, (ndimage.minimum_filter(side, size) for size in (7, 3, 1))))
        tone = [np.median(band[inner]) for band in bands]
        off = np.max(
            [np.abs(band - np.float32(each)) for band, each in zip(bands, tone, strict=True)], axis=0
        )
        # Even in a JPEG many pixels have exactly the tone, as in no photograph.
        if np.quantile(off[inner], 0.8) > 0.15 * span or np.mean(off[inner] <= 1) < 0.25:
            return None
        tones.append(tone[widest])
    # What lies between the tones must be crumbs. The objects of a label image, and rims, are not.
    between = _Pieces(np.where(np.isin(grey, tones), 0, grey + 1))
    is_too_faint = tones[1] - tones[0] < 0.7 * span
    if is_too_faint or len(between.sizes) < 3 * len(between.values) or not between.are_specks:
        return None
    whole = (values >> (16, 8, 0)[widest]) & 0xFF if colours else values
    return (whole > sum(tones) / 2).astype(np.int32) * 0xFF


@dataclass(frozen=True)
class _Pieces:
    """The 8-connected pieces of each value but 0."""

    mask: np.ndarray

    @cached_property
    def labels(self) -> np.ndarray:
        return label(self.mask, connectivity=2)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels.ravel())[1:]

    @cached_property
    def value_of(self) -> np.ndarray:
        values = np.zeros(len(self.sizes) + 1, self.mask.dtype)
        values[self.labels] = self.mask
        return values[1:]

    @cached_property
    def values(self) -> np.ndarray:
        return np.unique(self.value_of)

    @property
    def are_specks(self) -> bool:
        return len(self.sizes) > 0 and np.median(self.sizes) <= _SPECK

    @property
    def are_labels(self) -> bool:
        """Whether there are several values, and hardly more objects than those."""
        return len(self.values) > 2 and self.count_substantial() <= 1.25 * len(self.values)

    def count_substantial(self) -> int:
        """How many could be objects of their own, and are not just crumbs of a larger one."""
        index = np.searchsorted(self.values, self.value_of)
        largest = np.zeros(len(self.values), int)
        np.maximum.at(largest, index, self.sizes)
        typical = np.median(self.sizes[self.sizes > _SPECK].tolist() or 0)
        least = np.maximum(np.minimum(largest[index], typical) / 4, 2 * _SPECK)
        return int((self.sizes >= least).sum() + (largest < 2 * _SPECK).sum())

    def share_touching(self) -> float:
        """The share of their outlines along which they touch a piece of another value."""
        sides = (self.mask[1:], self.mask[:-1]), (self.mask[:, 1:], self.mask[:, :-1])
        touching = sum(np.count_nonzero((a != b) & (a != 0) & (b != 0)) for a, b in sides)
        return touching / sum(np.count_nonzero(a != b) for a, b in sides)

    def least_compact(self) -> tuple[int, float]:
        """The value whose pieces fill the least of their bounding boxes, as rims do, and that share."""
        boxes = np.array([self.mask[box].size for box in ndimage.find_objects(self.labels)])
        index = np.searchsorted(self.values, self.value_of)
        filled = np.bincount(index, self.sizes) / np.bincount(index, boxes)
        return int(self.values[filled.argmin()]), float(filled.min())


def _meaning_of_many(pieces: _Pieces, colours: bool) -> str:
    """Whether a mask with several values besides its background holds "labels", "pieces" or "classes"."""
    count, values = len(pieces.sizes), len(pieces.values)
    is_noise = pieces.are_specks and count > 3 * values and values > 2 * _FEW_VALUES
    if is_noise or (count > 1000 and pieces.sizes.mean() < 3):
        raise InputError(
            "the values change from pixel to pixel, as in a photograph or a mask that was smoothed: "
            "give a mask with one flat value for each object"
        )
    _refuse_rimmed(pieces, colours)
    objects = pieces.count_substantial()
    wrapped = values >= 250 and pieces.values[-1] == 0xFF  # 8 bits have run out, and the numbers start again
    if objects - values <= (0 if wrapped else values / 4):
        return "labels"
    cause = f"its {values} values make {objects:,} separate pieces"
    if not wrapped and objects < 1.75 * values:
        raise UnclearMask(cause, [_LABELS, _PIECES, _CLASSES])
    rim, compactness = pieces.least_compact()
    if values > _FEW_VALUES or pieces.share_touching() < 0.1 or (values > 3 and compactness > 0.45):
        return "classes" if values <= _MOST_CLASSES else "pieces"
    names = {value: _name(value, colours) for value in pieces.values.tolist()}
    counts = {name: int((pieces.value_of == value).sum()) for value, name in names.items()}
    cores = ",".join(name for value, name in names.items() if value != rim)
    edge = names[rim]
    rimmed = f"{cores}+{edge}", f"Each piece of value {cores} is an object, with {edge} as its rim"
    raise UnclearMask(
        f"{cause} that touch, so they are classes", [_CLASSES, rimmed, *_choices_of(counts), _PIECES]
    )


def _refuse_rimmed(pieces: _Pieces, colours: bool) -> None:
    """Raise `UnclearMask` if the objects have a thin rim of one value, which may be theirs or not."""
    rim = surrounding_value(pieces.mask)
    if rim is None or not is_thin(pieces.mask == rim, _WIDEST_RIM):
        return
    cores = _Pieces(np.where(pieces.mask == rim, 0, pieces.mask))
    if not cores.are_labels and len(cores.values) < _FEW_VALUES:
        return  # classes
    name, (meaning, text) = _name(rim, colours), _LABELS if cores.are_labels else _PIECES
    text = text.partition(",")[0]
    raise UnclearMask(
        f"the value {name} is a thin rim round the objects",
        [
            (f"{meaning}+{name}", f"{text}, with its part of the rim {name}"),
            (f"{meaning}-{name}", f"{text}, without the rim {name}"),
        ],
    )


def _pieces_unless_outlines(side: np.ndarray, name: str) -> np.ndarray:
    """The pieces of one side of a mask of two values, unless they are lines drawn round objects."""
    seen = _busiest(side) > 0
    if is_thin(seen, _WIDEST_LINE) and np.count_nonzero(enclosed_by(seen)[~seen]) > seen.sum() / 2:
        choices = [
            ("outlines", "Each area that the lines enclose is an object, with its line"),
            (name, "Each piece of line is an object"),
        ]
        raise UnclearMask(f"the value {name} draws thin lines round areas", choices)
    return _split(side)


def _of_two_values(values: np.ndarray, low: int, high: int, colours: bool) -> np.ndarray:
    """The pieces of the side that is not the background: black objects may lie on white."""
    seen = _busiest(values) == high
    (whites, white), (blacks, black) = (_count_and_largest_share(side) for side in (seen, ~seen))
    framed = np.mean(_frame(values) == high) > 0.5
    if framed and white >= 0.9:
        return _pieces_unless_outlines(values == low, _name(low, colours))
    if low and whites == blacks == 1 and np.mean(_frame(values) == low) < 0.75:
        return values  # two objects that fill the image
    if white >= 0.5 and (framed or (black < 0.5 and blacks > whites + 3)):
        counts = {_name(low, colours): blacks, _name(high, colours): whites}
        raise UnclearMask(f"either {' or '.join(counts)} could be the background", _choices_of(counts))
    return _pieces_unless_outlines(
        np.where(values == high, values, 0) if low else values, _name(high, colours)
    )


def _choices_of(counts: dict[str, int]) -> list[tuple[str, str]]:
    return [
        (name, f"Each piece of value {name} is an object, {count:,} in all") for name, count in counts.items()
    ]


def _count_and_largest_share(side: np.ndarray) -> tuple[int, float]:
    sizes = np.bincount(ndimage.label(side)[0].ravel(), minlength=2)[1:]
    return len(sizes), sizes.max() / max(sizes.sum(), 1)


def _on_zero(values: np.ndarray, colours: bool) -> np.ndarray:
    """The values with 0 for a background that has another: one that frames the others, or white."""
    framing, counts = np.unique(_frame(values), return_counts=True)
    commonest, top, has_zero = int(framing[counts.argmax()]), int(values.max()), not values.all()
    frames = counts.max() > 0.75 * counts.sum() and np.ptp(values) > 0
    if top in _WHITES and (
        (frames and commonest == top) or (not has_zero and (colours or top - 1 not in values))
    ):
        background = top
    elif frames and not has_zero and _count_and_largest_share(_busiest(values) == commonest)[1] > 0.5:
        background = commonest
    elif not has_zero and (between := _between_labels(_busiest(values))):
        background = between
    else:
        return values
    # Black among colours on white is an object like the others.
    return np.where(values == background, 0, np.where(values == 0, background, values)).astype(values.dtype)


def _between_labels(values: np.ndarray) -> int | None:
    """The value that lies between labelled objects from side to side of a mask, as no object does."""
    value = surrounding_value(values)
    if value is None:
        return None
    where = values == value
    spans = min(where.any(axis=0).mean(), where.any(axis=1).mean()) > 0.8
    return value if spans and _Pieces(np.where(where, 0, values)).are_labels else None


def _chosen(values: np.ndarray, meaning: str, colours: bool) -> tuple[np.ndarray, dict[int, ObjectClass]]:
    cores, _, rim = meaning.partition("+")
    inside = np.isin(values, [_number(name) for name in cores.split(",")])
    labels = _split(np.where(inside, values + np.uint32(1), 0))
    classes = _classes_of(labels, values, colours) if "," in cores else {}
    return with_rim(labels, values == _number(rim)) if rim else labels, classes


def _classes_of(labels: np.ndarray, values: np.ndarray, colours: bool) -> dict[int, ObjectClass]:
    """Each piece's class, which is named after its value."""
    run_starts = labels != 0
    run_starts[:, 1:] &= labels[:, 1:] != labels[:, :-1]
    pieces, first = np.unique(labels[run_starts], return_index=True)
    own = values[run_starts][first].tolist()
    limits.check(len(set(own)), MAX_CLASSES, "classes")
    names = {value: _name(value, colours) for value in set(own)}
    classes = {
        value: ObjectClass(name=name, colour=name if colours else None) for value, name in names.items()
    }
    return {piece: classes[value] for piece, value in zip(pieces.tolist(), own, strict=True)}


def _split(values: np.ndarray) -> np.ndarray:
    """A label for each 4-connected piece of each value. A lone piece keeps its value."""
    if len(_up_to_two(values)) and not values.all():
        pieces, count = ndimage.label(values)
    else:
        pieces, count = label(values, connectivity=1, return_num=True)
    return pieces.astype(np.int32, copy=False) if count > 1 or values.dtype == bool else values


def _up_to_two(values: np.ndarray) -> list[int]:
    """The values in rising order, or nothing if there are more than two."""
    low, high = int(values.min()), int(values.max())
    return [] if ((values != low) & (values != high)).any() else sorted({low, high})


def _frame(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])


def _busiest(values: np.ndarray) -> np.ndarray:
    """A window that is small enough to judge quickly: the one whose values change most often."""
    windows = [
        values[top : top + _JUDGED_SIDE, left : left + _JUDGED_SIDE]
        for top in range(0, values.shape[0], _JUDGED_SIDE)
        for left in range(0, values.shape[1], _JUDGED_SIDE)
    ]
    return max(windows, key=lambda window: np.count_nonzero(np.diff(window[::16])))


def _name(value: int, colours: bool) -> str:
    return f"#{value:06x}" if colours else str(value)


def _number(name: str) -> int:
    return int(name[1:], 16) if name.startswith("#") else int(name)


def _quoted(meaning: str) -> str:
    """As it is typed in a shell, where # starts a comment."""
    return f'"{meaning}"' if "#" in meaning else meaning
