"""Surfaces as coloured points, and simple ones made from numbers. z is up, and lengths are in metres."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from intrinsic_gs_ns.scene.rotations import unit

Random = np.random.Generator
_POINTS = 12_000


@dataclass(frozen=True, eq=False)
class Shape:
    """An even sample of a surface, in random order."""

    points: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    """(N, 4) RGB and opacity."""
    area: float

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    @property
    def size(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points[:4000], balanced_tree=False)

    def moved(self, offset: np.ndarray | list[float]) -> Shape:
        return replace(self, points=self.points + offset)

    def scaled(self, factors: np.ndarray | list[float] | float) -> Shape:
        factors = np.ones(3) * factors
        normals = self.normals / factors
        area = self.area * np.prod(factors) * np.linalg.norm(normals[:200], axis=1).mean()
        return replace(self, points=self.points * factors, normals=unit(normals), area=float(area))

    def turned(self, angle: float, axis: int = 2) -> Shape:
        cosine, sine = np.cos(angle), np.sin(angle)
        turn = np.roll([[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]], (axis, axis), (0, 1))
        return replace(self, points=self.points @ turn, normals=self.normals @ turn)

    def grounded(self) -> Shape:
        """With the middle of its base at the origin."""
        return self.moved(-np.append(self.bounds[:, :2].mean(axis=0), self.bounds[0, 2]))

    def where(self, keep: np.ndarray) -> Shape:
        return Shape(self.points[keep], self.normals[keep], self.colours[keep], self.area * keep.mean())


def join(parts: list[Shape], random: Random) -> Shape:
    area = sum(part.area for part in parts)
    density = min(2 * _POINTS / area, *(len(part.points) / part.area for part in parts))
    counts = [int(density * part.area) + 1 for part in parts]
    arrays = [
        np.concatenate([getattr(part, name)[:count] for part, count in zip(parts, counts, strict=True)])
        for name in ("points", "normals", "colours")
    ]
    order = random.permutation(len(arrays[0]))
    return Shape(*(array[order] for array in arrays), area)


def log_uniform(random: Random, low: float, high: float, size: int | None = None) -> np.ndarray:
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def noise(points: np.ndarray, wavelength: float, random: Random) -> np.ndarray:
    """(N,) a smooth random field of about unit variance."""
    waves = random.normal(size=(3, 6)) * log_uniform(random, 0.5, 2, 6) * 4 / wavelength
    return np.sin((points @ waves + random.uniform(0, 7, 6)).astype(np.float32)).sum(axis=1) / 1.7


def any_colour(random: Random) -> np.ndarray:
    """Most things are grey, beige or brown."""
    grey = random.uniform(0.08, 0.9)
    tint = (
        np.array([1, 0, -1]) * random.uniform(-0.03, 0.3)
        if random.random() < 0.68
        else random.normal(0, 0.33, 3)
    )
    return np.clip(grey * (1 + tint), 0, 1)


def painted(shape: Shape, random: Random, colour: np.ndarray | None = None, bold: float = 0.3) -> Shape:
    """Plain, or with stains, stripes or tiles. `bold` is the chance that they are of another colour."""
    colours = np.tile(any_colour(random) if colour is None else colour, (len(shape.points), 1))
    for _ in range(random.integers(3)):
        wavelength = shape.size.max() * log_uniform(random, 0.04, 0.8)
        cells = np.floor(shape.points @ np.diag(random.random(3) < 0.6) / wavelength * 2 + 0.3).sum(axis=1)
        mask = cells % 2 > 0 if random.random() < 0.4 else noise(shape.points, wavelength, random) > 0.5
        colours[mask] = (
            any_colour(random) if random.random() < bold else colours[mask] * random.uniform(0.7, 1.2)
        )
    return replace(shape, colours=np.c_[colours.clip(0, 1), shape.colours[:, 3]])


def _blank(points: np.ndarray, normals: np.ndarray, area: float) -> Shape:
    return Shape(points, normals, np.ones((len(points), 4)), float(area))


def sheet(width: float, depth: float, random: Random, count: int = _POINTS) -> Shape:
    points = random.uniform(-0.5, 0.5, (count, 3)) * [width, depth, 0]
    return _blank(points, np.tile([0.0, 0.0, 1.0], (count, 1)), width * depth)


def box(size: np.ndarray | list[float], random: Random) -> Shape:
    areas = np.prod(size) / np.array(size)
    axes = np.eye(3)[random.choice(3, _POINTS, p=areas / areas.sum())]
    normals = axes * random.choice([-1, 1], (_POINTS, 1))
    points = random.uniform(-0.5, 0.5, (_POINTS, 3)) * (1 - axes) + normals / 2
    return _blank(points * size, normals, 2 * areas.sum()).grounded()


def lathe(radii: np.ndarray | list[float], heights: np.ndarray | list[float], random: Random) -> Shape:
    """A profile, turned about z."""
    profile = np.c_[radii, heights]
    steps = np.diff(profile, axis=0)
    areas = np.pi * (profile[1:, 0] + profile[:-1, 0]) * np.linalg.norm(steps, axis=1)
    pieces = random.choice(len(steps), _POINTS, p=areas / areas.sum())
    inner, outer = profile[pieces, 0], profile[pieces + 1, 0] + 1e-9
    radius = np.sqrt(inner**2 + random.random(_POINTS) * (outer**2 - inner**2))
    along = np.where(abs(outer - inner) < 1e-6, random.random(_POINTS), (radius - inner) / (outer - inner))
    around = unit(random.normal(size=(_POINTS, 2)))
    points = np.c_[around * radius[:, None], profile[pieces, 1] + along * steps[pieces, 1]]
    return _blank(points, unit(np.c_[around * steps[pieces, 1:], -steps[pieces, 0]]), areas.sum())


def cylinder(radius: float, height: float, random: Random) -> Shape:
    return lathe([0, radius, radius, 0], [0, 0, height, height], random)


def rod(start: np.ndarray, end: np.ndarray, radius: float, random: Random) -> Shape:
    count, length = _POINTS // 4, np.linalg.norm(end - start)
    normals = unit(np.cross(random.normal(size=(count, 3)), end - start))
    points = start + random.random((count, 1)) * (end - start) + radius * normals
    return _blank(points, normals, 2 * np.pi * radius * length)


def lump(size: np.ndarray | list[float], random: Random) -> Shape:
    """A rock, a bag or a cushion: between a ball and a box, with dents."""
    normals = unit(random.normal(size=(_POINTS, 3)))
    points = normals / np.linalg.norm(normals, random.uniform(2, 5), axis=1, keepdims=True) / 2
    points *= 1 + random.uniform(0, 0.13) * noise(points, random.uniform(0.4, 1.2), random)[:, None]
    whole = _blank(points, normals, 4).scaled(size)
    return whole.where(points[:, 2] > random.uniform(-0.6, 0)).grounded()


def foliage(size: np.ndarray | list[float], random: Random) -> Shape:
    """Leaves in clumps."""
    count = random.integers(3, 40)
    clumps = unit(random.normal(size=(count, 3))) * random.uniform(0.2, 1, (count, 1)) ** 0.5
    outward = unit(random.normal(size=(_POINTS, 3)))
    reach = random.uniform(0.8, 1.7) / count**0.4 * random.uniform(0.6, 1, (_POINTS, 1))
    points = clumps[random.integers(count, size=_POINTS)] + outward * reach
    leaves = _blank(points, unit(outward + random.normal(size=(_POINTS, 3))), random.uniform(14, 28))
    green = np.array([0.28, 0.4, 0.16]) * log_uniform(random, 0.6, 1.5, 3) * random.uniform(0.5, 1.3)
    leaves = painted(leaves, random, green if random.random() < 0.85 else None, 0.1)
    leaves.colours[:, :3] *= (0.8 + 0.3 * outward[:, 2:]) * random.uniform(0.7, 1.3, (_POINTS, 1))
    return leaves.scaled(size / leaves.size).grounded()
