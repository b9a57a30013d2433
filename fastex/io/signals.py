"""Cleaning up after a write, even when a signal ends the process in the middle of it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_NAMES = "SIGINT SIGTERM SIGHUP SIGQUIT SIGALRM SIGUSR1 SIGUSR2 SIGXCPU SIGBREAK".split()
_FATAL = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]

_cleanups: list[Callable[[], None]] = []
_step = threading.Lock()  # Held during a step that must not be interrupted.
_postponed: list[int] = []


@contextmanager
def cleaning_up(cleanup: Callable[[], None]) -> Iterator[None]:
    """Call `cleanup` when the block ends, or before a signal kills the process.

    A signal that the program handles or ignores is left to it.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _FATAL if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _clean_up_and_die)
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        try:
            cleanup()
        finally:
            _cleanups.remove(cleanup)
            for number in taken:
                signal.signal(number, signal.SIG_DFL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the cleaning up until this block ends. Such blocks run one at a time."""
    try:
        with _step:
            yield
    finally:
        if _postponed:
            signal.raise_signal(_postponed[0])
            if threading.current_thread() is not threading.main_thread():
                threading.Event().wait()  # Only the main thread handles it. Start no more steps.


def _clean_up_and_die(number: int, _: Any) -> None:
    _postponed.append(number)
    if not _step.acquire(blocking=False):
        return
    for cleanup in reversed(_cleanups):
        with suppress(OSError):
            cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
