"""The server's end of `page.js`."""

from __future__ import annotations

import json
from collections.abc import Callable
from importlib import resources
from typing import Any

import viser

from ..editing import Session
from ..result import palette
from .compat import run_script

_UNASSIGNED = "unassigned"


def add_action_field(server: viser.ViserServer, on_action: Callable[[dict[str, Any], Any], None]) -> None:
    """Add the place where the page shows the status, and through which it reports what the user does."""
    script, style = (resources.files(__package__).joinpath(f"page.{kind}") for kind in ("js", "css"))
    source = f"const STYLE = {json.dumps(style.read_text('utf-8'))};\n{script.read_text('utf-8')}"
    run_script(server, f"(() => {{{source}}})()")
    field = server.gui.add_text("intrinsic:action", "")
    field.on_update(lambda event: on_action(json.loads(field.value), event.client))


def add_state_field(server: viser.ViserServer) -> Any:
    """Add the place where the page shows the list. Set its value to what `page_state` gives."""
    return server.gui.add_text("intrinsic:state", "")


def page_state(session: Session, tool: str, message: str) -> str:
    result, size = session.result, session.selection.size
    shown = session.count_by_label(session.shown).tolist()
    selected = session.count_by_label(session.selection.mask).tolist()
    entries = [(e.id, e.name, e.colour, e.size, e.weak) for e in result.objects]
    if unassigned := int(session.rows_of(0).sum()):
        entries.append((0, _UNASSIGNED, palette(0)[0].tolist(), unassigned, False))
    names = [
        name if selected[k] == rows else f"part of {name}" for k, name, _, rows, _ in entries if selected[k]
    ]
    status = "Nothing selected"
    if names:
        status = f"{names[0] if len(names) == 1 else f'{len(names)} segments'}: {size:,} Gaussians"
    objects = [
        [k, name, colour, rows, shown[k], selected[k], weak] for k, name, colour, rows, weak in entries
    ]
    state = {"objects": objects, "tool": tool, "status": status, "message": message}
    return json.dumps(state, separators=(",", ":"))
