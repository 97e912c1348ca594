"""Checkpoints that are numbered by training step."""

import re
from collections.abc import Iterable
from pathlib import Path


def latest(paths: Iterable[Path], pattern: re.Pattern[str]) -> Path | None:
    """Of the paths whose names match, the one with the highest number in the pattern's first group."""
    steps = [(int(match[1]), path) for path in paths if (match := pattern.fullmatch(path.name))]
    return max(steps)[1] if steps else None
