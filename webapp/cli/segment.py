"""The command that applies a model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edgewise.wording import counted

from . import class_options, options
from .terminal import progress_bar, report_failures

if TYPE_CHECKING:
    from edgewise.batch.inputs import Reader
    from edgewise.runtime.workers import Workers


@click.command()
@click.argument("model", type=options.FILE)
@options.images_argument
@options.output_folder
@click.option(
    "--format",
    "formats",
    default="labels",
    metavar="NAME,...",
    callback=options.comma_list,
    help="What to write besides the labels: geojson, imagej, coco, labelme, cvat, overlay, boundaries, ctc.",
)
@click.option(
    "--scale",
    type=options.DECIMAL,
    metavar="FACTOR",
    help="Objects are this many times as large as those traced, whatever pixel size the files state.",
)
@class_options.threshold_option
@options.image_options
@options.stack_options
@click.option(
    "--jobs",
    type=click.IntRange(min=1),
    help="How many images or planes to work on at once; one per core if not given.",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Work on this Dask scheduler's workers, which must see the same files.",
)
def segment(
    model: Path,
    images: tuple[Path, ...],
    output: Path,
    formats: list[str],
    scale: float | None,
    thresholds: tuple[str, ...],
    reader: "Reader",
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Find the objects in images with a model.

    Writes STEM_labels.tif for each image and one objects.csv. Run it again to resume.
    Objects that lie inside others go to STEM_inner_labels.tif.
    A stack is done whole, with one number for each object through z, or each track through time.
    """
    from edgewise.batch.inputs import find_images
    from edgewise.batch.segment_folder import Batch
    from edgewise.runtime.workers import cluster_workers, local_workers

    opened = options.open_model(model)
    opened = replace(opened, classes=class_options.amended(opened.classes, thresholds))
    batch = Batch(
        opened.scaled(scale) if scale is not None else opened, output.absolute(), tuple(formats), reader
    )
    found = find_images(images, skip=[output])
    with cluster_workers(scheduler) if scheduler else local_workers(jobs) as workers:
        if opened.partner:
            _require_sam(workers)
        with progress_bar(f"Segmenting {counted(len(found), 'image')}") as progress:
            outcome = batch.run(found, workers, progress=progress)
    done = counted(len(found) - len(outcome.failed), "image")
    kept = f" ({len(outcome.kept):,} from an earlier run)" if outcome.kept else ""
    click.echo(f"Wrote {counted(outcome.objects, 'object')} of {done}{kept} to {output}")
    for stack in outcome.stacks:
        guess = f" {stack.guess} If they are not, give --pages." if stack.guess else ""
        click.echo(f"{stack.name}: {stack.summary}.{guess}")
    if outcome.table.name != "objects.csv":
        click.echo(f"They are listed in {outcome.table.name}. Earlier tables are as they were.")
    for note in outcome.notes:
        click.echo(note, err=True)
    report_failures(outcome.failed)


def _require_sam(workers: "Workers") -> None:
    """Refuse once, before the output folder is touched, if SAM cannot run where the work is done."""
    from edgewise.pretrained.loading import require_sam

    with progress_bar("Fetching SAM") as progress:
        if workers.remote:
            workers.executor.submit(require_sam).result()
        else:
            require_sam(progress)
