"""The reports that show thumbnails: of classifying and of search."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

lazy from sklearn.utils import Bunch

from ...kernels.runtime import map_ranges
from ...streaming.sequences import valid_images
from .. import terminal
from ..options import BandChoice
from ..overwriting import EVALUATION_MARK, PREDICTION_MARK, SEARCH_MARK
from .pages import data_url, write_page
lazy from ...maps.drawing.pictures import thumbnail

_MAX_THUMBNAILS = 1200  # A page of a few megabytes.
_RESULTS_SHOWN = 8  # One row of the page.
_THUMBNAIL_SIDE = 128  # As in the templates' style.
_UNSURE_BELOW = 0.8  # A label of this confidence is wrong one time in five.

type _Answer = Mapping[str, Any]  # One image's row in the JSON of ``fastex predict``.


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


class _Group(NamedTuple):
    """The predictions that deserve about as much trust as each other."""

    name: str
    meaning: str
    n_images: int
    by_label: Counter[object]
    images: list[_Figure]


_MEANINGS = {
    "unfamiliar": "Unlike the training images, so perhaps of none of the classes. Strangest first.",
    "unsure": f"A confidence under {_UNSURE_BELOW:.0%}. Least sure first.",
    "sure": "The rest. Least sure first.",
}


def write_predictions(
    path: Path, model: Path, answers: Sequence[_Answer], failures: list[str], bands: BandChoice
) -> None:
    """The unfamiliar images, then the unsure ones, then the rest."""
    knows_familiarity = answers[0]["unfamiliar"] is not None
    members: dict[str, list[_Answer]] = {name: [] for name in _MEANINGS}
    for answer in sorted(answers, key=_trust):
        members[_group_of(answer)].append(answer)
    if not knows_familiarity:
        del members["unfamiliar"]
    most_shown = _fair_share([len(group) for group in members.values()])

    groups = []
    for name, group in members.items():
        shown = group[:most_shown]
        figures = _figures([answer["path"] for answer in shown], bands, folder=None)
        images = list(map(_with_answer, figures, shown, strict=True))
        by_label = Counter(answer["label"] for answer in group)
        groups.append(_Group(name, _MEANINGS[name], len(group), by_label, images))
    write_page(
        path,
        "predictions.html",
        mark=PREDICTION_MARK,
        title=model.name,
        result={"failures": failures},
        n_images=len(answers),
        knows_familiarity=knows_familiarity,
        labels=sorted({answer["label"] for answer in answers}),
        groups=groups,
    )


def _group_of(answer: _Answer) -> str:
    if answer["unfamiliar"]:
        return "unfamiliar"
    confidence = answer["confidence"]
    return "unsure" if confidence is not None and confidence < _UNSURE_BELOW else "sure"


def _trust(answer: _Answer) -> tuple[float, float]:
    return answer["familiarity"] if answer["unfamiliar"] else 1, answer["confidence"] or 0


def _with_answer(figure: _Figure, answer: _Answer) -> _Figure:
    note = f"{answer['label']} {terminal.percent(answer['confidence'])}"
    if answer["unfamiliar"]:
        return figure._replace(note=f"{note}, unfamiliar", style="unfamiliar")
    return figure._replace(note=note)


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
    write_page(
        path, "evaluation.html", mark=EVALUATION_MARK, title=title, result=result, mixups=mixups
    )


def write_retrieval(path: Path, folder: Path, result: Bunch, bands: BandChoice) -> None:
    """Precision by class, and what each class's hardest query finds."""
    sheets = []
    for paths in result.hardest[: _MAX_THUMBNAILS // _RESULTS_SHOWN]:
        query, *matches = _figures(paths[:_RESULTS_SHOWN], bands, folder)
        sheets.append([_as_query(query), *matches])
    title = folder.resolve().name
    write_page(
        path, "retrieval.html", mark=EVALUATION_MARK, title=title, result=result, sheets=sheets
    )


def write_search(path: Path, query: Path, matches: list[Match], bands: BandChoice) -> None:
    """The query, and its matches with their distances."""
    matches = matches[:_MAX_THUMBNAILS]
    names = [match.name for match in matches]
    first, *others = _figures([str(query), *names], bands, folder=None)
    sheet = [_as_query(first)]
    for match, figure in zip(matches, others, strict=True):
        sheet.append(figure._replace(note=f"{match.rank}. at {match.distance:.4g}"))
    write_page(path, "search.html", mark=SEARCH_MARK, title=query.name, result={}, sheet=sheet)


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
    return data_url(thumbnail(planes, _THUMBNAIL_SIDE))
