"""Self-contained HTML pages."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2

from ..io.writing import replacing
from ..kernels.runtime import map_ranges
from . import terminal
from .outputs import EVALUATION_MARK, SEARCH_MARK
from .pictures import thumbnail

_MAX_THUMBNAILS = 1200
_RESULTS_SHOWN = 8


def write_evaluation(path: Path, folder: Path, result: Any, bands: dict[str, Any]) -> None:
    """The confusion matrix, and the mistakes grouped by what was taken for what."""
    mixups = defaultdict(list)
    for mistake in result.mistakes:
        mixups[mistake["label"], mistake["predicted"]].append(mistake["path"])
    commonest = sorted(mixups.items(), key=lambda item: -len(item[1]))[:_MAX_THUMBNAILS]
    share = _MAX_THUMBNAILS  # The most to show of one mix-up.
    while sum(min(len(paths), share) for _, paths in commonest) > _MAX_THUMBNAILS:
        share = share * 3 // 4
    sections = [
        {
            "label": label,
            "predicted": predicted,
            "count": len(paths),
            "images": [
                {"name": os.path.relpath(one, folder), "source": source}
                for one, source in zip(paths, _thumbnails(paths[:share], bands), strict=False)
            ],
        }
        for (label, predicted), paths in commonest
    ]
    _write(path, "evaluation.html", title=folder.resolve().name, result=result, mixups=sections)


def write_retrieval(path: Path, folder: Path, result: Any, bands: dict[str, Any]) -> None:
    """Precision by class, and what each class's hardest query finds."""
    rows = result.hardest[: _MAX_THUMBNAILS // _RESULTS_SHOWN]
    sheets = [_sheet(row[:_RESULTS_SHOWN], [], bands, folder) for row in rows]
    _write(path, "retrieval.html", title=folder.resolve().name, result=result, sheets=sheets)


def write_search(
    path: Path, query: Path, matches: list[dict[str, Any]], bands: dict[str, Any]
) -> None:
    """The query, and its matches with their distances."""
    matches = matches[:_MAX_THUMBNAILS]
    paths = [str(query), *(match["path"] or f"item {match['index']}" for match in matches)]
    notes = [f"{match['rank']}. at {match['distance']:.4g}" for match in matches]
    _write(
        path, "search.html", title=query.name, result={}, sheet=_sheet(paths, notes, bands, None)
    )


def _sheet(
    paths: list[str], notes: list[str], bands: dict[str, Any], folder: Path | None
) -> list[Any]:
    """A query and its matches. Without a folder, each is named by its last two parts."""
    names = [os.path.relpath(one, folder or Path(one).parent.parent) for one in paths]
    sheet = [
        {"name": n, "source": s} for n, s in zip(names, _thumbnails(paths, bands), strict=True)
    ]
    sheet[0]["style"] = "query"
    for image, note in zip(sheet, ["query", *notes], strict=False):
        image["note"] = note
    return sheet


def _thumbnails(paths: list[str], bands: dict[str, Any]) -> list[str | None]:
    return map_ranges(lambda index, _: thumbnail(paths[index], bands), len(paths), 1)


def _write(path: Path, template: str, **values: Any) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader("fastex.cli"), autoescape=True)
    pages.filters["percent"] = "{:.1%}".format
    mark = SEARCH_MARK if template == "search.html" else EVALUATION_MARK
    page = pages.get_template(template).render(values, mark=mark)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    terminal.say(f"Wrote {path}")
