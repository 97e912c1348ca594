"""Where each object is: its haze, its extent without haze and strays, and what it stands on."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..methods.haze import find_haze
from ..scene import Scene
from ..scene.rotations import upright_axes

Bounds = tuple[list[float], list[float]]

# An object's body is its core, and the slabs beyond it for as long as each holds something.
_OUTSIDE_CORE = 0.02
_SLAB = 0.04
"""Of the core's diagonal."""
_MOST_SLABS = 50
_LEAST_IN_SLAB = 0.001
_BODY_SAMPLE, _TURN_SAMPLE, _SUPPORT_SAMPLE = 20_000, 400, 8000
_TURNS = np.radians(np.arange(0, 180, 2))
_DIRECTIONS = np.c_[np.cos(_TURNS), np.sin(_TURNS)]
# A support is looked for in level layers, from just under the base. Both are shares of the diagonal.
_BAND, _AROUND = 0.06, 0.15
_LAYERS = 6
_LEAST_SUPPORT = 3
_GRID = 128


class Box(NamedTuple):
    """An upright box, turned to fit, in the scene's frame."""

    centre: np.ndarray
    """(3,)."""
    size: np.ndarray
    """(3,) its lengths along `axes`."""
    axes: np.ndarray
    """(3, 3) a rotation whose rows are the longer level side, the shorter one, and up."""

    @property
    def base(self) -> np.ndarray:
        """(3,) the middle of its underside."""
        return self.centre - self.axes[2] * self.size[2] / 2


