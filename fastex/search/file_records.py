"""Where an index's images came from: enough to find them again, and to notice a change."""

import functools
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ..checks import valid_array
from ..io.formats.gdal import side_files
from ..kernels.runtime import map_ranges
from ..typing import Array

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

        inodes = {folder: _inode(folder) for folder in folders}

        def stamp(start: int, stop: int) -> list[list[int]]:
            return [
                [*_times(path), _checksum(path) if path else -1, inodes[folder], READING_RULES]
                for path, (folder, _) in zip(paths[start:stop], parts[start:stop], strict=True)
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

    @property
    def checksums(self) -> Array:
        return self.stamps[:, _CHECKSUM]

    @property
    def is_outdated(self) -> Array:
        """Mark the files that were read by an older release's rules."""
        return (self.stamps[:, _RULES] < READING_RULES) & (self.names != b"")

    def are_under(self, roots: set[str]) -> Array:
        """Mark the files in any of these resolved folders, or below them."""
        lineages = ([folder, *map(str, Path(folder).parents)] for folder in self.folders)
        return np.array([not roots.isdisjoint(one) for one in lineages])[self.folder_numbers]

    def are_reachable(self) -> Array:
        """Mark the files whose folder is there. An unplugged drive may leave another, empty one."""
        inodes = np.array([_inode(folder) for folder in self.folders])[self.folder_numbers]
        has_entries = np.array([_has_entries(folder) for folder in self.folders])
        is_the_same = (inodes == self.stamps[:, _FOLDER]) & (inodes != -1)
        return has_entries[self.folder_numbers] | is_the_same

    def compare(self, positions: Array) -> tuple[Sources, Array, Array]:
        """Look at some files. Return these sources, and which files are gone and which changed.

        A file is read only if its times have changed, as they do when it is copied. If it then
        proves the same, its stamp is brought up to date.
        """
        stamps = self.stamps.copy()
        is_gone, is_changed = np.zeros((2, len(self)), bool)
        for position in positions:
            path = self.paths[position]
            if path is None or (times := _times(path)) == stamps[position, :_CHECKSUM].tolist():
                continue
            if times[_SIZE] < 0:
                is_gone[position] = _is_absent(path)
            elif _is_same(path, stamps[position]):
                stamps[position, :_CHECKSUM] = times
            else:
                is_changed[position] = True
        return Sources(self.folders, self.folder_numbers, self.names, stamps), is_gone, is_changed

    def restamped(self, positions: Array, fresh: Sources) -> Sources:
        stamps = self.stamps.copy()
        stamps[positions] = fresh.stamps
        return Sources(self.folders, self.folder_numbers, self.names, stamps)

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
    """The size and the two times of change of a file with its side files, or −1s."""
    try:
        found = [os.stat(one) for one in (path, *side_files(path))] if path else []  # noqa: PTH116
    except OSError:
        found = []
    if not found:
        return [-1, -1, -1]
    times = zip(*((one.st_mtime_ns, one.st_ctime_ns) for one in found), strict=True)
    return [sum(one.st_size for one in found), *map(max, times)]


def _checksum(path: str) -> int:
    checksum = 0
    try:
        for one in (path, *side_files(path)):
            with open(one, "rb", buffering=0) as file:
                while chunk := file.read(2**20):
                    checksum = zlib.crc32(chunk, checksum)
    except OSError:  # Reading the image will report it.
        return -1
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
        return Path(folder).stat().st_ino % 2**63 if folder else -1
    except OSError:
        return -1


def _has_entries(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except OSError:
        return False
