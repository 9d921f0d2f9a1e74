"""What the commands show besides their results: progress and problems, on standard error."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from edgewise.errors import InputError
from edgewise.runtime.progress import Progress, silent

_IN_USE = 5, 32  # What Windows says to replacing, and to deleting, an open file.


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Yield a callback that draws a bar, which is gone when the work is. Logs and pipes get none."""
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


def show(facts: Mapping[str, Any], *, as_json: bool) -> None:
    """Print facts as one JSON object, or as a table of names and values."""
    if as_json:
        click.echo(json.dumps(facts))
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        click.echo(f"{name:<{width}}  {_plain(value)}")


def explain(error: BaseException) -> str:
    """Return what went wrong, in one line."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename  # A failed replacement names the scratch file first.
        is_held = getattr(error, "winerror", None) in _IN_USE
        cause = error.strerror + (". Close it, if Excel or another program has it open." if is_held else "")
        return f"{name}: {cause}" if name else cause
    return " ".join((str(error) if isinstance(error, InputError) else repr(error)).split())


def report_failures(failed: Mapping[Path, Exception]) -> None:
    """List the files that a command went on past, and exit with 1 if there are any."""
    for path, error in failed.items():
        click.echo(f"Error: skipped {path}: {explain(error).removeprefix(f'{path.name}: ')}", err=True)
    if failed:
        raise click.exceptions.Exit(1)


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(part)}" for name, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    if isinstance(value, float):
        return f"{value:.6g}"
    return "none" if value is None else str(value)
