"""What a click or a dragged box does to a session. Positions are fractions of the camera's image."""

from typing import Literal

import numpy as np

from ..scene import Camera, Gaussians
from .picking import in_rectangle, pick, ray_through
from .session import Session

Tool = Literal["Select", "Add", "Remove"]


def click(session: Session, posed: Gaussians, camera: Camera, tool: Tool, x: float, y: float) -> None:
    # The selected part of an object looks different from the rest of it, so it counts as its own.
    looks = 2 * session.result.labels + session.selected
    row = pick(posed, session.shown, looks, camera.position, ray_through(camera, x, y))
    if tool != "Select":
        if row is not None:
            session.mark(row, belongs=tool == "Add")
    elif row is None:
        session.clear_selection()
    else:
        session.select(row)


def drag(
    session: Session, posed: Gaussians, camera: Camera, tool: Tool, corners: tuple[float, float, float, float]
) -> str | None:
    """Returns what the edit did, if it made one."""
    near = session.selected if tool == "Add" else np.zeros_like(session.hidden)
    boxed = session.shown & in_rectangle(posed.means, camera, corners, near)
    if tool == "Remove":
        return session.remove_rows(boxed)
    if session.selected.any():
        return session.add_rows(boxed)
    session.select_rows(boxed)
    return None
