"""Where an index's images came from: enough to find them again, and to notice a change."""

import functools
import os
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from ..checks import valid_array
from ..io.formats import READING_RULES
from ..io.formats.gdal import side_files
from ..kernels.runtime import map_ranges
from ..typing import Array

# The columns of a stamp. Saved files hold them in this order.
_SIZE, _MODIFIED, _STATUS_CHANGED, _CHECKSUM, _FOLDER_INODE, _RULES = range(6)
_STAMP_LENGTH = _RULES + 1
_SIZE_AND_TIMES = slice(_SIZE, _CHECKSUM)
_UNKNOWN = -1

_FILES_PER_TASK = 64  # Enough to be worth handing to a thread.
_CHUNK_BYTES = 2**20  # A huge file is never in memory as a whole.
_FILES_TRIED = 4  # A few of a folder's files show whether it has moved, and loading stays quick.


class FileRecords:
    """A file for each image, or none for an array. Folders are listed once, to load fast.

    `names` are bytes, and empty for an array. A row of `stamps` says what the file was like.
    """

    def __init__(
        self, folders: list[str], folder_numbers: Array, names: Array, stamps: Array
    ) -> None:
        are_folders_text = all(isinstance(folder, str) for folder in folders)
        if names.dtype.kind != "S" or names.ndim != 1 or not are_folders_text:
            raise ValueError("the names of an index's files must be text")
        valid_array("stamps", stamps, np.int64, len(names), _STAMP_LENGTH)
        valid_array("folder_numbers", folder_numbers, np.int64, len(names))
        if not ((folder_numbers >= 0) & (folder_numbers < len(folders))).all():
            raise ValueError("folder_numbers points outside folders")
        self.folders = folders
        self.folder_numbers = folder_numbers
        self.names = names
        self.stamps = stamps

    @classmethod
    def of(cls, paths: Sequence[str | None]) -> Self:
        """Note the files as they are. Done before reading them, it misses no change."""
        parts = [os.path.split(path or "") for path in absolute(paths)]
        folders = [folder for folder, _ in parts]
        names = [name.encode(errors="surrogateescape") for _, name in parts]
        numbers = _numbered(folders)
        inodes = {folder: _inode(folder) for folder in numbers}

        def stamp(position: int) -> list[int]:
            path = paths[position]
            size_and_times = _size_and_times(path)
            checksum = _checksum(path) if path else _UNKNOWN
            return [*size_and_times, checksum, inodes[folders[position]], READING_RULES]

        def stamp_range(start: int, stop: int) -> list[list[int]]:
            return [stamp(position) for position in range(start, stop)]

        stamps = list(chain.from_iterable(map_ranges(stamp_range, len(paths), _FILES_PER_TASK)))
        return cls(
            folders=list(numbers),
            folder_numbers=np.array([numbers[folder] for folder in folders], np.int64),
            names=np.array(names, "S"),
            stamps=np.array(stamps, np.int64).reshape(-1, _STAMP_LENGTH),
        )

    def __len__(self) -> int:
        return len(self.names)

    def path(self, position: int) -> str | None:
        name = self._name(position)
        return os.path.join(self.folders[self.folder_numbers[position]], name) if name else None

    def _name(self, position: int) -> str:
        return self.names[position].decode(errors="surrogateescape")

    @functools.cached_property
    def paths(self) -> Array:
        return np.array([self.path(position) for position in range(len(self))], object)

    def take(self, kept: Array) -> FileRecords:
        return FileRecords(
            self.folders, self.folder_numbers[kept], self.names[kept], self.stamps[kept]
        )

    def spliced(self, kept: Array, new: FileRecords | None) -> FileRecords:
        """Some of these records, and then any new ones. There must be at least one in all."""
        if new is None:
            return self.take(kept)
        if not len(kept):
            return new
        numbers = _numbered(self.folders + new.folders)

        def renumbered(records: FileRecords) -> Array:
            table = np.array([numbers[folder] for folder in records.folders], np.int64)
            return table[records.folder_numbers]

        return FileRecords(
            folders=list(numbers),
            folder_numbers=np.append(renumbered(self)[kept], renumbered(new)),
            names=np.append(self.names[kept], new.names),
            stamps=np.vstack([self.stamps[kept], new.stamps]),
        )

    @property
    def is_file(self) -> Array:
        return self.names != b""

    @property
    def checksums(self) -> Array:
        return self.stamps[:, _CHECKSUM]

    @property
    def is_outdated(self) -> Array:
        """Mark the files that were read by an older release's rules."""
        return (self.stamps[:, _RULES] < READING_RULES) & self.is_file

    def are_under(self, roots: set[str]) -> Array:
        """Mark the files in any of these resolved folders, or below them."""

        def is_under(folder: str) -> bool:
            return folder in roots or not roots.isdisjoint(map(str, Path(folder).parents))

        return np.array([is_under(folder) for folder in self.folders])[self.folder_numbers]

    def are_reachable(self) -> Array:
        """Mark the files whose folder is there. An unplugged drive may leave another, empty one."""
        inodes = np.array([_inode(folder) for folder in self.folders])[self.folder_numbers]
        has_entries = np.array([_has_entries(folder) for folder in self.folders])
        is_the_same = (inodes == self.stamps[:, _FOLDER_INODE]) & (inodes != _UNKNOWN)
        return has_entries[self.folder_numbers] | is_the_same

    def compare(self, positions: Array) -> tuple[FileRecords, Array, Array]:
        """Look at some files. Return these records, and which files are gone and which changed.

        A file is read only if its times have changed, as they do when it is copied. If it then
        proves the same, its stamp is brought up to date.
        """
        stamps = self.stamps.copy()
        is_gone = np.zeros(len(self), bool)
        is_changed = np.zeros(len(self), bool)
        for position in positions:
            path = self.paths[position]
            if path is None:
                continue
            found = _size_and_times(path)
            if found == stamps[position, _SIZE_AND_TIMES].tolist():
                continue
            if found[_SIZE] == _UNKNOWN:
                is_gone[position] = _is_absent(path)
            elif _is_same(path, stamps[position]):
                stamps[position, _SIZE_AND_TIMES] = found
            else:
                is_changed[position] = True
        return self._with_stamps(stamps), is_gone, is_changed

    def restamped(self, positions: Array, fresh: FileRecords) -> FileRecords:
        stamps = self.stamps.copy()
        stamps[positions] = fresh.stamps
        return self._with_stamps(stamps)

    def _with_stamps(self, stamps: Array) -> FileRecords:
        return FileRecords(self.folders, self.folder_numbers, self.names, stamps)

    def follow(self, old_home: str, new_home: str) -> None:
        """Find the folders that have moved along with the index file."""
        if old_home == new_home:
            return
        for number, folder in enumerate(self.folders):
            if not folder or Path(folder).drive != Path(old_home).drive:
                continue
            moved = Path(new_home, os.path.relpath(folder, old_home)).resolve()
            if moved == Path(folder):
                continue
            members = self._members[number]
            tried = members[:: len(members) // _FILES_TRIED + 1]
            n_found = self._count_present(moved, tried)
            if n_found and n_found >= self._count_present(Path(folder), tried):
                self.folders[number] = str(moved)

    @functools.cached_property
    def _members(self) -> list[Array]:
        """The positions of each folder's files."""
        sizes = np.bincount(self.folder_numbers, minlength=len(self.folders))
        return np.split(np.argsort(self.folder_numbers, kind="stable"), sizes.cumsum()[:-1])

    def _count_present(self, folder: Path, positions: Array) -> int:
        """How many of these files are in `folder`, with the same content."""
        return sum(_is_same(str(folder / self._name(at)), self.stamps[at]) for at in positions)


def absolute(paths: Sequence[str | None]) -> list[str | None]:
    """One spelling of each file's path. Its folder is resolved, but a link keeps its own name."""
    resolve = functools.cache(os.path.realpath)
    parts = [os.path.split(path or "") for path in paths]
    return [os.path.join(resolve(folder), name) if name else None for folder, name in parts]


def _numbered(folders: Iterable[str]) -> dict[str, int]:
    return {folder: number for number, folder in enumerate(dict.fromkeys(folders))}


def _is_same(path: str, stamp: Array) -> bool:
    has_same_size = _size_and_times(path)[_SIZE] == stamp[_SIZE]
    return bool(has_same_size and _checksum(path) == stamp[_CHECKSUM])


def _size_and_times(path: str | None) -> list[int]:
    """The first three columns of a stamp, for a file together with its side files."""
    if not path:
        return [_UNKNOWN] * 3
    try:
        statuses = [os.stat(one) for one in (path, *side_files(path))]  # noqa: PTH116
    except OSError:
        return [_UNKNOWN] * 3
    return [
        sum(status.st_size for status in statuses),
        max(status.st_mtime_ns for status in statuses),
        max(status.st_ctime_ns for status in statuses),
    ]


def _checksum(path: str) -> int:
    checksum = 0
    try:
        for one in (path, *side_files(path)):
            with open(one, "rb", buffering=0) as file:
                while chunk := file.read(_CHUNK_BYTES):
                    checksum = zlib.crc32(chunk, checksum)
    except OSError:  # Reading the image will report it.
        return _UNKNOWN
    return checksum


def _is_absent(path: str) -> bool:
    """Whether it is known to be gone. A locked folder or a link to an unplugged drive is not."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _inode(folder: str) -> int:
    try:
        return Path(folder).stat().st_ino % 2**63 if folder else _UNKNOWN  # It must fit an int64.
    except OSError:
        return _UNKNOWN


def _has_entries(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False
