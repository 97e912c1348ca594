"""Members of zip archives, which SOG bundles, checkpoints and .npz files all are."""

import math
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..limits import MAX_DECODED_BYTES, check_limit
from .faults import check_holds, reading

_BEST_DEFLATE_RATIO = 1032
_BLOCK_BYTES = 2**20


def open_archive(path: Path) -> zipfile.ZipFile:
    """Open a zip whose members claim no more than it could hold."""
    size = path.stat().st_size
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise InputError("it is truncated, or is not the zip archive that such a file should be") from error
    try:
        members = archive.infolist()
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise InputError("its zip members are neither stored nor deflated")
        check_limit(sum(member.file_size for member in members), MAX_DECODED_BYTES, "decompressed bytes")
        ratios = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _BEST_DEFLATE_RATIO}
        check_holds(size, sum(member.file_size // ratios[member.compress_type] for member in members))
    except InputError:
        archive.close()
        raise
    return archive


def read_member(archive: zipfile.ZipFile, name: str, limit: int = MAX_DECODED_BYTES) -> np.ndarray:
    """A member's bytes, as a writable uint8 array."""
    if name not in archive.NameToInfo:
        raise InputError(f"the archive has no member {name!r}")
    size = archive.getinfo(name).file_size
    check_limit(size, limit, f"bytes in {name}")
    content = np.empty(size, np.uint8)
    with archive.open(name) as file:
        blocks = (content[start : start + _BLOCK_BYTES] for start in range(0, size, _BLOCK_BYTES))
        check_holds(sum(file.readinto(block) for block in blocks), size)  # type: ignore[attr-defined]
    return content


def npz_names(path: Path) -> set[str]:
    with reading(path), open_archive(path) as archive:
        return {name.removesuffix(".npy") for name in archive.namelist()}


def read_npz(path: Path, names: Collection[str]) -> dict[str, np.ndarray]:
    """Those of the named arrays that the file has."""
    with reading(path), open_archive(path) as archive:
        members = [member for member in archive.infolist() if member.filename.removesuffix(".npy") in names]
        return {member.filename.removesuffix(".npy"): _read_npy(archive, member) for member in members}


def read_npy(path: Path) -> np.ndarray:
    with reading(path):
        # Mapping first makes numpy compare the header with the file's size before it allocates.
        return np.array(np.lib.format.open_memmap(path, mode="r"))


def _read_npy(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biuf":
            raise InputError(f"{member.filename} should hold numbers, not {dtype}")
        check_holds(member.file_size - file.tell(), math.prod(shape) * dtype.itemsize)
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
