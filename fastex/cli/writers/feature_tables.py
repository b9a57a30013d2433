"""Writing a table of features."""

import codecs
import csv
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...io.writing import replacing
from ...maps.file_tables import Rows

_FORMULA_STARTS = "=+-@"  # A spreadsheet works out a cell that begins with one of these.


def write_table(
    path: Path, rows: Rows, paths: list[Path], columns: list[str], has_regions: bool
) -> None:
    """Write ``.npz`` or CSV, as the name asks."""
    names = [str(paths[source]) for source in rows.sources]
    write = _write_npz if path.suffix.lower() == ".npz" else _write_csv
    with replacing(path) as file:
        write(file, rows, names, columns, has_regions)


def _write_npz(
    file: BinaryIO, rows: Rows, names: list[str], columns: list[str], has_regions: bool
) -> None:
    regions = {"labels": rows.regions, "pixel_counts": rows.pixel_counts} if has_regions else {}
    np.savez(
        file,
        allow_pickle=False,
        **regions,
        features=rows.vectors,
        columns=np.array(columns),
        paths=np.array(names, dtype=str),
    )


def _write_csv(
    file: BinaryIO, rows: Rows, names: list[str], columns: list[str], has_regions: bool
) -> None:
    regions = {"label": rows.regions, "pixel_count": rows.pixel_counts} if has_regions else {}
    text = codecs.getwriter("utf-8")(file, "backslashreplace")
    table = csv.writer(text)
    table.writerow(["path", *regions, *columns])
    for row, name in enumerate(names):
        numbers = [column[row] for column in regions.values()]
        values = rows.vectors[row].astype(str).tolist()
        table.writerow([_as_text(name), *numbers, *values])


def _as_text(path: str) -> str:
    """The same path, spelt so that no spreadsheet takes it for a formula or a number."""
    return f"./{path}" if path[0] in _FORMULA_STARTS or path[0].isspace() else path
