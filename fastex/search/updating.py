"""Bringing an index up to date with its files, and learning again once it is outgrown."""

import copy
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_jobs, valid_labels
from ..io.source import ImageError
from ..kernels.runtime import limit_threads
from ..streaming.sequences import ImageFailures, ImageSequence
from ..typing import Array, FilePath, Images
from .file_records import FileRecords, absolute

if TYPE_CHECKING:
    from .index import TextureIndex

_OUTGROWN = 10  # Times the number of images that it learnt from.
_ROUNDING = 1e-4  # Another CPU rounds a vector differently, and that is no change.


class Changes(NamedTuple):
    """What an update did. The counts are of images."""

    described: int = 0
    dropped: int = 0
    learnt_again: bool = False


class _Plan(NamedTuple):
    """What an update has to do."""

    files: FileRecords  # The stored ones, with fresh times.
    kept: Array  # Positions among them.
    again: Array  # Positions among the kept ones, of those to describe again.
    new: Array  # Positions among the paths that were given.
    n_dropped: int


def update_index(
    index: TextureIndex, X: Images, y: ArrayLike | None, under: FilePath | None
) -> Changes:
    """Do `TextureIndex.update`. If it fails, the index does not change."""
    images = index.image_sequence(X)
    labels = None if y is None else valid_labels("y", y, len(images))
    plan = _plan(index, absolute(images.paths()), labels, under)
    new_images = images[plan.new]
    new_labels = None if labels is None else labels[plan.new]
    n_images = len(plan.kept) + len(plan.new)

    draft = copy.copy(index)
    with limit_threads(valid_jobs(index.n_jobs)):
        reread = _stored_images(index, plan.files.paths[plan.kept[plan.again]])
        misses_colour = index.fitted_features.misses_colour
        draft.has_new_colour_ |= misses_colour(new_images) or misses_colour(reread)
        reason = _why_outgrown(draft, n_images)
        if reason and _learn_again(draft, plan.kept, new_images, new_labels, reason):
            changes = Changes(n_images, plan.n_dropped, learnt_again=True)
        else:
            draft._splice(plan.files, plan.kept, new_images, new_labels)
            n_changed = _describe_again(draft, plan.again)
            changes = Changes(len(plan.new) + n_changed, plan.n_dropped)
    index.__dict__ = draft.__dict__
    return changes


def _plan(
    index: TextureIndex, paths: list[str | None], labels: Array | None, under: FilePath | None
) -> _Plan:
    # Entries may change in the folders of `paths`, which links may put outside `under`.
    roots = {os.path.split(path)[0] for path in paths if path}
    if under is not None:
        roots.add(os.path.realpath(under))
    in_scope = index.files_.are_under(roots) if roots else np.ones(len(index.files_), bool)
    is_looked_at = in_scope if under is not None else index.files_.are_reachable()
    files, is_gone, is_changed = index.files_.compare(np.flatnonzero(is_looked_at))
    is_stale = is_changed & in_scope

    # A path that is given twice counts once. An array has none, and is always new.
    given = {path or number: number for number, path in enumerate(paths)}
    is_given = np.array([path in given for path in files.paths])
    is_replaced = is_given & (is_stale | is_gone)
    if index.filing_ is not None and labels is not None:
        numbers = [given[path] for path in files.paths[is_given]]
        is_replaced[is_given] |= labels[numbers] != index.filing_.labels()[is_given]

    kept = np.flatnonzero(~is_gone & ~is_replaced)
    kept_paths = set(files.paths[kept])
    new = np.array([number for path, number in given.items() if path not in kept_paths], int)
    is_outdated = files.is_outdated if under is None else files.is_outdated & in_scope
    again = np.flatnonzero((is_stale | is_outdated)[kept])
    return _Plan(files, kept, again, new, n_dropped=int(np.count_nonzero(is_gone)))


def _stored_images(index: TextureIndex, paths: Iterable[str]) -> ImageSequence:
    """Stored files, of which a pass finds all that fail."""
    return replace(index.image_sequence(list(paths)), finds_all_failures=True)


