"""Measuring a segmenter on a folder of images, true labels and any scribbles."""

from pathlib import Path

from sklearn.utils import Bunch

from ....evaluation import evaluate as evaluation
from ....streaming.sequences import ImageSequence
from ....text import counted
from ... import overwriting, terminal
from ...estimators import build_segmenter
from ...input_images import image_paths
from ...running import Run
from ...writers.segment_reports import Example, write_overlap
from ..copies import name_copies, show_copies
from ..interface import Evaluation, Findings
from .layout import find_label_files, find_layout


def evaluate(request: Evaluation, run: Run) -> Findings:
    model = build_segmenter(request.asked)
    layout = find_layout(request.folder)
    if layout is None or layout.labels is None:
        raise ValueError(f"{request.folder}: has no labels folder to test against")
    every_image = image_paths([layout.images])
    truths = find_label_files(every_image, layout.labels)
    strokes = find_label_files(every_image, layout.scribbles)
    inputs = every_image + truths.every_file + strokes.every_file
    overwriting.check_output(
        request.report, overwriting.EVALUATION_REPORT, inputs=inputs, force=request.force
    )
    paths = [path for path in every_image if path in truths.by_image or path in strokes.by_image]
    if n_left_out := len(every_image) - len(paths):
        terminal.say(f"Left out {counted(n_left_out, 'image')} with no labels or scribbles.")

    def measure(images: ImageSequence) -> tuple[Bunch, ImageSequence]:
        used = [paths[position] for position in images.positions]
        y = images.each("Pairing", lambda index: truths.if_any(used[index]))
        scribbles = images.each("Pairing", lambda index: strokes.if_any(used[index]))
        result = evaluation.evaluate(
            model,
            images,
            y,
            scribbles=None if layout.scribbles is None else scribbles,
            repeats=request.repeats,
            random_state=request.asked.seed,
        )
        return result, images

    result, images = run.on_usable_files(paths, measure)
    used = [paths[position] for position in images.positions]
    hardest = []
    for one in result.pop("hardest"):
        path = used[one.position]
        own_strokes = None if result.is_pooled else strokes.of(path)
        example = Example(path, one.preview, one.unsure_share, own_strokes, one.truth, one.mean_iou)
        hardest.append(example)
    for image in result.images:
        image.path = str(used[image.pop("position")])
    name_copies(result, images)
    result.failures = run.failures

    def write_report(path: Path) -> None:
        tested = {image.path for image in result.images}
        untested = [one for one in used if str(one) not in tested and one in strokes.by_image]
        lessons = [Example(one, strokes=strokes.of(one)) for one in untested]
        write_overlap(path, request.folder, model, result, hardest, lessons)

    return Findings(result, lambda: _show(result), write_report)


def _show(result: Bunch) -> None:
    rows = []
    for fold in result.folds:
        figures = f"{fold.mean_iou:.1%}", f"{fold.pixel_accuracy:.1%}"
        rows.append((fold.name, fold.n_train, fold.n_test, *figures))
    terminal.show_table(["tested on", "train", "test", "mIoU", "pixel accuracy"], rows)
    terminal.show()
    terminal.show_shares(["class", "IoU"], result.by_class)
    terminal.show()
    summing = "all tested pixels pooled" if result.is_pooled else "the mean over images"
    terminal.show(
        f"mIoU {result.mean_iou:.1%}, pixel accuracy {result.pixel_accuracy:.1%} "
        f"({result.protocol}; {summing})"
    )
    show_copies(result)
