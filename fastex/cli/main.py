"""The ``fastex`` program: its commands, and how it ends."""

import sys
import warnings
from typing import Annotated

import typer

from .. import __version__
from . import terminal
from .commands.demo import demo
from .commands.evaluate import evaluate
from .commands.extract import extract
from .commands.index import index
from .commands.map import map_image
from .commands.predict import predict
from .commands.search import search
from .commands.train import train
lazy from ..kernels.runtime import JitDisabled

_DASK_EXTRA = ("dask", "distributed", "zarr")
_FAILED = 1
_MALFORMED = 2  # The usual status for a command line that cannot be parsed.

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (demo, evaluate, train, predict, index, search, extract):
    app.command()(command)
app.command(name="map")(map_image)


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
            warnings.showwarning = _show_warning
            status = app(arguments, prog_name="fastex", standalone_mode=False)
        sys.stdout.flush()  # It may be a file on a full disk.
        return status or 0
    except typer.TyperException as error:
        terminal.say(f"error: {' '.join(error.format_message().split())}")
        return _MALFORMED
    except ModuleNotFoundError as error:
        if error.name not in _DASK_EXTRA:
            raise
        terminal.say(f"error: this needs {error.name}: install fastex with its [dask] extra")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        terminal.say(f"error: {cause}")
    except (ValueError, MemoryError, JitDisabled) as error:
        terminal.say(f"error: {str(error) or 'out of memory'}")
    return _FAILED


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    terminal.say(f"warning: {message}")
