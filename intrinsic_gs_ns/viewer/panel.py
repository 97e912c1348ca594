"""What the panel does. It is the same in the standalone viewer and in nerfstudio's."""

import itertools
import logging
import queue
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import viser

from .. import models
from ..api import segment_again
from ..editing import Session
from ..editing.pointer import click, drag
from ..errors import InputError, printable
from ..export.fill import Fill
from ..methods.grouping import COARSEST, FINEST, KINDS
from ..result import Result
from ..scene import Gaussians
from ..scene.scene import MIDDLE_TIME
from .exporting import FORMATS, SCOPES, Export
from .filling import Filler
from .listing import Listing, Search
from .look import TINTS, Display, Look
from .markers import Markers
from .pages import Action, Page, Pages
from .placement import close_up, overview, quarter_turned, surface_normal

_PLAIN_ACTIONS: dict[str, Callable[[Session], str | None]] = {
    "parent": Session.select_parent,
    "part": Session.select_part,
    "clear": Session.clear_selection,
    "merge": Session.merge,
    "split": Session.split,
    "delete": Session.delete,
    "undo": Session.undo,
    "redo": Session.redo,
    "show all": Session.show_all,
    "show none": Session.hide_all,
    "solo": Session.solo,
    "invert": Session.invert_visibility,
    "hide selection": Session.hide_selection,
    "hide background": Session.hide_background,
}
_SETTINGS = ("granularity", "time", "colour", "search")
"""Of several of these in a row only the last counts, so a drag that outruns the redraws skips to its end."""
_QUIET = ("time", "colour", "search", "thumbnails")
"""These leave the last message in place."""
_SYNC_SECONDS = 1.0
_PLACE = "intrinsic-gs-ns"
_log = logging.getLogger(__name__)


