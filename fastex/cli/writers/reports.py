"""Self-contained HTML pages."""

import base64
import io
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

lazy import jinja2
lazy from sklearn.utils import Bunch

from ...io.writing import replacing
from ...kernels.runtime import map_ranges
from ...streaming.sequences import valid_images
from .. import terminal
from ..options import BandChoice
from ..overwriting import EVALUATION_MARK, SEARCH_MARK
lazy from ...maps.drawing.pictures import thumbnail

_MAX_THUMBNAILS = 1200  # A page of a few megabytes.
_RESULTS_SHOWN = 8  # One row of the page.
_THUMBNAIL_SIDE = 128  # As in the templates' style.
_JPEG_QUALITY = 80  # Fine texture survives it.


@dataclass(frozen=True)
class Match:
    """One result of a search."""

    rank: int
    distance: float
    path: str | None
    index: int

    @property
    def name(self) -> str:
        return self.path or f"item {self.index}"


class _Figure(NamedTuple):
    """What the templates' `picture` shows."""

    name: str
    source: str | None  # A data URL, or None if the file can no longer be read.
    note: str = ""
    style: str = ""


class _Mixup(NamedTuple):
    label: str
    predicted: str
    n_images: int
    images: list[_Figure]


def write_evaluation(path: Path, folder: Path, result: Bunch, bands: BandChoice) -> None:
    """The confusion matrix, and the mistakes grouped by what was taken for what."""
    mistaken = defaultdict(list)
    for mistake in result.mistakes:
        mistaken[mistake["label"], mistake["predicted"]].append(mistake["path"])
    pairs = sorted(mistaken, key=lambda pair: len(mistaken[pair]), reverse=True)[:_MAX_THUMBNAILS]
    most_shown = _fair_share([len(mistaken[pair]) for pair in pairs])

    mixups = []
    for label, predicted in pairs:
        paths = mistaken[label, predicted]
        images = _figures(paths[:most_shown], bands, folder)
        mixups.append(_Mixup(label, predicted, len(paths), images))
    title = folder.resolve().name
    _write(path, "evaluation.html", mark=EVALUATION_MARK, title=title, result=result, mixups=mixups)


def write_retrieval(path: Path, folder: Path, result: Bunch, bands: BandChoice) -> None:
    """Precision by class, and what each class's hardest query finds."""
    sheets = []
    for paths in result.hardest[: _MAX_THUMBNAILS // _RESULTS_SHOWN]:
        query, *matches = _figures(paths[:_RESULTS_SHOWN], bands, folder)
        sheets.append([_as_query(query), *matches])
    title = folder.resolve().name
    _write(path, "retrieval.html", mark=EVALUATION_MARK, title=title, result=result, sheets=sheets)


def write_search(path: Path, query: Path, matches: list[Match], bands: BandChoice) -> None:
    """The query, and its matches with their distances."""
    matches = matches[:_MAX_THUMBNAILS]
    names = [match.name for match in matches]
    first, *others = _figures([str(query), *names], bands, folder=None)
    sheet = [_as_query(first)]
    for match, figure in zip(matches, others, strict=True):
        sheet.append(figure._replace(note=f"{match.rank}. at {match.distance:.4g}"))
    _write(path, "search.html", mark=SEARCH_MARK, title=query.name, result={}, sheet=sheet)


def _fair_share(sizes: list[int]) -> int:
    """How many to show of any one group, for all the groups to fit on a page."""
    share = _MAX_THUMBNAILS
    while sum(min(size, share) for size in sizes) > _MAX_THUMBNAILS:
        share = share * 3 // 4
    return share


def _as_query(figure: _Figure) -> _Figure:
    return figure._replace(note="query", style="query")


def _figures(paths: list[str], bands: BandChoice, folder: Path | None) -> list[_Figure]:
    """Each is named by its place in the folder or, without one, by its last two parts."""

    def figure(index: int, _: int) -> _Figure:
        path = paths[index]
        name = os.path.relpath(path, start=folder or Path(path).parent.parent)
        return _Figure(name, _thumbnail_url(path, bands))

    return map_ranges(figure, len(paths), 1)


def _thumbnail_url(path: str, bands: BandChoice) -> str | None:
    channel_axis = -1 if bands.channel_axis is None else bands.channel_axis
    try:
        planes = valid_images([path], bands.channel, channel_axis).planes(0)
    except ValueError, OSError:
        return None
    data = io.BytesIO()
    thumbnail(planes, _THUMBNAIL_SIDE).save(data, format="JPEG", quality=_JPEG_QUALITY)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()


def _write(path: Path, template: str, **values: object) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    pages.filters["percent"] = "{:.1%}".format
    page = pages.get_template(template).render(values)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    terminal.say(f"Wrote {path}")
