"""The file of a result's edits."""

import base64
import hashlib
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..methods.grouping import KINDS
from .edits import Delete, Edit, Merge, Rename, Rows, SetKind, SetUp, Split, Step, Suggest, single_edits
from .objects import check_granularity

_FORMAT_VERSION = 2


@dataclass(frozen=True)
class History:
    """All that a user has decided about a result."""

    edits: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()
    """What Redo brings back, the next one last."""
    granularity: float = 0.0

    @property
    def up(self) -> np.ndarray | None:
        """(3,) the up direction that the user has set, if any."""
        corrections = [edit.up for edit in single_edits(self.edits) if isinstance(edit, SetUp)]
        return np.array(corrections[-1], float) if corrections and corrections[-1] else None

    def digest(self) -> str:
        """The same wherever the same objects are shown."""
        text = json.dumps([self.granularity + 0.0, *map(_encode, self.edits)])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def rebased(self, base: History, theirs: History) -> History:
        """What this changed since `base`, on top of what another writer made of `base`."""
        if theirs == base:
            return self
        dropped = {*base.edits, *set(self.undone) - set(base.undone)} - set(self.edits)
        added = [edit for edit in self.edits if edit not in base.edits and edit not in theirs.edits]
        edits = (*(edit for edit in theirs.edits if edit not in dropped), *added)
        undone = dict.fromkeys(edit for edit in (*theirs.undone, *self.undone) if edit not in edits)
        granularity = theirs.granularity if self.granularity == base.granularity else self.granularity
        return History(edits, () if added else tuple(undone), granularity)

    def to_json(self, row_count: int) -> bytes:
        document = {
            "format_version": _FORMAT_VERSION,
            "rows": row_count,
            "granularity": self.granularity,
            "edits": list(map(_encode, self.edits)),
            "undone": list(map(_encode, self.undone)),
        }
        return (json.dumps(document, indent=1) + "\n").encode()


def read_history(path: Path, row_count: int, granularity: float) -> History:
    """The history in a file, which may be absent. `granularity` holds if the file gives none."""
    if not path.exists():
        return History(granularity=granularity)
    try:
        document = json.loads(path.read_bytes())
        if document["format_version"] not in range(1, _FORMAT_VERSION + 1):
            raise ValueError(f"its format version is {document['format_version']!r}")
        if document["rows"] != row_count:
            raise ValueError(f"it is for {document['rows']!r} Gaussians, and the scene has {row_count}")
        check_granularity(granularity := float(document.get("granularity", granularity)))
        edits, undone = (
            tuple(_decode(entry, row_count) for entry in entries)
            for entries in (document["edits"], document.get("undone", ()))
        )
        return History(edits, undone, granularity)
    except (OSError, ValueError, KeyError, TypeError, RecursionError, zlib.error) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: cannot use these edits ({cause}); restore the file or move it away"
        ) from error


def _encode(edit: Edit) -> dict[str, Any]:
    def text(rows: Rows | Suggest) -> str:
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
        case SetKind(rows, kind):
            return {"kind": "set kind", "to": kind, "rows": text(rows)}
        case SetUp(up):
            return {"kind": "set up", "to": up}
        case Suggest(names, model):
            return {"kind": "suggest", "model": model, "names": names, "rows": text(edit)}
        case Step(edits, said, token):
            return {"kind": "step", "said": said, "token": token, "edits": list(map(_encode, edits))}


def _decode(entry: Any, row_count: int) -> Edit:
    def rows(text: str) -> Rows:
        decoded = Rows(row_count, base64.b64decode(text, validate=True))
        bits = decoded.bits()
        if not (bits[:-1].any() or bits[-1] >> (-row_count % 8)):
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
        case {"kind": "set kind", "to": str(kind), "rows": str(text)} if kind in KINDS:
            return SetKind(rows(text), kind)
        case {"kind": "set up", "to": None}:
            return SetUp(None)
        case {"kind": "set up", "to": [x, y, z]} if np.isclose(np.linalg.norm([x, y, z]), 1):
            return SetUp((x, y, z))
        case {"kind": "suggest", "model": str(model), "names": list(names), "rows": str(text)}:
            edit = Suggest(tuple(map(str, names)), model, row_count, base64.b64decode(text, validate=True))
            if edit.name_of_row.min() >= 0 and edit.name_of_row.max() <= len(names):
                return edit
        case {"kind": "step", "said": str(said), "token": str(token), "edits": list(edits)}:
            return Step(tuple(_decode(inner, row_count) for inner in edits), said, token)
    raise ValueError("an edit is of no known form")
