"""The viewer that draws splats in the browser."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import viser

from ..editing import Session
from ..result import Result
from .compat import disable_sharing, dock_panel
from .network import LOOPBACK, free_port, guarded
from .panel import Panel
from .splats import BrowserSplats

DEFAULT_PORT = 8080


def serve(result: Result, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> None:
    """Show a result until interrupted. If the port is taken, the next free one is used."""
    with running(result, host=host, port=port):
        wait_for_interrupt()


@contextmanager
def running(result: Result, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> Iterator[Panel]:
    """Show a result for the length of a block. The panel holds the `server` and the `session`."""
    session = Session(result)
    with guarded(host):
        server = viser.ViserServer(host=host, port=free_port(host, port), label="Objects", verbose=False)
    try:
        disable_sharing(server)
        dock_panel(
            server, control_width="large", dark_mode=True, show_logo=False, brand_color=(110, 160, 230)
        )
        panel = Panel(server, session, BrowserSplats(server, result), colour="Blend")
        server.on_client_connect(panel.look_from_start)
        try:
            yield panel
        finally:
            panel.close()
    finally:
        server.stop()


def wait_for_interrupt() -> None:
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)  # on Windows, Ctrl+C interrupts a sleep but not a wait
