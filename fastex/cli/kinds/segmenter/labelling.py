"""Labelling images with a segmenter: each class's share of the area, and the label images."""

from pathlib import Path
from typing import NotRequired, TypedDict

from ....io.source import ImageError
from ....maps.preparing import open_raster
from ....segment.segmenter import TextureSegmenter
from ....segment.summary import Summary, Worst, summarise
from ....streaming.raster import Raster
from ....text import counted
from ... import terminal
from ...estimators import with_bands
from ...input_images import open_with_mask
from ...map_folder import map_paths, prepare_folder
from ...running import Run
from ...writers import csv_files
from ...writers.label_images import fit_a_png, writing_labels
from ...writers.segment_reports import Example, write_areas
from ..interface import Findings, MapMaking, Prediction


class _Areas(TypedDict):
    path: str
    fractions: dict[int, float | None]  # By class. None if no pixel counts.
    pixel_count: int
    unsure_share: float
    map: NotRequired[str]


def predict(request: Prediction[TextureSegmenter], run: Run) -> Findings:
    model = request.model
    paths = list(dict.fromkeys(request.paths))
    maps = None
    if request.maps is not None:
        maps = map_paths(paths, request.maps, may_be_png=fit_a_png(model.classes_))
        prepare_folder(request.maps, maps, inputs=[request.model_path, *paths], force=request.force)
    least_sure: Worst[Example] = Worst()

    def label(position: int) -> _Areas:
        path = paths[position]
        target = None if maps is None else maps[position]
        with open_raster(path, model) as raster:
            summary = _summarise_one_of_many(model, raster, target)
        example = Example(path, summary.preview, summary.unsure_share, areas=summary.areas)
        least_sure.add(example, score=-summary.unsure_share, position=position)
        areas = _areas(path, model, summary)
        if target is not None:
            areas["map"] = str(target)
        return areas

    rows = run.on_each_file(paths, "Segmenting", label)
    if maps is not None:
        terminal.say(f"Wrote {counted(len(rows), 'label image')} to {request.maps}")
    if request.output is not None:
        csv_files.write_records(request.output, [_as_record(row) for row in rows])
    return Findings(
        {"predictions": rows, "classes": model.classes_, "failures": run.failures},
        show=lambda: _show(rows),
        write_report=lambda path: write_areas(
            path, request.model_path, model, rows, list(least_sure), run.failures
        ),
    )


def map_labels(request: MapMaking[TextureSegmenter], run: Run) -> Findings:
    model = with_bands(request.model, request.asked.bands)
    with (
        open_with_mask(request.image, model, request.mask, request.nodata) as raster,
        writing_labels(request.output, raster, model.classes_) as take,
    ):
        areas = _areas(request.image, model, summarise(model, raster, take))
    rows, cols = raster.shape

    def show() -> None:
        terminal.show(f"Wrote {request.output}: {rows:,}×{cols:,} pixels of labels")
        _show([areas])

    facts = {"map": str(request.output), "rows": rows, "cols": cols, "classes": model.classes_}
    return Findings({**facts, **areas}, show)


def _summarise_one_of_many(model: TextureSegmenter, raster: Raster, target: Path | None) -> Summary:
    """Any failure is told under the image's name, so one in writing must say that it is."""
    if target is None:
        return summarise(model, raster)
    try:
        with writing_labels(target, raster, model.classes_) as take:
            return summarise(model, raster, take)
    except OSError as error:
        raise ImageError(f"cannot write {target}: {error.strerror or error}") from None


def _areas(path: Path, model: TextureSegmenter, summary: Summary) -> _Areas:
    total = summary.areas.total()
    classes = model.classes_.tolist()
    fractions = {label: summary.areas[label] / total if total else None for label in classes}
    return _Areas(
        path=str(path), fractions=fractions, pixel_count=total, unsure_share=summary.unsure_share
    )


def _as_record(row: _Areas) -> dict[str, object]:
    record: dict[str, object] = {"path": csv_files.path_cell(row["path"])}
    record |= {f"fraction_{label}": share for label, share in row["fractions"].items()}
    record["pixel_count"] = row["pixel_count"]
    if "map" in row:
        record["map"] = csv_files.path_cell(row["map"])
    return record


def _show(rows: list[_Areas]) -> None:
    header = ["path", *(f"class {label}" for label in rows[0]["fractions"])]
    lines = []
    for row in rows:
        shares = [terminal.percent(share, digits=2) for share in row["fractions"].values()]
        lines.append([row["path"], *shares])
    terminal.show_table(header, lines)
