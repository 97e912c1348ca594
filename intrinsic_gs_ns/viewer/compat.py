"""What differs between viser 0.2.7, which nerfstudio pins, and viser 1; and what viser keeps private."""

from typing import Any

import numpy as np
import viser
from viser import _messages

OLD_VISER = not hasattr(viser.SceneApi, "add_gaussian_splats")
_UPPER = [0, 1, 2, 4, 5, 8]


def pack_shapes(covariances: np.ndarray) -> np.ndarray:
    """(N, 3, 3) covariances as the (N, 3) uint32 that the client's shader reads."""
    if OLD_VISER:
        # Rounding leaves flat Gaussians slightly indefinite.
        slack = 1e-6 * np.einsum("nii->n", covariances)[:, None, None] + 1e-12
        covariances = np.linalg.cholesky(covariances + slack * np.eye(3)).transpose(0, 2, 1)
    return np.ascontiguousarray(covariances.reshape(-1, 9)[:, _UPPER], np.float16).view(np.uint32)


def send_splats(server: viser.ViserServer, name: str, buffer: np.ndarray, handle: Any | None) -> Any:
    """Create or refill a node from (N, 8) uint32 packed splats, and return its handle.

    viser's own packing is too slow to repeat at every click, so a node starts as one clear Gaussian.
    """
    if handle is None:
        add = getattr(server.scene, "_add_gaussian_splats" if OLD_VISER else "add_gaussian_splats")
        zeros = np.zeros((1, 3))
        handle = add(name, centers=zeros, covariances=np.eye(3)[None], rgbs=zeros, opacities=zeros[:, :1])
    if OLD_VISER:
        message: Any = _messages.GaussianSplatsMessage
        server._websock_server.queue_message(message(name=name, buffer=buffer))
    else:
        handle.buffer = buffer
    return handle


def remove_splats(server: viser.ViserServer, name: str, handle: Any) -> None:
    if OLD_VISER:  # it would keep the data, and send it to every new page
        send_splats(server, name, np.zeros((1, 8), np.uint32), handle)
    handle.remove()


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
