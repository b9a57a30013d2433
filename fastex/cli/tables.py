"""Writing a table of features."""

import codecs
import csv
from pathlib import Path

import numpy as np

from ..io.writing import replacing
from ..maps.file_tables import Rows


def write_table(
    path: Path, rows: Rows, paths: list[Path], columns: list[str], has_regions: bool
) -> None:
    names = [str(paths[source]) for source in rows.sources]
    extras = {"label": rows.regions, "pixel_count": rows.pixel_counts} if has_regions else {}
    with replacing(path) as file:
        if path.suffix.lower() == ".npz":
            arrays = {f"{name}s": values for name, values in extras.items()}
            arrays |= {
                "features": rows.vectors,
                "columns": np.array(columns),
                "paths": np.array(names, str),
            }
            np.savez(file, allow_pickle=False, **arrays)
            return
        table = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"))
        table.writerow(["path", *extras, *columns])
        for name, *numbers, vector in zip(names, *extras.values(), rows.vectors, strict=True):
            table.writerow([_as_text(name), *numbers, *vector.astype(str).tolist()])


def _as_text(path: str) -> str:
    """The same path, spelt so that no spreadsheet takes it for a formula or a number."""
    return f"./{path}" if path.lstrip()[:1] in "=+-@" or path[0].isspace() else path
