"""What ``evaluate`` says of the copies among any kind of model's images."""

from sklearn.utils import Bunch

from ...streaming.sequences import ImageSequence
from .. import terminal


def name_copies(result: Bunch, images: ImageSequence) -> None:
    """Put each image's path in the place of its position."""
    result.copies = [list(map(images.name, positions)) for positions in result.copies]
    result.conflicts = [list(map(images.name, positions)) for positions in result.conflicts]


def show_copies(result: Bunch) -> None:
    if result.n_copies:
        terminal.show(f"Copies found, and never tested against each other: {result.n_copies:,}")
    for paths in result.conflicts:
        terminal.show(f"One picture with different labels: {', '.join(paths)}")
