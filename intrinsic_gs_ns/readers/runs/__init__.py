"""What trainers leave behind: Gaussians, with the settings and the dataset that belong to them."""

from pathlib import Path
from typing import NamedTuple

from ...files.faults import FileError


class Request(NamedTuple):
    """What the user asked for, besides the path."""

    data: Path | None = None
    without_motion: bool = False


def unread_motion(path: Path, cause: str) -> FileError:
    """The error for a 4D model whose motion cannot be used."""
    return FileError(
        path,
        f"{cause}. Without its motion, a 4D model's Gaussians may match no moment: "
        "to go on with them as they are, give --without-motion",
    )
