"""The `edit` subcommand."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from ..errors import InputError
from .shared import Flag, Objects, Opening, ResultFolder

if TYPE_CHECKING:
    from ..result import Result


@dataclass(frozen=True)
class Edit:
    """Merge, split, delete or name objects, as the viewer does. The folder's files follow.

    --granularity is kept as the result's own. Several edits may run at once.
    """

    result: ResultFolder
    """A result folder."""
    objects: Objects = ()
    """Ids or names."""
    point: Annotated[tuple[float, float, float] | None, tyro.conf.arg(metavar="X Y Z")] = None
    """Also the object at this point of the scene. With --split, the part there is cut off."""
    box: Annotated[
        tuple[float, float, float, float, float, float] | None, tyro.conf.arg(metavar="X Y Z X Y Z")
    ] = None
    """Also the objects that lie mostly between these two corners."""
    min_size: int | None = None
    """Only those with at least this many Gaussians. Alone, it chooses among all."""
    max_size: int | None = None
    """Only those with at most this many."""
    merge: Flag = False
    """Make them one object."""
    split: Flag = False
    """Cut each in two. --name and --kind go to the parts that are cut off."""
    delete: Flag = False
    """Leave them out of every picture and export."""
    name: str | None = None
    """Name each. An empty name removes the name."""
    kind: Literal["object", "background", "floater"] | None = None
    """Set the kind of each."""
    up: Annotated[tuple[str, ...] | None, tyro.conf.arg(metavar="AXIS|X Y Z")] = None
    """Correct the scene's up direction: x, y, z, minus-x, minus-y, minus-z, or a vector."""
    undo: Flag = False
    """Take back the last edit, even one from the viewer."""
    redo: Flag = False
    """Bring back the last edit that was undone."""
    redraw: Flag = False
    """Also draw the folder's pictures again, which takes longer than an edit."""
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        self._check()
        from ..result.saving import behind
        from .terminal import say

        level = self.opening.granularity
        result = self.opening.open(self.result).commit(self._change, granularity=level)
        say(*filter(None, [result.message]))
        if level is not None:
            say(f"The granularity is now {level:g}, with {len(result.objects):,} segments.")
        try:
            # Another granularity has other ids, which would make the pictures wrong.
            result.refresh(pictures=self.redraw or level is not None)
        except InputError as error:
            raise InputError(behind(error)) from error

    def _check(self) -> None:
        ways = [name for name in ("merge", "split", "delete", "undo", "redo") if getattr(self, name)]
        sets = self.name is not None or self.kind is not None
        needs_objects = sets or self.merge or self.split or self.delete
        chooses = bool(self.objects) or any(value is not None for value in self._limits().values())
        if len(ways) > 1:
            raise InputError(f"--{ways[0]} and --{ways[1]} do not go together: give one")
        if (self.undo or self.redo) and (sets or chooses or self.up):
            raise InputError(f"--{ways[0]} takes no objects and no other edit")
        if self.delete and sets:
            raise InputError("what is deleted has no name or kind")
        if needs_objects and not chooses:
            raise InputError("choose what to edit, with --objects, --point, --box, --min-size or --max-size")
        does_something = ways or self.up or self.redraw or self.opening.granularity is not None
        if not needs_objects and (chooses or not does_something):
            raise InputError(
                "say what to do: --merge, --split, --delete, --name, --kind, --up, --undo or --redo"
            )

    def _limits(self) -> dict:
        return {name: getattr(self, name) for name in ("point", "box", "min_size", "max_size")}

    def _change(self, before: Result) -> Result:
        """This runs on the folder's latest result, while no other program can edit it."""
        from ..result.corrections import as_one

        if self.undo or self.redo:
            return before.undo() if self.undo else before.redo()
        result, ids = before, before.find(self.objects, **self._limits())
        if self.merge:
            result = result.merge(ids)
            ids = [int(result.labels[before.rows_of(ids[0])[0]])]
        elif self.split:
            result = result.split(ids, point=self.point)
            new = [entry.id for entry in result.objects if entry.id >= len(before.edited.sizes)]
            ids = result.find(point=self.point) if self.point and len(ids) == 1 else new
        elif self.delete:
            result = result.delete(ids)
        # A kind that the user has set outlasts a name, which would otherwise make an object of anything.
        if self.kind is not None:
            result = result.set_kind(ids, self.kind)
        if self.name is not None:
            result = result.rename(ids, self.name)
        if self.up:
            result = result.set_up(self.up[0] if len(self.up) == 1 else self.up)  # type: ignore[arg-type]
        return as_one(before, result)
