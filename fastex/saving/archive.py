"""The container of a saved model: an uncompressed zip of one JSON manifest and ``.npy`` arrays."""

import json
import math
import os
import re
import struct
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..io.writing import replacing
from ..typing import Array
from .migrations import migrate

FORMAT_VERSION = 2
_MANIFEST = "fastex.json"
_MAX_MANIFEST_BYTES = 2**30
_MAX_ARRAY_BYTES = 2**40
_MAPPED_BYTES = 2**26  # Larger arrays are memory-mapped.
_ALIGNMENT = 64
_HEADER = struct.Struct("<26xHH")  # A member's header ends in the lengths of its name and extras.
_ZIP64_EXTRA_BYTES = 20


class ForeignFile(ValueError):
    """The file is not one that this version can open. The message says why."""


def stored_class(path: Path) -> str | None:
    """The name of the class in a file that begins as ours do, even if it is cut off."""
    with path.open("rb") as file:
        start = file.read(512)[_HEADER.size :]
    found = re.search(rb'"class": "(\w+)"', start)
    return found[1].decode() if found and start.startswith(_MANIFEST.encode()) else None


def write_archive(path: str | os.PathLike[str], model: Any, arrays: list[Array]) -> None:
    manifest = json.dumps({"format_version": FORMAT_VERSION, "model": model}, indent=1)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for number, array in enumerate(arrays):
            entry = zipfile.ZipInfo(f"{number}.npy")
            # A padding field makes the values start on a cache line when they are mapped.
            start = file.tell() + _HEADER.size + len(entry.filename) + _ZIP64_EXTRA_BYTES + 4
            entry.extra = struct.pack("<HH", 0xD935, -start % _ALIGNMENT) + bytes(
                -start % _ALIGNMENT
            )
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)


def read_archive(file: BinaryIO) -> tuple[Any, list[Array]]:
    """Return the manifest's model and the arrays. Damage raises almost any exception."""
    if file.read(4) != b"PK\3\4":
        raise ForeignFile("is not a fastex model or index")
    with zipfile.ZipFile(file) as archive:
        if _MANIFEST not in archive.namelist():
            raise ForeignFile("is not a fastex model or index")
        sizes = [entry.file_size for entry in archive.infolist()]
        if sum(sizes) > os.fstat(file.fileno()).st_size:
            raise ValueError("its members are larger than the file")
        if (
            archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES
            or max(sizes) > _MAX_ARRAY_BYTES
        ):
            raise ForeignFile("is too large: the limits are 1 GiB of JSON and 1 TiB for an array")
        manifest = json.loads(archive.read(_MANIFEST))
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise ForeignFile(
                f"has format version {version}, from a newer fastex than this one, which reads "
                f"up to {FORMAT_VERSION}: upgrade fastex"
            )
        entries = [archive.getinfo(f"{number}.npy") for number in range(len(sizes) - 1)]
        arrays = [_read_array(archive, entry, file) for entry in entries]
        return migrate(version, manifest["model"], arrays), arrays


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, file: BinaryIO) -> Array:
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        start = member.tell()
        if is_fortran or dtype.kind not in "biufUSMm" or entry.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{entry.filename} is not a plain array")
        if start + math.prod(shape) * dtype.itemsize != entry.file_size:
            raise ValueError(f"{entry.filename} does not hold an array of its stated shape")
        if entry.file_size < _MAPPED_BYTES:
            array = np.frombuffer(member.read(), dtype).reshape(shape).copy()
        else:
            file.seek(entry.header_offset)
            start += (
                entry.header_offset + _HEADER.size + sum(_HEADER.unpack(file.read(_HEADER.size)))
            )
            array = np.asarray(np.memmap(file, dtype, "r", start, shape))
    return np.require(array, dtype.newbyteorder("="), "A")
