"""A scene's objects at one granularity, with the user's edits."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..methods.grouping import Grouping
from ..scene import Scene
from .edits import Edit, Edited, apply_edits
from .objects import Cut, SceneObject, check_granularity, cut, describe
from .origin import Origin


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """The part of a `Result` that knows nothing of folders."""

    scene: Scene
    grouping: Grouping
    granularity: float = 0.0
    edits: tuple[Edit, ...] = ()
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        check_granularity(self.granularity)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.objects)} segments of {len(self.labels)} Gaussians>"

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

    @cached_property
    def objects(self) -> tuple[SceneObject, ...]:
        """Every segment, in the order of their ids. After edits, some ids may be unused."""
        return describe(self.grouping, self.automatic, self.edited, self.scene.at().means)
