"""From a grouping to numbered objects."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..errors import InputError
from ..methods.grouping import COARSEST, FINEST, KINDS, WEAK_MARGIN, Grouping
from .edits import Edited
from .palette import palette
from .shapes import Bounds, Box, Shapes


@dataclass(frozen=True, order=True)
class SceneObject:
    """One labelled segment. Its geometry, at the middle time, is measured when it is first asked for."""

    id: int
    """Its label."""
    name: str
    """Its given name, or its kind and id."""
    kind: str
    """"object", "background" or "floater"."""
    size: int
    """Its number of Gaussians, haze included."""
    colour: tuple[int, int, int]
    """Its RGB in overviews, overlays and the viewer."""
    moving: bool
    margin: float | None
    """In [-1, 1]: how sure the method is that it is one whole thing. None if an edit made it."""
    weak: bool
    """The margin is low, so the object may be a part of its neighbour, or hold parts of it."""
    node: int | None
    """Its node in the hierarchy. None if an edit made it."""
    named_by: Literal["user", "model"] | None
    _shapes: Shapes = field(compare=False, repr=False)

    @property
    def haze(self) -> int:
        """How many of its Gaussians are haze."""
        return int(np.count_nonzero(self._shapes.haze(self.id)))

    @property
    def bounds(self) -> Bounds:
        """The least and greatest x, y, z of its centres, without haze and strays."""
        return self._shapes.extent(self.id)[0]

    @property
    def box(self) -> Box:
        """The upright box around the same centres."""
        return self._shapes.extent(self.id)[1]

    @property
    def stands_on(self) -> int | None:
        """The id of the segment under its base. None for what hangs or floats, and for other kinds."""
        return self._shapes.support(self.id)

    @property
    def title(self) -> str:
        """How a message speaks of it."""
        return f'"{self.name}" (id {self.id})' if self.named_by else self.name


@dataclass(frozen=True, eq=False)
class Cut:
    """The automatic segments at one granularity."""

    labels: np.ndarray
    """(N,) int32."""
    nodes: np.ndarray
    """(count,) the hierarchy node of label i + 1."""


def check_granularity(granularity: float) -> None:
    if not FINEST <= granularity <= COARSEST:
        raise InputError(f"granularity must be from {FINEST:g} to {COARSEST:g}, not {granularity:g}")


def cut(grouping: Grouping, granularity: float) -> Cut:
    """Number the segments: objects, then background, then floaters, and the largest of each kind first."""
    leaves = grouping.leaf_of_row + 1
    leaf_sizes = np.bincount(leaves, minlength=grouping.hierarchy.leaf_count + 1)[1:]
    nodes, segment_of_leaf = np.unique(grouping.hierarchy.cut(granularity), return_inverse=True)
    order = np.lexsort((nodes, -np.bincount(segment_of_leaf, leaf_sizes), grouping.kinds[nodes]))
    label_of_leaf = np.concatenate([[0], np.argsort(order)[segment_of_leaf] + 1]).astype(np.int32)
    return Cut(label_of_leaf[leaves], nodes[order])


def kinds_of(grouping: Grouping, automatic: Cut, edited: Edited) -> dict[int, str]:
    """The kind of each label that holds any rows, in their order."""
    found = grouping.kinds[automatic.nodes].tolist()
    kinds = {}
    for label in (np.flatnonzero(edited.sizes[1:]) + 1).tolist():
        origin, holds_most = edited.origins.get(label, (label, True))
        # A piece that the user cut out of the background is an object.
        kinds[label] = edited.kinds.get(label, KINDS[found[origin - 1]] if holds_most else "object")
    return kinds


def describe(grouping: Grouping, automatic: Cut, edited: Edited, shapes: Shapes) -> tuple[SceneObject, ...]:
    """The objects that hold any rows, in the order of their ids."""
    colours, nodes, names = palette(len(edited.sizes)).tolist(), automatic.nodes.tolist(), edited.names
    margins, moving = (values[automatic.nodes].tolist() for values in (grouping.margins, grouping.moving))
    objects = []
    for label, kind in shapes.kinds.items():
        made = label in edited.origins
        origin = (edited.origins[label][0] if made else label) - 1
        objects.append(
            SceneObject(
                id=label,
                name=names.get(label) or edited.suggested.get(label) or f"{kind} {label}",
                kind=kind,
                size=int(edited.sizes[label]),
                colour=tuple(colours[label]),
                moving=origin >= 0 and moving[origin],
                margin=None if made else round(margins[origin], 4),
                weak=not made and margins[origin] < WEAK_MARGIN,
                node=None if made else nodes[origin],
                named_by="user" if label in names else "model" if label in edited.suggested else None,
                _shapes=shapes,
            )
        )
    return tuple(objects)
