"""The commands that work on one file."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edgewise.wording import counted

from . import options
from .terminal import show

if TYPE_CHECKING:
    from edgewise.batch.inputs import Reader

_scene_option = click.option(
    "--scene",
    type=click.IntRange(0),
    metavar="N",
    help="Which of the file's scenes or stage positions, from 0.",
)


@click.command()
@click.argument("file", type=options.FILE_OR_FOLDER)
@_scene_option
@options.image_options
@options.json_option
def info(file: Path, scene: int | None, reader: "Reader", as_json: bool) -> None:
    """Describe an image or a model."""
    from edgewise.formats.images.ome_zarr import is_zarr
    from edgewise.formats.images.reading import describe, scene_numbers

    if file.suffix == ".edgewise" or (zipfile.is_zipfile(file) and not is_zarr(file)):
        show(options.open_model(file).describe(), as_json=as_json)
    else:
        image = reader.read(file, scene)
        facts = describe(image) | {"time_points": image.time_points, "scenes": len(scene_numbers(file))}
        if not as_json:
            units = {"z_spacing": "µm", "time_step": "s"}
            facts |= {name: f"{facts[name]:g} {unit}" for name, unit in units.items() if facts[name]}
        show(facts, as_json=as_json)


@click.command()
@click.argument("annotations", type=options.FILE)
@click.option(
    "--image", required=True, type=options.FILE_OR_FOLDER, help="The image that the annotations lie on."
)
@_scene_option
@click.option(
    "-o",
    "--output",
    required=True,
    type=options.NEW_FILE,
    help="A .geojson, an ImageJ .zip, a .json, or a label mask as .tif or .png.",
)
@click.option(
    "--format",
    "kind",
    metavar="NAME",
    help="labels, geojson, imagej, coco, labelme, cvat or overlay, where the extension does not tell.",
)
@options.finished_option
@options.annotated_image_options
def convert(
    annotations: Path,
    image: Path,
    scene: int | None,
    output: Path,
    kind: str | None,
    finished: bool | None,
    reader: "Reader",
) -> None:
    """Rewrite annotations in another format."""
    from edgewise.formats.annotations.reading import import_annotations
    from edgewise.formats.result_files import write_annotations

    options.protect([annotations, image], [output])
    opened = reader.read(image, scene)
    imported = import_annotations(annotations, opened, finished=finished, mask=reader.mask, complete=False)
    notes = write_annotations(output, imported.annotations, opened, format=kind, keep_ids=True)
    for note in (*imported.notes, *notes):
        click.echo(note, err=True)
    click.echo(f"Read {counted(len(imported.annotations), 'shape')} and wrote {output}")