class Panel:
    """Carries out the pages' actions one at a time, in order, and then redraws.

    It stands in place of viser's own panel or, if `embedded`, within the current GUI container.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        session: Session,
        display: Display,
        *,
        colour: str,
        embedded: bool = False,
    ) -> None:
        self.server, self.session, self.display = server, session, display
        self._colour, self._playing, self._fills = colour, False, False
        self._is_segmenting = False
        self._time = MIDDLE_TIME if session.result.scene.motion else None
        self._message = {"message": display.note, "tone": "news"}
        self._clicked: dict[str, int] | None = None
        self._searches: dict[Page, Search] = defaultdict(Search)
        self._listing, self._markers = Listing(session), Markers(server, display.placement)
        self._posed = self._time, session.result.scene.at()
        self._filler = Filler(session, self.later)
        self._start: tuple[list[float], Any] = [], None
        self._drawn: tuple[object, ...] = ()
        self._marked: tuple[object, ...] = ()
        self._state: dict[str, Any] = {}
        self._words = (
            ("ready" if models.is_downloaded() else "needs a download") if models.is_installed() else None
        )

        self._lock, self._is_open = threading.RLock(), True
        self._inbox: queue.SimpleQueue[tuple[Page, Action | None] | None] = queue.SimpleQueue()
        self._exporter, self._painter = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        if embedded:
            server.gui.add_text(_PLACE, "")
        self._pages = Pages(server, self._setup(embedded), lambda *arrival: self._inbox.put(arrival))
        self.act(self._redraw)
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def _setup(self, embedded: bool) -> dict[str, Any]:
        result = self.session.result
        return {
            "title": f"{result.folder.name if result.folder else 'Objects'} - intrinsic-gs-ns",
            "place": _PLACE if embedded else None,
            "moves": self._time is not None,
            "granularities": (FINEST, COARSEST),
            "choices": {"colour": list(TINTS), "kind": KINDS, "scope": SCOPES, "format": list(FORMATS)},
        }

    def close(self) -> None:
        """Finish the actions that have arrived and the exports, and bring the result's files up to date."""
        self._pages.close()
        self._inbox.put(None)
        self._worker.join()
        with self._lock:
            self._is_open = False
            self._markers.hide()
        self._painter.shutdown(cancel_futures=True)
        self._exporter.shutdown()
        self.session.close()

    def act(self, action: Callable[[], str | None]) -> None:
        """Change the session between the pages' actions, and show the message that `action` returns."""
        with self._lock:
            if self._is_open:
                self._attempt(action)
                self._attempt(self._redraw)

    def look_from_start(self, client: viser.ClientHandle) -> None:
        with self._lock:
            if (up := self.session.result.up.tolist()) != self._start[0]:
                self._start = up, overview(self.session)
            self.display.placement.aim(client, self._start[1])

    # The stream

    def _work(self) -> None:
        while True:
            try:
                arrivals = [self._inbox.get(timeout=_SYNC_SECONDS)]
            except queue.Empty:
                self.act(self.session.sync)
                continue
            while not self._inbox.empty():
                arrivals.append(self._inbox.get())
            self.act(partial(self._carry_out, [(at[0], at[1]) for at in arrivals if at and at[1]]))
            if None in arrivals:
                return

    def _carry_out(self, actions: list[tuple[Page, Action]]) -> None:
        for (page, action), following in itertools.zip_longest(actions, actions[1:]):
            kind = action["kind"]
            if not (kind in _SETTINGS and following and (following[0], following[1]["kind"]) == (page, kind)):
                if kind not in _QUIET:
                    self._message = {"message": "", "tone": "news"}
                self._attempt(partial(self.perform, page, action))
            page.done = action["number"]

    def _attempt(self, action: Callable[[], str | None]) -> None:
        try:
            if message := action():
                self._message = {"message": message, "tone": "news"}
        except Exception as error:  # the actions behind this one must still get their turn
            is_foreseen = isinstance(error, InputError | OSError)
            if not is_foreseen:
                _log.exception("an action of the viewer failed")
            text = printable(error) if is_foreseen else f"That failed: {error!r}"
            self._message = {"message": text[:1].upper() + text[1:], "tone": "refusal"}

    def later[Output](
        self,
        job: Callable[[], Output],
        then: Callable[[Output], str | None],
        on: ThreadPoolExecutor | None = None,
    ) -> None:
        """Run a slow job beside the stream, and then act on its output. Without `on`, exiting abandons it."""

        def run() -> None:
            try:
                output = job()
            except Exception as error:
                self.act(partial(_raise, error))
            else:
                self.act(lambda: then(output))

        if on is None:
            threading.Thread(target=run, daemon=True).start()
        else:
            on.submit(run)

    # Actions

    def perform(self, page: Page, action: Action) -> str | None:
        """Carry out one action of `page/controls.js`, and say what it did."""
        session, placement = self.session, self.display.placement
        match action:
            case {"kind": kind} if kind in _PLAIN_ACTIONS:
                return _PLAIN_ACTIONS[kind](session)
            case {"kind": "click", "tool": tool, "x": x, "y": y, "view": view, "time": time}:
                click(session, self._gaussians(time), placement.camera_of(view), tool, x, y)
                if (row := session.selection.anchor) is not None:
                    self._clicked = {"label": int(session.result.labels[row]), "number": action["number"]}
            case {"kind": "box", "tool": tool, "corners": corners, "view": view, "time": time}:
                return drag(session, self._gaussians(time), placement.camera_of(view), tool, corners)
            case {"kind": "choose", "key": str(key), "extend": bool(extend)}:
                if self._entries().label_of(key) is None:
                    session.clear_selection()  # or the next action would hit the old selection
                session.select_label(self._entries().require(key), extend=extend)
            case {"kind": "toggle", "key": str(key)}:
                session.toggle(self._entries().require(key))
            case {"kind": "rename", "name": str(name)}:
                return session.rename(name)
            case {"kind": "kind", "value": str(value)}:
                return session.set_kind(value)
            case {"kind": "granularity", "value": int(value) | float(value)}:
                session.set_granularity(value)
            case {"kind": "time", "value": int(value) | float(value), "playing": bool(playing)}:
                self._time, self._playing = float(np.clip(value, 0, 1)), playing
            case {"kind": "colour", "value": str(value)} if value in TINTS:
                self._colour = value
            case {"kind": "fill", "value": bool(value)}:
                self._fills = value
                if value and session.shown.sum() == session.result.scene.gaussians.usable.sum():
                    return "Hide or delete an object, and the hole that it leaves is filled."
            case {"kind": "search", "value": str(text)}:
                self._searches[page] = Search(text)
            case {"kind": "find"}:
                return self._find_by_looks(page)
            case {"kind": "thumbnails", "keys": list(keys)}:
                draw = partial(self._entries().thumbnails, keys)
                self.later(draw, lambda images: self._pages.send(page, {"thumbnails": images}), self._painter)
            case {"kind": "focus", "view": view}:
                self._focus(page.client, view)
            case {"kind": "flip" | "turn" | "level" | "reset up" as kind, "view": view}:
                return self._correct_up(kind, view)
            case {"kind": "segment"}:
                return self._segment_again()
            case {"kind": "download" | "save" as kind, "scope": scope, "format": format, "exact": exact}:
                export = Export.of(session, scope, format, time=self._time, exact=exact, fill=self._fills)
                job = export.save if kind == "save" else partial(export.download, page.client)
                self.later(job, str, self._exporter)
                return f"Writing {export.name}..."
            case _:
                raise InputError("This page is older than the viewer. Reload it.")
        return None

    def _focus(self, client: viser.ClientHandle, view: dict[str, Any]) -> None:
        placement, rows = self.display.placement, np.flatnonzero(self.session.selection.mask)
        if not len(rows):
            return self.look_from_start(client)
        chosen = self._gaussians(self._time).diffuse().take(rows)
        placement.aim(client, close_up(chosen, placement.camera_of(view), self.session.result.up))

    def _correct_up(self, kind: str, view: dict[str, Any]) -> str:
        session, camera = self.session, self.display.placement.camera_of(view)
        if kind == "level":
            surface = self._gaussians(self._time).diffuse().take(np.flatnonzero(session.selected))
            return session.set_up(surface_normal(surface, camera))
        up = session.result.up
        return session.set_up({"flip": -up, "turn": quarter_turned(up, camera)}.get(kind))

    def _segment_again(self) -> str:
        def run(result: Result) -> Result:
            try:
                return segment_again(result)
            finally:
                self._is_segmenting = False

        if not self._is_segmenting:
            self._is_segmenting = True
            self.later(partial(run, self.session.result), self.session.take_run)
        return "Segmenting..."

    def _find_by_looks(self, page: Page) -> str | None:
        listing, text = self._entries(), self._searches[page].text
        if not text.strip():
            return None

        def list_matches(matches: list[models.Match]) -> str:
            self._words = "ready"
            if self._searches[page].text == text:
                self._searches[page] = Search(text, tuple(listing.entry(match.id).key for match in matches))
            return f'By a model\'s judgement, {len(matches)} of the objects look like "{text}".'

        def tell_stage(stage: str) -> None:
            self.act(lambda: f'Looking for "{text}": {stage}...')

        self.later(partial(models.find, listing.result, text, on_stage=tell_stage), list_matches)
        return f'Looking for "{text}"...'

    def _entries(self) -> Listing:
        if self._listing.result is not self.session.result:
            self._listing = Listing(self.session)
        return self._listing

    def _gaussians(self, time: float | None) -> Gaussians:
        if self._posed[0] != time:
            self._posed = time, self.session.result.scene.at(time)
        return self._posed[1]

    # Drawing

    def _redraw(self) -> None:
        session = self.session
        fill = self._filler.fill(self._time) if self._fills else None
        # A session replaces what it changes, so identities tell whether the picture is still right.
        drawn = (
            session.result,
            session.hidden,
            session.selection,
            fill,
            self._colour,
            self._time,
            self._playing,
        )
        if not self._drawn or any(now is not before for now, before in zip(drawn, self._drawn, strict=True)):
            self._drawn = drawn
            self._draw(fill)
        selected = self._state["selected"]
        for page in self._pages.connected():
            search = self._searches[page]
            listed = self._entries().listed(search, selected)
            labels = [entry.label for entry in listed["entries"]]
            own = {
                "hidden": {label: int(self._hidden[label]) for label in labels if self._hidden[label]},
                "selected": {label: selected[label] for label in labels if label in selected},
                "words": self._words if search.text.strip() else None,
                "clicked": self._clicked,
                "fill": self._fills,
                "done": page.done,
            }
            self._pages.tell(page, self._state | listed | self._message | own)

    def _draw(self, fill: Fill | None) -> None:
        session, result, selected = self.session, self.session.result, self.session.selected
        up, tint = result.up.tolist(), TINTS[self._colour]
        picture = self.display.show(
            Look(result, session.shown, selected, tint, self._time, self._playing, fill)
        )
        if not selected.any():
            self._marked = ()
            self._markers.hide()
        elif self._marked != (marked := (session.selection, int(selected.sum()), self._time, up)):
            self._marked = marked
            self._markers.draw(
                self._gaussians(self._time).means, selected, session.selection.marks, result.up
            )
        if self._state.get("up", up) != up:
            for client in self.server.get_clients().values():
                self.look_from_start(client)
        counts = session.count_by_label(selected)
        counted = {label: int(counts[label]) for label in np.flatnonzero(counts).tolist()}
        kinds = {entry.kind for entry in session.selected_objects}
        self._hidden = session.count_by_label(session.hidden & session.present)
        self._state = picture | {
            "selected": counted,
            "status": self._entries().status(counted),
            "name": session.selected_name,
            "kind": kinds.pop() if len(kinds) == 1 else "",
            "granularity": result.granularity,
            "time": self._time,
            "colour": self._colour,
            "up": up,
            "turned": not np.allclose(up, result.grouping.up),
        }
        self.server.flush()


def _raise(error: Exception) -> None:
    raise error
