"""Which annotation file belongs to which image. The browser and the command line both ask `pair`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from edgewise.errors import InputError
from edgewise.formats import file_names
from edgewise.formats.annotations import registry
from edgewise.formats.annotations.source_file import open_source
from edgewise.formats.files import refusing_as

_RANK = {ending: rank for rank, ending in enumerate(registry.ENDINGS)}


class Target(NamedTuple):
    """What a file is for: an image, by its key, and one plane of it if the file's name says so."""

    image: str
    plane: int | None


class Ambiguous(InputError):
    """A file fits two images equally well. `images` are their keys."""

    def __init__(self, file: str, images: list[str], paths: Mapping[str, str]) -> None:
        super().__init__(f"{file} could be for {paths[images[0]]} or {paths[images[1]]}")
        self.file, self.images = file, images


class _Claim(NamedTuple):
    """What an image would take: a file, or one `entry` of it. Of rivals, the one that fits better gets it."""

    file: str
    entry: int | None
    fit: tuple[int, ...]


def pair(images: Mapping[str, str], files: Mapping[str, Path]) -> dict[Target, str]:
    """The name of the annotation file of each image that has one, and of each plane that has its own.

    An image takes a file that is named after it: the one in the nearest folder, and then the one with the
    most telling ending. Failing that, it takes a file that lists it.

    Parameters
    ----------
    images
        The images' paths, with forward slashes, by key. A file may also be named after a key.
    files
        Where each annotation file is, by its path as the user knows it.
    """
    files = _without_foreign(files)
    named = _by_name(images, files)
    best = {target: min(offers)[-1] for target, offers in named.items()}
    claims = {
        target: _Claim(file, None, _nearness(file, images[target.image])) for target, file in best.items()
    }
    for rivals in _rivals(claims):
        # A file for many images tells namesakes apart by itself.
        if len(rivals) > 1 and _listed(claims[rivals[0]].file, files, many=True):
            for target in rivals:
                del claims[target]
    spoken_for = {offer[-1] for offers in named.values() for offer in offers}
    served = {target.image for target in claims}
    waiting = _by_loose_stem({key: path for key, path in images.items() if key not in served})
    for file in files if waiting else ():
        if listed := _listed(file, files, many=file in spoken_for):
            plane = plane_in_name(file)
            for key in _candidates(listed, waiting):
                if entries := listed.matching(images[key]):
                    fit = file_names.agreement(listed.names[entries[0]], images[key])
                    claims.setdefault(Target(key, plane), _Claim(file, entries[0], fit))

    paired = {}
    for first, *others in _rivals(claims):
        if others and claims[first].fit == claims[others[0]].fit:
            raise Ambiguous(claims[first].file, [first.image, others[0].image], images)
        paired[first] = claims[first].file
    return paired


def images_for(images: Mapping[str, str], files: Mapping[str, Path]) -> dict[str, list[Target]]:
    """For each file, what it would fit if it were the only one."""
    fitting: dict[str, list[Target]] = {file: [] for file in files}
    for target, offers in _by_name(images, _without_foreign(files)).items():
        for offer in offers:
            fitting[offer[-1]].append(target)
    by_stem = _by_loose_stem(images)
    for file, targets in fitting.items():
        if not targets and (listed := _listed(file, files)):
            targets += [
                Target(key, None) for key in _candidates(listed, by_stem) if listed.matching(images[key])
            ]
    return fitting


def plane_in_name(file: str) -> int | None:
    """The plane that a file's name gives, as a_plane3_labels.tif does."""
    return next((plane for _, plane, _ in _readings(file) if plane is not None), None)


def why_unpaired(file: str, path: Path) -> str:
    """The refusal of a file that fits no image."""
    if not _without_foreign({file: path}):
        return f"{file}: it is empty, or is not annotations that Edgewise reads"
    if listed := _listed(file, {file: path}):
        return f"{file}: there is no image named {listed.summary()}"
    return f"{file}: there is no image with this file's stem: name it after its image"


def _without_foreign(files: Mapping[str, Path]) -> dict[str, Path]:
    return {name: path for name, path in files.items() if not registry.is_foreign(name, path)}


