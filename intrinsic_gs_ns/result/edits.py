"""A user's corrections, as data.

Edits name rows, never labels, so they mean the same at any granularity and after a rerun.
"""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

EDITS_FILE = "edits.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Rows:
    """A set of a scene's rows, as a compressed bit mask."""

    row_count: int
    packed: bytes

    @staticmethod
    def of(mask: np.ndarray) -> Rows:
        """The rows where an (N,) bool mask is true."""
        return Rows(len(mask), zlib.compress(np.packbits(mask).tobytes(), level=1))

    @cached_property
    def indices(self) -> np.ndarray:
        size = (self.row_count + 7) // 8
        bits = zlib.decompressobj().decompress(self.packed, max_length=size + 1)
        if len(bits) != size:
            raise ValueError("a row set has the wrong length")
        mask = np.unpackbits(np.frombuffer(bits, np.uint8), count=self.row_count).view(bool)
        return np.flatnonzero(mask).astype(np.int32)


@dataclass(frozen=True)
class Merge:
    """These rows are one object."""

    rows: Rows


@dataclass(frozen=True)
class Split:
    """Each part is an object. The first keeps the number and the name of what was split."""

    parts: tuple[Rows, ...]


@dataclass(frozen=True)
class Rename:
    """These rows are one object, with this name. An empty name removes the name."""

    rows: Rows
    name: str


@dataclass(frozen=True)
class Delete:
    """These rows are left out of every picture and export."""

    rows: Rows


Edit = Merge | Split | Rename | Delete


@dataclass(frozen=True, eq=False)
class Edited:
    labels: np.ndarray
    """(N,) int32, and 0 where deleted. Untouched objects keep their numbers, so some may be unused."""
    names: dict[int, str]
    """For the objects that the user named."""
    deleted: np.ndarray
    """(N,) bool."""
    changed: frozenset[int]
    """The objects that edits made. They stay as they are at every granularity."""


def apply_edits(labels: np.ndarray, edits: Sequence[Edit]) -> Edited:
    """Replay edits over (N,) automatic labels, which are left as they are."""
    replay = _Replay(labels)
    for edit in edits:
        match edit:
            case Merge(rows):
                replay.gather(rows.indices)
            case Split(parts):
                for part in reversed(parts):
                    replay.gather(part.indices)
            case Rename(rows, name):
                replay.names[replay.gather(rows.indices)] = name
            case Delete(rows):
                replay.delete(rows.indices)
    alive = frozenset(label for label in replay.made if replay.sizes[label])
    names = {label: name for label, name in replay.names.items() if name and label in alive}
    return Edited(replay.labels, names, replay.deleted, alive)


class _Replay:
    def __init__(self, labels: np.ndarray) -> None:
        self.labels = labels.astype(np.int32)
        self.sizes = np.bincount(self.labels, minlength=1)
        self.deleted = np.zeros(len(labels), bool)
        self.names: dict[int, str] = {}
        self.made: set[int] = set()

    def gather(self, rows: np.ndarray) -> int:
        """Make the rows one object, heir to one that it swallows whole: a named one, or the largest."""
        taken = self._take(rows)
        swallowed = [label for label in np.flatnonzero((taken > 0) & (self.sizes == 0)).tolist() if label]
        label = max(
            swallowed, key=lambda old: (bool(self.names.get(old)), taken[old]), default=len(self.sizes)
        )
        if not swallowed:
            self.sizes = np.append(self.sizes, 0)
        self.sizes[label] = len(rows)
        self.labels[rows] = label
        self.deleted[rows] = False
        self.made.add(label)
        return label

    def delete(self, rows: np.ndarray) -> None:
        self._take(rows)
        self.sizes[0] += len(rows)
        self.labels[rows] = 0
        self.deleted[rows] = True

    def _take(self, rows: np.ndarray) -> np.ndarray:
        taken = np.bincount(self.labels[rows], minlength=len(self.sizes))
        self.sizes -= taken
        return taken


def edits_to_json(edits: Sequence[Edit], row_count: int) -> str:
    """The text of an edits file."""
    document = {"format_version": _FORMAT_VERSION, "rows": row_count, "edits": [_encode(e) for e in edits]}
    return json.dumps(document, indent=1) + "\n"


def read_edits(path: Path, row_count: int) -> tuple[Edit, ...]:
    """The edits in a file, for a scene of `row_count` rows. There are none if the file is absent."""
    if not path.exists():
        return ()
    try:
        document = json.loads(path.read_bytes())
        if document["format_version"] != _FORMAT_VERSION:
            raise ValueError(f"its format version is {document['format_version']!r}")
        if document["rows"] != row_count:
            raise ValueError(f"it is for {document['rows']!r} Gaussians, and the scene has {row_count}")
        return tuple(_decode(entry, row_count) for entry in document["edits"])
    except (ValueError, KeyError, TypeError, RecursionError, zlib.error) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: cannot use these edits ({cause}); restore the file or move it away"
        ) from error


def _encode(edit: Edit) -> dict[str, Any]:
    def text(rows: Rows) -> str:
        return base64.b64encode(rows.packed).decode("ascii")

    match edit:
        case Merge(rows):
            return {"kind": "merge", "rows": text(rows)}
        case Split(parts):
            return {"kind": "split", "parts": [text(part) for part in parts]}
        case Rename(rows, name):
            return {"kind": "rename", "name": name, "rows": text(rows)}
        case Delete(rows):
            return {"kind": "delete", "rows": text(rows)}


def _decode(entry: Any, row_count: int) -> Edit:
    def rows(text: str) -> Rows:
        decoded = Rows(row_count, base64.b64decode(text, validate=True))
        if not len(decoded.indices):
            raise ValueError("a row set is empty")
        return decoded

    match entry:
        case {"kind": "merge", "rows": str(text)}:
            return Merge(rows(text))
        case {"kind": "split", "parts": list(parts)}:
            return Split(tuple(rows(part) for part in parts))
        case {"kind": "rename", "name": str(name), "rows": str(text)}:
            return Rename(rows(text), name)
        case {"kind": "delete", "rows": str(text)}:
            return Delete(rows(text))
    raise ValueError("an edit is not a merge, split, rename or delete")
