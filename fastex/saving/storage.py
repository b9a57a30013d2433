"""Saving and loading estimators as data. Loading builds only fastex's own classes."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..io.writing import locked
from ..kernels.runtime import JitDisabled
from ..typing import Array, FilePath
from . import format_1
from .archive import Archive, ForeignFile, manifest_opening, read_archive, write_archive
from .file_hooks import FileKeeper, FileState
from .manifest import decode, encode
from .tags import ROWS, tag_of

_own_files: dict[Path, FileState] = {}  # Those that hold only this process's work.


def save(estimator: BaseEstimator, path: FilePath) -> None:
    """Write a fitted fastex estimator to one file. A failure leaves any previous file whole.

    If another process has updated an index's file since it was loaded or saved, the file gets the
    changes of both.

    Parameters
    ----------
    estimator : estimator
        Any of fastex's models, transformers or classifiers, made only of fastex's own parts.
    path : str or Path
        The file to write or replace. Any suffix will do.

    Raises
    ------
    ValueError
        If a part of it is another library's, or it has an attribute that fastex did not give it.
        Use ``joblib.dump`` for such a model. Or if another process has made the file anew since
        this index was loaded from it or saved to it.

    Examples
    --------
    >>> import tempfile
    >>> from fastex import LinearSVM
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(LinearSVM().fit([[0], [1]], ["low", "high"]), f"{folder}/model.fastex")
    ...     os.listdir(folder)
    ['model.fastex']
    """
    encode(estimator, [])  # So that a foreign part is named before anything else is checked.
    check_is_fitted(estimator)
    target = Path(path).resolve()
    keeper = _keeper_of(estimator, target)
    with locked(path):
        _unmap(estimator, target)
        before = _file_state(target.stat()) if target.is_file() else None
        was_own = before is None or _own_files.get(target) == before
        stays_shared = keeper is not None and keeper.has_met_file() and not was_own

        arrays: list[Array] = []
        if keeper is None:
            write_archive(path, encode(estimator, arrays), arrays)
        else:
            written = keeper.model_to_write(before, lambda: _load_unmapped(target), was_own)
            write_archive(path, encode(written, arrays) | {"home": str(target.parent)}, arrays)
            keeper.note_saved(_file_state(target.stat()), written)

        if stays_shared:
            _own_files.pop(target, None)
        else:
            _own_files[target] = _file_state(target.stat())


def load(path: FilePath) -> Any:
    """Read what `save` wrote. No code from the file is run, and large arrays are memory-mapped.

    Parameters
    ----------
    path : str or Path
        A file from this release of fastex, or from any earlier one.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.

    Raises
    ------
    ValueError
        If the file is cut off, damaged, foreign or from a newer fastex.

    Examples
    --------
    >>> import tempfile
    >>> from fastex import LinearSVM
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(LinearSVM().fit([[0], [1]], ["low", "high"]), f"{folder}/model.fastex")
    ...     load(f"{folder}/model.fastex").predict([[0.9]]).tolist()
    ['high']
    """
    with Path(path).open("rb") as file:
        try:
            archive = read_archive(file)
            estimator = _build(archive)
            estimator.check_state()
            if keeper := _keeper_of(estimator, Path(path).resolve()):
                keeper.note_loaded(_file_state(os.fstat(file.fileno())), archive.model["home"])
        except JitDisabled:
            raise
        except ForeignFile as error:
            raise ValueError(f"{path}: {error}") from None
        except Exception as error:  # What was read may have any shape, and fail in any way.
            raise ValueError(f"{path}: is cut off or damaged: {error}") from error
    return estimator


def stored_tag(path: Path) -> str | None:
    """The tag of what a file of any format holds, even if it is cut off. None if it is not ours."""
    found = re.search(rb'"(?:tag|class)": "([-\w]+)"', manifest_opening(path))
    if found is None:
        return None
    name = found[1].decode()
    old_class = format_1.OLD_CLASSES.get(name)
    return name if old_class is None else old_class.tag


def _build(archive: Archive) -> Any:
    if archive.format_version == 1:
        return decode(format_1.retag_manifest(archive.model), archive.arrays, format_1.upgrade)
    return decode(archive.model, archive.arrays, upgrade=lambda record: record)


def _keeper_of(estimator: object, target: Path) -> FileKeeper | None:
    tag = tag_of(estimator)
    make_keeper = None if tag is None else ROWS[tag].keeper
    return None if make_keeper is None else make_keeper(estimator, target)


def _file_state(status: os.stat_result) -> FileState:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _load_unmapped(target: Path) -> object:
    estimator = load(target)
    _unmap(estimator, target)
    return estimator


def _unmap(value: object, target: Path) -> None:
    """Read into memory each array in `value` that is mapped from `target`, which closes the map.

    Windows cannot replace a file that is mapped.
    """
    if isinstance(value, list | tuple):
        for item in value:
            _unmap(item, target)
    elif isinstance(value, dict):
        for name, item in value.items():
            if _mapped_file(item) == target:
                value[name] = item.copy()
            else:
                _unmap(item, target)
    elif tag_of(value) is not None:
        _unmap(getattr(value, "__dict__", None), target)


def _mapped_file(value: object) -> Path | None:
    while isinstance(value, np.ndarray):
        if isinstance(value, np.memmap) and value.filename:
            return Path(value.filename).resolve()
        value = value.base
    return None
