"""python -m benchmarks.papers DATA [--part NAME]... [--write]"""

from pathlib import Path

import click

from benchmarks.papers import PARTS, main


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--part", "parts", type=click.Choice(PARTS), multiple=True, help="Run only this; may be repeated."
)
@click.option("--write", is_flag=True, help="Save the pictures in docs/images.")
def reproduce(data: Path, parts: tuple[str, ...], write: bool) -> None:
    """Reproduce the papers' figures and tables, with the data sets in DATA."""
    main(data, parts or PARTS, write=write)


reproduce()
