"""What a sample of a scene's Gaussians tells of up. No cue depends on the frame or on its units."""

from typing import NamedTuple

import numpy as np

from ...graph import nearest_neighbours
from ...scene import Gaussians
from ...scene.framing import solid_sample
from ...scene.rotations import unit

_FEWEST, _SAMPLE, _PROBES = 100, 12_000, 1500
"""Gaussians: too few to tell anything, enough for the scene's shape, and those of them that are described."""
_NEIGHBOURS, _STEPS = 20, (1, 8, 64)
"""Surroundings are so many of all the Gaussians, then of every eighth, and so on."""
_PLANES, _SEEDS = 6, 300
_BUNCH = 32
"""Heights bunch by how close together this fraction of them lies."""


class Sample(NamedTuple):
    gaussians: Gaussians
    """In a random order."""
    points: np.ndarray
    """(M, 3) their centres, about one unit around the origin."""


class Cues(NamedTuple):
    """Of P Gaussians, in float32."""

    scalars: np.ndarray
    """(P, S)"""
    arrows: np.ndarray
    """(P, V, 3) vectors, the first of which is the position."""
    lines: np.ndarray
    """(P, L, 3) directions with no sign, the first of which is the surface's normal times its flatness."""

    def take(self, rows: np.ndarray) -> Cues:
        return Cues(*(values[rows] for values in self))


def take_sample(gaussians: Gaussians) -> Sample | None:
    few = solid_sample(gaussians, _SAMPLE)
    if len(few) < _FEWEST:
        return None
    few = few.take(np.random.default_rng(0).permutation(len(few)))
    points = few.means - np.median(few.means, axis=0).astype(np.float64)
    points /= np.quantile(np.linalg.norm(points, axis=1), 0.7) or 1.0
    return Sample(few, points.clip(-100, 100).astype(np.float32))


def find_cues(sample: Sample) -> Cues:
    """Light comes from above, a trainer leaves undersides coarse, and things rise from what is flat."""
    gaussians, points = sample
    probes, own = points[:_PROBES], np.s_[:_PROBES]
    red, green, blue = gaussians.colours.T
    light, sizes = red + green + blue, np.sort(gaussians.log_scales.clip(-30), axis=1)
    traits = np.c_[np.sqrt(light), sizes[:, 1:].mean(axis=1)]
    traits = ((traits - traits.mean(axis=0)) / (traits.std(axis=0) + 0.1)).clip(-3, 3)
    scalars = [*traits[own].T, gaussians.opacities[own], np.arcsinh(np.linalg.norm(probes, axis=1))]
    scalars += [np.tanh(np.diff(sizes[own])[:, n] / 2) for n in (0, 1)]
    scalars += [((2 * green - red - blue) / (light + 0.15))[own], ((blue - red) / (light + 0.15))[own]]
    arrows, lines = [probes], []
    for step in _STEPS:
        near, squared = nearest_neighbours(points[::step], _NEIGHBOURS, probes)
        reach = np.sqrt(squared[:, -1]) + 1e-6
        around, looks = (points[step * near] - probes[:, None]) / reach[:, None, None], traits[step * near]
        middle = around.mean(axis=1)
        around -= middle[:, None]
        spreads, axes = np.linalg.eigh(around.mT @ around)
        flatness = np.exp(-4 * spreads[:, 0].clip(0) / (spreads[:, 1].clip(0) + 1e-6))
        scalars += [flatness, np.log(reach / np.median(reach)).clip(-3, 3), *looks.mean(axis=1).T]
        arrows += [2 * middle, *(looks.mT @ around * (4 / _NEIGHBOURS)).transpose(1, 0, 2)]
        lines += [axes[:, :, 0] * np.sqrt(flatness)[:, None], axes[:, :, 2]]
    axes, ranks = gaussians.take(np.arange(len(probes))).axes(), np.argsort(gaussians.log_scales[own], axis=1)
    lines += [unit(axes[np.arange(len(probes)), :, ranks[:, rank]]) for rank in (0, 2)]
    return Cues(*(np.stack(values, axis=1, dtype=np.float32) for values in (scalars, arrows, lines)))


def likely_axes(cues: Cues) -> np.ndarray:
    """(C, 3) the commonest normals, the edges between the first few, and the sample's own axes."""
    normals, points = cues.lines[:, 0].astype(np.float64), cues.arrows[:, 0].clip(-2, 2).astype(np.float64)
    ways, weights = unit(normals), (normals**2).sum(axis=1) + 1e-9
    agreements, planes = np.exp(40 * ((ways[:_SEEDS] @ ways.T) ** 2 - 1)), []
    for _ in range(_PLANES):
        plane = ways[np.argmax(agreements @ weights)]
        for _ in range(3):
            plane = unit(weights * np.exp(40 * ((ways @ plane) ** 2 - 1)) * (ways @ plane) @ ways)
        planes.append(plane)
        weights = weights * np.where(np.abs(ways @ plane) > 0.94, 1e-3, 1)
    edges = unit(np.cross(planes[:3], np.roll(planes[:3], 1, axis=0)))
    spread = points - points.mean(axis=0)
    axes = np.vstack([planes, edges, *(np.linalg.eigh(v.T @ v)[1].T[::2] for v in (spread, normals))])
    return axes[np.linalg.norm(axes, axis=1) > 0.5]


def seen_along(cues: Cues, ups: np.ndarray) -> np.ndarray:
    """(C, P, F) float32: each Gaussian's features, if up were each of (C, 3) directions."""
    count, ups = len(cues.scalars), ups.astype(np.float32)
    arrows, lines = (np.moveaxis(vectors @ ups.T, 2, 0) for vectors in (cues.arrows, cues.lines))
    heights = arrows[..., 0]
    order = np.argsort(heights, axis=1)
    ranked, places = np.take_along_axis(heights, order, 1), np.argsort(order, axis=1)
    low, high = ranked[:, [count // 50]], ranked[:, [-1 - count // 50]]
    span = high - low + 1e-4
    below, above = (
        np.abs(np.take_along_axis(ranked, (places + step).clip(0, count - 1), 1) - heights) * _BUNCH / span
        for step in (-(count // _BUNCH), count // _BUNCH)
    )
    standing = [
        places.astype(np.float32) / count,
        ((heights - low) / span).clip(-0.5, 1.5),
        np.broadcast_to(np.log(span + 0.05), heights.shape),
        np.log(below + 0.03),
        np.log(above + 0.03),
    ]
    scalars = np.broadcast_to(cues.scalars, (len(ups), *cues.scalars.shape))
    return np.concatenate([scalars, np.arcsinh(arrows), np.abs(lines), np.stack(standing, axis=2)], axis=2)