@dataclass
class Known:
    """What has been measured, by each object's rows, so that it outlasts edits and changes of granularity."""

    haze: dict[str, np.ndarray] = field(default_factory=dict)
    extents: dict[tuple[str, bool, bytes], tuple[Bounds, Box]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Measures each segment at the middle time, when it is first asked about."""

    scene: Scene
    visibility: np.ndarray | None
    up: np.ndarray
    labels: np.ndarray
    automatic: np.ndarray
    """The labels before any edit."""
    kinds: dict[int, str]
    known: Known

    @cached_property
    def rows(self) -> list[np.ndarray]:
        return rows_by_label(self.labels)

    def key(self, label: int) -> str:
        if label not in self._keys:
            self._keys[label] = hashlib.sha256(self.rows[label].astype("<i4").data).hexdigest()[:24]
        return self._keys[label]

    def haze(self, label: int) -> np.ndarray:
        """Bool, for each of the segment's rows."""
        rows = self.rows[label]
        if self.kinds.get(label) != "object":
            return np.zeros(len(rows), bool)
        if (key := self.key(label)) not in self.known.haze:
            seen = None if self.visibility is None else compact(self.visibility[rows]).astype(np.float32)
            # What a user merged into an object is meant to be there, so each piece has its own outline.
            pieces, haze = np.unique(self.automatic[rows], return_inverse=True)[1], np.zeros(len(rows), bool)
            for piece in rows_by_label(pieces):
                own = self.scene.at().diffuse().take(rows[piece])
                with np.errstate(all="ignore"):
                    haze[piece] = find_haze(own, None if seen is None else seen[piece])
            self.known.haze[key] = haze
        return self.known.haze[key]

    def extent(self, label: int) -> tuple[Bounds, Box]:
        if (key := self._extent_key(label)) not in self.known.extents:
            gaussians, rows = self.scene.at(), self.rows[label][~self.haze(label)]
            rows = rows[gaussians.usable[rows]]
            self.known.extents[key] = measure(
                gaussians.means.take(rows, axis=0), gaussians.opacities[rows], self.up
            )
        return self.known.extents[key]

    def remember(self, label: int, haze: np.ndarray, bounds: Bounds, box: Box) -> None:
        """Take what an earlier process measured. `haze` is (N,) bool."""
        if self.kinds[label] == "object":
            self.known.haze[self.key(label)] = haze[self.rows[label]]
        self.known.extents[self._extent_key(label)] = bounds, box

    def support(self, label: int) -> int | None:
        """The segment that spreads around an object's base and, unlike a wall, does not go on above it."""
        if self.kinds[label] != "object":
            return None
        box = self.extent(label)[1]
        diagonal = float(np.linalg.norm(box.size))
        reach = box.size[:2] / 2 + _AROUND * diagonal
        rows = self._plan.around(box.base, float(np.linalg.norm(reach)))
        rows = rows[:: len(rows) // _SUPPORT_SAMPLE + 1]
        x, y, z = box.axes @ (self.scene.at().means.take(rows, axis=0) - box.base).T
        near = (np.abs(x) < reach[0]) & (np.abs(y) < reach[1]) & (self.labels[rows] != label)
        # Hidden Gaussians sink into a support, so it may lie a little above the base.
        near &= (z > -_BAND * diagonal) & (z < (_LAYERS - 1) * _BAND * diagonal)
        layers = np.minimum(z[near] / (_BAND * diagonal) + 1, _LAYERS - 1).astype(np.intp)
        held = np.bincount(self.labels[rows[near]] * _LAYERS + layers, minlength=len(self.rows) * _LAYERS)
        held = held.reshape(-1, _LAYERS)[1:]
        bands = held[:, :-1] + held[:, 1:]
        scores = (bands[:, :-2] - 2 * bands[:, 2:]).max(axis=1)
        return int(scores.argmax()) + 1 if scores.max() >= _LEAST_SUPPORT else None

    def _extent_key(self, label: int) -> tuple[str, bool, bytes]:
        return self.key(label), self.kinds[label] == "object", self.up.round(6).tobytes()

    @cached_property
    def _keys(self) -> dict[int, str]:
        return {}

    @cached_property
    def _plan(self) -> _Plan:
        gaussians = self.scene.at()
        return _Plan(
            gaussians.means, np.flatnonzero(gaussians.usable & (gaussians.opacity_logits > -1)), self.up
        )


def compact(visibility: np.ndarray) -> np.ndarray:
    """Visibility as a folder keeps it. Haze is found from this, so that it is the same after loading."""
    return np.minimum(visibility, np.finfo(np.float16).max).astype(np.float16)


def rows_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """The ascending row numbers of each label from 0, found with one sort."""
    sizes = np.bincount(labels, minlength=1)
    # NumPy sorts keys of up to 16 bits by radix.
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, np.cumsum(sizes)[:-1])


class _Plan:
    """Rows sorted into the cells of a level grid. Its outermost cells take what lies beyond the bulk."""

    def __init__(self, means: np.ndarray, rows: np.ndarray, up: np.ndarray) -> None:
        self._axes = upright_axes(up)[:2].astype(means.dtype)
        flat = self._axes @ means.take(rows, axis=0).T
        sample = np.sort(flat[:, :: len(rows) // _BODY_SAMPLE + 1], axis=1) if len(rows) else np.zeros((2, 1))
        spare = sample.shape[1] // 100
        self._corner = sample[:, [spare]]
        self._side = float((sample[:, [-1 - spare]] - self._corner).max()) / _GRID or 1.0
        x, y = self._cells(flat)
        cells = x * np.uint16(_GRID) + y
        self._rows = rows[np.argsort(cells, kind="stable")]
        self._starts = np.append(0, np.bincount(cells, minlength=_GRID**2).cumsum())

    def around(self, point: np.ndarray, radius: float) -> np.ndarray:
        """The rows within `radius` of the upright line through a point, and some more."""
        (left, right), (near, far) = self._cells((self._axes @ point)[:, None] + [-radius, radius]).tolist()
        columns = np.arange(left, right + 1) * _GRID
        starts, stops = self._starts[columns + near].tolist(), self._starts[columns + far + 1].tolist()
        return np.concatenate([self._rows[start:stop] for start, stop in zip(starts, stops, strict=True)])

    def _cells(self, flat: np.ndarray) -> np.ndarray:
        return ((flat - self._corner) / self._side).clip(0, _GRID - 1).astype(np.uint16)


def measure(means: np.ndarray, opacities: np.ndarray, up: np.ndarray) -> tuple[Bounds, Box]:
    """The bounds and the box of (M, 3) finite centres with (M,) opacities, without their strays."""
    axes = _axes_of(tuple(up)).copy()
    if not len(means):
        return ([0.0] * 3, [0.0] * 3), Box(np.zeros(3), np.zeros(3), axes)
    points = np.ascontiguousarray(means.T, np.float64)
    points = points.compress(_is_body(axes @ points, opacities), axis=1)  # a mask would transpose them
    axes[:2] = _tightest_turn(axes[:2] @ points[:, :: points.shape[1] // _TURN_SAMPLE + 1]) @ axes[:2]
    turned = axes @ points
    low, high = turned.min(axis=1), turned.max(axis=1)
    bounds = points.min(axis=1).tolist(), points.max(axis=1).tolist()
    return bounds, Box((low + high) / 2 @ axes, high - low, axes)


@lru_cache(maxsize=4)
def _axes_of(up: tuple[float, ...]) -> np.ndarray:
    """Making them anew would be a third of the time that a small object takes."""
    return upright_axes(np.array(up, float))


def _is_body(points: np.ndarray, opacities: np.ndarray) -> np.ndarray:
    """(M,) bool for (3, M) points. Thin legs reach on from the core, and strays lie beyond an empty slab."""
    step = len(opacities) // _BODY_SAMPLE + 1
    sample, weights = points[:, ::step], opacities[::step] + 1e-6
    order = np.argsort(sample, axis=1)
    shares = weights[order].cumsum(axis=1) / weights.sum()
    ends = np.stack([(shares < _OUTSIDE_CORE).sum(axis=1), (shares < 1 - _OUTSIDE_CORE).sum(axis=1)], axis=1)
    low, high = np.take_along_axis(sample, np.take_along_axis(order, ends, 1), 1).T[:, :, None]
    if not (slab := _SLAB * float(np.linalg.norm(high - low))):
        return (points == low).all(axis=0) | (len(opacities) < 3)
    # Slab 0 is the core, for each of the six sides.
    slabs = np.ceil(np.vstack([low - sample, sample - high]) / slab).clip(0, _MOST_SLABS).astype(np.intp)
    slabs += np.arange(6)[:, None] * (_MOST_SLABS + 2)
    held = np.bincount(slabs.ravel(), np.tile(weights, 6), 6 * (_MOST_SLABS + 2)).reshape(6, -1)
    reach = slab * (np.argmax(held[:, 1:] < _LEAST_IN_SLAB * weights.sum(), axis=1)[:, None] + 1)
    body = ((points >= low - reach[:3]) & (points <= high + reach[3:])).all(axis=0)
    return body if body.any() else ~body


def _tightest_turn(flat: np.ndarray) -> np.ndarray:
    """The (2, 2) rotation under which (2, M) points have the smallest rectangle, its longer side first."""
    along = np.sort(_DIRECTIONS @ flat, axis=1)
    spare = flat.shape[1] // 100
    widths = (along[:, -1 - spare] - along[:, spare]).reshape(2, -1)
    best = int(widths.prod(axis=0).argmin())
    x, y = _DIRECTIONS.reshape(2, -1, 2)[widths[:, best].argmax(), best]
    return np.array([[x, y], [-y, x]])
