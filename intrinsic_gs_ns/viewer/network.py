"""Keeping a viser server private: on one address, closed to other sites, and calling no third party."""

from __future__ import annotations

import errno
import importlib
import ipaddress
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from ..errors import InputError
from .compat import OLD_VISER, shipped_client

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


@contextmanager
def guarded(host: str) -> Iterator[None]:
    """Guard the viser servers that start within this block.

    viser answers any web page that connects to it, and has no hook for refusing one, so for a moment this
    wraps the function that it starts its listener with.
    """
    module: Any = importlib.import_module("websockets.server" if OLD_VISER else "websockets.asyncio.server")
    guard = _guard_old if OLD_VISER else _guard
    serve = module.serve

    def guarded_serve(*args: Any, process_request: Callable[..., Any], **options: Any) -> Any:
        # Splats hardly compress, and trying takes seconds.
        return serve(*args, process_request=guard(process_request, host), **options | {"compression": None})

    with patch.object(module, "serve", guarded_serve), shipped_client():
        yield


def _guard(answer: Callable[..., Any], host: str) -> Callable[..., Any]:
    def guarded_answer(connection: Any, request: Any) -> Any:
        if not _is_welcome(request.path, request.headers, host):
            return connection.respond(HTTPStatus.FORBIDDEN, _REFUSAL)
        if response := answer(connection, request):
            response.headers["Content-Security-Policy"] = _POLICY
        return response

    return guarded_answer


def _guard_old(answer: Callable[..., Any], host: str) -> Callable[..., Any]:
    async def guarded_answer(path: str, headers: Any) -> Any:
        if not _is_welcome(path, headers, host):
            return HTTPStatus.FORBIDDEN, {}, _REFUSAL.encode()
        if (response := await answer(path, {"Upgrade": headers.get("Upgrade")})) is None:
            return None
        status, fields, body = response
        # This client fades the whole scene in again after any change to any splat.
        body = body.replace(b"transitionInState:0", b"transitionInState:1")
        return status, fields | {"Content-Security-Policy": _POLICY}, body

    return guarded_answer


def _is_welcome(path: str, headers: Any, host: str) -> bool:
    asked_for = headers.get("Host", "")
    from_own_page = urlsplit(headers.get("Origin", f"//{asked_for}")).netloc == asked_for
    # Another site can point a name of its own at this machine, and so pass for the viewer's page.
    by_own_name = not is_loopback(host) or is_loopback(urlsplit(f"//{asked_for}").hostname or "")
    # viser 0.2.7 serves whatever file a path leads to.
    stays_in_client = not any(escape in path.partition("?")[0] for escape in ("..", "\\", ":"))
    return from_own_page and by_own_name and stays_in_client


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
