"""The handle that `segment` and `load_result` return."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ..errors import InputError
from ..files.paths import absolute
from .edits import Edit
from .saving import write_edits, write_folder
from .segmentation import Segmentation


@dataclass(frozen=True, eq=False, repr=False)
class Result(Segmentation):
    """A segmented scene. It never changes: its methods return new results."""

    folder: Path | None = None
    """Where it was saved or loaded from."""

    def at(self, granularity: float) -> Result:
        """The same result, cut from -4 (finest parts) through 0 (objects) to 4 (coarsest groups)."""
        return replace(self, granularity=float(granularity))

    def with_edits(self, edits: Sequence[Edit]) -> Result:
        """The same result with these edits in place of its own."""
        edited = replace(self, edits=tuple(edits))
        edited.__dict__["automatic"] = self.automatic
        return edited

    def save(self, folder: str | PathLike[str]) -> Result:
        """Write a result folder, all at once, and return the result as it would load from there.

        An earlier result in the folder is replaced, but its edits are kept. No other file is touched.
        """
        folder = absolute(folder)
        return replace(self.with_edits(write_folder(self, folder)), folder=folder)

    def save_edits(self) -> None:
        """Replace the edits in this result's folder with its own, and write nothing else."""
        if self.folder is None:
            raise InputError("this result has no folder for its edits: save it first")
        write_edits(self, self.folder)