def _describe_again(index: TextureIndex, positions: Array) -> int:
    """Describe some entries where they stand, and count those that change. None is lost."""

    def describe(images: ImageSequence) -> tuple[Array, FileRecords, Array]:
        stamps = FileRecords.of(images.paths())
        vectors = np.concatenate(list(index._vector_batches(images, "Indexing")))
        return positions[images.positions], stamps, vectors

    def note(error: ImageFailures) -> None:
        _warn(f"{_first_of(error.failures)}; the index keeps what it had stored")

    stored = _stored_images(index, index.files_.paths[positions])
    described = stored.without_failures(describe, note)
    if described is None:
        return 0

    positions, stamps, fresh = described
    was_outdated = index.files_.is_outdated[positions]
    index.files_ = index.files_.restamped(positions, stamps)
    is_close = np.isclose(fresh, index.vectors_[positions], rtol=_ROUNDING, atol=_ROUNDING)
    is_changed = ~is_close.all(axis=1)
    if (is_changed & was_outdated).any() and _learns(index):
        _warn(
            "some files now read differently, and were described again. If the index learnt from "
            "many such files, make it anew: fastex index --rebuild (or fit)"
        )
    if is_changed.any():
        index.vectors_ = index.vectors_.copy()
        index.vectors_[positions[is_changed]] = fresh[is_changed]
        if index.filing_ is not None:
            with suppress(ValueError):  # Its labelled images may be down to one class.
                index.filing_ = index.filing_.refitted(index.vectors_)
    return int(np.count_nonzero(is_changed))


def _learns(index: TextureIndex) -> bool:
    return index.fitted_features.learns or index.reducer_ is not None


def _why_outgrown(index: TextureIndex, n_images: int) -> str | None:
    if index.has_new_colour_:
        return "it learnt from grey images, and now holds colour"
    if _learns(index) and n_images >= _OUTGROWN * index.n_learnt_:
        return f"it has grown from {index.n_learnt_:,} to {n_images:,} images"
    return None


def _learn_again(
    index: TextureIndex, kept: Array, new: ImageSequence, new_labels: Array | None, reason: str
) -> bool:
    """Learn from the kept files and the new ones. If a kept one is not to be had, say so."""
    paths = index.ids_[kept].tolist() + list(new.paths())
    refusal = f"the index should learn again, as {reason}, but stays as it is"
    if None in paths:
        _warn(f"{refusal}, because it does not keep arrays: call fit with all of its images")
        return False

    labels = None
    is_labelled = np.ones(len(paths), bool)
    if index.filing_ is not None:
        labels, is_labelled = index.filing_.labels_after(kept, len(new), new_labels)
    # An unplugged folder is found here, without reading everything else first.
    missing = [number for number, path in enumerate(paths) if not os.path.exists(path)]
    failures = {number: f"{paths[number]}: is not there" for number in missing}
    if not failures:
        try:
            index._learn(_stored_images(index, paths), labels, is_labelled)
        except ImageFailures as error:
            failures = error.failures
        else:
            _warn(f"the index has learnt again, as {reason}: every stored vector is new")
            return True

    of_kept = {number: cause for number, cause in failures.items() if number < len(kept)}
    if of_kept:
        _warn(
            f"{refusal}. {_first_of(of_kept)}. Once that is mended, run fastex index (or update) "
            "again. To drop a folder that has gone, run fastex index FOLDER --force (or update "
            "with under); to start anew, fastex index --rebuild (or fit)"
        )
        return False
    of_new = {int(new.positions[number - len(kept)]): cause for number, cause in failures.items()}
    raise ImageFailures(of_new) if new.finds_all_failures else ImageError(of_new[min(of_new)])


def _first_of(failures: dict[int, str]) -> str:
    more = f" (and {len(failures) - 1:,} more)" if len(failures) > 1 else ""
    return failures[min(failures)] + more


def _warn(message: str) -> None:
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parents[1]),))
