"""``fastex index`` and ``fastex search``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from . import options, outputs, terminal
lazy from ..io.folders import Folder, NoImages, load_folder
lazy from ..io.writing import locked
lazy from ..saving.storage import save
lazy from ..search.index import TextureIndex
lazy from ..search.updating import Changes, update_index
lazy from .building import build_index, describe, load_as
lazy from .paths import labelled
lazy from .reports import write_search
lazy from .session import session

_DESCRIBING = (
    "features",
    "settings",
    "invariant",
    "classifier",
    "metric",
    "channel",
    "channel_axis",
    "seed",
)


def index(
    context: Context,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Images, in any layout.")],
    output: options.Output,
    force: options.Force = False,
    rebuild: Annotated[
        bool, Option("--rebuild", help="Start anew, with this folder alone.")
    ] = False,
    features: options.Features = "default",
    settings: options.Settings = None,
    invariant: options.Invariant = False,
    classifier: options.Classifier = None,
    metric: options.Metric = None,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Index a folder for search.

    Run again, it describes the folder's new and changed files, and drops its missing ones.
    Entries from other folders stay, and --force drops those of a folder that has gone. An index
    that has outgrown what it learnt from learns again.
    """
    bands = options.bands(channel, channel_axis)
    asked = build_index(features, settings, invariant, classifier, metric, bands, seed)
    sources = [context.get_parameter_source(name) for name in _DESCRIBING]
    has_options = any(source and source.name != "DEFAULT" for source in sources)
    found = _images_to_index(folder, output, rebuild, force)
    outputs.check_output(output, outputs.INDEX, found.paths, force)

    def waiting() -> None:
        terminal.say(f"Waiting for another process that is writing {output}")

    with session(jobs, scheduler) as run, locked(output, waiting):
        is_update = outputs.holds(output, outputs.INDEX) and not rebuild
        try:
            model = load_as(TextureIndex, output, {}) if is_update else asked
        except ValueError as error:
            raise ValueError(f"{error}. To start anew, add --rebuild") from None
        if has_options and describe(asked) != describe(model):
            raise ValueError(f"{output}: was made with other options: drop them, or add --rebuild")
        needs_labels = model.classifier is not None and found.paths
        labels = labelled(found, folder)[1] if needs_labels else None

        def store(images: Any, kept: Any) -> Changes:
            known = None if labels is None else labels[kept]
            if is_update:
                return update_index(model, images, known, under=folder)
            return Changes(described=len(model.fit(images, known).sources_))

        changes = run.attempt(found.paths, store)
        save(model, output)

        n_images = len(model.sources_)
        if as_json:
            result = {"index": str(output), "n_images": n_images, **changes._asdict()}
            terminal.show_json(result | {"failures": run.failures})
        else:
            terminal.show(
                f"{output} holds {n_images:,} images: "
                f"described {changes.described:,}, dropped {changes.dropped:,}"
            )


def _images_to_index(folder: Path, output: Path, rebuild: bool, force: bool) -> Folder:
    """A folder with no images may be an unplugged drive, so only `force` drops its entries."""
    try:
        return load_folder(folder)
    except (NoImages, FileNotFoundError) as error:
        if rebuild or not outputs.holds(output, outputs.INDEX):
            raise
        if not force:
            cause = error if isinstance(error, NoImages) else f"{folder}: no such folder"
            raise ValueError(f"{cause}. To drop its entries from {output}, add --force") from None
        return Folder([], None, None)


def search(
    index: Annotated[Path, Argument(metavar="INDEX", help="A file from fastex index.")],
    image: Annotated[Path, Argument(metavar="IMAGE", help="The query.")],
    k: Annotated[int, Option("-k", metavar="N", help="How many matches.")] = 10,
    report: options.Report = None,
    force: options.Force = False,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Find the indexed images most like one image."""
    outputs.check_output(report, outputs.SEARCH_REPORT, [index, image], force)
    with session(jobs):
        model = load_as(TextureIndex, index, options.bands(channel, channel_axis))
        (distances,), (positions,) = model.search([image], k)
        matches = [
            {
                "rank": rank,
                "distance": float(distance),
                "path": model.sources_.path(i),
                "index": int(i),
            }
            for rank, (distance, i) in enumerate(zip(distances, positions, strict=True), 1)
        ]
        if as_json:
            terminal.show_json({"query": str(image), "matches": matches})
        else:
            rows = [
                (m["rank"], f"{m['distance']:.4g}", m["path"] or f"item {m['index']}")
                for m in matches
            ]
            terminal.show_table(["rank", "distance", "path"], rows)
        if report:
            write_search(
                report,
                image,
                matches,
                {"channel": model.channel, "channel_axis": model.channel_axis},
            )
