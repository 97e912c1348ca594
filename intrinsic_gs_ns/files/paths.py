"""Paths as users give them, and as files record them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

GROUPING = "grouping.npz"
"""The file by which a result folder is known."""


def absolute(path: str | os.PathLike[str]) -> Path:
    """With `~` and `..` worked out. Links are kept where they can be: a run's layout lies in their names."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's refuses a file named "~old.ply")
    return path.resolve() if ".." in path.parts else path.absolute()


def listed_path(text: str) -> Path:
    """A path that a file records, which may have been written on Windows."""
    path = PureWindowsPath(text)
    # Even looking for a network share would contact its host.
    return Path(*path.parts[1:]) if path.drive.startswith("\\\\") else Path(path.as_posix())


def listed_file(folder: Path, text: str) -> Path:
    """The file that a list in `folder` names. Of another machine's path, the longest end that is there."""
    path = listed_path(text)
    if not PureWindowsPath(text).anchor:
        return folder / path
    ends = (folder.joinpath(*path.parts[start:]) for start in range(len(path.parts)))
    return next(filter(os.path.isfile, ends), folder / path.name)


def latest(paths: Iterable[Path], pattern: re.Pattern[str]) -> Path | None:
    """Of the paths whose names match, the one with the highest number in the pattern's first group."""
    steps = [(int(match[1]), path) for path in paths if (match := pattern.fullmatch(path.name))]
    return max(steps)[1] if steps else None
