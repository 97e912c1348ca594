"""Where to look from, so that every part of a scene is seen at its own scale and from several sides.

Trainers spend Gaussians where there is detail, so their density sets the scale: a view is worth as much as
the Gaussians that it resolves and that earlier views did not. Many candidates are tried on the scene's
blocks, and the best are kept. A dataset's cameras are candidates like any other, so wrong ones do no harm.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..graph import nearest_neighbours
from ..scene import Camera, Gaussians
from ..scene.framing import normalised, normalised_camera, robust_bounds
from ..scene.rotations import unit, upright_axes
from ..threads import map_threads
from .blocks import BLOCK, DETAIL, RADIUS, Blocks, block_order, make_blocks
from .projection import shapes

_VIEW_SIZE, _VIEW_FOV = (256, 192), 58.0
_VIEW_DEPTHS = (0.2, 4.0)
"""The near and far planes, in distances to what a view looks at."""
_SIGHTINGS = 3.0
"""How often the views' pixels should suffice to show every Gaussian. Fewer means closer views."""
_MOST_PIXELS = 3.5
"""For each Gaussian. A small scene is seen more often, and not closer than this."""
_CANDIDATES_A_VIEW, _WIDE_CANDIDATES = 8, 60
_PLANE_WORTH = 0.3
"""How much a wide plane counts beside anything else."""
_COARSE = 2.0
"""A block so many times wider than the finer ones around it counts half."""
_DRAWN_A_PIXEL, _DRAWN_A_HIDDEN_PIXEL = 0.15, 0.04
"""How many of a block's Gaussians are drawn for each pixel that it covers, and where its centre is hidden."""
_MANY_CAMERAS = 22
"""With so many of a dataset's cameras, up to half of the candidates lie on their sight lines."""
_TRIES = 5
"""Directions tried from each target."""
_SIDES = np.array([1, 0.6, 0.25, 0.15, 0.25, 0.6], np.float32)
"""How much a view tells of a block as seen from each further sixth of the compass."""


class View(NamedTuple):
    camera: Camera
    near: float
    blocks: np.ndarray
    counts: np.ndarray
    """How many Gaussians of each block to draw. A few stand in for a block that is small, or half hidden."""


class _Candidate(NamedTuple):
    view: View
    distance: float
    seen: np.ndarray
    """Blocks."""
    pixels: np.ndarray


def plan_views(
    blocks: Blocks, worths: np.ndarray, up: np.ndarray, cameras: Sequence[Camera], count: int, seed: int
) -> list[View]:
    """Up to `count` views of a `normalised` scene. Each adds the most to those before it."""
    width, height = _VIEW_SIZE
    wanted_pixels = BLOCK * np.clip(count * width * height / (blocks.count * _SIGHTINGS), 1, _MOST_PIXELS)
    random = np.random.default_rng(seed)
    blocks_a_view = width * height / wanted_pixels
    positions, targets = _propose(blocks, worths, up, cameras, count, blocks_a_view, random)

    def attempt(number: int) -> _Candidate:
        camera = Camera.looking_at(
            positions[number], targets[number], up, fov=_VIEW_FOV, width=width, height=height
        )
        distance = float(np.linalg.norm(positions[number] - targets[number]))
        near, far = (distance * share for share in _VIEW_DEPTHS)
        drawn, pixels, shows = blocks.glimpse(camera, near, far)
        seen = shows & (pixels > wanted_pixels / 64)
        counts = (
            np.minimum(pixels * np.where(shows, _DRAWN_A_PIXEL, _DRAWN_A_HIDDEN_PIXEL), BLOCK).astype(
                np.uint8
            )
            + 2
        )
        return _Candidate(View(camera, near, drawn, counts), distance, drawn[seen], pixels[seen])

    candidates = map_threads(attempt, range(len(positions)))
    backs = unit(positions - targets).astype(np.float32)
    fronts = _fronts(candidates, backs, len(blocks))
    seen, gains = [], []
    for candidate, back in zip(candidates, backs, strict=True):
        resolved = 1 / (1 + (wanted_pixels / candidate.pixels) ** 2)
        facing = np.clip(1.1 + 1.5 * (fronts.take(candidate.seen, axis=0) @ back), 0, 1)
        worth = resolved * facing * worths[candidate.seen]
        telling = np.flatnonzero(worth > 0.02)
        seen.append(candidate.seen[telling].astype(np.intp))
        gains.append(worth[telling])
    east, north, _ = upright_axes(up) @ backs.T
    sides = np.floor(np.arctan2(north, east) / (2 * np.pi) * len(_SIDES)).astype(int) % len(_SIDES)
    return [candidates[number].view for number in _most_varied(seen, gains, sides, len(blocks), count)]


def virtual_cameras(gaussians: Gaussians, up: np.ndarray, count: int, *, seed: int = 0) -> tuple[Camera, ...]:
    """The cameras of `plan_views`, for any Gaussians and in their own frame."""
    if not gaussians.usable.any():
        return ()
    centre, radius = robust_bounds(gaussians)
    usable = normalised(gaussians.diffuse().take(np.flatnonzero(gaussians.usable)), centre, radius)
    *_, blocks, worths = sort_into_blocks(usable)
    views = plan_views(blocks, worths, up, (), count, seed)
    return tuple(normalised_camera(view.camera, -centre / radius, 1 / radius) for view in views)


