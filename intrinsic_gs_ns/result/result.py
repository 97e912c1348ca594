"""The handle that `segment` and `load_result` return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.paths import absolute
from ..files.staging import locked, replace_file
from . import choice, corrections, layout
from .choice import Objects
from .saving import rewrite_files, write_folder
from .segmentation import Segmentation
from .stored import Stored, read_stored, with_history


@dataclass(frozen=True, eq=False, repr=False)
class Result(Segmentation):
    """A segmented scene. It never changes: its methods return new results, and `save` keeps one.

    An edit takes ids, names or entries of `objects`. Its result says what it did in `message`.
    """

    folder: Path | None = None
    """Where it was saved or loaded from."""
    stored: Stored | None = None
    """What that folder held then."""

    find = choice.find
    undo = corrections.undo
    redo = corrections.redo
    set_up = corrections.set_up

    def merge(self, objects: Objects) -> Result:
        """Make these objects one. It keeps the id of a named one, or else of the largest."""
        return corrections.merge(self, self._mask(objects))

    def split(self, objects: Objects = (), *, point: Sequence[float] | None = None) -> Result:
        """Cut each of these objects in two. A point adds the object there, and cuts off the part there."""
        anchor = None if point is None else choice.row_at(self, point)
        return corrections.split(self, self._mask(self.find(objects, point=point)), anchor)

    def delete(self, objects: Objects) -> Result:
        """Leave these objects out of every picture and export."""
        return corrections.delete(self, self._mask(objects))

    def rename(self, objects: Objects, name: str) -> Result:
        """Give each of these objects a name. An empty one removes the name."""
        renamed = self
        for label in self._ids(objects):
            renamed = corrections.rename(renamed, self.labels == label, name)
        return corrections.as_one(self, renamed)

    def set_kind(self, objects: Objects, kind: str) -> Result:
        """Call each of these segments an "object", "background" or a "floater"."""
        return corrections.set_kind(self, self._mask(objects), kind)

    def suggest_names(self, names: Mapping[int, str], *, model: str) -> Result:
        """Keep a model's names, by id. They change no label, and never replace the user's."""
        return corrections.suggest(self, names, model)

    def isolate(self, mask: np.ndarray) -> tuple[Result, list[int]]:
        """A copy in which the rows of an (N,) bool mask are whole objects, and the ids of those."""
        mask = mask & ~self.edited.deleted
        isolated = corrections.isolate(self, mask)
        return isolated, np.flatnonzero(np.bincount(isolated.labels[mask])).tolist()

    def save(self, folder: str | PathLike[str] | None = None) -> Result:
        """Write a result folder, all at once, and return the result as it would load from there.

        Without `folder`, its edits and granularity go to its own folder, on top of any that other programs
        have made since. Otherwise an earlier result in `folder` is replaced, but its edits are kept.
        """
        if folder is None:
            base = self._own_folder()[1].history
            saved = self.commit(lambda now: now.with_history(self.history.rebased(base, now.history)))
            return saved.refresh(pictures=True)
        folder = absolute(folder)
        own = self.stored.history if self.stored and folder == self.folder else None
        stored = write_folder(self, folder, own)
        saved = self.derived(folder=folder, stored=stored, origin=stored.origin).with_history(stored.history)
        return saved.refresh(pictures=True) if saved.edits else saved

    def latest(self, *, granularity: float | None = None) -> Result:
        """The result as its folder holds it now, or that at another granularity."""
        folder, stored = self._own_folder()
        now = layout.read_folder(folder, lambda locate: read_stored(folder, locate, stored))
        return self._as(now, granularity)

    def commit(self, change: Callable[[Result], Result], *, granularity: float | None = None) -> Result:
        """Change the folder's latest result and save its edits, with no other writer in between.

        This is quick, and leaves the large files to `refresh`.
        """
        folder, stored = self._own_folder()
        with layout.holding(folder):
            stored = read_stored(folder, folder.joinpath, stored)
            changed = change(self._as(stored, granularity))
            if changed.history != stored.history:
                stored = with_history(stored, changed.history)
                replace_file(folder / layout.EDITS, stored.edits_text or b"")
        return changed.derived(stored=stored)

    def refresh(self, *, pictures: bool = False) -> Result:
        """Make the folder's files show its latest result, and return that."""
        folder, stored = self._own_folder()
        with locked(folder / layout.FILES_LOCK):
            with layout.holding(folder):
                latest = self._as(read_stored(folder, folder.joinpath, stored))
            rewrite_files(latest, folder, pictures=pictures)
        return latest

    def _as(self, stored: Stored, granularity: float | None = None) -> Result:
        result = self if stored is self.stored else self.derived(stored=stored)
        if self.stored and stored.grouping is not self.stored.grouping:
            result = replace(result, grouping=stored.grouping, origin=stored.origin)
        level = stored.history.granularity if granularity is None else float(granularity)
        return result.with_history(replace(stored.history, granularity=level))

    def _own_folder(self) -> tuple[Path, Stored]:
        if self.folder is None or self.stored is None:
            raise InputError("this result has no folder yet: give `save` one")
        if not self.folder.is_dir():  # a lock would make it again
            raise InputError(f"{self.folder} is gone: save the result in another folder")
        return self.folder, self.stored

    def _ids(self, objects: Objects) -> list[int]:
        if not (ids := self.find(objects)):
            raise InputError("an edit needs at least one object")
        return ids

    def _mask(self, objects: Objects) -> np.ndarray:
        return np.isin(self.labels, self._ids(objects), kind="table")
