"""Results on standard output and messages on standard error. Names are always plain text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

# Control characters, line breaks, changes of direction, and bytes that were not text.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: Any) -> str:
    """Spell out the characters that would act on a terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(line: str = "") -> None:
    print(printable(line))


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns. No cell is cut or wrapped, so that paths can be copied."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join([*map(set_cell_size, line[:-1], widths, strict=False), line[-1]]))


def show_json(result: Any) -> None:
    print(json.dumps(result, indent=2, default=lambda array: array.tolist()))
