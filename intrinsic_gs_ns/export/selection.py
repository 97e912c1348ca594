"""Which rows a user asked for, and their Gaussians at a time."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..options import Only, check_choice
from ..result import Result
from ..result.choice import Objects
from ..scene import Gaussians, Scene


class Piece(NamedTuple):
    rows: np.ndarray
    """(M,) the input row of each Gaussian."""
    gaussians: Gaussians
    is_new: np.ndarray | None = None
    """(M,) bool, where holes were to be filled."""


@dataclass(frozen=True, eq=False)
class Selected:
    result: Result
    """In which a subject is one object."""
    mask: np.ndarray
    """(N,) bool."""
    ids: list[int]
    """The objects that were asked for one by one, and are in the mask."""
    is_scene: bool
    """The whole scene or the rest of it, and not things lifted out of it."""
    fills: bool

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    def at(self, time: float | None, rows: np.ndarray | None = None, device: str = "cpu") -> Piece:
        """All the rows, with the holes filled if that was asked for, or just some of them."""
        scene = self.result.scene
        if self.fills and rows is None:
            from .fill import fill_holes

            fill = fill_holes(self.result, ~self.mask, time)
            for note in fill.notes:
                warnings.warn(note, stacklevel=1)
            sources, gaussians = fill.applied(scene, self.rows, time)
            return Piece(sources, gaussians, np.arange(len(sources)) >= len(sources) - len(fill.sources))
        rows = self.rows if rows is None else rows
        if len(rows) == len(self.mask):
            return Piece(rows, scene.at(time, device=device))
        # The scene keeps its whole middle pose.
        return Piece(rows, scene.at().take(rows) if time is None else scene.at(time, rows, device=device))


def select(
    result: Result, objects: Objects, *, only: Only | None, invert: bool, exact: bool, fill: bool
) -> Selected:
    """Some objects, a sort of object, or all the rest. Deleted rows are never part of it."""
    ids = result.find(objects)
    if only is not None:
        check_choice("only", only, Only)
    if only in ("moving", "static") and result.scene.motion is None:
        raise InputError(f"the scene is not 4D, so only={only} has no meaning")
    if invert and not ids and only is None:
        raise InputError("invert leaves out a selection, so it needs objects or only")
    if only == "subject":
        if ids:
            raise InputError("the subject is found in the whole scene, so it takes no list of objects")
        from .subject import with_subject

        result, ids = with_subject(result)
    wanted = np.full(result.labels.max(initial=0) + 1, not ids)
    wanted[ids] = True
    if only not in (None, "subject"):
        sorts = {entry.id: (entry.kind, "moving" if entry.moving else "static") for entry in result.objects}
        # Unassigned rows count as static, so that the moving and static parts make up the scene.
        sorts[0] = ("", "static")
        wanted[[label for label, sort in sorts.items() if str(only).removesuffix("s") not in sort]] = False
    mask = (wanted ^ invert)[result.labels] & ~result.edited.deleted
    is_scene = invert or (not ids and only in (None, "static", "background"))
    if not (is_scene or exact):
        mask &= ~result.haze(np.flatnonzero(wanted).tolist())
    if not mask.any():
        raise InputError("the selection holds no Gaussians")
    if fill and (not is_scene or mask.all()):
        raise InputError("fill closes the holes that removed objects leave, so it needs invert or a deletion")
    return Selected(result, mask, [] if invert else [label for label in ids if wanted[label]], is_scene, fill)


def check_time(scene: Scene, time: float | None) -> None:
    if time is not None and scene.motion is None:
        raise InputError("the scene is not 4D, so it has no time to choose")
    if time is not None and not 0 <= time <= 1:
        raise InputError(f"time must be from 0 to 1, not {time:g}")
