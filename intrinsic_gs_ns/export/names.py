"""File names made from users' text."""

import re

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