def _by_loose_stem(images: Mapping[str, str]) -> dict[str, list[str]]:
    keys = defaultdict(list)
    for key, path in images.items():
        keys[file_names.loose_stem(path)].append(key)
    return keys


def _candidates(listed: file_names.Names, by_stem: Mapping[str, list[str]]) -> list[str]:
    """The keys of the images that a file may list, so that not every image is tried on every file."""
    return [key for stem in listed.loose_stems for key in by_stem.get(stem, [])]


def _by_name(
    images: Mapping[str, str], files: Mapping[str, Path]
) -> dict[Target, list[tuple[list[int], int, int, str]]]:
    """For each image the files that are named after it, each as a tuple that sorts the best first."""
    by_base: dict[str, dict[str, int]] = defaultdict(dict)
    for key, path in images.items():
        for rank, base in enumerate(_bases(key, path)):
            by_base[base].setdefault(key, rank)
    folders = {_folders(path)[-1:] for path in images.values()} - {()}
    mirrors: dict[tuple[str, tuple[str, ...]], dict[str, int]] = defaultdict(dict)
    for base, keys in by_base.items():
        for key, rank in keys.items():
            mirrors[base, _folders(images[key])[-1:]][key] = rank

    offers = defaultdict(list)
    for file in files:
        folder = _folders(file)[-1:]
        for base, plane, ending in _readings(file):
            keys = by_base.get(base, {})
            # What lies in a folder named like that of some images is for those under it.
            if folder in folders:
                keys = mirrors.get((base, folder)) or {
                    key: rank for key, rank in keys.items() if folder[0] in _folders(images[key])
                }
            for key, rank in keys.items():
                distance = [-each for each in _nearness(file, images[key])]
                offers[Target(key, plane)].append((distance, rank, _RANK[ending], file))
            if keys:
                break
    return offers


def _bases(key: str, path: str) -> list[str]:
    """How files named after an image begin. The first three tell apart images that share a stem."""
    name = PurePosixPath(file_names.folded(path))
    stem = file_names.stem(path)
    own = PurePosixPath(file_names.folded(key)).name
    alias = [] if own == name.stem else [own]
    return [*alias, name.name, f"{name.stem}_{name.suffix[1:]}", name.stem, stem, file_names.subject(stem)]


def _readings(file: str) -> Iterator[tuple[str, int | None, str]]:
    """Each way to split a file's name into an image's base, a plane and an ending, the longest base first."""
    name = file_names.folded(PurePosixPath(file).name)
    for each in dict.fromkeys([name, file_names.with_tag_last(name)]):
        for ending in sorted(filter(each.endswith, _RANK), key=len):
            base = each.removesuffix(ending)
            for stem, plane in dict.fromkeys([(base, None), file_names.split_plane(base)]):
                yield stem, plane, ending


@lru_cache(2**14)
def _folders(path: str) -> tuple[str, ...]:
    return PurePosixPath(file_names.folded(path)).parent.parts


def _nearness(file: str, image: str) -> tuple[int, int, int]:
    """Whether a file lies beside an image, and how many last folders and how many first ones they share."""
    ours, theirs = _folders(file), _folders(image)
    return ours == theirs, _shared(ours[::-1], theirs[::-1]), _shared(ours, theirs)


def _shared(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _rivals(claims: Mapping[Target, _Claim]) -> list[list[Target]]:
    """The images that claim each thing, the best fit first."""
    rivals = defaultdict(list)
    for key, claim in claims.items():
        rivals[claim.file, claim.entry].append(key)
    return [sorted(keys, key=lambda key: claims[key].fit, reverse=True) for keys in rivals.values()]


def _listed(file: str, files: Mapping[str, Path], *, many: bool = False) -> file_names.Names | None:
    """The images that a file says it is for. With `many`, only if its format can be for several."""
    with refusing_as(PurePosixPath(file).name):
        source = open_source(files[file])
        # Parsing every file of a folder, only to find that it lists nothing, takes long.
        if not file_names.folded(file).endswith(registry.LISTING_EXTENSIONS) or source.opens_with_key(
            "features", "geometry", *(["shapes"] if many else [])
        ):
            return None
        format = registry.recognise(source)
        if format and format.images_in and (format.holds_many or not many):
            return format.images_in(source)
    return None
