"""Arguments and options that several commands share."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgewise.errors import InputError
from edgewise.settings import Settings, choose_settings, described_settings
from edgewise.units import METRES, named_unit, tidied, typed_number

if TYPE_CHECKING:
    from edgewise.batch.inputs import Reader
    from edgewise.batch.traced_folder import Traced
    from edgewise.image import Image
    from edgewise.model import Model

Command = Callable[..., None]
ReadTraced = Callable[[], list["Traced"]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

_NUMBER = r"(\d*[.,]?\d+(?:[eE][+-]?\d+)?)"
_PIXEL_SIZE = re.compile(rf"{_NUMBER}(?:\s*[xX×]\s*{_NUMBER})?\s*(\D+?)(?:\s*/\s*(?:px|pixel))?")
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600, "d": 86400}


class _Decimal(click.ParamType):
    """A number with a decimal point or a decimal comma."""

    name = "float"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return typed_number(str(value))
        except InputError as error:
            self.fail(str(error), param, ctx)


DECIMAL = _Decimal()

images_argument = click.argument("images", nargs=-1, required=True, type=FILE_OR_FOLDER)
output_folder = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to. It is made if need be.",
)
tracings_option = click.option(
    "--tracings",
    required=True,
    type=FILE_OR_FOLDER,
    help="A folder of annotations in any format, or one file. They pair with the images by file stem.",
)
finished_option = click.option(
    "--finished/--rough",
    default=None,
    help="Whether the shapes are finished outlines or rough tracings to snap. "
    "By default masks and Edgewise's own outlines are finished, and all else is rough.",
)
complete_option = click.option(
    "--complete/--partial",
    default=None,
    help="Whether each file outlines every object of its image, so that the rest is learned as background. "
    "By default only a mask does, unless it leaves out most of what looks like its objects.",
)
mask_option = click.option(
    "--mask",
    default="auto",
    metavar="MEANING",
    help="What a mask's objects are, where that is not plain: labels (each value is one), pieces (each "
    "connected piece is one), outlines (each area that lines enclose is one), "
    "or their values, such as 1, 1,3, or 1+2 for 1 with the rim 2.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def image_options(command: Command) -> Command:
    """Add --plane, --axes and --pixel-size, which reach the command as one `reader`."""

    @click.option(
        "--plane", metavar="N|max", help="Only this plane of a stack, from 0, or the maximum of all."
    )
    @click.option(
        "--axes", help="The order of a TIFF's axes, such as ZYX or CYX, where it was guessed wrongly."
    )
    @click.option(
        "--pixel-size", metavar="SIZE", help="Such as 0.65um or 0.5x0.6mm. It overrules the file's."
    )
    @functools.wraps(command)
    def with_reader(plane: str | None, axes: str | None, pixel_size: str | None, **others: Any) -> None:
        from edgewise.batch.inputs import Reader
        from edgewise.image import MAX_PROJECTION, PixelSize

        if plane is not None and plane != "max" and not plane.isdecimal():
            raise click.BadParameter(f"{plane!r} is neither a number from 0 nor max", param_hint="--plane")
        size = PixelSize(*_parse_pixel_size(pixel_size)) if pixel_size else None
        number = MAX_PROJECTION if plane == "max" else int(plane or 0)
        command(reader=Reader(number, axes, size, whole_stacks=plane is None), **others)

    return with_reader


def annotated_image_options(command: Command) -> Command:
    """As `image_options`, and add --mask to the `reader`."""

    @image_options
    @mask_option
    @functools.wraps(command)
    def with_mask(reader: "Reader", mask: str, **others: Any) -> None:
        command(reader=replace(reader, mask=mask), **others)

    return with_mask


def traced_options(command: Command) -> Command:
    """Add the options on how to read tracings. With the images and --tracings, they come as `read_traced`."""

    @finished_option
    @complete_option
    @annotated_image_options
    @functools.wraps(command)
    def with_tracings(images: tuple[Path, ...], tracings: Path, reader: "Reader", **others: Any) -> None:
        from edgewise.batch.traced_folder import read_traced

        meaning = {name: others.pop(name) for name in ("finished", "complete")}
        command(read_traced=functools.partial(read_traced, images, tracings, reader, **meaning), **others)

    return with_tracings


def stack_options(command: Command) -> Command:
    """Add --pages, --z-spacing and --time-step to the `reader` of the options above."""

    @click.option(
        "--pages",
        type=click.Choice(["z", "time", "separate"]),
        help="What a stack's pages are. By default what the file says, or else what they look like.",
    )
    @click.option(
        "--z-spacing", metavar="LENGTH", help="From plane to plane, such as 2um. It overrules the file's."
    )
    @click.option("--time-step", metavar="TIME", help="From frame to frame, such as 30s or 5min.")
    @functools.wraps(command)
    def with_stack(
        reader: "Reader", pages: Any, z_spacing: str | None, time_step: str | None, **others: Any
    ) -> None:
        microns = {unit.replace("µ", "u"): metres * 1e6 for unit, metres in METRES.items()}
        spacing = _parse_amount(z_spacing, microns, "--z-spacing") if z_spacing is not None else None
        step = _parse_amount(time_step, _SECONDS, "--time-step") if time_step is not None else None
        command(reader=replace(reader, pages=pages, z_spacing=spacing, time_step=step), **others)

    return with_stack


def settings_options(command: Command) -> Command:
    """Add an option for each field of `Settings`. They reach the command as `choices`, for `settings_for`."""

    @functools.wraps(command)
    def with_settings(**values: Any) -> None:
        choices = {name: values.pop(name) for name in Settings.model_fields}
        command(choices=choices, **values)

    decorated: Command = with_settings
    for setting in reversed(described_settings()):
        decorated = _option_for(setting)(decorated)
    return decorated


def settings_for(choices: dict[str, Any], images: Sequence["Image"]) -> Settings:
    """Return the settings, with the channels looked up in the images, and print which those are."""
    from edgewise.image.channels import channel_names, channel_number

    if choices["channels"] is None:
        return choose_settings(None, choices)
    numbers = [channel_number(word, images) for word in choices["channels"]]
    names = channel_names(max(images, key=lambda image: image.channels))
    click.echo(f"Using {', '.join(f'{names[n]} (number {n})' for n in numbers)}", err=True)
    return choose_settings(None, choices | {"channels": numbers})


def comma_list(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    """Return an option's text split at its commas."""
    return None if text is None else [part.strip() for part in text.split(",")]


