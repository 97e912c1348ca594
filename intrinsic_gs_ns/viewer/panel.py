"""The controls, which are the same in the standalone viewer and in nerfstudio's."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from ..editing import Session
from ..editing.pointer import click, drag
from ..errors import InputError
from ..methods.grouping import COARSEST, FINEST
from ..scene import Gaussians
from ..scene.scene import MIDDLE_TIME
from . import exporting, page
from .compat import add_buttons
from .look import TINTS, Display, Look
from .markers import Markers
from .placement import close_up, overview

_HINTS = {
    "Select": "Click an object. Shift-click what also belongs, Alt-click what does not, or drag a box.",
    "Add": "Click what also belongs, or drag a box around strays to add them to the object.",
    "Remove": "Click what does not belong, or drag a box around strays to take them out of the object.",
}
_TIME_STEPS = 20
_FRAME_SECONDS = 0.125


class Panel:
    """Builds its widgets in the current GUI container. Actions run one at a time, each with a redraw."""

    def __init__(self, server: viser.ViserServer, session: Session, display: Display, *, colour: str) -> None:
        self.server, self.session, self.display = server, session, display
        self._lock = threading.RLock()
        self._player: threading.Thread | None = None
        self._posed: tuple[float | None, Gaussians] = (None, session.result.scene.at())
        self._markers = Markers(server, display.placement)
        self._marked: tuple[object, ...] = ()
        self._buttons: dict[str, Callable[[Any], str | None]] = {}
        self.start_view = overview(session)
        self._build(colour)
        self.act(lambda: display.note)

    def look_from_start(self, client: viser.ClientHandle) -> None:
        self.display.placement.aim(client, self.start_view)

    def close(self) -> None:
        """Stop playing and clear the markers, after the action in progress."""
        self._play.value = False
        with self._lock:
            self._markers.hide()
            player = self._player
        if player:
            player.join()

    def _build(self, colour: str) -> None:
        gui, session = self.server.gui, self.session
        page.add_action_field(self.server, self.on_page_action)
        self._tool = gui.add_dropdown(
            "Pointer", list(_HINTS), hint="Shift stands for Add, and Alt or Ctrl for Remove"
        )
        self._add_buttons(
            "Selection",
            "Grow to the next larger group, or shrink to the part under the last click",
            Parent=lambda _: session.select_parent(),
            Part=lambda _: session.select_part(),
            Focus=self._focus,
        )
        self._buttons["Clear"] = lambda _: session.clear_selection()
        self._add_buttons(
            "Edit",
            "Edits are saved at once, beside the automatic labels",
            Merge=lambda _: session.merge(),
            Split=lambda _: session.split(),
            Delete=lambda _: session.delete(),
        )
        self._name = gui.add_text("Name", "")
        self._add_buttons(
            "",
            None,
            Rename=lambda _: session.rename(self._name.value),
            Undo=lambda _: session.undo(),
            Redo=lambda _: session.redo(),
        )
        marks = ((FINEST, "parts"), (0.0, "objects"), (COARSEST, "groups"))
        self._granularity = gui.add_slider(
            "Granularity",
            min=FINEST,
            max=COARSEST,
            step=0.25,
            initial_value=session.result.granularity,
            marks=marks,
        )
        self._colour = gui.add_dropdown("Colour", list(TINTS), initial_value=colour)
        moves = session.result.scene.motion is not None
        self._time: Any = gui.add_slider(
            "Time", min=0.0, max=1.0, step=1 / _TIME_STEPS, initial_value=MIDDLE_TIME, marks=(), visible=moves
        )
        self._play: Any = gui.add_checkbox("Play", False, visible=moves)
        for setting in (self._tool, self._granularity, self._colour, self._time, self._play):
            setting.on_update(self._on_setting)

        self._list = page.ObjectList(self.server)
        self._add_buttons(
            "Show",
            None,
            All=lambda _: session.show_all(),
            **{"None": lambda _: session.hide_all()},
            Solo=lambda _: session.solo(),
            Invert=lambda _: session.invert_visibility(),
        )
        self._add_buttons(
            "Hide",
            None,
            Selection=lambda _: session.hide_selection(),
            Background=lambda _: session.hide_background(),
        )
        self._scope = gui.add_dropdown("Export", list(exporting.SCOPES))
        self._add_buttons(
            "",
            None,
            Download=lambda client: exporting.download(session, self._scope.value, self._now(), client),
            Save=lambda _: exporting.save(session, self._scope.value, self._now()),
        )

    def _add_buttons(self, label: str, hint: str | None, **actions: Callable[[Any], str | None]) -> None:
        self._buttons |= actions
        group = add_buttons(self.server, label, list(actions), hint)
        group.on_click(lambda event: self.press(group.value, event.client))

    def press(self, name: str, client: Any) -> None:
        self.act(lambda: self._buttons[name](client))

    def act(self, action: Callable[[], str | None]) -> None:
        with self._lock:
            try:
                message = action()
            except InputError as error:
                message = str(error)
            self._redraw(message or _HINTS[self._tool.value])

    def _redraw(self, message: str) -> None:
        session, selection, now = self.session, self.session.selection, self._now()
        tint = TINTS[self._colour.value]
        self.display.show(Look(session.result, session.shown, selection.mask, tint, now, self._play.value))
        if not selection.size:
            self._markers.hide()
        elif self._marked != (selection, now):
            self._markers.draw(self._gaussians().means, selection)
        self._marked = selection, now
        self._list.show(session, self._tool.value, message)
        self.server.flush()

    def _on_setting(self, event: Any) -> None:
        # Settings are read when their turn comes, so a drag that outruns the redraws skips to its end.
        if event.client is not None:
            self.act(self._read_settings)

    def _read_settings(self) -> None:
        granularity = float(np.clip(self._granularity.value, FINEST, COARSEST))
        if granularity != self.session.result.granularity:
            self.session.set_granularity(granularity)
        if self._play.value and self._player is None:
            self._player = threading.Thread(target=self._keep_playing, daemon=True)
            self._player.start()

    def _keep_playing(self) -> None:
        while True:
            start = time.monotonic()
            with self._lock:
                if not self._play.value:
                    self._player = None
                    return
                if self.server.get_clients():
                    step = (round(self._time.value * _TIME_STEPS) + 1) % (_TIME_STEPS + 1)
                    self._time.value = step / _TIME_STEPS
                    self._redraw("Playing.")
            # Even after a slow frame, leave waiting clicks a turn.
            time.sleep(max(0.01, start + _FRAME_SECONDS - time.monotonic()))

    def _now(self) -> float | None:
        return float(np.clip(self._time.value, 0, 1)) if self.session.result.scene.motion else None

    def _gaussians(self) -> Gaussians:
        if self._posed[0] != (now := self._now()):
            self._posed = now, self.session.result.scene.at(now)
        return self._posed[1]

    def on_page_action(self, action: dict[str, Any], client: Any) -> None:
        camera = self.display.placement.camera_of(client)
        match action:
            case {"kind": "button", "name": str(name)}:
                self.press(name, client)
            case {"kind": "toggle", "label": int(label)}:
                self.act(lambda: self.session.toggle(label))
            case {"kind": "choose", "label": int(label), "extend": bool(extend)}:
                self.act(lambda: self.session.select_label(label, extend=extend))
            case {"kind": "click", "tool": tool, "x": x, "y": y}:
                self.act(lambda: click(self.session, self._gaussians(), camera, tool, x, y))
            case {"kind": "box", "tool": tool, "corners": corners}:
                self.act(lambda: drag(self.session, self._gaussians(), camera, tool, corners))

    def _focus(self, client: Any) -> None:
        placement, rows = self.display.placement, np.flatnonzero(self.session.selection.mask)
        view = self.start_view
        if len(rows):
            view = close_up(self._gaussians().diffuse().take(rows), placement.camera_of(client), view.up)
        placement.aim(client, view)
