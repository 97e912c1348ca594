"""The `edit` subcommand."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from ..errors import InputError
from .shared import Choice, Direction, Flag, Opening, ResultFolder, direction

if TYPE_CHECKING:
    from ..result import Result


@dataclass(frozen=True)
class Edit:
    """Merge, split, delete or name objects. The folder's files follow, and keep any --granularity."""

    result: ResultFolder
    """A result folder."""
    merge: Flag = False
    """Make them one object."""
    split: Flag = False
    """Cut each in two, or cut off the part at --point. --name and --kind go to the parts that are cut off."""
    delete: Flag = False
    """Leave them out of every picture and export."""
    name: str | None = None
    """Name each. An empty name removes the name."""
    kind: Literal["object", "background", "floater"] | None = None
    """Set the kind of each."""
    up: Direction = None
    """Correct the scene's up direction: x, y, z, minus-x, minus-y, minus-z, or a vector.
    Segmenting into the folder again then finds the objects under it."""
    undo: Flag = False
    """Take back the last edit, even one from the viewer."""
    redo: Flag = False
    """Bring back the last edit that was undone."""
    redraw: Flag = False
    """Also draw the folder's pictures again, which takes longer than an edit."""
    choice: Choice = field(default_factory=Choice)
    opening: Opening = field(default_factory=Opening)

    def run(self) -> None:
        self._check()
        from ..result.saving import behind
        from .terminal import say

        level = self.opening.granularity
        result = self.opening.open(self.result)
        result = result.commit(partial(self._change, self.choice.named(result)), granularity=level)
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
        chooses = bool(self.choice)
        if len(ways) > 1:
            raise InputError(f"--{ways[0]} and --{ways[1]} do not go together: give one")
        if (self.undo or self.redo) and (sets or chooses or self.up):
            raise InputError(f"--{ways[0]} takes no objects and no other edit")
        if self.delete and sets:
            raise InputError("what is deleted has no name or kind")
        if needs_objects and not chooses:
            raise InputError("choose what to edit, with --objects, --match, --point, --box or a size")
        does_something = ways or self.up or self.redraw or self.opening.granularity is not None
        if not needs_objects and (chooses or not does_something):
            raise InputError(
                "say what to do: --merge, --split, --delete, --name, --kind, --up, --undo or --redo"
            )

    def _change(self, named: list[int | str], before: Result) -> Result:
        """This runs on the folder's latest result, while no other program can edit it."""
        from ..result.corrections import as_one

        if self.undo or self.redo:
            return before.undo() if self.undo else before.redo()
        result, ids, point = before, self.choice.ids(before, named), self.choice.point
        if self.merge:
            result = result.merge(ids)
            ids = [int(result.labels[before.rows_of(ids[0])[0]])]
        elif self.split:
            result = result.split(ids, point=point)
            new = [entry.id for entry in result.objects if entry.id >= len(before.edited.sizes)]
            ids = result.find(point=point) if point and len(ids) == 1 else new
        elif self.delete:
            result = result.delete(ids)
        # A kind that the user has set outlasts a name, which would otherwise make an object of anything.
        if self.kind is not None:
            result = result.set_kind(ids, self.kind)
        if self.name is not None:
            result = result.rename(ids, self.name)
        if self.up:
            result = result.set_up(direction(self.up))
        return as_one(before, result)
