"""Keeping an index in step with its saved file, which other processes may change meanwhile."""

import copy
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..features.feature_model import with_joined_scales
from ..typing import Array
from .class_filing import ClassFiling
from .file_records import FileRecords

if TYPE_CHECKING:
    from ..saving.file_hooks import FileState
    from .index import TextureIndex

_FINGERPRINTED_ROWS = 64  # Enough to tell fits apart, without reading a large mapped array.


class Origin(NamedTuple):
    """What an index held when it was last loaded from, or saved to, one file."""

    file_state: FileState | None  # None if the file has entries that the index lacks.
    learning: int
    files: FileRecords
    filing: ClassFiling | None


class _Entry(NamedTuple):
    """A stored image. A change to any of these makes it another one."""

    path: str | None
    checksum: int
    given_label: object


class IndexKeeper:
    """The `FileKeeper` of an index. It merges on saving, and follows moved folders on loading."""

    def __init__(self, index: TextureIndex, target: Path) -> None:
        self._index = index
        self._target = target

    def has_met_file(self) -> bool:
        return str(self._target) in self._index._origins

    def model_to_write(
        self, state: FileState | None, read: Callable[[], object], is_own_file: bool
    ) -> TextureIndex:
        ours = self._index
        origin = ours._origins.get(str(self._target))
        if origin is None or state is None or state == origin.file_state:
            return ours
        try:
            theirs = read()
        except ValueError:  # A damaged file has nothing to keep.
            return ours

        if isinstance(theirs, type(ours)) and theirs.lineage_ == ours.lineage_:
            try:
                return _merge(ours, theirs, origin)
            except ValueError as error:
                raise ValueError(f"{self._target}: {error}") from error
        if is_own_file:
            return ours  # A program may replace its own work.
        raise ValueError(
            f"{self._target}: has been made anew by another process since this index was loaded or "
            "saved: load it again, or save to another file"
        )

    def note_saved(self, state: FileState, written: object) -> None:
        self._note_origin(state if written is self._index else None)

    def note_loaded(self, state: FileState, home: str) -> None:
        self._index.files_.follow(home, str(self._target.parent))
        self._note_origin(state)

    def _note_origin(self, state: FileState | None) -> None:
        index = self._index
        origin = Origin(state, index.learning_, index.files_, index.filing_)
        # A new dict, since shallow copies of the index share the old one.
        index._origins = {**index._origins, str(self._target): origin}


def fingerprint(vectors: Array) -> int:
    """A number that tells what one fit learnt from what another did."""
    step = len(vectors) // _FINGERPRINTED_ROWS + 1
    return zlib.crc32(vectors[::step].tobytes(), len(vectors))


def _merge(ours: TextureIndex, theirs: TextureIndex, origin: Origin) -> TextureIndex:
    """A new index with what each side has added, changed and dropped since `origin`."""
    # The side that has learnt again is the better one to build on.
    we_learnt_again = ours.learning_ != origin.learning
    base = ours if we_learnt_again else theirs
    other = theirs if we_learnt_again else ours
    kept, added = _reconcile(base, other, origin)

    merged = copy.copy(base)
    if base.learning_ == other.learning_:
        merged.features_ = with_joined_scales(base.fitted_features, other.fitted_features)
        merged.has_new_colour_ |= other.has_new_colour_
        vectors = other.vectors_[added]
    elif not other.files_.is_file[added].all():
        raise ValueError("has learnt again since it was loaded: load it, and add the arrays again")
    elif len(added):
        images = base.image_sequence(other.ids_[added])
        merged.features_, vectors = base.with_stretched_scale(images, lambda one: one.embed(images))
    else:
        vectors = base.vectors_[:0]

    if not len(kept) + len(added):
        raise ValueError("no image would be left in the index")
    merged.files_ = base.files_.spliced(kept, other.files_.take(added) if len(added) else None)
    merged.vectors_ = np.concatenate([base.vectors_[kept], vectors])
    if base.filing_ is not None and other.filing_ is not None:
        labels = np.append(base.filing_.labels()[kept], other.filing_.labels()[added])
        is_labelled = np.append(base.filing_.is_labelled_[kept], other.filing_.is_labelled_[added])
        filing = ClassFiling(base.filing_.classifier)
        merged.filing_ = filing.fit(merged.vectors_, labels[is_labelled], is_labelled)
    merged.check_state()
    return merged


def _reconcile(base: TextureIndex, other: TextureIndex, origin: Origin) -> tuple[Array, Array]:
    """The positions to keep of `base`, and those to add from `other`."""
    in_origin = set(_entries(origin.files, origin.filing))
    in_base = _entries(base.files_, base.filing_)
    in_other = _entries(other.files_, other.filing_)

    known = in_origin.union(in_base)
    new_files = [at for at, entry in enumerate(in_other) if entry.path and entry not in known]
    # Arrays are never dropped or reordered, so those after the first few are new.
    n_old_arrays = np.count_nonzero(~origin.files.is_file)
    new_arrays = np.flatnonzero(~other.files_.is_file)[n_old_arrays:]
    added = np.sort(np.append(new_files, new_arrays)).astype(int)

    dropped = in_origin.difference(in_other)
    replaced_paths = {in_other[at].path for at in new_files}

    def stays(entry: _Entry) -> bool:
        return not entry.path or (entry not in dropped and entry.path not in replaced_paths)

    return np.flatnonzero([stays(entry) for entry in in_base]), added


def _entries(files: FileRecords, filing: ClassFiling | None) -> list[_Entry]:
    labels = np.full(len(files), None)
    if filing is not None:
        labels[filing.is_labelled_] = filing.given_labels()
    return list(map(_Entry, files.paths, files.checksums.tolist(), labels.tolist(), strict=True))
