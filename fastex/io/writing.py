"""Writing a file so that a failure, or Ctrl-C, leaves the previous one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` only once it is all on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path}: is a folder or a device, not a file to write")
    draft = target.with_name(f".fastex-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """As `replacing`, for a format that is a folder. The caller knows that `path` may go."""
    target, token = path.resolve(), secrets.token_hex(8)
    draft, old = (target.with_name(f".fastex-{token}.{end}") for end in ("part", "old"))
    try:
        yield draft
        if target.exists():
            target.rename(old)
        draft.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
