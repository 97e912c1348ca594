"""The files of a result folder, and which of them this tool may replace."""

import json
import zlib
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.faults import reading
from ..files.staging import files_in, is_inside, recover, refuse_overwriting
from ..threads import map_threads

FORMAT_VERSION = 1
LABELS = "labels.npy"
SUMMARY = "objects.json"
OBJECTS = "objects"
UNASSIGNED = "unassigned"
OVERVIEW = "overview.png"
GROUPING = "grouping.npz"
SNAPSHOT = "scene.npz"
CHECKSUMS = "checksums.json"

_CHUNK = 1 << 20


def read_summary(folder: Path) -> dict[str, Any]:
    """The contents of `objects.json`."""
    recover(folder)
    if not (folder / SUMMARY).is_file():
        raise InputError(f"{folder} is not a result folder: it has no {SUMMARY}")
    summary = _read_json(folder / SUMMARY)
    if summary.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder / SUMMARY} has format version {summary.get('format_version')!r}, "
            f"and this release reads version {FORMAT_VERSION}"
        )
    if not isinstance(summary.get("source"), dict):
        raise InputError(f"{folder / SUMMARY} is damaged: it names no source")
    return summary


def recorded_places(folder: Path, source: dict[str, Any], key: str) -> list[Path]:
    """Where the summary's "path" or "data" was, and where it is if it moved with the folder."""
    if key not in source:
        return []
    return [Path(str(source[key])), folder / str(source.get(f"relative_{key}", source[key]))]


def replaceable_files(folder: Path) -> list[str]:
    """The files of an earlier result. Refuses a folder where a save would destroy anything else."""
    recover(folder)
    checksums = _read_json(folder / CHECKSUMS) if (folder / CHECKSUMS).is_file() else {}
    names = [name for name in checksums if is_inside(name) and (folder / name).is_file()]
    for name, checksum in zip(names, map_threads(_checksum, [folder / name for name in names]), strict=True):
        if checksum != checksums[name]:
            raise InputError(
                f"{folder / name} was changed after it was written: move it, or choose another output folder"
            )
    names += [CHECKSUMS] if names else []
    refuse_overwriting(folder, sorted({LABELS, SUMMARY, OVERVIEW, GROUPING, CHECKSUMS} - set(names)))
    return names


def write_checksums(folder: Path) -> None:
    """Record every file in a new folder as this tool's own."""
    names = files_in(folder)
    checksums = dict(zip(names, map_threads(_checksum, [folder / name for name in names]), strict=True))
    (folder / CHECKSUMS).write_text(json.dumps(checksums, indent=1) + "\n", encoding="utf-8")


def _checksum(path: Path) -> str:
    """The size and CRC-32, which are enough to notice a user's change and cost little."""
    crc = 0
    with reading(path), path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            crc = zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"


def _read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        document = json.loads(path.read_bytes())
    if not isinstance(document, dict):
        raise InputError(f"{path} was not written by this tool")
    return document
