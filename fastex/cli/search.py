"""``fastex index`` and ``fastex search``."""

from pathlib import Path
from typing import Annotated, Any
lazy import itertools

from typer import Argument, Context, Option

from . import options, terminal
lazy from ..io.folders import load_folder
lazy from ..models.index import TextureIndex
lazy from ..models.storage import save
lazy from .building import build_index, describe, load_as
lazy from .paths import PAGE_SUFFIXES, check_model_output, check_output, labelled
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
    rebuild: Annotated[bool, Option("--rebuild", help="Start anew, and learn anew.")] = False,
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

    Run again, it describes only the new and changed files, and drops the missing. Images
    from other folders stay in the index.
    """
    bands = options.bands(channel, channel_axis)
    with session(jobs, scheduler) as run:
        model = build_index(features, settings, invariant, classifier, metric, bands, seed)
        is_update = output.is_file() and output.stat().st_size > 0 and not rebuild
        if is_update:
            asked, model = model, load_as(TextureIndex, output, {})
            sources = [context.get_parameter_source(name) for name in _DESCRIBING]
            has_options = any(source and source.name != "DEFAULT" for source in sources)
            if has_options and describe(asked) != describe(model):
                raise ValueError(
                    f"{output}: was made with other options: drop them, or add --rebuild"
                )
        if model.classifier is None:
            paths, labels = load_folder(folder).paths, None
        else:
            paths, labels, _ = labelled(load_folder(folder), folder)
        check_model_output(output, paths)

        before = _versions(model) if is_update else set()
        store = model.update if is_update else model.fit
        run.attempt(
            paths, lambda images, kept: store(images, None if labels is None else labels[kept])
        )
        save(model, output)

        after = _versions(model)
        counts = {
            "n_images": len(model.ids_),
            "described": len(after - before),
            "dropped": len(dict(before).keys() - dict(after).keys()),
        }
        if as_json:
            terminal.show_json({"index": str(output), **counts, "failures": run.failures})
        else:
            terminal.show(
                "{} holds {:,} images: described {:,}, dropped {:,}".format(
                    output, *counts.values()
                )
            )


def search(
    index: Annotated[Path, Argument(metavar="INDEX", help="A file from fastex index.")],
    image: Annotated[Path, Argument(metavar="IMAGE", help="The query.")],
    k: Annotated[int, Option("-k", metavar="N", help="How many matches.")] = 10,
    report: options.Report = None,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Find the indexed images most like one image."""
    with session(jobs):
        model = load_as(TextureIndex, index, options.bands(channel, channel_axis))
        stored = (model.sources_.path(position) for position in range(len(model.sources_)))
        check_output(
            report, itertools.chain([index, image], map(Path, filter(None, stored))), PAGE_SUFFIXES
        )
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


def _versions(model: Any) -> set[tuple[str, int]]:
    return set(zip(model.ids_, model.sources_.stamps[:, 3].tolist(), strict=True))
