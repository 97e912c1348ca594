"""Setting bodies down so that they stay as they were captured. z is up.

A capture shows no undersides and often misses legs, and its surfaces swell into each other. So each body gets
feet and is set on what lies beneath it. What has nothing beneath, such as a picture or a lamp, is held.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

# In heights of the body.
_SOLE, _DROP, _REACH = 0.06, 0.05, 0.25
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
    has_static_support: bool
    """It stands on something that is no body, such as a counter."""
    feet: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """The centres of small spheres, from its position."""
    pad: Body | str | None = None
    """Who owns the level plate under its feet: a body, or "world"."""
    held_by: Body | str | None = None
    overlaps: list[Body] = field(default_factory=list)
    """The bodies that it must not collide with."""

    @cached_property
    def corners(self) -> np.ndarray:
        return np.vstack([part.points[part.vertices] for part in self.parts])

    @cached_property
    def extent(self) -> np.ndarray:
        return np.ptp(self.corners, axis=0)

    @property
    def size(self) -> float:
        return float(self.extent.max())

    @property
    def foot_radius(self) -> float:
        return min(_FOOT * self.size, self.extent[2] / 4)

    def is_near(self, other: Body, margin: float) -> bool:
        own, others = self.position + self.corners, other.position + other.corners
        return bool((np.maximum(own.min(0) - others.max(0), others.min(0) - own.max(0)) < margin).all())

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
        return max(float(-(points @ plane[:, :3].T + plane[:, 3]).max(axis=1).min()) for plane in planes)


def set_down(bodies: list[Body]) -> float:
    """Place the bodies from the lowest up, and return the height of the ground."""
    bodies = sorted(bodies, key=lambda body: body.position[2])
    bulk = np.cumsum([body.extent.prod() ** 0.5 for body in bodies])
    ground = float(bodies[np.searchsorted(bulk, 0.15 * bulk[-1])].position[2])
    for number, body in enumerate(bodies):
        near = [other for other in bodies[:number] if body.is_near(other, _REACH * body.size)]
        _stand(body, near, ground)
        depths = {other: max(other.depth_of(body), body.depth_of(other)) for other in near}
        body.overlaps = [other for other in near if depths[other] > _OVERLAP * min(body.size, other.size)]
        if body.pad in body.overlaps:  # it lies in its support, as a cushion does
            body.held_by, body.pad, body.feet = body.pad, None, body.feet[:0]
    return ground


def _stand(body: Body, near: list[Body], ground: float) -> None:
    places, height, base = _foot_places(body), body.extent[2], body.position[2]
    beneath = body.position[:2] + np.vstack(
        [places, places / 2, body.corners[body.corners[:, 2] < _SOLE * height, :2]]
    )
    supports: list[tuple[float, Body]] = []
    for other in near:
        tops = other.tops(beneath)
        tops = tops[abs(tops - base) < _REACH * height + 0.02 * other.size]
        if len(tops) > len(beneath) / 4 and base - other.position[2] > 0.3 * other.extent[2]:
            supports.append((float(tops.max()), other))
    sole = 0.0
    if supports:
        top, body.pad = max(supports, key=lambda support: support[0])
        body.position[2] = top + body.foot_radius / 2
    elif -_REACH * body.size < base - ground < _REACH * body.size:
        # Across a wider gap, the feet stand for legs that the capture missed.
        body.position[2] = max(base - _DROP * height, ground) + body.foot_radius / 2
        sole = ground + body.foot_radius / 2 - body.position[2]
    elif body.has_static_support and base > ground:
        body.pad = "world"
    else:
        body.held_by = "world"
        return
    body.feet = np.c_[places, np.full(len(places), sole + body.foot_radius / 2)]


def _foot_places(body: Body) -> np.ndarray:
    """(F, 2): the outermost points of its sole, moved out on the sides where it would tip over."""
    volumes = [part.volume for part in body.parts]
    centre = np.average([part.points.mean(axis=0) for part in body.parts], axis=0, weights=volumes)
    lowest = body.corners[:, 2].min()
    sole = body.corners[body.corners[:, 2] <= lowest + _SOLE * body.extent[2], :2]
    reaches = (sole - centre[:2]) @ _ROUND.T
    least = max(_TIPPING * centre[2], 0.25 * body.extent[:2].min())
    places = np.where(
        reaches.max(axis=0)[:, None] < least, centre[:2] + least * _ROUND, sole[reaches.argmax(axis=0)]
    )
    return np.unique(places, axis=0)
