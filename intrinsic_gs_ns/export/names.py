"""File names made from users' text, and names that are still free."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..files.paths import absolute
from ..result import Result
from ..result.layout import object_stem
from ..scene import Scene
from ..scene.scene import MIDDLE_TIME

_LONGEST = 40


def safe_name(text: str) -> str:
    """Only letters, digits and dashes, so that it names no other folder on any system."""
    return "-".join(re.findall(r"\w+", text))[:_LONGEST]


def named_stem(result: Result, label: int) -> str:
    """The object's number, and the name that it was given."""
    name = safe_name(result.object(label).name) if label and result.object(label).named_by else ""
    return f"{object_stem(label)}-{name}".rstrip("-")


def timed_stem(stem: str, scene: Scene, time: float | None) -> str:
    """A 4D scene's files hold their time, as in `only-3-t0_25`."""
    if scene.motion is None:
        return stem
    return f"{stem}-t{round(MIDDLE_TIME if time is None else time, 4):g}".replace(".", "_")


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then the same with -2, -3 and so on before its suffixes."""
    yield path
    stem, dot, suffixes = path.name.partition(".")
    for number in itertools.count(2):
        yield path.with_name(f"{stem}-{number}{dot}{suffixes}")


def unused(path: Path) -> Path:
    return next(option for option in numbered(absolute(path)) if not os.path.lexists(option))
