"""The commands that open Edgewise in the browser."""

from pathlib import Path

import click

_WORKSPACE = click.Path(file_okay=False, path_type=Path)

_port = click.option(
    "--port", type=click.IntRange(0, 65535), default=8421, show_default=True, help="0 takes a free one."
)
_no_browser = click.option("--no-browser", is_flag=True, help="Print the link, and do not open it.")


@click.command()
@click.option(
    "--workspace",
    type=_WORKSPACE,
    default=lambda: Path(click.get_app_dir("Edgewise")) / "demo",
    help="Where the demo keeps your work; in your application data if not given.",
)
@_port
@_no_browser
def demo(workspace: Path, port: int, no_browser: bool) -> None:
    """Open sample images, ready to trace."""
    from .. import serving
    from ..services.demo import prepare

    serving.serve(workspace, "127.0.0.1", port, not no_browser, prepare)


@click.command()
@click.argument("workspace", type=_WORKSPACE, default=lambda: Path.home() / "Edgewise")
@_port
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@_no_browser
def serve(workspace: Path, port: int, host: str, no_browser: bool) -> None:
    """Open your projects in the browser.

    WORKSPACE is the folder that holds them: Edgewise in your home folder if not given.
    """
    from .. import serving

    serving.serve(workspace, host, port, not no_browser)
