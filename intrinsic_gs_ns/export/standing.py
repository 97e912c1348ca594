"""Setting bodies down so that they stay as they were captured. z is up.

A capture shows no undersides and often misses legs, and its surfaces swell into each other. So each body gets
feet and is set on what lies beneath it. What has nothing beneath, such as a picture or a lamp, is held.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

# In heights of the body.
_SOLE, _SHIFT, _SUNK = 0.06, 0.05, 0.4
_REACH = 0.25
"""The widest gap to a support: in heights above a body, and in sizes above the ground."""
_FOOT = 0.012
"""A foot's radius, in sizes of the body."""
_TIPPING = np.tan(np.radians(12))
"""How far a body may be tilted before it falls."""
_OVERLAP = 0.01
"""In sizes of the smaller body. The solver parts shallower ones gently."""
_TURNS = np.arange(8) * np.pi / 4 + 0.2
_ROUND = np.c_[np.cos(_TURNS), np.sin(_TURNS)]


@dataclass(eq=False)
class Body:
    name: str
    position: np.ndarray
    """(3,) of the middle of its base."""
    parts: list[ConvexHull]
    """From there."""
    floor: float | None
    """The height of what it stands on, if that is no body but a floor or a counter."""
    feet: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """The centres of small spheres, from its position."""
    pad: Body | str | None = None
    """Who owns the level plate under its feet: a body, or "world"."""
    held_by: Body | str | None = None
    overlaps: list[Body] = field(default_factory=list)
    """The bodies that it must not collide with."""

    @property
    def corners(self) -> np.ndarray:
        return np.vstack([part.points[part.vertices] for part in self.parts])

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, 3), before any cut."""
        return np.array([self.corners.min(axis=0), self.corners.max(axis=0)])

    @property
    def extent(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    @property
    def size(self) -> float:
        return float(self.extent.max())

    @property
    def foot_radius(self) -> float:
        return min(_FOOT * self.size, self.extent[2] / 4)

    def cut_below(self, height: float) -> None:
        higher = [part.points for part in self.parts if part.points[:, 2].max() > height + self.foot_radius]
        # Joggling lets Qhull take a part that has become flat.
        cut = [ConvexHull(np.c_[p[:, :2], p[:, 2].clip(height)], qhull_options="QJ") for p in higher]
        self.parts = [part for part in cut if part.volume > self.foot_radius**3] or self.parts

    def is_near(self, other: Body, margin: float) -> bool:
        own, others = self.position + self.bounds, other.position + other.bounds
        return bool((np.maximum(own[0] - others[1], others[0] - own[1]) < margin).all())

    def tops(self, places: np.ndarray) -> np.ndarray:
        """The heights at which upright lines through (P, 2) places leave its parts."""
        found = []
        for part in self.parts:
            slopes, offsets = part.equations[:, 2], part.equations[:, 3]
            slopes = np.where(abs(slopes) < 1e-9, 1e-9, slopes)
            heights = -((places - self.position[:2]) @ part.equations[:, :2].T + offsets) / slopes
            top, bottom = heights[:, slopes > 0].min(axis=1), heights[:, slopes < 0].max(axis=1)
            found.append(top[top >= bottom])
        return np.concatenate(found) + self.position[2]

    def depth_of(self, other: Body) -> float:
        """How deep the other's corners, feet and middles lie inside it."""
        middles = [part.points.mean(axis=0) for part in other.parts]
        points = np.vstack([other.corners, middles, other.feet]) + other.position - self.position
        planes = (part.equations for part in self.parts)
        radii = other.foot_radius * (np.arange(len(points)) >= len(points) - len(other.feet))
        return max(
            float((radii - (points @ plane[:, :3].T + plane[:, 3]).max(axis=1)).max()) for plane in planes
        )


def set_down(bodies: list[Body]) -> float:
    """Place the bodies from the lowest up, and return the height of the ground."""
    bodies = sorted(bodies, key=lambda body: body.position[2])
    ground = _ground(bodies)
    for number, body in enumerate(bodies):
        near = [other for other in bodies[:number] if body.is_near(other, _REACH * body.size)]
        _stand(body, near, ground)
        depths = {other: max(other.depth_of(body), body.depth_of(other)) for other in near}
        body.overlaps = [other for other in near if depths[other] > _OVERLAP * min(body.size, other.size)]
        if body.pad in body.overlaps:  # it lies in its support, as a cushion does
            body.held_by, body.pad, body.feet = body.pad, None, body.feet[:0]
    return ground


def _ground(bodies: list[Body]) -> float:
    """A low one of the floors beneath the bodies, or of their bases. Small things have little say."""
    levels = [(body.floor, body.size) for body in bodies if body.floor is not None]
    heights, sizes = np.transpose(sorted(levels or [(body.position[2], body.size) for body in bodies]))
    return float(heights[np.searchsorted(sizes.cumsum(), 0.2 * sizes.sum())])


def _stand(body: Body, near: list[Body], ground: float) -> None:
    height, base = body.extent[2], body.position[2]
    low = body.corners[body.corners[:, 2] < body.bounds[0, 2] + _SUNK * height, :2]
    beneath = body.position[:2] + np.vstack([low, low * 0.6, low * 0.2])
    supports: list[tuple[float, Body]] = []
    for other in near:
        tops = other.tops(beneath) - base
        tops = tops[
            (tops > -_REACH * height - 0.02 * other.size) & (tops < _SUNK * height + 0.01 * other.size)
        ]
        if len(tops) > len(beneath) / 4 and base - other.position[2] > 0.3 * other.extent[2]:
            supports.append((base + float(tops.max()) + body.foot_radius / 2, other))
    if supports:
        level, body.pad = max(supports, key=lambda support: support[0])
    elif -_SUNK * height < base - ground < _REACH * body.size:
        level = ground
    elif body.floor is not None and base > ground:
        level, body.pad = base, "world"
    else:
        body.held_by = "world"
        return
    # It moves a little at most. Feet make up for missing legs, and what has sunk in does not collide.
    body.position[2] += max(level - base - _SUNK * height, 0) or np.clip(
        level - base, -_SHIFT * height, _SHIFT * height
    )
    sole = level - body.position[2]
    body.cut_below(sole + body.foot_radius / 2)
    places = _foot_places(body)
    body.feet = np.c_[places, np.full(len(places), sole + body.foot_radius)]


def _foot_places(body: Body) -> np.ndarray:
    """(F, 2): the outermost points of its sole, and further ones on the sides where it would tip over."""
    volumes = [part.volume for part in body.parts]
    centre = np.average([part.points.mean(axis=0) for part in body.parts], axis=0, weights=volumes)
    sole = body.corners[body.corners[:, 2] <= body.corners[:, 2].min() + _SOLE * body.extent[2], :2]
    least = max(_TIPPING * centre[2], 0.2 * body.extent[:2].min())
    places = np.vstack([sole[(sole @ _ROUND.T).argmax(axis=0)], centre[:2] + least * _ROUND])
    return places[ConvexHull(places).vertices]
