"""The server's end of `page.js`."""

from __future__ import annotations

import json
from collections.abc import Callable
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import viser

from ..editing import Session
from ..result import Result
from ..result.palette import UNASSIGNED
from .compat import run_script


def add_action_field(server: viser.ViserServer, on_action: Callable[[dict[str, Any], Any], None]) -> None:
    """Add the place where the page shows the status, and through which it reports what the user does."""
    script, style = (resources.files(__package__).joinpath(f"page.{kind}") for kind in ("js", "css"))
    source = f"const STYLE = {json.dumps(style.read_text('utf-8'))};\n{script.read_text('utf-8')}"
    run_script(server, f"(() => {{{source}}})()")
    field = server.gui.add_text("intrinsic:action", "")
    field.on_update(lambda event: on_action(json.loads(field.value), event.client))


class ObjectList:
    """The place where the page shows the list. The segments travel apart from what clicks change."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._segments: Any = server.gui.add_text("intrinsic:segments", "")
        self._state: Any = server.gui.add_text("intrinsic:state", "")
        self._listed: Result | None = None
        self._entries: dict[int, _Entry] = {}

    def show(self, session: Session, tool: str, message: str) -> None:
        if self._listed is not session.result:
            self._listed, self._entries = session.result, _entries(session)
            _send(self._segments, list(self._entries.values()))
        hidden = _counts(session, session.hidden & session.present)
        selected = _counts(session, session.selection.mask)
        status = self._status(selected)
        _send(
            self._state,
            {"hidden": hidden, "selected": selected, "tool": tool, "status": status, "message": message},
        )

    def _status(self, selected: dict[int, int]) -> str:
        if not selected:
            return "Nothing selected"
        entry, size = self._entries[next(iter(selected))], sum(selected.values())
        name = entry.name if size == entry.size else f"part of {entry.name}"
        return f"{name if len(selected) == 1 else f'{len(selected)} segments'}: {size:,} Gaussians"


class _Entry(NamedTuple):
    label: int
    name: str
    colour: tuple[int, int, int]
    size: int
    weak: bool


def _entries(session: Session) -> dict[int, _Entry]:
    entries = {e.id: _Entry(e.id, e.name, e.colour, e.size, e.weak) for e in session.result.objects}
    if unassigned := int(session.rows_of(0).sum()):
        entries[0] = _Entry(0, "unassigned", UNASSIGNED, unassigned, False)
    return entries


def _counts(session: Session, mask: np.ndarray) -> dict[int, int]:
    return {label: count for label, count in enumerate(session.count_by_label(mask).tolist()) if count}


def _send(field: Any, value: Any) -> None:
    if field.value != (text := json.dumps(value, separators=(",", ":"))):
        field.value = text