def sort_into_blocks(gaussians: Gaussians) -> tuple[np.ndarray, Gaussians, Blocks, np.ndarray]:
    """The `block_order`, the Gaussians in it, their blocks, and the blocks' worths."""
    gaussians = gaussians.take(order := block_order(gaussians))
    gaussians.colours, shapes(gaussians)  # cached now, and not by each thread's first view
    blocks = make_blocks(gaussians)
    return order, gaussians, blocks, _block_worths(blocks)


def _block_worths(blocks: Blocks) -> np.ndarray:
    """(B,) how much each block is worth seeing. A wide plane holds few borders."""
    anchors = blocks.centres[::4]
    around = anchors[nearest_neighbours(anchors, 20, anchors)[0]].astype(np.float64)
    around -= around.mean(axis=1, keepdims=True)
    variances = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around)
    relief = np.clip(8 * variances[:, 0] / (variances[:, 1] + 1e-30), _PLANE_WORTH, 1)
    # Trainers refine what the photographs saw. What is coarse beside that is the back of a wall.
    few = blocks.discs[::16]
    usual = np.quantile(few[nearest_neighbours(few[:, :3], 32, few[:, :3])[0], RADIUS], 0.25, axis=1)
    coarseness = blocks.discs[:, RADIUS] / np.repeat(usual, 16)[: len(blocks)] / _COARSE
    worths = blocks.discs[:, DETAIL] * np.repeat(relief, 4)[: len(blocks)] / (1 + coarseness**2)
    return worths.astype(np.float32)


def _propose(
    blocks: Blocks,
    worths: np.ndarray,
    up: np.ndarray,
    cameras: Sequence[Camera],
    views: int,
    blocks_a_view: float,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """(C, 3) positions, and the (C, 3) points that they look at."""
    count = _WIDE_CANDIDATES + _CANDIDATES_A_VIEW * views
    chances = worths.astype(np.float64) + 1e-6
    targets = blocks.centres[random.choice(len(blocks), count, p=chances / chances.sum())]
    step = max(1, int(blocks_a_view / 16))
    squared = nearest_neighbours(blocks.centres[::step], 16, targets)[1][:, -1]
    distances = np.maximum(np.sqrt(squared), 1e-3) * np.exp(random.uniform(-0.4, 1.0, count))
    distances[:_WIDE_CANDIDATES] = random.uniform(1, 3, _WIDE_CANDIDATES)
    rises, turns = random.uniform(-0.15, 0.85, count * _TRIES), random.uniform(0, 2 * np.pi, count * _TRIES)
    runs = np.sqrt(1 - rises**2)
    tried = np.c_[runs * np.cos(turns), runs * np.sin(turns), rises] @ upright_axes(up)
    free = blocks.clearances(targets.repeat(_TRIES, axis=0), tried, distances.repeat(_TRIES))
    # Not always the freest way, which from a room leads through a wall.
    best = (free * random.uniform(0.3, 1, len(free))).reshape(-1, _TRIES).argmax(axis=1)
    best += _TRIES * np.arange(count)
    backs, wanted = tried[best], distances
    distances = wanted * np.where(free[best] < 1, 0.85 * free[best].clip(0.1), 1)
    distances[:_WIDE_CANDIDATES] = wanted[:_WIDE_CANDIDATES]
    if cameras:
        # A splat is sharpest from where it was photographed, so some candidates lie on those sight lines.
        poses = np.array([camera.world_to_camera for camera in cameras])
        places = -np.einsum("cji,cj->ci", poses[:, :3, :3], poses[:, :3, 3])
        chosen = random.integers(len(cameras), size=count)
        offsets = places[chosen] - targets
        ranges = np.linalg.norm(offsets, axis=1)
        faces = np.einsum("ci,ci->c", offsets, poses[chosen, 2, :3]) < -0.85 * ranges
        share = len(cameras) / (len(cameras) + _MANY_CAMERAS)
        real = faces & (random.random(count) < share) & (offsets @ up > -0.3 * ranges)
        backs[real] = unit(offsets[real])
        distances[real] = np.minimum(wanted, ranges)[real]
    return targets + distances[:, None] * backs, targets.astype(np.float64)


def _fronts(candidates: list[_Candidate], backs: np.ndarray, count: int) -> np.ndarray:
    """(blocks, 3) the side from which each is seen from afar. Only this tells a hollow thing from a room."""
    sums = np.zeros((count, 4), np.float32)
    for candidate, back in zip(candidates, backs, strict=True):
        added = sums.take(candidate.seen, axis=0) + np.append(back, np.float32(1)) * candidate.distance**2
        sums.view("V16").put(candidate.seen, added.view("V16"))  # whole rows move far faster as bytes
    return sums[:, :3] / (sums[:, 3:] + 1e-30)


def _most_varied(
    seen: list[np.ndarray], gains: list[np.ndarray], sides: np.ndarray, block_count: int, count: int
) -> list[int]:
    """Lazy greedy selection: what has been seen is worth less, so gains only fall."""
    looks = np.ones((len(_SIDES), block_count), np.float32)
    queue = [(-np.inf, number) for number in range(len(seen))]
    chosen: list[int] = []
    while queue and len(chosen) < count:
        number = heapq.heappop(queue)[1]
        blocks, worth = seen[number], gains[number]
        gain = float(worth @ (1 / looks[sides[number]].take(blocks) ** 2))
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, number))
        else:
            chosen.append(number)
            looks[:, blocks] += np.roll(_SIDES, sides[number])[:, None] * worth
    return chosen
