"""Files that hold Gaussians, and no cameras. A new format is one module and one entry in `FORMATS`."""

from pathlib import Path
from typing import Protocol

from ...scene import Scene
from ..files.faults import reading
from . import ply


class SplatFormat(Protocol):
    def matches(self, path: Path) -> bool: ...

    def read(self, path: Path) -> Scene: ...


FORMATS: tuple[SplatFormat, ...] = (ply,)


def read_splat_file(path: Path) -> Scene | None:
    """The scene in a file, or None where no format claims it."""
    with reading(path):
        return next((entry.read(path) for entry in FORMATS if entry.matches(path)), None)
