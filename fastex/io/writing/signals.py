"""Cleaning up after a write, even when a signal ends the process in the middle of it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

# The signals that end a process by default, and can be caught. No system has them all.
_NAMES = "SIGINT SIGTERM SIGHUP SIGQUIT SIGALRM SIGUSR1 SIGUSR2 SIGXCPU SIGBREAK".split()
_FATAL = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]

_cleanups: list[Callable[[], None]] = []
_step = threading.RLock()  # Held during a step that must not be interrupted.
_main_steps: list[list[int]] = []  # For each such step of the main thread, the signals put off.


@contextmanager
def cleaning_up(cleanup: Callable[[], None]) -> Iterator[None]:
    """Call `cleanup` when the block ends, or before a signal kills the process.

    A signal that the program handles or ignores is left to it.
    """
    catchable = _FATAL if _is_main_thread() else []  # No other thread may set a handler.
    taken = [number for number in catchable if signal.getsignal(number) == signal.SIG_DFL]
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
    postponed: list[int] = []
    if _is_main_thread():
        _main_steps.append(postponed)
    try:
        with _step:
            yield
    finally:
        if _is_main_thread():
            _main_steps.pop()
        for number in postponed:
            signal.raise_signal(number)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _clean_up_and_die(number: int, _: FrameType | None) -> None:
    """Python calls this on the main thread, which can wait for another's step but not its own."""
    if _main_steps:
        _main_steps[-1].append(number)
        return
    _step.acquire()  # And never released, so that no thread starts another.
    for cleanup in _cleanups[::-1]:  # A copy, since other threads still change the list.
        with suppress(OSError):
            cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
