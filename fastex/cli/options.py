"""The arguments and options that commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from typer import Argument, Option

LabelledFolder = Annotated[
    Path,
    Argument(
        metavar="FOLDER",
        help="Images, as <class>/<image> or <class>/<group>/<image>, unless it is for a segmenter.",
    ),
]
Images = Annotated[list[Path], Argument(metavar="PATH...", help="Image files, or folders of them.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a self-contained page.")]
Features = Annotated[str, Option(metavar="NAME", help="How to describe an image.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="PARAMETER=VALUE",
        help="Set a parameter of the features or the model. Repeatable.",
    ),
]
Classifier = Annotated[str | None, Option(metavar="svm|forest", help="The classifier.")]
Channel = Annotated[
    str | None,
    Option(metavar="N|N,N,...|all", help="The bands or pages to measure, from 0."),
]
ChannelAxis = Annotated[
    int | None,
    Option(metavar="N", help="The axis of the bands in a .npy or Zarr array.  [default: the last]"),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds every random choice.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads.  [default: all cores]")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[
    bool, Option("--force", help="Replace a file that is not this command's own kind of output.")
]
Metric = Annotated[
    str | None, Option(metavar="NAME", help="The distance.  [default: the features' own]")
]
Invariant = Annotated[bool, Option("--rotation-invariant", help="Ignore orientation.")]
TableFeatures = Annotated[
    str | None, Option(metavar="NAME", help="How to describe an image.  [default: table]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same files.")
]


type Bands = int | Sequence[int] | Literal["all"] | None


class BandChoice(NamedTuple):
    """What ``--channel`` and ``--channel-axis`` ask for. None leaves a model its own choice."""

    channel: Bands = None
    channel_axis: int | None = None

    @classmethod
    def parse(cls, channel: str | None, channel_axis: int | None) -> BandChoice:
        return cls(None if channel is None else _parse_channel(channel), channel_axis)


class ModelOptions(NamedTuple):
    """The options that say which features, classifier or index a command is to use."""

    features: str | None = None
    settings: list[str] | None = None
    invariant: bool = False
    classifier: str | None = None
    metric: str | None = None
    bands: BandChoice = BandChoice()
    seed: int = 0


def _parse_channel(text: str) -> Bands:
    if text.lower() == "all":
        return "all"
    numbers = [number.strip() for number in text.split(",")]
    if not all(number.isdecimal() for number in numbers):
        raise ValueError(
            f"--channel must be a number from 0, several with commas, or all, not {text!r}"
        )
    return tuple(map(int, numbers)) if "," in text else int(text)
