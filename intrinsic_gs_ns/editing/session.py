"""One user's work on one result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..result import Result
from ..result.edits import EDITS_FILE, Delete, Edit, Merge, Rename, Rows, Split, read_edits
from .guided import guided_split
from .selection import Selection
from .stepping import parent_of, part_of

LONGEST_NAME = 80


class Session:
    """A result, a selection and what is hidden. Each edit is saved at once, if the result has a folder.

    Arrays are replaced, never changed in place. An action that cannot be done raises `InputError` and
    changes nothing.
    """

    def __init__(self, result: Result) -> None:
        self.result = result
        self.hidden = np.zeros(len(result.labels), bool)
        self.selection = Selection(self.hidden)
        self._undone: list[Edit] = []
        self._stored = self._read_stored()

    @property
    def present(self) -> np.ndarray:
        """(N,) bool: the rows that are usable and not deleted."""
        return self.result.scene.gaussians.usable & ~self.result.edited.deleted

    @property
    def shown(self) -> np.ndarray:
        return self.present & ~self.hidden

    def rows_of(self, label: int) -> np.ndarray:
        """(N,) bool. Label 0 gives what is unassigned."""
        return self.present & (self.result.labels == label)

    def set_granularity(self, granularity: float) -> None:
        self.result = self.result.at(granularity)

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
        self.hidden = ~self._selected()

    def hide_selection(self) -> None:
        self.hidden = self.hidden | self._selected()

    def hide_background(self) -> None:
        """Hide all that is not an object: background surfaces, floaters and unassigned rows."""
        objects = [entry.id for entry in self.result.objects if entry.kind == "object"]
        self.hidden = self.hidden | ~np.isin(self.result.labels, objects)

    # Selection

    def clear_selection(self) -> None:
        self.selection = Selection(np.zeros_like(self.hidden))

    def select(self, row: int) -> None:
        """Select the object that holds this row, and nothing else."""
        self.selection = Selection(self.rows_of(self.result.labels[row]), (row,))

    def select_label(self, label: int, *, extend: bool = False) -> None:
        """Select an object or, with `extend`, add it to the selection or take it out."""
        rows, selected = self.rows_of(label), self.selection.mask
        if not extend:
            self.selection = Selection(rows)
        else:
            self.selection = self.selection.stepped_to(
                selected | rows if (rows & ~selected).any() else selected & ~rows
            )

    def select_rows(self, mask: np.ndarray) -> None:
        self.selection = Selection(mask & self.present)

    def mark(self, row: int, *, belongs: bool) -> None:
        """Say that a point belongs to the selection, or that it does not.

        Its whole object follows it, but for what goes with earlier marks that say the opposite.
        """
        selected = self.selection.mask
        marks = tuple(mark for mark in self.selection.marks if mark != row)
        if selected[row] != belongs:
            moved = self.rows_of(self.result.labels[row]) & (selected != belongs)
            if opposing := [mark for mark in marks if moved[mark]]:
                means = self.result.scene.at().means
                moved = guided_split(self.result.grouping, means, moved, [row], opposing)
            selected = selected ^ moved
        self.selection = Selection(selected, (*marks, row))

    def select_parent(self) -> None:
        mask = parent_of(self.result.grouping, self._selected(), self.selection.anchor) & self.present
        if np.count_nonzero(mask) == self.selection.size:
            raise InputError("The selection is part of nothing larger.")
        self.selection = self.selection.stepped_to(mask)

    def select_part(self) -> None:
        self.selection = self.selection.stepped_to(self._part())

    # Edits

    def merge(self) -> None:
        """Make the selection one object."""
        self._apply(Merge(Rows.of(self._selected())))

    def split(self) -> None:
        """Cut the selection out of the objects that it covers in part, or else cut it in two."""
        selected, labels = self._selected(), self.result.labels
        partly = np.flatnonzero(self.count_by_label(selected) * self.count_by_label(self.present & ~selected))
        if len(partly):
            self._apply(Split(tuple(Rows.of(selected & (labels == label)) for label in partly)))
        else:
            part = self._part()
            parts = sorted([selected & ~part, part], key=np.count_nonzero, reverse=True)
            self._apply(Split(tuple(map(Rows.of, parts))))
            self.selection = self.selection.stepped_to(part)

    def rename(self, name: str) -> None:
        """Make the selection one object, with this name."""
        name = " ".join("".join(char if char.isprintable() else " " for char in name).split())
        if len(name) > LONGEST_NAME:
            raise InputError(f"A name can have {LONGEST_NAME} characters at most.")
        self._apply(Rename(Rows.of(self._selected()), name))

    def delete(self) -> None:
        self._apply(Delete(Rows.of(self._selected())))

    def add_rows(self, mask: np.ndarray) -> None:
        """Make the selection and these stray rows one object."""
        grown = self._selected() | (mask & self.present)
        if np.count_nonzero(grown) == self.selection.size:
            raise InputError("There is nothing to add there.")
        self._apply(Merge(Rows.of(grown)))
        self.selection = self.selection.stepped_to(grown)

    def remove_rows(self, mask: np.ndarray) -> None:
        """Make these rows of the selection an object of their own, and the rest another."""
        kept, removed = self._selected() & ~mask, self.selection.mask & mask
        if not (kept.any() and removed.any()):
            raise InputError("Cover some of the selection, but not all of it.")
        self._apply(Split((Rows.of(kept), Rows.of(removed))))
        self.selection = self.selection.stepped_to(kept)

    def undo(self) -> None:
        if not (edits := self.result.edits):
            raise InputError("There is nothing to undo.")
        self._keep(edits[:-1])
        self._undone.append(edits[-1])

    def redo(self) -> None:
        if not self._undone:
            raise InputError("There is nothing to redo.")
        self._keep((*self.result.edits, self._undone[-1]))
        self._undone.pop()

    def count_by_label(self, mask: np.ndarray) -> np.ndarray:
        """How many rows of the mask each label holds."""
        return np.bincount(self.result.labels[mask], minlength=int(self.result.labels.max()) + 1)

    def _selected(self) -> np.ndarray:
        if not self.selection.size:
            raise InputError("Click an object first.")
        return self.selection.mask

    def _part(self) -> np.ndarray:
        part = part_of(self.result.grouping, self._selected(), self.selection.anchor)
        if not 0 < np.count_nonzero(part) < self.selection.size:
            raise InputError("The selection has no parts. Mark a point that does not belong, or drag a box.")
        return part

    def _apply(self, edit: Edit) -> None:
        self._keep((*self.result.edits, edit))
        self._undone.clear()

    def _keep(self, edits: Sequence[Edit]) -> None:
        result = self.result.with_edits(edits)
        if result.folder is not None:
            if (stored := self._read_stored()) != self._stored:
                self._stored, self._undone = stored, []
                self._adopt(self.result.with_edits(stored))
                raise InputError("Another program changed the edits, so they were reloaded. Try again.")
            result.save_edits()
            self._stored = result.edits
        self._adopt(result)

    def _read_stored(self) -> tuple[Edit, ...]:
        folder = self.result.folder
        return () if folder is None else read_edits(folder / EDITS_FILE, len(self.hidden))

    def _adopt(self, result: Result) -> None:
        self.result = result
        self.selection = self.selection.stepped_to(self.selection.mask & self.present)