def open_model(path: Path) -> "Model":
    """Return the model in a file, or refuse the file by its name."""
    from edgewise.formats.files import refusing_as
    from edgewise.model import load_model

    with refusing_as(path.name):
        return load_model(path)


def protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over what a command reads."""
    read = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in read:
            raise InputError(f"{path} is one of the inputs and would be overwritten: write elsewhere")


def _option_for(setting: dict[str, Any]) -> Callable[[Command], Command]:
    shared = {"default": setting["default"], "help": setting["description"], "show_default": True}
    flag = "--" + setting["name"].replace("_", "-")
    if setting["choices"]:
        return click.option(flag, type=click.Choice(setting["choices"]), **shared)
    if setting["type"] == "boolean":
        return click.option(flag, is_flag=True, **shared)
    if setting["type"] == "array":
        return click.option(flag, metavar="N|NAME,...", callback=comma_list, **shared)
    return click.option(flag, type={"integer": int, "number": DECIMAL}[setting["type"]], **shared)


def _parse_amount(text: str, units: dict[str, float], option: str) -> float:
    """A positive number with one of the `units`, times that unit's factor."""
    if match := re.fullmatch(rf"{_NUMBER}\s*(\D+)", text.strip()):
        unit = named_unit(match[2]).replace("µ", "u")
        amount = DECIMAL.convert(match[1], None, None) * units.get(unit, units.get(unit.lower(), 0))
        if 1e-9 < amount < 1e12:
            return tidied(amount)
    raise click.BadParameter(
        f"{text!r} is not a positive number with one of the units {', '.join(units)}", param_hint=option
    )


def _parse_pixel_size(text: str) -> tuple[float, float, str]:
    if match := _PIXEL_SIZE.fullmatch(text.strip()):
        x, y = (DECIMAL.convert(side, None, None) for side in (match[1], match[2] or match[1]))
        if (unit := named_unit(match[3])) in METRES and 0 < x * y < float("inf"):
            return x, y, unit
    units = ", ".join(METRES).replace("µm", "um")
    raise click.BadParameter(
        f"{text!r} is not a length such as 0.65um, in {units}", param_hint="--pixel-size"
    )
