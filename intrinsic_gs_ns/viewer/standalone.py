"""The viewer that draws splats in the browser."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress

import viser

from ..editing import Session
from ..result import Result
from .network import LOOPBACK, free_port, start_guarded
from .panel import Panel
from .splats import BrowserSplats

DEFAULT_PORT = 8080


@contextmanager
def running(result: Result, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> Iterator[Panel]:
    """Show a result for the length of a block. The panel holds the `server` and the `session`."""
    session, port = Session(result), free_port(host, port)
    server = start_guarded(
        host, lambda: viser.ViserServer(host=host, port=port, verbose=False), lambda same: same
    )
    try:
        server.gui.configure_theme(dark_mode=True, show_logo=False)
        with closing(Panel(server, session, BrowserSplats(server, session.result), colour="Blend")) as panel:
            server.on_client_connect(panel.look_from_start)
            yield panel
    finally:
        server.stop()


def serve(result: Result, *, host: str = LOOPBACK, port: int = DEFAULT_PORT) -> None:
    """Show a result until interrupted. If the port is taken, the next free one is used."""
    serve_with(running, result, host, port)


def serve_with(
    viewer: Callable[..., AbstractContextManager[Panel]], result: Result, host: str, port: int
) -> None:
    with viewer(result, host=host, port=port), suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)  # on Windows, Ctrl+C interrupts a sleep but not a wait
