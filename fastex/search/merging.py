"""Saving an index whose file another process has changed since: both sets of changes are kept."""

import copy
import os
import zlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..features.models import with_joined_scales
from ..typing import Array
from .class_filing import ClassGuide
from .file_records import Sources

if TYPE_CHECKING:
    from .index import TextureIndex


class Origin(NamedTuple):
    """What an index held when it was last loaded from, or saved to, one file."""

    file_state: tuple[int, ...] | None  # None if the file has entries that the index lacks.
    learning: int
    sources: Sources
    guide: ClassGuide | None


def origin_of(index: TextureIndex, status: os.stat_result | None) -> Origin:
    state = status and file_state(status)
    return Origin(state, index.learning_, index.sources_, index.guide_)


def file_state(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def fingerprint(vectors: Array) -> int:
    """A number that tells what one fit learnt from what another did."""
    return zlib.crc32(vectors[:: len(vectors) // 64 + 1].tobytes(), len(vectors))


def merge(ours: TextureIndex, theirs: TextureIndex, origin: Origin) -> TextureIndex:
    """A new index with what each side has added, changed and dropped since `origin`."""
    # The side that has learnt again is the better one to build on.
    base, other = (theirs, ours) if ours.learning_ == origin.learning else (ours, theirs)
    before, in_other = (
        set(_entries(origin.sources, origin.guide)),
        _entries(other.sources_, other.guide_),
    )
    in_base = _entries(base.sources_, base.guide_)
    dropped = before - set(in_other)

    # Arrays are never dropped or reordered, so those after the first few are new.
    arrays = np.flatnonzero(other.sources_.names == b"")
    known = before | set(in_base)
    files = [n for n, entry in enumerate(in_other) if entry[0] and entry not in known]
    new_arrays = arrays[np.count_nonzero(origin.sources.names == b"") :]
    added = np.sort(np.append(files, new_arrays)).astype(int)
    replaced = {in_other[position][0] for position in files}
    kept = np.flatnonzero(
        [not entry[0] or (entry not in dropped and entry[0] not in replaced) for entry in in_base]
    )

    merged = copy.copy(base)
    if base.learning_ == other.learning_:
        merged.features_ = with_joined_scales(base.fitted_features, other.fitted_features)
        vectors = other.vectors_[added]
    elif len(new_arrays):
        raise ValueError("has learnt again since it was loaded: load it, and add the arrays again")
    elif len(added):
        images = base.image_sequence(other.ids_[added])
        merged.features_, vectors = base.with_stretched_scale(images, lambda one: one.embed(images))
    else:
        vectors = base.vectors_[:0]

    parts = [one.sources_.take(at) for one, at in [(base, kept), (other, added)] if len(at)]
    if not parts:
        raise ValueError("no image would be left in the index")
    merged.sources_ = sum(parts[1:], parts[0])
    merged.vectors_ = np.concatenate([base.vectors_[kept], vectors])
    merged.has_new_colour_ |= other.has_new_colour_ and base.learning_ == other.learning_
    if base.guide_ is not None and other.guide_ is not None:
        labels = np.append(base.guide_.labels()[kept], other.guide_.labels()[added])
        is_labelled = np.append(base.guide_.is_labelled_[kept], other.guide_.is_labelled_[added])
        guide = ClassGuide(base.guide_.classifier)
        merged.guide_ = guide.fit(merged.vectors_, labels[is_labelled], is_labelled)
    merged.check_state()
    return merged


def _entries(sources: Sources, guide: ClassGuide | None) -> list[tuple[Any, ...]]:
    """Each entry's path, content and any label that it was given."""
    labels = [None] * len(sources)
    if guide is not None:
        labels = np.where(
            guide.is_labelled_, guide.labels().astype(object), np.array(None)
        ).tolist()
    return list(zip(sources.paths, sources.checksums.tolist(), labels, strict=True))
