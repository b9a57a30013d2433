"""What the commands ask of a kind of model, and what it hands back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from typer import Context

from ...features.protocol import ImageEstimator
from .. import terminal
from ..options import ModelOptions
from ..overwriting import OutputKind
from ..running import Run, running

_FOR_EVERY_KIND = {
    "--output",
    "--force",
    "--channel",
    "--channel-axis",
    "--seed",
    "--jobs",
    "--json",
}


class Training(NamedTuple):
    folder: Path
    scribbles: Path | None
    asked: ModelOptions
    output: Path
    report: Path | None
    force: bool


class Evaluation(NamedTuple):
    folder: Path
    asked: ModelOptions
    retrieval: bool
    k: int
    train_group: str | None
    train_per_class: int | None
    repeats: int
    shifts: bool
    report: Path | None
    force: bool


class Prediction[Model](NamedTuple):
    model: Model
    model_path: Path
    paths: list[Path]
    output: Path | None
    maps: Path | None
    force: bool


class MapMaking[Model](NamedTuple):
    model: Model
    model_path: Path | None
    image: Path
    mask: Path | None
    nodata: float | None
    window: int | None
    step: int | None
    asked: ModelOptions
    output: Path


class Findings(NamedTuple):
    """The result of a command, in each form that may be asked for."""

    facts: Mapping[str, object]  # For --json.
    show: Callable[[], None]  # On the terminal.
    write_report: Callable[[Path], None] | None = None


class Handler[Request](NamedTuple):
    """How one kind of model carries out one command."""

    work: Callable[[Request, Run], Findings]
    options: str  # Those that it takes, beyond what every kind does. Any other is refused.

    def carry_out(self, request: Request, context: Context, subject: str) -> None:
        """Do the work, as the options that all kinds share ask. `subject` names the kind."""
        self._refuse_other_options(context, subject)
        given = context.params
        with running(given["jobs"], given.get("scheduler")) as run:
            findings = self.work(request, run)
            if given["as_json"]:
                terminal.show_json(**findings.facts)
            else:
                findings.show()
            if given.get("report") and findings.write_report:
                findings.write_report(Path(given["report"]))

    def _refuse_other_options(self, context: Context, subject: str) -> None:
        taken = _FOR_EVERY_KIND | set(self.options.split())
        for parameter in context.command.params:
            flag = parameter.opts[0]
            source = context.get_parameter_source(parameter.name or "")
            was_typed = source is not None and source.name == "COMMANDLINE"
            if was_typed and flag.startswith("-") and flag not in taken:
                raise ValueError(f"{flag} does not apply to {subject}")


class Kind[Model: ImageEstimator](NamedTuple):
    subject: str  # As in "--window does not apply to a segmenter".
    model_class: type[Model]
    owns_folder: Callable[[Path], bool]  # Whether a folder is laid out for this kind.
    predictions: OutputKind  # What ``predict -o`` writes.
    train: Handler[Training]
    evaluate: Handler[Evaluation]
    predict: Handler[Prediction[Model]]
    map: Handler[MapMaking[Model]]
