"""Header comments: what they say of a scene, and which of them an export may repeat."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..errors import printable
from ..scene import Gaussians, Scene
from ..scene.rotations import unit

USUAL_UP = np.array([0.0, -1.0, 0.0])
"""Where COLMAP puts up when the photographs are upright, and what splat viewers assume."""
POSED = "One moment of a 4D scene"
"""Tells our exports from a 4D model's canonical Gaussians, whose extra properties they share."""

# Brush's tag, which splat-transform writes too, and Postshot's.
_MODE = re.compile(r"splatrendermode:\s*(default|mip|2dgs)|postshot\.anti_aliasing=([01])", re.IGNORECASE)
_AXIS = re.compile(r"vertical axis:\s*(.*)", re.IGNORECASE)
# Brush's "y" is COLMAP's, which points down. nerfstudio's "z" points up.
_NAMED_UPS = {"x": np.eye(3)[0], "y": USUAL_UP, "z": np.eye(3)[2]}
_DEGREE = re.compile(r"(SH degree:\s*)\d+", re.IGNORECASE)
_ABOUT_THE_FRAME = re.compile(
    r"axis|\bup\b|offset|origin\b|shift|scale|\bunits?\b|epsg|crs|utm|wgs|geo|coord|matrix|rotat|translat"
    r"|bound|bbox|\b(min|max)_?[xyz]|latitude|longitude|altitude|nerf?studio",
    re.IGNORECASE,
)


def with_comments(scene: Scene, comments: Iterable[str]) -> Scene:
    """The scene with these comments, and with the rules and the up that they state. The last one counts."""
    comments = tuple(printable(str(comment)).strip() for comment in comments)
    rules, up = scene.rules, USUAL_UP if scene.up_hint is None else scene.up_hint
    for comment in comments:
        if mode := _MODE.fullmatch(comment):
            name = (mode[1] or mode[2]).lower()
            rules = replace(rules, antialiased=name in ("mip", "1"), discs=rules.discs or name == "2dgs")
        elif (axis := _AXIS.fullmatch(comment)) and (stated := _stated_up(axis[1].lower())) is not None:
            up = stated
    gaussians = scene.gaussians.as_discs() if rules.discs else scene.gaussians
    return replace(scene, gaussians=gaussians, rules=rules, up_hint=up, comments=comments)


def _stated_up(text: str) -> np.ndarray | None:
    numbers = re.findall(r"-?\d*\.?\d+(?:e[-+]?\d+)?", text)
    if len(numbers) == 3:
        vector = np.array(numbers, float)
        return unit(vector) if 0 < np.abs(vector).max() < 1e100 else None
    return -np.eye(3)["xyz".index(text[1])] if text in ("-x", "-y", "-z") else _NAMED_UPS.get(text)


def still_true(
    scene: Scene, changed: Gaussians | None, *, moved: bool = False, up: np.ndarray | None = None
) -> list[str]:
    """The comments for an export. `moved` says that its frame is another, in which `up` may be known."""
    degree = math.isqrt((scene.gaussians if changed is None else changed).sh_rest.shape[1] + 1) - 1
    comments = [
        _DEGREE.sub(rf"\g<1>{degree}", comment)
        for comment in scene.comments
        if not (moved and _ABOUT_THE_FRAME.search(comment))
        and not (up is not None and _AXIS.fullmatch(comment))
    ]
    if up is not None:
        names = [name for name, named in _NAMED_UPS.items() if np.allclose(named, up)]
        comments.append("Vertical axis: " + (names[0] if names else " ".join(f"{x + 0:g}" for x in up)))
    if scene.motion is not None and changed is not None and POSED not in comments:
        comments.append(POSED)
    if (scene.rules.discs or scene.rules.antialiased) and not any(map(_MODE.fullmatch, comments)):
        comments.append(f"SplatRenderMode: {'2dgs' if scene.rules.discs else 'mip'}")
    return comments


def without_tags(comments: Iterable[str]) -> list[str]:
    """For a format that has a field of its own for the render mode."""
    return [comment for comment in comments if not _MODE.fullmatch(comment)]
