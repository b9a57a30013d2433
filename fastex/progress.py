"""Long jobs announce their stages here. Nothing is shown unless a display is installed."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

type Stage = AbstractContextManager[Callable[[int], None]]

display: ContextVar[Callable[[str, int], Stage] | None] = ContextVar("display", default=None)


def stage(description: str, total: int) -> Stage:
    """Open a stage of `total` steps. It yields a function, safe in threads, that counts steps."""
    show = display.get()
    return show(description, total) if show else nullcontext(lambda steps: None)
