"""Writing CSV in which users' names stay text."""

import codecs
import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from ...io.writing import replacing
from .. import terminal

# A spreadsheet works out a cell that begins so.
_FORMULA = re.compile(r"[-=+@\s]")
_HARMLESS = re.compile(r"[-+]+|[-+]?\d+(\.\d+)?")  # Grades such as "++", and numbers.


def write_rows(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"))
    table.writerow(header)
    table.writerows(rows)


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """A row for each record, of which there is at least one. None leaves its cell empty."""
    with replacing(path) as file:
        write_rows(file, list(records[0]), (list(record.values()) for record in records))
    terminal.say(f"Wrote {path}")


def path_cell(path: str) -> str:
    """The same path, spelt so that no spreadsheet takes it for a formula or a number."""
    return f"./{path}" if _FORMULA.match(path) else path


def label_cell(label: object) -> str:
    """With an apostrophe before it, if a spreadsheet would take it for a formula."""
    text = str(label)
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text
