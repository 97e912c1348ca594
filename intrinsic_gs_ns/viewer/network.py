"""Keeping a viser server private: on one address, closed to other sites, and calling no third party."""

import errno
import http.client
import ipaddress
import socket
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import viser

from ..errors import InputError
from . import compat

LOOPBACK = "127.0.0.1"
_PORTS_TRIED = 100
# The page may call only its own server. This stops viser 0.2.7's analytics tag and nerfstudio's logo.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_REFUSAL = "Open the viewer at the address that it printed.\n"


def free_port(host: str, port: int) -> int:
    """The first free port from `port` on, or any free one for 0. Only `host` is ever bound."""
    for candidate in range(port, port + _PORTS_TRIED):
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            with socket.create_server((host, candidate), family=family) as probe:
                return int(probe.getsockname()[1])
        except (OSError, OverflowError, TypeError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(f"cannot listen on {host}, port {candidate}: {error}") from error
    raise InputError(f"ports {port} to {candidate} of {host} are in use: choose another with --port")


def start_guarded[Started](
    host: str, start: Callable[[], Started], server_of: Callable[[Started], viser.ViserServer]
) -> Started:
    """Start something whose server answers only its own page, and has no share link.

    The guard leans on viser's insides, so it is tried once, and a server that it does not cover is stopped.
    """
    with compat.screening_requests(partial(_refusal, host), {"Content-Security-Policy": _POLICY}):
        started = start()
    server = server_of(started)
    compat.disable_sharing(server)
    if not _refuses_other_sites(host, server.get_port()):
        server.stop()
        raise InputError(
            "this viser would let other web sites into the viewer, so it was stopped: "
            "install intrinsic-gs-ns again, to get a viser that it supports"
        )
    return started


def _refuses_other_sites(host: str, port: int) -> bool:
    own_address = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)

    def is_refused(**headers: str) -> bool:
        with closing(http.client.HTTPConnection(own_address, port, timeout=60)) as connection:
            connection.request("GET", "/no-such-file", headers=headers)
            return connection.getresponse().status == http.client.FORBIDDEN

    # The first also makes viser stop logging a traceback for each connection that a browser leaves unused.
    return not is_refused() and is_refused(Origin="http://other.invalid")


def _refusal(host: str, path: str, headers: Any) -> str | None:
    asked_for = headers.get("Host", "")
    from_own_page = urlsplit(headers.get("Origin", f"//{asked_for}")).netloc == asked_for
    # Another site can point a name of its own at this machine, and so pass for the viewer's page.
    by_own_name = not is_loopback(host) or is_loopback(urlsplit(f"//{asked_for}").hostname or "")
    # viser 0.2.7 serves whatever file a path leads to.
    stays_in_client = not any(escape in path.partition("?")[0] for escape in ("..", "\\", ":"))
    return None if from_own_page and by_own_name and stays_in_client else _REFUSAL


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
