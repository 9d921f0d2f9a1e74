"""The commands that learn from tracings."""

from pathlib import Path
from typing import Any

import click

from edgewise.wording import counted

from . import class_options, options
from .terminal import progress_bar


@click.command()
@options.images_argument
@options.tracings_option
@options.output_folder
@options.traced_options
@options.settings_options
def snap(output: Path, read_traced: options.ReadTraced, choices: dict[str, Any]) -> None:
    """Move rough tracings onto the true boundaries.

    Writes STEM.geojson for each traced image, with the shapes in their input order.
    """
    import edgewise
    from edgewise.formats.result_files import write_annotations

    traced = read_traced()
    settings = options.settings_for(choices, [each.image for each in traced])
    targets = [output / f"{each.stem}.geojson" for each in traced]
    options.protect([each.source for each in traced], targets)
    output.mkdir(parents=True, exist_ok=True)
    with progress_bar("Snapping") as progress:
        opened, drawn = [each.image for each in traced], [each.annotations for each in traced]
        snapped = edgewise.snap(opened, drawn, settings=settings, progress=progress)
    for target, image, outlines in zip(targets, opened, snapped, strict=True):
        write_annotations(target, outlines, image)
    rough = sum(annotation.is_rough for annotations in drawn for annotation in annotations)
    click.echo(f"Snapped {counted(rough, 'tracing')} on {counted(len(traced), 'image')} into {output}")
    if not rough:
        click.echo("All shapes counted as finished outlines. To snap them, add --rough.", err=True)


@click.command()
@options.images_argument
@options.tracings_option
@click.option(
    "-o", "--output", required=True, type=options.NEW_FILE, help="The model file, such as cells.edgewise."
)
@click.option(
    "--from", "base", type=options.FILE, metavar="MODEL", help="Refine this model, and keep what it knows."
)
@click.option("--quick", is_flag=True, help="Train the quick model that the browser shows first.")
@class_options.inside_option
@class_options.threshold_option
@options.traced_options
@options.settings_options
def train(
    output: Path,
    base: Path | None,
    quick: bool,
    inside: tuple[tuple[str, str], ...],
    thresholds: tuple[str, ...],
    read_traced: options.ReadTraced,
    choices: dict[str, Any],
) -> None:
    """Learn a model from tracings, snapping them first."""
    import edgewise
    from edgewise.class_training import all_classes

    start = options.open_model(base) if base else None
    traced = read_traced()
    settings = options.settings_for(choices, [each.image for each in traced])
    options.protect([path for each in traced for path in (each.path, each.source, base) if path], [output])
    output.parent.mkdir(parents=True, exist_ok=True)
    if proposed := sum(shape.origin == "proposed" for each in traced for shape in each.annotations):
        click.echo(f"Left out {counted(proposed, 'proposal')}. To learn from them, add --finished.", err=True)
    with progress_bar("Training") as progress:
        opened, drawn = [each.image for each in traced], [each.annotations for each in traced]
        classes = class_options.amended(
            all_classes(drawn, start.classes if start else ()), thresholds, inside
        )
        model = edgewise.train(
            opened, drawn, classes=classes, base=start, settings=settings, quick=quick, progress=progress
        )
    model.save(output)
    outlines = sum(annotation.is_outline for annotations in drawn for annotation in annotations)
    click.echo(f"Learned {output} from {counted(outlines, 'object')} on {counted(len(traced), 'image')}")
    if base and model.built_on:
        look = ", to which these images were of a new look" if model.built_on.new_look else ""
        click.echo(f"It builds on {base} ({counted(model.built_on.outlines, 'outline')}){look}.")
    described = model.describe()
    for each in model.classes:
        facts = [f"lies inside {each.inside}"] if each.inside else []
        if each.threshold:
            facts.append(f"set by {each.threshold.column}")
        elif score := described.get("class_accuracy", {}).get(each.name):
            facts.append("{} of {} right when held out".format(*score))
        if facts:
            click.echo(f"Class {each.name}: {', '.join(facts)}")
    click.echo(described["in_use"], err=True)
    wholes = sum(any(each.kind == "complete" for each in annotations) for annotations in drawn)
    if wholes and click.get_current_context().params["complete"] is None:
        click.echo(
            f"On {counted(wholes, 'image')}, what is not outlined counted as background. "
            "If masks leave out objects, add --partial.",
            err=True,
        )
