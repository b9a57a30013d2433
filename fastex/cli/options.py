"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

LabelledFolder = Annotated[
    Path, Argument(metavar="FOLDER", help="Images, as <class>/<image> or <class>/<group>/<image>.")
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
        help="Set a parameter of the features or the classifier. Repeatable.",
    ),
]
Classifier = Annotated[str | None, Option(metavar="svm|forest", help="The classifier.")]
Channel = Annotated[
    int | None, Option(metavar="N", min=0, help="The band or page to read, from 0.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds every random choice.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads.  [default: all cores]")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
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
