"""Where an index's images came from: enough to find them again, and to notice a change."""

import functools
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ..checks import Array, valid_array
from ..kernels.runtime import map_ranges

# The columns of a stamp. After the size come the two times of change.
_SIZE, _CHECKSUM, _FOLDER, _RULES = 0, 3, 4, 5
READING_RULES = 2  # Raise it when some file comes to read differently.


class Sources:
    """A file for each image, or none for an array. Folders are listed once, to load fast."""

    FIELDS = ("folders", "folder_numbers", "names", "stamps")

    def __init__(
        self, folders: list[str], folder_numbers: Array, names: Array, stamps: Array
    ) -> None:
        if (
            names.dtype.kind != "S"
            or names.ndim != 1
            or not all(isinstance(f, str) for f in folders)
        ):
            raise ValueError("the names of an index's files must be text")
        valid_array("stamps", stamps, np.int64, len(names), 6)
        valid_array("folder_numbers", folder_numbers, np.int64, len(names))
        if not ((folder_numbers >= 0) & (folder_numbers < len(folders))).all():
            raise ValueError("folder_numbers points outside folders")
        self.folders, self.folder_numbers = folders, folder_numbers
        self.names, self.stamps = names, stamps

    @classmethod
    def of(cls, paths: Sequence[str | None]) -> Self:
        """Note the files as they are now. Done before reading them, it misses no change."""
        parts = [os.path.split(path or "") for path in absolute(paths)]
        folders = {folder: number for number, folder in enumerate(dict(parts))}

        def stamp(start: int, stop: int) -> list[list[int]]:
            return [
                [*_times(path), _checksum(path) if path else -1, -1, READING_RULES]
                for path in paths[start:stop]
            ]

        return cls(
            list(folders),
            np.array([folders[folder] for folder, _ in parts], np.int64),
            np.array([name.encode(errors="surrogateescape") for _, name in parts], "S"),
            np.array(
                [row for rows in map_ranges(stamp, len(paths), 64) for row in rows], np.int64
            ).reshape(-1, 6),
        )

    def __len__(self) -> int:
        return len(self.names)

    def path(self, index: int) -> str | None:
        name = self.names[index].decode(errors="surrogateescape")
        return os.path.join(self.folders[self.folder_numbers[index]], name) if name else None

    @functools.cached_property
    def paths(self) -> Array:
        return np.array([self.path(index) for index in range(len(self))], object)

    def take(self, kept: Array) -> Sources:
        return Sources(self.folders, self.folder_numbers[kept], self.names[kept], self.stamps[kept])

    def __add__(self, other: Sources) -> Sources:
        folders = {
            folder: n for n, folder in enumerate(dict.fromkeys(self.folders + other.folders))
        }
        numbers = [
            np.array([folders[f] for f in one.folders], np.int64)[one.folder_numbers]
            for one in (self, other)
        ]
        names, stamps = np.append(self.names, other.names), np.vstack([self.stamps, other.stamps])
        return Sources(list(folders), np.concatenate(numbers), names, stamps)

    def refreshed(self) -> tuple[Sources, Array]:
        """Return these sources with fresh times, and which are unchanged.

        A file is read only if its times have changed, as they do when it is copied.
        """
        stamps, is_unchanged = self.stamps.copy(), np.ones(len(self), bool)
        for index, path in enumerate(self.paths):
            times = _times(path)
            if path and times != stamps[index, :_CHECKSUM].tolist():
                is_unchanged[index] = _is_same(path, stamps[index])
                stamps[index, :_CHECKSUM] = times
            is_unchanged[index] &= not path or stamps[index, _RULES] == READING_RULES
        return Sources(self.folders, self.folder_numbers, self.names, stamps), is_unchanged

    def follow(self, old_home: str, new_home: str) -> None:
        """Find the folders that have moved along with the index file."""
        if old_home == new_home:
            return
        for number, folder in enumerate(self.folders):
            if folder and Path(folder).drive == Path(old_home).drive:
                moved = Path(new_home, os.path.relpath(folder, old_home)).resolve()
                some = self._members[number][:: len(self._members[number]) // 4 + 1]
                found = self._count_present(moved, some) if moved != Path(folder) else 0
                if found and found >= self._count_present(Path(folder), some):
                    self.folders[number] = str(moved)

    @functools.cached_property
    def _members(self) -> list[Array]:
        sizes = np.bincount(self.folder_numbers, minlength=len(self.folders))
        return np.split(np.argsort(self.folder_numbers, kind="stable"), sizes.cumsum()[:-1])

    def _count_present(self, folder: Path, some: Array) -> int:
        """How many of these files are in `folder`, with the same content."""
        paths = [str(folder / name.decode(errors="surrogateescape")) for name in self.names[some]]
        return sum(
            _is_same(path, stamp) for path, stamp in zip(paths, self.stamps[some], strict=True)
        )


def _is_same(path: str, stamp: Array) -> bool:
    return bool(_times(path)[_SIZE] == stamp[_SIZE] and _checksum(path) == stamp[_CHECKSUM])


def absolute(paths: Sequence[str | None]) -> list[str | None]:
    """One spelling of each file's path. Its folder is resolved, but a link keeps its own name."""
    resolve = functools.cache(os.path.realpath)
    parts = [os.path.split(path or "") for path in paths]
    return [os.path.join(resolve(folder), name) if name else None for folder, name in parts]


def _times(path: str | None) -> list[int]:
    """A file's size and its two times of change, or −1s if it is not there."""
    try:
        status = Path(path).stat() if path else None
    except OSError:
        status = None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status else [-1, -1, -1]


def _checksum(path: str) -> int:
    checksum = 0
    try:
        with Path(path).open("rb", buffering=0) as file:
            while chunk := file.read(2**20):
                checksum = zlib.crc32(chunk, checksum)
    except OSError:  # Reading the image will report it.
        return -1
    return checksum
