"""Closing the holes that removed objects leave in floors, walls and table tops."""

from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..result import Result
from ..scene import Gaussians, Scene
from ..threads import serial_blas

FILL_PROPERTY = "filled"
"""The PLY property that is 1 on new rows."""
_LEAST_ROWS = 10
_WIDE = 0.03
"""Of the object's diagonal."""
_MOST_SKEW = 0.15
"""The surfaces around one object are square to each other, as a floor and two walls are."""
_NAMES_IN_A_NOTE = 5


@dataclass(frozen=True, eq=False)
class Fill:
    """What closes the holes."""

    gaussians: Gaussians
    """The M new rows, in the scene's coordinates."""
    sources: np.ndarray
    """(M,) the input row that each is copied from, whose label and extra properties it shares."""
    replaced: np.ndarray
    """The ascending input rows that they take the place of: contact shadows and the holes' ragged rims."""
    unfilled: tuple[str, ...] = ()
    """The names of the removed objects that lay against no surface."""

    @property
    def notes(self) -> tuple[str, ...]:
        """Lines for the user."""
        if not self.unfilled:
            return ()
        more = len(self.unfilled) - _NAMES_IN_A_NOTE
        names = ", ".join(self.unfilled[:_NAMES_IN_A_NOTE]) + (f" and {more} more" if more > 0 else "")
        return (f"No surface fits around {names}, so nothing was filled there.",)

    def applied(
        self, scene: Scene, rows: np.ndarray, time: float | None = None
    ) -> tuple[np.ndarray, Gaussians]:
        """`rows` without the replaced ones, then the new ones: each one's input row, and the Gaussians."""
        rows = rows[~np.isin(rows, self.replaced)]
        return np.r_[rows, self.sources], Gaussians.joined(
            [scene.at(time).take(rows).unsheared(), self.gaussians]
        )


@dataclass(frozen=True, eq=False)
class _Removed:
    name: str
    rows: np.ndarray
    body: np.ndarray
    """The rows that are not haze."""
    moving: bool


_static_fills: WeakKeyDictionary[Scene, tuple[list[object], Fill]] = WeakKeyDictionary()


def fill_holes(result: Result, removed: np.ndarray, time: float | None = None) -> Fill:
    """Close the holes that the (N,) bool `removed` rows leave, at a time of a 4D scene.

    What stands still is filled once, at the middle time, so that its patch does not flicker.
    """
    scene, objects = result.scene, list(_removed_objects(result, removed))
    key: list[object] = [result.grouping, result.granularity, result.edits, np.packbits(removed).tobytes()]
    last_key, fill = _static_fills.get(scene, (None, None))
    with serial_blas():
        if fill is None or last_key != key:
            none = np.empty(0, np.intp)
            fill = Fill(scene.gaussians.take(none), none, none)
            fill = _fill(result, scene.at(), removed, [one for one in objects if not one.moving], fill)
            _static_fills[scene] = key, fill
        if moving := [one for one in objects if one.moving]:
            fill = _fill(result, scene.at(time), removed, moving, fill)
    return fill


def _removed_objects(result: Result, removed: np.ndarray) -> Iterator[_Removed]:
    """Deleted rows have no label, so they go by the segment that they had."""
    deleted = result.edited.deleted
    for owner, mask in ((result, removed & ~deleted), (result.with_edits(()), removed & deleted)):
        labels = np.unique(owner.labels[mask]) if mask.any() else ()
        for label in filter(None, map(int, labels)):
            if (entry := owner.object(label)).kind != "floater":
                rows = owner.rows_of(label)
                rows = rows[mask[rows]]
                yield _Removed(entry.name, rows, rows[~owner.haze([label])[rows]], entry.moving)


def _fill(result: Result, posed: Gaussians, removed: np.ndarray, objects: list[_Removed], fill: Fill) -> Fill:
    """Add to `fill`, widest object first. Each patch is part of the surface for those that follow."""
    from .patching import patch_hole
    from .planes import diagonal, planes_beside
    from .surveying import Surroundings, within_reach

    bodies = [(one, posed.diffuse().take(one.body[posed.usable[one.body]])) for one in objects]
    bodies = [(one, body) for one, body in bodies if len(body) >= _LEAST_ROWS]
    owners = np.zeros(result.labels.max() + 1, int)
    ids = [entry.id for entry in result.objects if entry.kind == "object"]
    owners[ids] = ids
    present, widths = posed.usable.copy(), np.maximum.reduce(list(posed.scales.T))
    present[fill.replaced] = False
    sample = posed.means[np.flatnonzero(present)[:: len(present) // 2000 + 1]]
    new, sources, unfilled = fill.gaussians, fill.sources, list(fill.unfilled)
    for one, body in sorted(bodies, key=lambda pair: -diagonal(pair[1].means)):
        centre, size = np.median(body.means, axis=0), diagonal(body.means)
        rows = np.flatnonzero(_within(posed.means, centre, 2 * size))
        gone = rows[removed[rows] & ~present[rows]]
        stood_on_another = _within(posed.means[gone], centre, size / 2).sum() >= _LEAST_ROWS
        present[one.rows] = False
        rows = rows[present[rows]]
        solid = rows[~removed[rows] & (posed.opacities[rows] > 0.2)]
        wide = posed.diffuse().take(np.flatnonzero(present & ~removed & (widths > _WIDE * size)))
        normals: list[np.ndarray] = []
        for plane in planes_beside(body.means, posed.diffuse().take(solid), result.up):
            if any(abs(plane.axes[2] @ normal) > _MOST_SKEW for normal in normals):
                continue
            if plane.axes[2] @ result.up < -0.5 and np.mean(plane.locate(sample)[:, 2] > 0) < 0.7:
                continue  # a ceiling has the scene under it, so this is the underside of a floor
            slab = rows[within_reach(plane.locate(posed.means[rows]))]
            slab = slab[present[slab]]
            added = np.flatnonzero(_within(new.means, centre, 2 * size))
            origins = np.r_[slab, sources[added]]
            nearby = Gaussians.joined([posed.take(slab).unsheared(), new.take(added)])
            around = Surroundings(nearby, owners[result.labels[origins]], removed[origins], wide)
            if (patch := patch_hole(plane, body, around, result.up)) is None:
                continue
            normals.append(plane.axes[2])
            is_old = patch.replaced < len(slab)
            present[slab[patch.replaced[is_old]]] = False
            staying = np.delete(np.arange(len(new)), added[patch.replaced[~is_old] - len(slab)])
            new = Gaussians.joined([new.take(staying), patch.gaussians])
            sources = np.r_[sources[staying], origins[patch.sources]]
        if not (normals or stood_on_another):
            unfilled.append(one.name)
    return Fill(new, sources, np.flatnonzero(posed.usable & ~present & ~removed), tuple(unfilled))


def _within(points: np.ndarray, centre: np.ndarray, reach: float) -> np.ndarray:
    x, y, z = (np.abs(points[:, axis] - centre[axis]) < reach for axis in range(3))
    return x & y & z
