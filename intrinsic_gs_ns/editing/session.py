"""One user's work on one result."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..result import Result, SceneObject, corrections
from ..result.saving import behind
from ..result.stepping import main_row, parent_of, part_of
from .follower import Follower
from .guided import guided_split
from .selection import Selection

_MOST_CLICKS = 30
_SEGMENTED_AGAIN = "The scene was segmented again. The edits were kept."


class Session:
    """A result, a selection and what is hidden. Each edit is saved at once, if the result has a folder.

    Arrays are replaced, never changed in place. An edit returns a line that says what it did, and touches
    nothing that is hidden. An action that cannot be done raises `InputError` and changes nothing.
    """

    def __init__(self, result: Result) -> None:
        self.result = result
        self.hidden = np.zeros(len(result.labels), bool)
        self.selection = Selection(self.hidden)
        # The selections that Undo and Redo step through before they come to an edit.
        self._earlier: list[Selection] = []
        self._later: list[Selection] = []
        self._follower = Follower()
        if result.stored and result.history != (base := result.stored.history):
            with suppress(InputError):  # a folder that cannot be written can still be looked at
                self._commit(lambda now: now.with_history(result.history.rebased(base, now.history)))

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Bring the folder's files and pictures up to date."""
        self._follower.cancel()
        if self.result.folder is not None:
            try:
                self.result.refresh(pictures=True)
            except InputError as error:
                if self._follower.has_followed:  # a folder that was only looked at need not be writable
                    raise InputError(behind(error)) from error

    def sync(self) -> str | None:
        """Take over what other programs have saved. Returns a line for the user, if there is any news."""
        problem, self._follower.problem = self._follower.problem, None
        if (before := self.result).folder is None:
            return problem
        try:
            self._adopt(latest := before.latest(granularity=before.granularity))
        except InputError:  # the next edit will say why
            return problem
        if latest.grouping is before.grouping and latest.edits == before.edits:
            return problem
        if latest.grouping is not before.grouping:
            return _SEGMENTED_AGAIN
        if latest.edits and latest.edits[-1] not in before.edits:
            return f"In another program: {corrections.said(latest.edits[-1])}"
        return "Another program undid an edit."

    @property
    def present(self) -> np.ndarray:
        """(N,) bool: the rows that are usable and not deleted."""
        return self.result.scene.gaussians.usable & ~self.result.edited.deleted

    @property
    def shown(self) -> np.ndarray:
        return self.present & ~self.hidden

    @property
    def selected(self) -> np.ndarray:
        """(N,) bool: the selection without what is hidden. Edits and exports take this."""
        return self.selection.mask & ~self.hidden

    @property
    def selected_objects(self) -> list[SceneObject]:
        """Those that the selection touches."""
        counts = self.count_by_label(self.selected)
        return [entry for entry in self.result.objects if counts[entry.id]]

    @property
    def selected_name(self) -> str:
        """The name of what is selected, if that is one whole object with a name."""
        match self.selected_objects:
            case [entry] if entry.named_by and np.array_equal(self.selected, self.rows_of(entry.id)):
                return entry.name
        return ""

    def rows_of(self, label: int) -> np.ndarray:
        """(N,) bool. Label 0 gives what is unassigned."""
        return self.present & (self.result.labels == label)

    def count_by_label(self, mask: np.ndarray) -> np.ndarray:
        """How many rows of the mask each label holds."""
        return np.bincount(self.result.labels[mask], minlength=len(self.result.edited.sizes))

    def set_granularity(self, granularity: float) -> None:
        """It is saved, so that an id means the same on screen and in the folder."""
        self.result = self.result.at(granularity)
        with suppress(InputError):
            self._commit(lambda result: result)

    # Visibility

    def toggle(self, label: int) -> None:
        rows = self.rows_of(label)
        self.hidden = self.hidden & ~rows if (self.hidden & rows).any() else self.hidden | rows

    def show_all(self) -> None:
        self.hidden = np.zeros_like(self.hidden)

    def hide_all(self) -> None:
        self.hidden = np.ones_like(self.hidden)

    def invert_visibility(self) -> None:
        self.hidden = ~self.hidden

    def solo(self) -> None:
        """Show only the selection, even if it is all hidden."""
        is_hidden = self.selection.size and not self.selected.any()
        self.hidden = ~(self.selection.mask if is_hidden else self._selected())

    def hide_selection(self) -> None:
        self.hidden = self.hidden | self._selected()

    def hide_background(self) -> None:
        """Hide all that is not an object: background surfaces, floaters and unassigned rows."""
        objects = [entry.id for entry in self.result.objects if entry.kind == "object"]
        self.hidden = self.hidden | ~np.isin(self.result.labels, objects)

    # Selection

    def clear_selection(self) -> None:
        self._choose(Selection(np.zeros_like(self.hidden)))

    def select(self, row: int) -> None:
        """Select what is shown of the object that holds this row, and nothing else."""
        self._choose(Selection(self.rows_of(self.result.labels[row]) & ~self.hidden, (row,)))

    def select_label(self, label: int, *, extend: bool = False) -> None:
        """Select an object or, with `extend`, add it to the selection or take it out."""
        rows, selected = self.rows_of(label), self.selection.mask
        if not extend:
            self._choose(Selection(rows))
        else:
            self._choose(
                self.selection.stepped_to(selected | rows if (rows & ~selected).any() else selected & ~rows)
            )

    def select_rows(self, mask: np.ndarray) -> None:
        self._choose(Selection(mask & self.shown))

    def mark(self, row: int, *, belongs: bool) -> None:
        """Say that a point belongs to the selection, or that it does not.

        Its whole object follows it, but for what goes with earlier marks that say the opposite.
        """
        selected = self.selection.mask
        marks = tuple(mark for mark in self.selection.marks if mark != row)
        if selected[row] != belongs:
            moved = self.rows_of(self.result.labels[row]) & ~self.hidden & (selected != belongs)
            if opposing := [mark for mark in marks if moved[mark]]:
                inside, outside = ([row], opposing) if belongs else (opposing, [row])
                kept = guided_split(self.result.grouping, self.result.scene.at(), moved, inside, outside)
                moved = kept if belongs else moved & ~kept
            selected = selected ^ moved
        self._choose(Selection(selected, (*marks, row), refined=True))

    def select_parent(self) -> None:
        selected = self._selected()
        mask = parent_of(self.result.grouping, selected, self._anchor(), self.shown)
        if np.array_equal(mask, selected):
            raise InputError("The selection is part of nothing larger that is shown.")
        self._choose(self.selection.stepped_to(mask))

    def select_part(self) -> None:
        selected = self._selected()
        part = part_of(self.result.grouping, selected, self._anchor())
        if not 0 < np.count_nonzero(part) < np.count_nonzero(selected):
            raise InputError("The selection has no parts. Alt-click what does not belong, or Alt-drag a box.")
        self._choose(self.selection.stepped_to(part))

    # Edits

    def merge(self) -> str:
        """Make the selection one object."""
        return self._edit(corrections.merge)

    def split(self) -> str:
        """Cut the selection out of the objects that it covers in part, or else cut each in two."""
        selected, anchor, labels = self._selected(), self._anchor(), self.result.labels
        was_whole = np.array_equal(selected, self.rows_of(labels[anchor]))
        message = self._edit(lambda result, mask: corrections.split(result, mask, anchor))
        if was_whole:
            self.selection = self.selection.stepped_to(self.rows_of(self.result.labels[anchor]))
        return message

    def rename(self, name: str) -> str:
        """Make the selection one object, with this name."""
        return self._edit(lambda result, mask: corrections.rename(result, mask, name))

    def set_kind(self, kind: str) -> str:
        return self._edit(lambda result, mask: corrections.set_kind(result, mask, kind))

    def delete(self) -> str:
        return self._edit(corrections.delete)

    def set_up(self, up: str | Sequence[float] | np.ndarray | None) -> str:
        """Correct the up direction with an axis or a vector. None takes that back."""
        return self.apply(lambda result: result.set_up(up))

    def take_run(self, run: Result) -> str:
        """Put the objects of a new run on the same scene under the edits, and save them."""
        origin = replace(self.result.origin, seconds=run.origin.seconds, notes=run.origin.notes)
        result = replace(self.result, grouping=run.grouping, origin=origin)
        self._adopt(result.save(result.folder) if result.folder else result)
        return _SEGMENTED_AGAIN

    def add_rows(self, mask: np.ndarray) -> str:
        """Make the selection and these stray rows one object."""
        selected = self._selected()
        if np.array_equal(grown := selected | (mask & self.shown), selected):
            raise InputError("There is nothing to add there.")
        message = self._edit(corrections.merge, grown)
        self.selection = self.selection.stepped_to(grown & self.present)
        return message

    def remove_rows(self, mask: np.ndarray) -> str:
        """Take these rows out of the selected objects. They become objects of their own."""
        kept, removed = self._selected() & ~mask, self.selected & mask
        if not (kept.any() and removed.any()):
            raise InputError("Cover some of the selection, but not all of it.")
        message = self._edit(lambda result, rows: corrections.take_out(result, rows & kept, rows & removed))
        self.selection = self.selection.stepped_to(kept & self.present)
        return message

    def apply(self, change: Callable[[Result], Result]) -> str:
        """Make any edits of a `Result`, as one step, on top of what other programs have saved."""
        self._commit(lambda result: corrections.as_one(result, change(result)))
        self._earlier, self._later = [], []
        return self.result.message

    def undo(self) -> str:
        """Take back the last click that refined the selection, or else the last edit."""
        if self._earlier:
            self._later.append(self.selection)
            self.selection = self._earlier.pop()
            return "Took back the last change of the selection."
        return self._travel(corrections.undo)

    def redo(self) -> str:
        if self._later:
            self._earlier.append(self.selection)
            self.selection = self._later.pop()
            return "Changed the selection again."
        return self._travel(corrections.redo)

    def _selected(self) -> np.ndarray:
        if not (selected := self.selected).any():
            raise InputError(
                "The selection is hidden: show it first." if self.selection.size else "Click an object first."
            )
        return selected

    def _anchor(self) -> int:
        row = self.selection.anchor
        return main_row(self.result.grouping, self._selected()) if row is None or self.hidden[row] else row

    def _choose(self, selection: Selection) -> None:
        """A plain click starts afresh, but Undo brings back a selection that took work."""
        took_work = selection.refined or (self.selection.refined and bool(self._earlier))
        self._earlier = [*self._earlier[-_MOST_CLICKS:], self.selection] if took_work else []
        self.selection, self._later = selection, []

    def _edit(self, correct: Callable[[Result, np.ndarray], Result], mask: np.ndarray | None = None) -> str:
        rows = self._selected() if mask is None else mask

        def change(result: Result) -> Result:
            if not (left := rows & ~result.edited.deleted).any():
                raise InputError("Another program has deleted that.")
            return correct(result, left)

        return self.apply(change)

    def _travel(self, step: Callable[[Result], Result]) -> str:
        def change(result: Result) -> Result:
            if result.edits != self.result.edits:
                raise _Overtaken
            return step(result)

        try:
            return self.apply(change)
        except _Overtaken:  # never take back an edit that this user has not seen
            return f"{self.sync() or 'Another program changed the edits.'} Nothing was undone or redone."

    def _commit(self, change: Callable[[Result], Result]) -> None:
        before = self.result
        if before.folder is None:
            self._adopt(change(before))
            return
        self._adopt(before.commit(change, granularity=before.granularity))
        if self.result.stored is not before.stored:
            self._follower.follow(self.result)

    def _adopt(self, result: Result) -> None:
        has_changed, self.result = result.edits != self.result.edits, result
        if has_changed:
            self._earlier, self._later = [], []
            self.selection = self.selection.stepped_to(self.selection.mask & self.present)


class _Overtaken(Exception):
    """Another program has changed the edits."""
