"""What ``train`` says of any model that has classes."""

from pathlib import Path

from ...text import counted
from ...typing import Array
from .. import terminal
from ..running import Run
from .interface import Findings

_CLASSES_SHOWN = 8  # About a line of them.


def trained(output: Path, classes: Array, n_images: int, run: Run) -> Findings:
    def show() -> None:
        shown = ", ".join(map(str, classes[:_CLASSES_SHOWN]))
        if len(classes) > _CLASSES_SHOWN:
            shown += ", …"
        images = counted(n_images, "image")
        terminal.show(f"Trained on {images} in {len(classes)} classes: {shown}")
        terminal.show(f"Saved {output}")

    facts = {"model": str(output), "n_images": n_images, "classes": classes}
    return Findings({**facts, "failures": run.failures}, show)
