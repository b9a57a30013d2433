"""What surrounds a command's work: threads, progress bars, and files that cannot be used."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import typer
from numba.core import event
lazy from distributed import Client
lazy from rich.console import Console
lazy from rich.progress import MofNCompleteColumn, Progress

from .. import progress
from ..checks import valid_jobs
from ..io.writing import cleaning_up
from ..kernels.runtime import limit_threads, thread_count
from ..streaming.batches import cluster
from ..streaming.sequences import ImageFailures, ImageSequence
from . import terminal

_CONNECTING_SECONDS = 15  # A wrong address is reported before a user gives up on it.


class Run:
    """One command's work, and the message of each file that it has had to leave out."""

    def __init__(self) -> None:
        self.failures: list[str] = []

    def on_usable_files[Result](
        self, paths: Sequence[Path], job: Callable[[ImageSequence], Result]
    ) -> Result:
        """Return ``job(images)`` for the files that work, noting the others.

        ``images.positions`` tells the job which of `paths` it has been given.
        """

        def note(error: ImageFailures) -> None:
            self.failures += [message for _, message in sorted(error.failures.items())]

        images = ImageSequence(paths, np.arange(len(paths)))
        if not images:
            return job(images)
        try:
            result = images.without_failures(job, note)
        except ValueError as error:
            if not self.failures:
                raise
            raise self._fatal(f"of the rest, {error}") from None
        if result is None:
            raise self._fatal("no file can be used")
        return result

    def on_each_file[Result](
        self, paths: Sequence[Path], description: str, job: Callable[[int], Result]
    ) -> list[Result]:
        """Return ``job(position)`` for each file that works, noting the others. None is redone."""
        done: dict[int, Result] = {}

        def do_part(images: ImageSequence) -> None:
            def do(index: int) -> None:
                position = int(images.positions[index])
                done[position] = job(position)

            images.each(description, do)

        def do_the_rest(images: ImageSequence) -> list[Result]:
            rest = images[~np.isin(images.positions, list(done))]
            if len(rest) >= thread_count():
                do_part(rest)
            else:  # A few large files are better off with every thread each.
                for index in range(len(rest)):
                    do_part(rest[[index]])
            return [done[position] for position in sorted(done)]

        # Only this thread can catch a signal, after which the others' drafts must be removed.
        with cleaning_up(lambda: None):
            return self.on_usable_files(paths, do_the_rest)

    def _fatal(self, consequence: str) -> ValueError:
        """The error for failures that leave nothing to do. If they share a cause, it says all."""
        causes = {failure.partition(": ")[2] for failure in self.failures}
        if len(causes) > 1:
            return ValueError(consequence)
        first, *others = self.failures
        self.failures = []
        more = f" (and so for {len(others):,} more)" if others else ""
        return ValueError(f"{first}{more}; {consequence}")


@contextmanager
def running(jobs: int | None, scheduler: str | None = None) -> Iterator[Run]:
    """Run a command's work. Files that failed are listed at the end, and make the exit non-zero."""
    run = Run()
    with ExitStack() as stack:
        stack.enter_context(limit_threads(valid_jobs(jobs)))
        stack.enter_context(event.install_listener("numba:compile", _CompileNotice()))
        stack.enter_context(progress.display.set(_bars()))
        if scheduler is not None:
            client = Client(scheduler, timeout=_CONNECTING_SECONDS, set_as_default=False)
            stack.enter_context(client)
            stack.enter_context(cluster.set(client))
        try:
            yield run
        finally:
            for failure in run.failures:
                terminal.say(f"error: {failure}")
    if run.failures:
        raise typer.Exit(code=1)


class _CompileNotice(event.Listener):
    is_given = False

    def on_start(self, _: event.Event) -> None:
        if not self.is_given:
            self.is_given = True
            terminal.say("Compiling kernels for this CPU. Later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        pass


def _bars() -> progress.Display | None:
    """A bar for each open stage, if someone is watching."""
    console = Console(stderr=True)
    if not console.is_terminal:
        return None
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False)

    @contextmanager
    def bar(description: str, total: int) -> Iterator[progress.Advance]:
        bars.start()
        console.show_cursor()  # Or a signal would leave it hidden.
        task = bars.add_task(description, total=total)
        try:
            yield functools.partial(bars.advance, task)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    return bar
