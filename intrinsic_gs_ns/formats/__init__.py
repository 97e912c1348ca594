"""Files that hold Gaussians, and no cameras. A new format is one module and one entry in `FORMATS`."""

from pathlib import Path
from typing import Protocol

from ..files.faults import FileError, reading
from ..scene import Scene
from . import compressed_ply, ply, sog, spacetime, splat, spz, trajectory


class SplatFormat(Protocol):
    def matches(self, path: Path) -> bool: ...

    def read(self, path: Path) -> Scene: ...


# The first that matches reads the file, so special kinds of PLY come before the standard one.
FORMATS: tuple[SplatFormat, ...] = (compressed_ply, spacetime, ply, sog, spz, splat, trajectory)
SUFFIXES = (".ply", ".sog", ".spz", ".splat", ".npz")


def read_splat_file(path: Path) -> Scene:
    with reading(path):
        path.stat()  # a missing file is reported as such
        for entry in FORMATS:
            if entry.matches(path):
                return entry.read(path)
    raise FileError(path, f"it is not a splat file ({', '.join(SUFFIXES)}), a checkpoint or a run's config")
