"""The open pages: one ordered stream of actions from each, and what changed back to each."""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

import viser

from . import compat

Action = dict[str, Any]
"""A `kind`, its details, and its `number` in its page's stream."""
_SCRIPTS = ("compat", "stream", "paint", "list", "pointer", "controls")


@dataclass(eq=False)
class Page:
    """One browser tab. It outlives a lost connection, so that no action is then repeated or lost."""

    client: viser.ClientHandle
    received: int = 0
    """The number of the last action that arrived."""
    done: int = 0
    """The number of the last action that was carried out."""
    told: dict[str, Any] = field(default_factory=dict)


class Pages:
    """The server's end of `page/stream.js`. `on_action` gets each action once and in order, and None when a
    page has connected."""

    def __init__(
        self,
        server: viser.ViserServer,
        setup: dict[str, Any],
        on_action: Callable[[Page, Action | None], None],
    ) -> None:
        self._server, self._on_action = server, on_action
        self._pages: dict[str, Page] = {}
        self._lock = threading.Lock()
        self._is_open = True
        self._token = secrets.token_hex(8)
        self._setup = setup | {
            "token": self._token,
            "envelope": compat.listen(server, self._token, self._hear),
        }
        server.on_client_connect(self._greet)

    def connected(self) -> list[Page]:
        clients = self._server.get_clients()
        return [page for page in list(self._pages.values()) if page.client.client_id in clients]

    def tell(self, page: Page, state: dict[str, Any]) -> None:
        """Send the parts of the state that this page does not have yet."""
        told = page.told
        if changes := {
            name: value for name, value in state.items() if name not in told or told[name] != value
        }:
            told.update(changes)
            self.send(page, changes)

    def send(self, page: Page, changes: dict[str, Any]) -> None:
        arguments = json.dumps([self._token, changes], separators=(",", ":"))
        compat.run_script(page.client, f"window.intrinsicGs.receive(...{arguments})")
        with suppress(KeyError):  # the page has just closed
            page.client.flush()

    def close(self) -> None:
        with self._lock:
            self._is_open = False
        for page in self.connected():
            self.send(page, {"closed": True})

    def _greet(self, client: viser.ClientHandle) -> None:
        if self._is_open:
            compat.run_script(client, f"(window.intrinsicGs ??= {_script()}).open({json.dumps(self._setup)})")

    def _hear(self, client_id: int, text: str) -> None:
        """Each text repeats all that is unacknowledged, so texts may be lost, or overtake each other."""
        message, client = json.loads(text), self._server.get_clients().get(client_id)
        with self._lock:
            if client is None or not self._is_open:
                return
            page = self._pages.setdefault(message["page"], Page(client))
            if page.client is not client or not page.told:
                page.client, page.told = client, {}
                self._on_action(page, None)
            for action in message["actions"]:
                if action["number"] == page.received + 1:
                    page.received += 1
                    self._on_action(page, action)


@cache
def _script() -> str:
    """An expression that installs the page's code, and gives the functions that the server calls."""

    def read(name: str) -> str:
        return (resources.files(__package__) / "page" / name).read_text("utf-8")

    texts = f"const HTML = {json.dumps(read('panel.html'))}, CSS = {json.dumps(read('panel.css'))};\n"
    body = f"'use strict';{texts}{''.join(read(f'{name}.js') for name in _SCRIPTS)}return {{open, receive}}"
    # viser 0.2.7 evaluates scripts among its own names, which hide some of the browser's.
    return f"Function({json.dumps(body)})()"
