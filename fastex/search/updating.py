"""Bringing an index up to date with its files, and learning again once it is outgrown."""

import copy
import os
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..checks import valid_jobs, valid_labels
from ..io.source import ImageError
from ..kernels.runtime import limit_threads
from ..streaming.sequences import ImageFailures, ImageSequence
from ..typing import Array
from .file_records import Sources, absolute

if TYPE_CHECKING:
    from .index import TextureIndex

_OUTGROWN = 10  # Times the number of images that it learnt from.


class Changes(NamedTuple):
    described: int = 0
    dropped: int = 0
    learnt_again: bool = False


def update_index(index: TextureIndex, X: Any, y: Any, under: Any) -> Changes:
    """Do `TextureIndex.update`. If it fails, the index does not change."""
    images = index.image_sequence(X)
    labels = None if y is None else valid_labels("y", y, len(images))
    paths = absolute(images.paths())
    given = {path or number: number for number, path in enumerate(paths)}

    sources, is_gone, is_stale = _survey(index.sources_, paths, under)
    is_given = np.array([path in given for path in sources.paths])
    is_replaced = is_given & (is_stale | is_gone)
    if index.guide_ is not None and labels is not None:
        numbers = [given[path] for path in sources.paths[is_given]]
        is_replaced[is_given] |= labels[numbers] != index.guide_.labels()[is_given]
    kept = np.flatnonzero(~is_gone & ~is_replaced)
    stored = set(sources.paths[kept])
    new = np.array([number for path, number in given.items() if path not in stored], int)
    new_images, new_labels = images[new], None if labels is None else labels[new]

    in_scope = sources.are_under(_roots(paths, under)) if under is not None else True
    again = np.flatnonzero((is_stale | (sources.is_outdated & in_scope))[kept])
    n_dropped = int(np.count_nonzero(is_gone))

    draft = copy.copy(index)
    with limit_threads(valid_jobs(index.n_jobs)):
        suspects = new_images, _lenient(index, sources.paths[kept[again]])
        draft.has_new_colour_ |= any(index.fitted_features.misses_colour(one) for one in suspects)
        reason = _why_outgrown(draft, len(kept) + len(new))
        if reason and _learn_again(draft, kept, new_images, new_labels, reason):
            changes = Changes(len(kept) + len(new), n_dropped, learnt_again=True)
        else:
            draft._replace(sources, kept, new_images, new_labels)
            changes = Changes(len(new) + _describe_again(draft, again), n_dropped)
    index.__dict__ = draft.__dict__
    return changes


def _survey(sources: Sources, paths: list[str | None], under: Any) -> tuple[Sources, Array, Array]:
    """The sources with fresh times, the entries to drop, and those whose file has changed."""
    roots = _roots(paths, under)
    in_scope = sources.are_under(roots) if roots else np.ones(len(sources), bool)
    is_looked_at = in_scope if under is not None else sources.are_reachable()
    sources, is_gone, is_changed = sources.compare(np.flatnonzero(is_looked_at))
    return sources, is_gone, is_changed & in_scope


def _roots(paths: list[str | None], under: Any) -> set[str]:
    """The folders whose entries may change. Those of `paths` may lie elsewhere, through links."""
    roots = {os.path.split(path)[0] for path in paths if path}
    return roots if under is None else roots | {os.path.realpath(under)}


def _lenient(index: TextureIndex, paths: Any) -> ImageSequence:
    """Stored files, of which a pass finds all that fail."""
    return replace(index.image_sequence(list(paths)), finds_all_failures=True)


def _describe_again(index: TextureIndex, positions: Array) -> int:
    """Describe some entries where they stand, and count those that change. None is lost."""

    def describe(images: ImageSequence) -> tuple[Array, Sources, Array]:
        stamps = Sources.of(images.paths())
        return (
            positions[images.positions],
            stamps,
            np.concatenate([*index._vectors(images, "Indexing")]),
        )

    def note(error: ImageFailures) -> None:
        _warn(f"{_first_of(error.failures)}; the index keeps what it had stored")

    described = _lenient(index, index.sources_.paths[positions]).without_failures(describe, note)
    if described is None:
        return 0

    positions, stamps, fresh = described
    was_outdated = index.sources_.is_outdated[positions]
    index.sources_ = index.sources_.restamped(positions, stamps)
    # Another CPU rounds differently, and that is no change.
    is_changed = ~np.isclose(fresh, index.vectors_[positions], 1e-4, 1e-4).all(axis=1)
    if (is_changed & was_outdated).any() and _learns(index):
        _warn(
            "some files now read differently, and were described again. If the index learnt from "
            "many such files, make it anew: fastex index --rebuild (or fit)"
        )
    if is_changed.any():
        index.vectors_ = index.vectors_.copy()
        index.vectors_[positions[is_changed]] = fresh[is_changed]
        if index.guide_ is not None:
            with suppress(ValueError):  # Its labelled images may be down to one class.
                index.guide_ = index.guide_.refitted(index.vectors_)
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
    paths: list[Any] = [*index.ids_[kept], *new.paths()]
    refusal = f"the index should learn again, as {reason}, but stays as it is"
    if None in paths:
        _warn(f"{refusal}, because it does not keep arrays: call fit with all of its images")
        return False

    labels, is_labelled = None, np.ones(len(paths), bool)
    if index.guide_ is not None:
        labels, is_labelled = index.guide_.labels_after(kept, len(new), new_labels)
    # An unplugged folder is found here, without reading everything else first.
    failures = {
        n: f"{path}: is not there" for n, path in enumerate(paths) if not os.path.exists(path)
    }
    if not failures:
        try:
            index._learn(_lenient(index, paths), labels, is_labelled)
        except ImageFailures as error:
            failures = error.failures
        else:
            _warn(f"the index has learnt again, as {reason}: every stored vector is new")
            return True

    if of_kept := {number: cause for number, cause in failures.items() if number < len(kept)}:
        _warn(
            f"{refusal}. {_first_of(of_kept)}. Once that is mended, run fastex index (or update) "
            "again. To drop a folder that has gone, run fastex index FOLDER --force (or update "
            "with under); to start anew, fastex index --rebuild (or fit)"
        )
        return False
    of_new = {int(new.positions[n - len(kept)]): cause for n, cause in failures.items()}
    raise ImageFailures(of_new) if new.finds_all_failures else ImageError(of_new[min(of_new)])


def _first_of(failures: dict[int, str]) -> str:
    more = f" (and {len(failures) - 1:,} more)" if len(failures) > 1 else ""
    return failures[min(failures)] + more


def _warn(message: str) -> None:
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parents[1]),))
