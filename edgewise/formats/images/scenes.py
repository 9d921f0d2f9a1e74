"""Names for the scenes of a file. Scene 2 of plate.czi is called plate_scene2.czi, as if it were a file."""

import re
from pathlib import Path

_NAME = re.compile(r"(.+?)((?:\.ome)?(?:\.zarr)?(?:\.\w+)?)", re.IGNORECASE | re.DOTALL)
_TAGGED = re.compile(r"(.+)_scene(0|[1-9][0-9]{0,5})(\..*|)", re.DOTALL)


def scene_name(name: str, scene: int) -> str:
    """What a scene of the file with this name is called."""
    parts = _NAME.fullmatch(name)
    stem, suffixes = parts.groups() if parts else (name, "")
    return f"{stem}_scene{scene}{suffixes}"


def locate(path: Path) -> tuple[Path, int | None]:
    """The file and the scene that a path stands for. One that exists stands for itself."""
    if (tagged := _TAGGED.fullmatch(path.name)) and not path.exists():
        file = path.with_name(tagged[1] + tagged[3])
        if file.exists():
            return file, int(tagged[2])
    return path, None
