"""``fastex search``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import options, overwriting, terminal
from ..options import BandChoice
lazy from ...search.index import TextureIndex
lazy from ..estimators import load_as
lazy from ..running import running
lazy from ..writers.reports import Match, write_search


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
    overwriting.check_output(report, overwriting.SEARCH_REPORT, inputs=[index, image], force=force)
    with running(jobs):
        model = load_as(TextureIndex, index, BandChoice.parse(channel, channel_axis))
        matches = _matches(model, image, k)
        if as_json:
            terminal.show_json(query=str(image), matches=[vars(match) for match in matches])
        else:
            rows = [(match.rank, f"{match.distance:.4g}", match.name) for match in matches]
            terminal.show_table(["rank", "distance", "path"], rows)
        if report:
            write_search(report, image, matches, BandChoice(model.channel, model.channel_axis))


def _matches(model: TextureIndex, image: Path, k: int) -> list[Match]:
    distances, positions = model.search([image], k)
    matches = []
    for place, position in enumerate(positions[0].tolist()):
        distance = float(distances[0, place])
        path = model.files_.path(position)
        matches.append(Match(rank=place + 1, distance=distance, path=path, index=position))
    return matches
