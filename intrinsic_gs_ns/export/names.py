"""File names made from users' text, and names that are still free."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..files.paths import absolute
from ..result import SceneObject
from ..result.saving import object_stem

_LONGEST = 40


def safe_name(text: str) -> str:
    """Only letters, digits and dashes, so that it names no other folder on any system."""
    return "-".join(re.findall(r"\w+", text))[:_LONGEST]


def named_stem(entry: SceneObject) -> str:
    """The object's number, and the name that the user gave it."""
    name = "" if entry.name == f"{entry.kind} {entry.id}" else safe_name(entry.name)
    return f"{object_stem(entry.id)}-{name}".rstrip("-")


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then the same with -2, -3 and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.stem}-{number}{path.suffix}")


def unused(path: Path) -> Path:
    return next(option for option in numbered(absolute(path)) if not os.path.lexists(option))
