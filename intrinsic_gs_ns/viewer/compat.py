"""What viser keeps private, and what differs between 0.2.7, which nerfstudio pins, and viser 1.

`page/compat.js` is the page's half. pyproject.toml admits only the releases that both are tested on.
"""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from typing import Any

import numpy as np
import viser
from viser import _client_autobuild, _messages
from viser.infra import _infra

OLD_VISER = not hasattr(viser.SceneApi, "add_gaussian_splats")
_UPPER = [0, 1, 2, 4, 5, 8]
_node_numbers = itertools.count()
_starting = threading.Lock()

Refusal = Callable[[str, Any], str | None]
"""Takes a request's path and headers, and gives the text to refuse it with, if any."""


# Starting a server


@contextmanager
def screening_requests(refusal: Refusal, headers: dict[str, str]) -> Iterator[None]:
    """Screen the requests of the servers that start within this block, and add headers to their answers.

    viser has no hook for either, so for a moment this wraps the function that it starts its listener with.
    """
    websockets: Any = _infra.websockets
    module, screen = (websockets.server, _screen_old) if OLD_VISER else (websockets.asyncio.server, _screen)

    def serve(*args: Any, process_request: Callable[..., Any], **options: Any) -> Any:
        options["compression"] = None  # splats hardly compress, and trying takes seconds
        return plain_serve(*args, process_request=screen(process_request, refusal, headers), **options)

    with _starting, ExitStack() as undo:
        plain_serve = _replace(undo, module, "serve", serve)
        # After a slow install, file times make viser download Node to rebuild a client that it has.
        if (_client_autobuild.build_dir / "index.html").exists():
            _replace(undo, _client_autobuild, "ensure_client_is_built", lambda: None)
        yield


def _replace(undo: ExitStack, owner: Any, name: str, value: Any) -> Any:
    original = getattr(owner, name)
    undo.callback(setattr, owner, name, original)
    setattr(owner, name, value)
    return original


def _screen(answer: Callable[..., Any], refusal: Refusal, added: dict[str, str]) -> Callable[..., Any]:
    def screened(connection: Any, request: Any) -> Any:
        if text := refusal(request.path, request.headers):
            return connection.respond(HTTPStatus.FORBIDDEN, text)
        if response := answer(connection, request):
            response.headers.update(added)
        return response

    return screened


def _screen_old(answer: Callable[..., Any], refusal: Refusal, added: dict[str, str]) -> Callable[..., Any]:
    async def screened(path: str, headers: Any) -> Any:
        if text := refusal(path, headers):
            return HTTPStatus.FORBIDDEN, {}, text.encode()
        if (response := await answer(path, {"Upgrade": headers.get("Upgrade")})) is None:
            return None
        status, fields, body = response
        # This client fades the whole scene in again after any change to any splat.
        return status, fields | added, body.replace(b"transitionInState:0", b"transitionInState:1")

    return screened


def disable_sharing(server: viser.ViserServer) -> None:
    """Sharing opens a public tunnel. `panel.css` hides its button, as doing so by theme crashes 0.2.7."""
    server._websock_server.unregister_handler(_messages.ShareUrlRequest)


# Talking to pages


def listen(server: viser.ViserServer, token: str, on_text: Callable[[int, str], None]) -> dict[str, str]:
    """Hear, with the client's id, what pages send in the envelope that this returns.

    It is the update of a widget that does not exist, which viser itself ignores.
    """
    field = "id" if OLD_VISER else "uuid"

    def on_update(client_id: int, message: Any) -> None:
        if getattr(message, field) == token:
            on_text(client_id, message.updates["text"])

    server._websock_server.register_handler(_messages.GuiUpdateMessage, on_update)
    return {"type": "GuiUpdateMessage", field: token}


def run_script(client: viser.ClientHandle, source: str) -> None:
    client._websock_connection.queue_message(_messages.RunJavascriptMessage(source=source))


def send_download(client: viser.ClientHandle, name: str, content: bytes) -> None:
    options: dict[str, Any] = {} if OLD_VISER else {"save_immediately": True}
    client.send_file_download(name, content, **options)


# Splats


def pack_shapes(covariances: np.ndarray) -> np.ndarray:
    """(N, 3, 3) covariances as the (N, 3) uint32 that the client's shader reads."""
    if OLD_VISER:
        # Rounding leaves flat Gaussians slightly indefinite.
        slack = 1e-6 * np.einsum("nii->n", covariances)[:, None, None] + 1e-12
        covariances = np.linalg.cholesky(covariances + slack * np.eye(3)).transpose(0, 2, 1)
    return np.ascontiguousarray(covariances.reshape(-1, 9)[:, _UPPER], np.float16).view(np.uint32)


def send_splats(server: viser.ViserServer, buffer: np.ndarray, handle: Any | None = None) -> Any:
    """Put (N, 8) uint32 packed splats in a new node, or in place of a node's own. Returns the handle to use.

    viser's own packing is too slow to repeat at every time step.
    """
    name = f"/splats/{next(_node_numbers)}"
    if OLD_VISER:  # its client never reads a node's splats a second time
        old: Any = _messages
        server._websock_server.queue_message(old.GaussianSplatsMessage(name=name, buffer=buffer))
        make: Any = viser.GaussianSplatHandle._make
        replacement = make(server.scene, name, (1.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0), True)
        if handle is not None:
            remove_splats(server, handle)
        return replacement
    if handle is None:
        zeros = np.zeros((1, 3))
        handle = server.scene.add_gaussian_splats(
            name, centers=zeros, covariances=np.eye(3)[None], rgbs=zeros, opacities=zeros[:, :1]
        )
    handle.buffer = buffer
    return handle


def remove_splats(server: viser.ViserServer, handle: Any) -> None:
    handle.remove()
    if OLD_VISER:  # it would keep the node's messages for good, and send them to every new page
        name, backlog = handle._impl.name, server._websock_server._broadcast_buffer
        server.scene._handle_from_node_name.pop(name)
        with backlog.buffer_lock:
            for kind in ("GaussianSplats", "SetOrientation", "SetPosition", "SetSceneNodeVisibility"):
                backlog.message_from_id.pop(
                    backlog.id_from_redundancy_key.pop(f"{kind}Message_{name}", -1), None
                )
