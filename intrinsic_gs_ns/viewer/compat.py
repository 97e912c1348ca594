"""What differs between viser 0.2.7, which nerfstudio pins, and viser 1; and what viser keeps private."""

import itertools
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
import viser
from viser import _client_autobuild, _messages

OLD_VISER = not hasattr(viser.SceneApi, "add_gaussian_splats")
_UPPER = [0, 1, 2, 4, 5, 8]
_node_numbers = itertools.count()


def pack_shapes(covariances: np.ndarray) -> np.ndarray:
    """(N, 3, 3) covariances as the (N, 3) uint32 that the client's shader reads."""
    if OLD_VISER:
        # Rounding leaves flat Gaussians slightly indefinite.
        slack = 1e-6 * np.einsum("nii->n", covariances)[:, None, None] + 1e-12
        covariances = np.linalg.cholesky(covariances + slack * np.eye(3)).transpose(0, 2, 1)
    return np.ascontiguousarray(covariances.reshape(-1, 9)[:, _UPPER], np.float16).view(np.uint32)


def send_splats(server: viser.ViserServer, buffer: np.ndarray, handle: Any | None) -> Any:
    """Put (N, 8) uint32 packed splats in a new node, or in place of a node's own. Returns the handle to use.

    viser's own packing is too slow to repeat at every click.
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


def add_buttons(server: viser.ViserServer, label: str, names: list[str], hint: str | None) -> Any:
    group = server.gui.add_button_group(label, names, hint=hint)
    group._impl.is_button = True  # or viser 0.2.7 ignores a press of the button that was pressed last
    return group


def shipped_client() -> AbstractContextManager[Any]:
    """After a slow install, file times make viser 0.2.7 download Node to rebuild a client that it has."""
    if (_client_autobuild.build_dir / "index.html").exists():
        return patch.object(_client_autobuild, "ensure_client_is_built")
    return nullcontext()


def dock_panel(server: viser.ViserServer, **theme: Any) -> None:
    """Set the theme, with the panel beside the scene and not over it."""
    if hasattr(server.gui, "main_panel"):
        server.gui.configure_theme(**theme)
        server.gui.main_panel.dock_right()
    else:
        server.gui.configure_theme(control_layout="collapsible", **theme)


def run_script(server: viser.ViserServer, source: str) -> None:
    """Run JavaScript in every page, now and when one opens."""
    server._websock_server.queue_message(_messages.RunJavascriptMessage(source=source))


def send_download(client: viser.ClientHandle, name: str, content: bytes) -> None:
    options: dict[str, Any] = {} if OLD_VISER else {"save_immediately": True}
    client.send_file_download(name, content, **options)


def disable_sharing(server: viser.ViserServer) -> None:
    """Sharing opens a public tunnel. `page.css` hides its button, as doing so by theme crashes 0.2.7."""
    server._websock_server.unregister_handler(_messages.ShareUrlRequest)
