"""``fastex extract``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from . import options, outputs, terminal
lazy from ..features.own_rows import for_rows
lazy from ..io.labels import pair_masks
lazy from ..maps.file_tables import extract_rows, fit_for_table
lazy from ..saving.storage import save
lazy from .building import build_features, load_features
lazy from .paths import image_paths
lazy from .session import session
lazy from .tables import write_table


def extract(
    given: options.Images,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help=".csv or .npz")],
    force: options.Force = False,
    masks: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Label images of the same names: a row a region."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Share one range or vocabulary: this file's, or saved there if new.",
        ),
    ] = None,
    features: options.TableFeatures = None,
    settings: options.Settings = None,
    invariant: options.Invariant = False,
    channel: options.Channel = None,
    channel_axis: options.ChannelAxis = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write a table of features, with a row for each image or region."""
    bands = options.bands(channel, channel_axis)
    paths, paired, mask_files = image_paths(given), None, list[Path]()
    if masks is not None:
        paths, paired, mask_files = pair_masks(paths, masks)
    if model and model.resolve() == output.resolve():
        raise ValueError(f"{output}: is named for both the table and the model")
    outputs.check_output(
        output, outputs.TABLE, [*paths, *mask_files, *filter(None, [model])], force
    )

    with session(jobs, scheduler) as run:
        is_saved = model is not None and model.exists() and model.stat().st_size > 0
        if model is not None and is_saved:
            _, transformer = load_features(model, features, settings, invariant, bands)
        else:
            outputs.check_output(model, outputs.FEATURES, [], force=False)
            transformer = build_features(features, settings, invariant, bands, seed)
            transformer = transformer if model else for_rows(transformer)

        def work(images: Any, _: Any) -> Any:
            if not is_saved or not transformer.is_fitted():
                fit_for_table(transformer, images, paired)
            return extract_rows(transformer, images, paired)

        rows = run.attempt(paths, work)
        columns = transformer.get_feature_names_out().tolist()
        write_table(output, rows, paths, columns, has_regions=masks is not None)
        if model is not None and not is_saved:
            save(transformer, model)
            terminal.say(f"Saved what was learnt to {model}")
        if as_json:
            result = {"table": str(output), "n_rows": len(rows.vectors), "columns": columns}
            terminal.show_json(result | {"failures": run.failures})
        else:
            terminal.show(
                f"Wrote {output}: {len(rows.vectors):,} rows of {len(columns):,} features"
            )
