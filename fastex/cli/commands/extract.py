"""``fastex extract``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import options, overwriting, terminal
from ..options import BandChoice, ModelOptions
lazy from ...features.own_rows import for_rows
lazy from ...features.protocol import TextureTransformer
lazy from ...io.labels import pair_masks
lazy from ...maps.file_tables import Rows, extract_rows, fit_for_table
lazy from ...saving.storage import load, save
lazy from ...streaming.sequences import ImageSequence
lazy from ..estimators import build_features, features_of
lazy from ..input_images import image_paths
lazy from ..running import running
lazy from ..writers.feature_tables import write_table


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
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    paths = image_paths(given)
    mask_of_each = None
    other_inputs: list[Path] = []
    if masks is not None:
        paths, mask_of_each, other_inputs, *_ = pair_masks(paths, masks)
    if model is not None:
        if model.resolve() == output.resolve():
            raise ValueError(f"{output}: is named for both the table and the model")
        other_inputs.append(model)
    overwriting.check_output(output, overwriting.TABLE, inputs=paths + other_inputs, force=force)

    with running(jobs, scheduler) as run:
        transformer, is_loaded = _features_for_table(asked, model)

        def measure(images: ImageSequence) -> Rows:
            if not is_loaded or not transformer.is_fitted():
                fit_for_table(transformer, images, mask_of_each)
            return extract_rows(transformer, images, mask_of_each)

        rows = run.on_usable_files(paths, measure)
        columns = transformer.get_feature_names_out().tolist()
        write_table(output, rows, paths, columns, has_regions=masks is not None)
        if model is not None and not is_loaded:
            save(transformer, model)
            terminal.say(f"Saved what was learnt to {model}")

        n_rows = len(rows.vectors)
        if as_json:
            terminal.show_json(
                table=str(output), n_rows=n_rows, columns=columns, failures=run.failures
            )
        else:
            terminal.show(f"Wrote {output}: {n_rows:,} rows of {len(columns):,} features")


def _features_for_table(asked: ModelOptions, model: Path | None) -> tuple[TextureTransformer, bool]:
    """The features, and whether they were loaded. With no model, each row may stand alone."""
    if model is None:
        return for_rows(build_features(asked)), False
    if model.exists() and model.stat().st_size > 0:
        return features_of(load(model), model, asked), True
    overwriting.check_output(model, overwriting.FEATURES, inputs=[], force=False)
    return build_features(asked), False
