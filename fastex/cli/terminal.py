"""Results on standard output and messages on standard error. Names are always plain text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from ..text import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(line: str = "") -> None:
    print(printable(line))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. No cell is cut or wrapped, so that paths can be copied."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for *cells, last in lines:
        padded = map(set_cell_size, cells, widths, strict=False)
        print("  ".join([*padded, last]))


def percent(share: float | None, digits: int = 1) -> str:
    return "" if share is None else f"{share:.{digits}%}"


def show_shares(header: Sequence[str], shares: Mapping[str, float]) -> None:
    """Print a table of names and percentages."""
    show_table(header, [(name, percent(share)) for name, share in shares.items()])


def show_json(**result: object) -> None:
    """Print one object, in which NumPy's arrays and numbers are spelt as Python's."""
    print(json.dumps(result, indent=2, default=lambda array: array.tolist()))
