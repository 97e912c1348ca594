"""A scene's objects at one granularity, with the user's edits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..methods.grouping import Grouping
from ..scene import Scene
from .edits import Edit, Edited, apply_edits, single_edits
from .history import History
from .objects import Cut, SceneObject, check_granularity, cut, describe, kinds_of
from .origin import Origin
from .shapes import Known, Shapes


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """The part of a `Result` that knows nothing of folders."""

    scene: Scene
    grouping: Grouping
    granularity: float = 0.0
    edits: tuple[Edit, ...] = ()
    origin: Origin = field(default_factory=Origin)
    undone: tuple[Edit, ...] = ()
    message: str = ""
    """What the edit, undo or redo that gave this result did."""

    def __post_init__(self) -> None:
        check_granularity(self.granularity)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.objects)} segments of {len(self.labels)} Gaussians>"

    def at(self, granularity: float) -> Self:
        """The same result, cut from -4 (finest parts) through 0 (objects) to 4 (coarsest groups)."""
        return self.derived(granularity=float(granularity))

    def with_edits(self, edits: Sequence[Edit]) -> Self:
        """The same result with these edits in place of its own."""
        return self.derived(edits=tuple(edits), undone=())

    def with_history(self, history: History) -> Self:
        return self if history == self.history else self.derived(**vars(history))

    def derived(self, **changes: Any) -> Self:
        """A copy of the same scene and grouping, which keeps all the work that the changes leave true."""
        copy, kept = replace(self, **changes), ["known"]
        if copy.granularity == self.granularity:
            kept.append("automatic")
            if list(single_edits(copy.edits)) == list(single_edits(self.edits)):
                kept += ["edited", "shapes", "objects"]
        vars(copy).update({name: vars(self)[name] for name in kept if name in vars(self)}, known=self.known)
        return copy

    @property
    def history(self) -> History:
        return History(self.edits, self.undone, self.granularity)

    @cached_property
    def automatic(self) -> Cut:
        """The labels before any edit, and the hierarchy node of each."""
        return cut(self.grouping, self.granularity)

    @cached_property
    def edited(self) -> Edited:
        """The labels after the edits, with the user's names and the deleted rows."""
        return apply_edits(self.automatic.labels, self.edits)

    @property
    def labels(self) -> np.ndarray:
        """(N,) int32 for every input row, in input order. 0 is unassigned or deleted."""
        return self.edited.labels

    @property
    def up(self) -> np.ndarray:
        """(3,) the unit up direction: the user's, or else the estimate."""
        return np.array(self.grouping.up, float) if (up := self.history.up) is None else up

    @cached_property
    def objects(self) -> tuple[SceneObject, ...]:
        """Every segment, in the order of their ids. After edits, some ids may be unused."""
        return describe(self.grouping, self.automatic, self.edited, self.shapes)

    def object(self, id: int) -> SceneObject:
        if id not in self._by_id:
            raise InputError(f"there is no object {id!r} at granularity {self.granularity:g}")
        return self._by_id[id]

    def rows_of(self, id: int) -> np.ndarray:
        """The ascending rows of an object, haze included."""
        return self.shapes.rows[self.object(id).id]

    def key_of(self, id: int) -> str:
        """A hash of an object's rows, under which to keep what follows from them."""
        return self.shapes.key(self.object(id).id)

    def haze(self, ids: Iterable[int] | None = None) -> np.ndarray:
        """(N,) bool: the haze of these objects, or of all. It keeps their labels."""
        haze = np.zeros(len(self.labels), bool)
        for label in self.shapes.kinds if ids is None else ids:
            if self.shapes.kinds.get(label) == "object":
                haze[self.shapes.rows[label]] = self.shapes.haze(label)
        return haze

    @cached_property
    def shapes(self) -> Shapes:
        kinds = kinds_of(self.grouping, self.automatic, self.edited)
        return Shapes(
            self.scene,
            self.grouping.visibility,
            self.up,
            self.labels,
            self.automatic.labels,
            kinds,
            self.known,
        )

    @cached_property
    def known(self) -> Known:
        return Known()

    @cached_property
    def _by_id(self) -> dict[int, SceneObject]:
        return {entry.id: entry for entry in self.objects}
