"""The commands that hand work over to other tools."""

import tempfile
from pathlib import Path

import click

from edgewise.errors import InputError

from . import options
from .terminal import progress_bar


@click.command()
@click.argument("model", type=options.FILE)
@click.option(
    "-o", "--output", required=True, type=options.NEW_FILE, help="NAME.onnx, or NAME.bioimageio.zip."
)
@click.option(
    "--scale",
    type=options.DECIMAL,
    default=1,
    metavar="FACTOR",
    help="For objects this many times as large as those traced.",
)
@click.option("--overwrite", is_flag=True, help="Replace another file of that name.")
def export(model: Path, output: Path, scale: float, overwrite: bool) -> None:
    """Write a model's maps for other programs, as ONNX or a BioImage.IO package."""
    from edgewise.exporting.bioimageio import to_bioimageio
    from edgewise.exporting.onnx_file import about, to_onnx
    from edgewise.formats.files import replacing

    ending = output.suffix.lower()
    if ending not in (".onnx", ".zip"):
        raise InputError(f"{output.name}: end the name in .onnx or .bioimageio.zip")
    options.protect([model], [output])
    opened = options.open_model(model)
    opened = opened if scale == 1 else opened.scaled(scale)
    name = output.stem.removesuffix(".bioimageio")
    content = to_onnx(opened) if ending == ".onnx" else to_bioimageio(opened, name)
    if output.exists() and not overwrite and output.read_bytes() != content:
        raise InputError(f"{output} exists and may hold your own work: add --overwrite, or write elsewhere")
    with replacing(output) as partial:
        partial.write_bytes(content)
    click.echo("\n".join([f"Wrote {output}", *about(opened)]))


@click.command("training-set")
@options.images_argument
@options.tracings_option
@options.output_folder
@click.option(
    "--format", "tool", required=True, type=click.Choice(["cellpose", "yolo", "coco"]), help="The layout."
)
@click.option(
    "--validation",
    type=options.DECIMAL,
    default=0.2,
    show_default=True,
    help="The share of the images to hold out.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Of the split.")
@options.traced_options
def training_set(
    output: Path, tool: str, validation: float, seed: int, read_traced: options.ReadTraced
) -> None:
    """Write complete images and regions as a training set for Cellpose, YOLO or COCO."""
    import edgewise
    from edgewise.exporting.layouts import write_training_set
    from edgewise.exporting.training_set import TrainingSet

    if output.exists() and any(output.iterdir()):
        raise InputError(f"{output} is not empty, and its files would mix with the set: choose a new folder")
    traced = read_traced()
    if not any(drawn.kind == "complete" for each in traced for drawn in each.annotations):
        raise InputError(
            "nothing is marked complete, and other tools take all that has no outline for background: "
            "add --complete if the files outline every object"
        )
    opened = [each.image for each in traced]
    with progress_bar("Snapping") as progress:
        outlines = edgewise.snap(opened, [each.annotations for each in traced], progress=progress)
    data = TrainingSet.of(opened, outlines, validation=validation, seed=seed)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=output) as partial, progress_bar("Writing") as progress:
        notes = write_training_set(Path(partial), tool, data, progress)
        for written in list(Path(partial).iterdir()):
            written.rename(output / written.name)
    click.echo(f"Wrote {output}. {data.summary}")
    for note in notes:
        click.echo(note, err=True)
