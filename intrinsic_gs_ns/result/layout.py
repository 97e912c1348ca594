"""The files of a result folder, and which of them this tool may replace."""

import json
import os
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import paths
from ..files.faults import reading
from ..files.staging import Locate, files_in, is_inside, locked, read_whole, recover
from ..threads import map_threads
from .shapes import rows_by_label

FORMAT_VERSION = 2
# What the run found, and what the user decided.
GROUPING = paths.GROUPING
SNAPSHOT = "scene.npz"
VIEWING = "viewing.json"
EDITS = "edits.json"
# What follows from those.
SUMMARY = "objects.json"
LABELS = "labels.npy"
ASIDE = "aside.npy"
OBJECTS = "objects"
UNASSIGNED = "unassigned"
OVERVIEW = "overview.png"
CHECKSUMS = "checksums.json"

IN_PLACE, HAZE, DELETED = range(3)
"""The values of `aside.npy`."""
_FILES_ASIDE = {HAZE: f"{OBJECTS}/haze.ply", DELETED: "trash/deleted.ply"}

STATE_LOCK = ".state.lock"
"""Held briefly: to read the folder, to add an edit, and to swap files in."""
FILES_LOCK = ".files.lock"
"""Held while the large files are rewritten, so that edits need not wait. It is taken before the other."""

_CHUNK = 1 << 20


def object_stem(label: int) -> str:
    """The name of an object's file, without its extension."""
    return f"{label:03d}" if label else UNASSIGNED


def ply_name(place: int) -> str:
    """The file of a label or, below zero, of a value of `aside.npy`."""
    return _FILES_ASIDE[-place] if place < 0 else f"{OBJECTS}/{object_stem(place)}.ply"


def places_of(labels: np.ndarray, aside: np.ndarray) -> np.ndarray:
    """(N,) what `ply_name` takes, for each row."""
    return np.where(aside > 0, -aside.astype(np.int32), labels)


def rows_by_file(places: np.ndarray) -> dict[str, np.ndarray]:
    parts = enumerate(rows_by_label(places + DELETED), -DELETED)
    return {ply_name(place): rows for place, rows in parts if len(rows)}


def read_folder[Value](folder: Path, read: Callable[[Locate], Value]) -> Value:
    """Call `read` on one whole state of the folder. Only one of format 2 gets a lock file."""
    is_shared = any(os.path.lexists(folder / name) for name in (STATE_LOCK, ASIDE))
    return read_whole(folder, folder / STATE_LOCK if is_shared else None, read)


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep the folder whole, and other writers out, for a moment."""
    with locked(folder / STATE_LOCK):
        recover(folder)
        yield


def read_summary(folder: Path, locate: Locate | None = None) -> dict[str, Any]:
    """The contents of `objects.json`."""
    if locate is None:
        return read_folder(folder, lambda locate: read_summary(folder, locate))
    if not locate(SUMMARY).is_file():
        raise InputError(f"{folder} is not a result folder: it has no {SUMMARY}")
    summary = _read_json(locate(SUMMARY))
    if summary.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{folder / SUMMARY} has format version {summary.get('format_version')!r}, "
            f"and this release reads up to version {FORMAT_VERSION}"
        )
    if not isinstance(summary.get("source"), dict):
        raise InputError(f"{folder / SUMMARY} is damaged: it names no source")
    return summary


def recorded_places(folder: Path, source: dict[str, Any], key: str) -> list[Path]:
    """Where the summary's "path" or "data" was, and where it is if it moved with the folder."""
    if key not in source:
        return []
    return [Path(str(source[key])), folder / str(source.get(f"relative_{key}", source[key]))]


def read_checksums(locate: Locate) -> dict[str, Any]:
    """The files that this tool wrote and that are still there."""
    listed = _read_json(locate(CHECKSUMS)) if locate(CHECKSUMS).is_file() else {}
    return {name: checksum for name, checksum in listed.items() if is_inside(name)}


def refuse_changed(locate: Locate, checksums: dict[str, Any], names: Collection[str]) -> None:
    """Refuse if any of these files is no longer as this tool wrote it."""
    there = {name: path for name in names if name in checksums and (path := locate(name)).exists()}
    for (name, path), found in zip(there.items(), map_threads(_checksum, there.values()), strict=True):
        if found != checksums[name]:
            raise InputError(f"{path} was changed after it was written: move it out of the result folder")


def read_places(locate: Locate, checksums: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The labels that the PLYs were written for, and which rows were set aside. Format 1 sets none aside."""
    names = [LABELS, ASIDE] if ASIDE in checksums else [LABELS]
    refuse_changed(locate, checksums, names)
    arrays = []
    for name in names:
        with reading(locate(name)):
            arrays.append(np.load(locate(name)).astype(np.int32))
    labels, aside = arrays if ASIDE in checksums else (arrays[0], np.zeros_like(arrays[0]))
    is_whole = labels.ndim == 1 and aside.shape == labels.shape and len(labels) > 0
    if not is_whole or min(labels.min(), aside.min()) < 0 or aside.max() > DELETED or labels.max() > 1 << 24:
        raise InputError(f"{locate(LABELS)} is damaged")
    return labels, aside


def write_checksums(folder: Path, kept: dict[str, Any]) -> None:
    """Record every file in a new folder as this tool's own, beside those that stay in the result."""
    names = files_in(folder)
    new = dict(zip(names, map_threads(_checksum, [folder / name for name in names]), strict=True))
    (folder / CHECKSUMS).write_text(json.dumps(kept | new, indent=1, sort_keys=True) + "\n", encoding="utf-8")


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
