"""``fastex index``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from .. import options, overwriting, terminal
from ..options import BandChoice, ModelOptions
lazy from ...io.folders import Folder, NoImages, load_folder
lazy from ...io.writing import locked
lazy from ...saving.storage import save
lazy from ...search.index import TextureIndex
lazy from ...search.updating import Changes, update_index
lazy from ...streaming.sequences import ImageSequence
lazy from ..estimators import build_index, have_same_options, load_as
lazy from ..input_images import class_labels
lazy from ..running import running

# These decide what an index holds, so an update must give them as before, or not at all.
_MODEL_OPTIONS = "features settings invariant classifier metric channel channel_axis seed".split()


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
    asked = ModelOptions(
        features=features,
        settings=settings,
        invariant=invariant,
        classifier=classifier,
        metric=metric,
        bands=BandChoice.parse(channel, channel_axis),
        seed=seed,
    )
    new_index = build_index(asked)
    found = _images_to_index(folder, output, rebuild, force)
    overwriting.check_output(output, overwriting.INDEX, inputs=found.paths, force=force)

    def say_waiting() -> None:
        terminal.say(f"Waiting for another process that is writing {output}")

    with running(jobs, scheduler) as run, locked(output, on_wait=say_waiting):
        is_update = overwriting.holds(output, overwriting.INDEX) and not rebuild
        model = _load_to_update(output) if is_update else new_index
        if _has_model_options(context) and not have_same_options(new_index, model):
            raise ValueError(f"{output}: was made with other options: drop them, or add --rebuild")
        needs_labels = model.classifier is not None and found.paths
        labels = class_labels(found, folder) if needs_labels else None

        def store(images: ImageSequence) -> Changes:
            their_labels = None if labels is None else labels[images.positions]
            if is_update:
                return update_index(model, images, their_labels, under=folder)
            model.fit(images, their_labels)
            return Changes(described=len(model.files_))

        changes = run.on_usable_files(found.paths, store)
        save(model, output)

        n_images = len(model.files_)
        if as_json:
            terminal.show_json(
                index=str(output), n_images=n_images, **changes._asdict(), failures=run.failures
            )
        else:
            terminal.show(
                f"{output} holds {n_images:,} images: "
                f"described {changes.described:,}, dropped {changes.dropped:,}"
            )


def _has_model_options(context: Context) -> bool:
    """Whether the user gave any, even at its default value."""
    sources = [context.get_parameter_source(name) for name in _MODEL_OPTIONS]
    return any(source and source.name != "DEFAULT" for source in sources)


def _load_to_update(path: Path) -> TextureIndex:
    try:
        return load_as(TextureIndex, path)
    except ValueError as error:
        raise ValueError(f"{error}. To start anew, add --rebuild") from None


def _images_to_index(folder: Path, output: Path, rebuild: bool, force: bool) -> Folder:
    """A folder with no images may be an unplugged drive, so only `force` drops its entries."""
    try:
        return load_folder(folder)
    except (NoImages, FileNotFoundError) as error:
        if rebuild or not overwriting.holds(output, overwriting.INDEX):
            raise
        if not force:
            cause = error if isinstance(error, NoImages) else f"{folder}: no such folder"
            raise ValueError(f"{cause}. To drop its entries from {output}, add --force") from None
        return Folder(paths=[], labels=None, groups=None)
