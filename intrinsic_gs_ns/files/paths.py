"""Paths as users give them."""

import os
from pathlib import Path


def absolute(path: str | os.PathLike[str]) -> Path:
    """With `~` and `..` worked out. Links are kept where they can be: a run's layout lies in their names."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's refuses a file named "~old.ply")
    return path.resolve() if ".." in path.parts else path.absolute()
