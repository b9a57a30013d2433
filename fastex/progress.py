"""Long jobs announce their stages here. Nothing is shown unless a display is installed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[int], None]  # Counts so many more steps as done.
type Stage = AbstractContextManager[Advance]
type Display = Callable[[str, int], Stage]  # Opens a stage, given its description and its steps.

display: ContextVar[Display | None] = ContextVar("display", default=None)


def stage(description: str, total: int) -> Stage:
    """Open a stage of `total` steps. It yields a function, safe in threads, that counts steps."""
    show = display.get()
    return show(description, total) if show else nullcontext(lambda steps: None)
