"""The container of a saved model: an uncompressed zip of one JSON manifest and ``.npy`` arrays."""

import json
import math
import os
import struct
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..io.writing import replacing
from ..typing import Array, FilePath

type Json = Any  # What was read from a file may have any shape.

FORMAT_VERSION = 2
_MANIFEST = "fastex.json"
_ZIP_SIGNATURE = b"PK\3\4"
_PLAIN_KINDS = "biufUSMm"  # Of dtypes that hold no pointers.

# Far more than any model needs, and checked before anything is allocated.
_MAX_MANIFEST_BYTES = 2**30
_MAX_ARRAY_BYTES = 2**40

_MAPPED_BYTES = 2**26  # A larger array is memory-mapped, so that opening stays instant.
_ALIGNMENT = 64  # A cache line.
_OPENING_BYTES = 512  # Enough for the first member's header, and its first few lines.

_HEADER = struct.Struct("<26xHH")  # A member's header ends in the lengths of its name and extras.
_EXTRA_HEADER = struct.Struct("<HH")  # An extra field begins with its kind and its length.
_PADDING_KIND = 0xD935  # A kind of extra field that means nothing, so readers pass over it.
_ZIP64_EXTRA_BYTES = 20  # The field that `zipfile` adds for a member's two 64-bit sizes.


class ForeignFile(ValueError):
    """The file is not one that this version can open. The message says why."""


class Archive(NamedTuple):
    format_version: int
    model: Json
    arrays: list[Array]


def manifest_opening(path: Path) -> bytes:
    """The start of the manifest, even of a file that is cut off. Empty if it is not one of ours."""
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)[_HEADER.size :]
    return opening if opening.startswith(_MANIFEST.encode()) else b""


def write_archive(path: FilePath, model: Json, arrays: list[Array]) -> None:
    manifest = json.dumps({"format_version": FORMAT_VERSION, "model": model}, indent=1)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for number, array in enumerate(arrays):
            entry = _aligned_entry(f"{number}.npy", file.tell())
            values = np.asarray(array, order="C")
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, version=(1, 0), allow_pickle=False)


def _aligned_entry(name: str, header_offset: int) -> zipfile.ZipInfo:
    """An entry whose header is padded, so that its values start on a cache line when mapped."""
    header_bytes = _HEADER.size + len(name) + _ZIP64_EXTRA_BYTES + _EXTRA_HEADER.size
    padding = -(header_offset + header_bytes) % _ALIGNMENT
    entry = zipfile.ZipInfo(name)
    entry.extra = _EXTRA_HEADER.pack(_PADDING_KIND, padding) + bytes(padding)
    return entry


def read_archive(file: BinaryIO) -> Archive:
    """Read the manifest and the arrays. Damage raises almost any exception."""
    if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
        raise ForeignFile("is not a fastex model or index")
    with zipfile.ZipFile(file) as archive:
        if _MANIFEST not in archive.namelist():
            raise ForeignFile("is not a fastex model or index")
        _check_sizes(archive, file)
        manifest = json.loads(archive.read(_MANIFEST))
        version = manifest["format_version"]
        if version > FORMAT_VERSION:
            raise ForeignFile(
                f"has format version {version}, from a newer fastex than this one, which reads "
                f"up to {FORMAT_VERSION}: upgrade fastex"
            )
        n_arrays = len(archive.infolist()) - 1
        entries = [archive.getinfo(f"{number}.npy") for number in range(n_arrays)]
        arrays = [_read_array(archive, entry, file) for entry in entries]
    return Archive(version, manifest["model"], arrays)


def _check_sizes(archive: zipfile.ZipFile, file: BinaryIO) -> None:
    sizes = [entry.file_size for entry in archive.infolist()]
    if sum(sizes) > os.fstat(file.fileno()).st_size:
        raise ValueError("its members are larger than the file")
    if archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES or max(sizes) > _MAX_ARRAY_BYTES:
        raise ForeignFile("is too large: the limits are 1 GiB of JSON and 1 TiB for an array")


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, file: BinaryIO) -> Array:
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        npy_header_bytes = member.tell()
        is_compressed = entry.compress_type != zipfile.ZIP_STORED
        if is_fortran or is_compressed or dtype.kind not in _PLAIN_KINDS:
            raise ValueError(f"{entry.filename} is not a plain array")
        if npy_header_bytes + math.prod(shape) * dtype.itemsize != entry.file_size:
            raise ValueError(f"{entry.filename} does not hold an array of its stated shape")

        if entry.file_size < _MAPPED_BYTES:
            array = np.frombuffer(member.read(), dtype).reshape(shape).copy()
        else:
            offset = _content_offset(entry, file) + npy_header_bytes
            array = np.asarray(np.memmap(file, dtype, mode="r", offset=offset, shape=shape))
    return np.require(array, dtype.newbyteorder("="), requirements=["ALIGNED"])


def _content_offset(entry: zipfile.ZipInfo, file: BinaryIO) -> int:
    file.seek(entry.header_offset)
    name_bytes, extra_bytes = _HEADER.unpack(file.read(_HEADER.size))
    return entry.header_offset + _HEADER.size + name_bytes + extra_bytes
