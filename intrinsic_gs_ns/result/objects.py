"""From a grouping to numbered objects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..methods.grouping import COARSEST, FINEST, KINDS, WEAK_MARGIN, Grouping
from .edits import Edited
from .palette import palette


class SceneObject(NamedTuple):
    """One labelled segment."""

    id: int
    """Its label."""
    name: str
    """The user's name for it, or its kind and id."""
    kind: str
    """"object", "background" or "floater"."""
    size: int
    """Its number of Gaussians."""
    bounds: tuple[list[float], list[float]]
    """The least and greatest x, y, z of its centres, at the middle time."""
    colour: tuple[int, int, int]
    """Its RGB in overviews, overlays and the viewer."""
    moving: bool
    margin: float | None
    """In [-1, 1]: how clearly it stands apart from its closest neighbour. None if an edit made it."""
    weak: bool
    """The margin is low, so the object may be a part of its neighbour, or hold parts of it."""
    node: int | None
    """Its node in the hierarchy. None if an edit made it."""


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


def describe(
    grouping: Grouping, automatic: Cut, edited: Edited, means: np.ndarray
) -> tuple[SceneObject, ...]:
    """The objects that hold any rows, in the order of their ids. `means` is (N, 3)."""
    labels = edited.labels.astype(np.intp)
    sizes = np.bincount(labels, minlength=1)
    lower, upper = (_extremes(labels, means, len(sizes), sign).tolist() for sign in (-1, 1))
    colours, nodes = palette(len(sizes)).tolist(), automatic.nodes.tolist()
    kinds, margins, moving = (
        values[automatic.nodes].tolist() for values in (grouping.kinds, grouping.margins, grouping.moving)
    )
    origins = _origins(automatic, edited)
    objects = []
    for label, size in enumerate(sizes.tolist()):
        if not (label and size):
            continue
        made = label in edited.changed
        origin, holds_most = origins[label] if made else (label - 1, True)
        # A piece that the user cut out of the background is an object.
        kind = KINDS[kinds[origin]] if holds_most else "object"
        objects.append(
            SceneObject(
                id=label,
                name=edited.names.get(label) or f"{kind} {label}",
                kind=kind,
                size=size,
                bounds=(lower[label], upper[label]),
                colour=tuple(colours[label]),
                moving=origin >= 0 and moving[origin],
                margin=None if made else round(margins[origin], 4),
                weak=not made and margins[origin] < WEAK_MARGIN,
                node=None if made else nodes[origin],
            )
        )
    return tuple(objects)


def rows_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The ascending row numbers of each label from 0, found with one sort."""
    sizes = np.bincount(labels, minlength=1)
    # NumPy sorts keys of up to 16 bits by radix.
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, np.cumsum(sizes)[:-1])


def _extremes(labels: np.ndarray, means: np.ndarray, count: int, sign: int) -> np.ndarray:
    """(count, 3): each label's greatest coordinates if `sign` is 1, and its least if it is -1."""
    extremes = np.full((3, count), -sign * np.inf, means.dtype)
    with np.errstate(invalid="ignore"):  # unassigned rows may hold NaN
        for axis in range(3):
            (np.maximum if sign > 0 else np.minimum).at(extremes[axis], labels, means[:, axis])
    return np.nan_to_num(extremes.T)


def _origins(automatic: Cut, edited: Edited) -> dict[int, tuple[int, bool]]:
    """For each edited object: the index of its main automatic segment, and whether it holds most of that."""
    if not edited.changed:
        return {}
    sizes, rows = np.bincount(automatic.labels), rows_by_label(edited.labels)
    origins = {}
    for label in edited.changed:
        shares = np.bincount(automatic.labels[rows[label]])
        main = int(shares.argmax())
        origins[label] = (main - 1, main > 0 and 2 * shares[main] > sizes[main])
    return origins
