"""The panel's export buttons."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
import viser

from ..editing import Session
from ..errors import InputError
from ..export import export_objects
from ..export.names import safe_name, unused
from ..result.edits import Merge, Rows
from .compat import send_download

SCOPES = SELECTION, COMPLEMENT, SHOWN, EVERYTHING = (
    "Selection",
    "All but the selection",
    "All shown",
    "Everything",
)
FOLDER = "exports"


def save(session: Session, scope: str, time: float | None) -> str:
    """Write a new file in the result's `exports` folder, and say where."""
    path = unused((session.result.folder or Path.cwd()) / FOLDER / f"{_stem(session, scope)}.ply")
    _write(session, scope, time, path)
    return f"Saved {path}"


def download(session: Session, scope: str, time: float | None, client: viser.ClientHandle) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{_stem(session, scope)}.ply")
        _write(session, scope, time, path)
        send_download(client, path.name, path.read_bytes())
    return f"Sent {path.name} to the browser's downloads."


def _write(session: Session, scope: str, time: float | None, path: Path) -> None:
    result, objects = session.result, []
    if scope != EVERYTHING:
        mask = session.shown if scope == SHOWN else session.selection.mask
        if not mask.any():
            raise InputError("Nothing is shown." if scope == SHOWN else "Click an object first.")
        # Exports take objects, so the rows become one in a copy that is never saved.
        result = result.with_edits([*result.edits, Merge(Rows.of(mask))])
        objects = [int(result.labels[mask.argmax()])]
    export_objects(result, path, objects, invert=scope == COMPLEMENT, time=time)


def _stem(session: Session, scope: str) -> str:
    if scope not in (SELECTION, COMPLEMENT):
        return safe_name(scope.lower())
    labels = np.flatnonzero(session.count_by_label(session.selection.mask)).tolist()
    name = next((safe_name(entry.name) for entry in session.result.objects if [entry.id] == labels), "")
    # The prefix also keeps a name such as "con" from meaning a device on Windows.
    return f"{'only' if scope == SELECTION else 'without'}-{name or 'selection'}"
