"""The ``fastex`` program: its commands, and how it ends."""

import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from . import classify, demo, evaluate, extract, search, terminal
from .map import map_image
lazy from ..kernels.runtime import JitDisabled

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    evaluate.evaluate,
    classify.train,
    classify.predict,
    search.index,
    search.search,
    extract.extract,
):
    app.command()(command)
app.command("map")(map_image)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Classify, search and map images by their texture. Start with: fastex demo"""
    if version or not context.invoked_subcommand:
        print(__version__ if version else context.get_help())
        raise typer.Exit


def run(arguments: list[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake is one line."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: terminal.say(f"warning: {message}")
            status = app(arguments, prog_name="fastex", standalone_mode=False)
        sys.stdout.flush()  # It may be a file on a full disk.
        return status or 0
    except typer.TyperException as error:
        terminal.say(f"error: {' '.join(error.format_message().split())}")
        return 2
    except ModuleNotFoundError as error:
        if error.name not in ("dask", "distributed", "zarr"):
            raise
        terminal.say(f"error: this needs {error.name}: install fastex with its [dask] extra")
    except OSError as error:
        terminal.say(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except (ValueError, MemoryError, JitDisabled) as error:
        terminal.say(f"error: {str(error) or 'out of memory'}")
    return 1
