"""The `edgewise` command. Each subcommand imports what it needs when it runs, so that --help is quick."""

import io
import sys
from typing import Any

import click

from edgewise.errors import InputError

from .evaluate import evaluate
from .export import export, training_set
from .files import convert, info
from .learn import snap, train
from .measure import measure
from .segment import segment
from .serve import demo, serve
from .terminal import explain


class _Commands(click.Group):
    """Lists commands in the order of the work, and turns what goes wrong into one plain line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A pipe on Windows has no θ, nor every file name.
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            error.ctx = None  # With a context, click prints the usage above the message.
            raise
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects.
        except (InputError, OSError, MemoryError) as error:
            raise click.ClickException(explain(error)) from error


@click.group(
    cls=_Commands,
    commands=[demo, serve, snap, train, segment, measure, evaluate, info, convert, export, training_set],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="edgewise")
def main() -> None:
    """Trace a few objects roughly, and Edgewise proposes the rest. Start with `edgewise demo`."""
