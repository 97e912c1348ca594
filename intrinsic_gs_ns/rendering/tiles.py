"""Which splats reach which tile of the image."""

import math
from typing import NamedTuple

import numpy as np

from ..threads import kernel
from .projection import CONIC_XX, CONIC_XY, DEPTH, REACH_X, REACH_Y, X, Y

COLUMNS, LINES = 8, 32
"""A line of a tile is one SIMD vector. Most splats are a few pixels wide, so more would be wasted."""


class Tiles(NamedTuple):
    """Tile t, counted along rows, draws `splats[entries[starts[t]:starts[t + 1]]]`, nearest first."""

    splats: np.ndarray
    starts: np.ndarray
    entries: np.ndarray
    across: int
    max_alpha: float


def bin_splats(splats: np.ndarray, width: int, height: int, max_alpha: float) -> Tiles:
    across, down = -(-width // COLUMNS), -(-height // LINES)
    count = len(splats)
    most = 2 * count + int(2 * np.minimum(splats[:, REACH_Y], height).sum(dtype=np.float64) / LINES)
    runs, firsts = np.empty((most, 2), np.uint32), np.empty(count + 1, np.int64)
    steps = np.zeros(across * down + 1, np.int64)
    _find_runs(splats, across, down, runs, firsts, steps)
    starts = np.append(0, steps[:-1].cumsum().cumsum())
    # Positive floats order as their bits do, and the number breaks ties.
    keys = np.empty((count, 2), "<u4")
    keys[:, 0], keys[:, 1] = np.arange(count, dtype=np.uint32), splats.view(np.uint32)[:, DEPTH]
    keys.view("<u8").ravel().sort()
    entries = np.empty(starts[-1], np.int32)
    _fill(keys, runs, firsts, starts.copy(), entries)
    return Tiles(splats, starts, entries, across, max_alpha)


@kernel
def _find_runs(
    splats: np.ndarray, across: int, down: int, runs: np.ndarray, firsts: np.ndarray, steps: np.ndarray
) -> None:
    """Splat s reaches the ranges of tiles `runs[firsts[s]:firsts[s + 1]]`, one in each row of tiles.

    `steps` gets how many more splats each tile has than the tile before.
    """
    run = 0
    for splat in range(len(splats)):
        firsts[splat] = run
        x, y = splats[splat, X] - 0.5, splats[splat, Y] - 0.5
        reach_x, reach_y = splats[splat, REACH_X], splats[splat, REACH_Y]
        first, last = int(max(y - reach_y + 1, 0) / LINES), int(min((y + reach_y) / LINES, down - 1))
        left, right = x - reach_x, x + reach_x
        for line in range(first, last + 1):
            if reach_x > 2 * COLUMNS:
                # A long slanted ellipse fills little of its box: follow its centre line instead.
                slant = -splats[splat, CONIC_XY] / splats[splat, CONIC_XX]
                half = math.sqrt(max(reach_x * reach_x - (slant * reach_y) ** 2, 0)) + 1e-3 * reach_x
                upper, lower = slant * (line * LINES - y), slant * (line * LINES + LINES - 1 - y)
                left = x + max(min(upper, lower) - half, -reach_x)
                right = x + min(max(upper, lower) + half, reach_x)
            begin = np.uint32(line * across + int(min(max(left + 1, 0) / COLUMNS, across)))
            end = max(begin, np.uint32(line * across + int(min(max(right / COLUMNS + 1, 0), across))))
            runs[run, 0], runs[run, 1] = begin, end
            steps[begin] += 1
            steps[end] -= 1
            run += 1
    firsts[len(splats)] = run


@kernel
def _fill(
    keys: np.ndarray, runs: np.ndarray, firsts: np.ndarray, cursors: np.ndarray, entries: np.ndarray
) -> None:
    for place in range(len(keys)):
        splat = keys[place, 0]
        for run in range(np.uint64(firsts[splat]), np.uint64(firsts[splat + 1])):
            for tile in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
                entries[np.uint64(cursors[tile])] = splat
                cursors[tile] += 1
