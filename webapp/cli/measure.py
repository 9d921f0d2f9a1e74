"""`edgewise measure`: tables and a report from images and their labels."""

from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from edgewise.errors import InputError
from edgewise.measuring.options import Border, MeasuringOptions, Size, Weight
from edgewise.runtime.progress import part_of
from edgewise.wording import counted

from .options import (
    DECIMAL,
    FILE,
    FILE_OR_FOLDER,
    annotated_image_options,
    images_argument,
    open_model,
    output_folder,
    stack_options,
)
from .terminal import progress_bar, report_failures

if TYPE_CHECKING:
    from edgewise.batch.inputs import Reader
    from edgewise.measuring.study import Study

_BORDER_HELP = (
    "Objects cut by the border: count them, and correct the size statistics; keep them at their visible "
    "size; drop them; or drop them and correct."
)


def _choice(flag: str, values: Any, help: str) -> Any:
    default = getattr(MeasuringOptions, flag.lstrip("-"))
    return click.option(
        flag, type=click.Choice(get_args(values)), default=default, show_default=True, help=help
    )


@click.command()
@images_argument
@click.option(
    "--labels",
    required=True,
    type=FILE_OR_FOLDER,
    help="A folder of label images or outlines, or one file. They pair with the images by file stem.",
)
@output_folder
@annotated_image_options
@stack_options
@click.option(
    "--scales", type=FILE, help="A CSV with a pixel size for each image: columns image, pixel_width and unit."
)
@click.option("--excluded", type=FILE_OR_FOLDER, help="Annotations whose excluded regions are left out.")
@_choice("--size", Size, "What filters and distributions take as the size. minor_axis is the b-axis.")
@_choice("--weight", Weight, "What an object counts for in the size distribution.")
@_choice("--border", Border, _BORDER_HELP)
@click.option("--min-size", type=DECIMAL, help="Leave out smaller objects.")
@click.option("--max-size", type=DECIMAL, help="Leave out larger objects.")
@click.option("--limit-unit", help="The unit of those two, such as px. By default --unit.")
@click.option("--unit", help="The unit of the results, such as um or mm. By default the images'.")
@click.option(
    "--group-by", metavar="folder|class|PATTERN", help="Group by folder, class, or file name: '{group}_*'."
)
@click.option(
    "--grain-size/--no-grain-size",
    default=None,
    help="Give the ASTM E112 grain size number. By default, where objects fill the images.",
)
@click.option("--model", type=FILE, help="The model that made the label images, to name in the report.")
@click.option("--title", help="The report's title. By default the name of the images' folder.")
def measure(
    images: tuple[Path, ...],
    labels: Path,
    output: Path,
    reader: "Reader",
    scales: Path | None,
    excluded: Path | None,
    model: Path | None,
    title: str | None,
    **options: Any,
) -> None:
    """Write objects.csv, images.csv, groups.csv, classes.csv, checks.csv and report.html.

    A z-stack adds volumes.csv, and a time series tracks.csv, paths.csv and times.csv.
    """
    from edgewise.batch.inputs import find_images
    from edgewise.batch.labelled_folder import LabelledFolder
    from edgewise.formats.pixel_size_table import read_scales
    from edgewise.formats.report.html_report import write_report
    from edgewise.formats.tables import tables_of
    from edgewise.measuring.measurement import Measurement
    from edgewise.measuring.stack_measurement import StackMeasurement
    from edgewise.measuring.study import Study

    chosen = MeasuringOptions(**options)
    model_name = f"{model.name} ({open_model(model).fingerprint[:12]})" if model else None
    files = find_images(images, skip=[output, labels])
    sizes = read_scales(scales) if scales else {}
    folder = LabelledFolder(files, labels, reader, sizes, excluded)
    measured, stacks, failures = dict[tuple[str, int], Measurement](), {}, dict[Path, Exception]()
    with progress_bar("Measuring") as progress:
        for done, stem in enumerate(files, 1):
            try:
                share = part_of(progress, (done - 1) / len(files), done / len(files))
                own = folder.measure(stem, origin="model" if model else "unknown", progress=share)
                if isinstance(own, StackMeasurement):
                    stacks[stem] = own
                else:
                    measured |= {(stem, each.plane): each for each in own}
            except (InputError, OSError) as error:
                failures[files[stem]] = error
            progress(done / len(files))
    if measured or stacks:
        failed = [path.name for path in failures]
        study = Study(list(measured.values()), chosen, stacks=list(stacks.values()), failed=failed)
        measured |= {(stem, each.plane): each for stem, stack in stacks.items() for each in stack.planes}
        planes = list(measured)
        for name, write in tables_of(study).items():
            write(output / name, study)
        with progress_bar("Writing the report") as progress:
            write_report(
                output / "report.html",
                study,
                lambda index, side: folder.draw(*planes[index], side, study.colours),
                title=title or folder.root.name,
                model=model_name,
                progress=progress,
            )
        _summarise(study, output)
        if excluded and all(each.field_pixels == prod(each.shape) for each in measured.values()):
            click.echo(
                f"Nothing was excluded: {excluded} needs files that are named after the images, "
                "with areas of the class Excluded.",
                err=True,
            )
    report_failures(failures)


def _summarise(study: "Study", output: Path) -> None:
    from edgewise.formats.report.charts import figure

    pool = study.overall
    counts = pool.counts
    for stack in study.stacks:
        click.echo(f"{stack.name}: {stack.summary}")
        for label, count, mean, median in stack.averages:
            click.echo(f"  {label}: mean {figure(mean)}, median {figure(median)}, n = {count:,}")
    objects, images = ("section", "plane") if study.pools_sections else ("object", "image")
    click.echo(f"{counted(counts.counted, objects)} in {counted(len(pool.fields), images)}")
    if counts.counted < counts.found:
        click.echo(
            f"Removed: {counts.removed_border:,} on the border, "
            f"{counts.removed_small:,} too small, {counts.removed_large:,} too large"
        )
    for each in study.by_class(pool):
        share = "" if each.share is None else f" ({each.share:.1%})"
        name = "".join(filter(str.isprintable, each.name))
        click.echo(f"  {name}: {each.counts.counted:,}{share}, on {each.area_fraction:.1%} of the area")
    for value in pool.d_values:
        sampling = f" (sampling alone: {figure(value.low)} to {figure(value.high)})"
        interval = sampling if value.low and pool.shows_sampling else ""
        click.echo(
            f"D{value.percent} by {study.options.weight}: {figure(value.size)} {study.unit}"
            f"{'†' if value.too_small else ''}{interval}"
        )
    if study.gives_grain_size and (grains := pool.grain_size):
        for method, found in ("planimetric", grains.planimetric), ("intercept", grains.intercept):
            if found:
                accuracy = "" if found.relative_accuracy is None else f" (%RA {found.relative_accuracy:.1f})"
                click.echo(f"G, {method}: {found.number:.2f}{accuracy}")
    for note in study.notes:
        click.echo(note)
    _summarise_checks(study)
    click.echo(f"Wrote the tables and {output / 'report.html'}")


def _summarise_checks(study: "Study") -> None:
    from edgewise.formats.report.charts import checked_figure, checked_interval
    from edgewise.measuring.checked_numbers import check_status, checked_numbers

    click.echo(check_status(study.overall))
    for number in checked_numbers(study, study.overall):
        value = f"{checked_figure(number.value, number)} {number.unit}".strip()
        click.echo(f"  {number.label}, checked: {value} (95%: {checked_interval(number)})")
