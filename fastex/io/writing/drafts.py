"""Replacing a file or a folder whole, or not at all.

Output goes to a hidden draft beside its target, which it replaces once it is all on disk. Writers
of one target take turns, so a draft that is already there is a dead process's, and is removed.
"""

import hashlib
import io
import os
import shutil
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

lazy import filelock

from ...typing import FilePath
from .signals import cleaning_up, uninterrupted

_HIDDEN_PREFIX = ".fastex-"
_DIGEST_LETTERS = 16  # 64 bits, in which no two names of one folder will clash.


@contextmanager
def locked(path: FilePath, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Keep other processes and threads from writing `path`. The lock ends with its process."""
    lock_path = _beside(Path(path).resolve(), "lock")
    # Anyone who may replace the target may take over a lock file that a crash has left.
    lock = filelock.FileLock(lock_path, mode=0o666, is_singleton=True)
    if lock.is_locked:  # By this thread, further out.
        yield
        return

    is_held = False  # The lock knows that only on this thread, and a signal comes on the main one.

    def remove_file() -> None:
        nonlocal is_held
        with uninterrupted():
            if is_held or lock.is_locked:
                is_held = False
                with suppress(
                    OSError
                ):  # A waiter that has the old file open sees that it has gone.
                    lock_path.unlink()
                lock.release()

    with _named_errors(path), cleaning_up(remove_file):
        lock_path.parent.stat()  # Or the lock would create a missing folder.
        try:
            with uninterrupted():
                lock.acquire(blocking=False)
                is_held = True
        except filelock.Timeout:
            on_wait()
            lock.acquire()
            is_held = True
        yield


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` only once it is all on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path}: is a folder or a device, not a file to write")
    draft = _beside(target, "part")
    with locked(path), cleaning_up(lambda: _remove(draft)):
        _remove(draft)
        with uninterrupted():  # Or another thread could make its draft after the cleaning up.
            raw = _CheckedFile(draft, mode="x")
        with io.BufferedWriter(raw) as file:
            if target.exists():
                with suppress(OSError):  # Some file systems have no modes.
                    shutil.copymode(target, draft)
            yield file
            file.flush()
            raw.sync()
        draft.replace(target)
        _sync_folder(target.parent)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield where to make a folder that will replace `path`. The caller knows that it may go."""
    target = path.resolve()
    draft = _beside(target, "part")
    old = _beside(target, "old")

    def tidy() -> None:
        if old.exists() and not target.exists():
            old.rename(target)
        _remove(draft)
        _remove(old)

    with locked(path), cleaning_up(tidy):
        tidy()
        yield draft
        for member in draft.rglob("*"):
            if member.is_file():
                with _CheckedFile(member, mode="r+") as file:
                    file.sync()
        with uninterrupted():
            if target.exists():
                target.rename(old)
            draft.rename(target)
        _sync_folder(target.parent)


class _CheckedFile(io.FileIO):
    """A file that no library can write to behind Python's back.

    Given a descriptor, NumPy's `tofile` writes through C's buffer, and loses the error when the
    last few kilobytes do not fit. Without one, NumPy, tifffile and Pillow call `write`.
    """

    _failure: OSError | None = None

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")

    def write(self, data: Buffer) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self._failure = error
            raise

    def sync(self) -> None:
        """Put it on disk. A write that failed is raised again, in case a library hid it."""
        if self._failure is not None:
            raise self._failure
        os.fsync(super().fileno())


@contextmanager
def _named_errors(path: FilePath) -> Iterator[None]:
    """Blame the user's path, and not a hidden file or none."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or _HIDDEN_PREFIX in str(error.filename)):
            error.filename = os.fspath(path)
        raise


def _beside(target: Path, ending: str) -> Path:
    """A hidden name of fixed length, the same on a file system that ignores case."""
    digest = hashlib.sha256(os.fsencode(target.name.casefold())).hexdigest()
    return target.with_name(f"{_HIDDEN_PREFIX}{digest[:_DIGEST_LETTERS]}.{ending}")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
