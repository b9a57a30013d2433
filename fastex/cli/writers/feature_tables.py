"""Writing a table of features."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...io.writing import replacing
from ...maps.file_tables import Rows
from .csv_files import path_cell, write_rows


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

    def cells(row: int) -> list[object]:
        numbers = [column[row] for column in regions.values()]
        return [path_cell(names[row]), *numbers, *rows.vectors[row].astype(str).tolist()]

    write_rows(file, ["path", *regions, *columns], map(cells, range(len(names))))
