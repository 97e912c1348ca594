"""Which splats reach which square of the image."""

import math
from typing import NamedTuple

import numpy as np

from ..threads import kernel
from .projection import CONIC_XX, CONIC_XY, DEPTH, REACH_X, REACH_Y, X, Y

TILE = 16


class Tiles(NamedTuple):
    """Tile t, counted along rows, draws `splats[entries[starts[t]:starts[t + 1]]]`, nearest first."""

    splats: np.ndarray
    starts: np.ndarray
    entries: np.ndarray
    across: int
    max_alpha: float


def bin_splats(splats: np.ndarray, width: int, height: int, max_alpha: float) -> Tiles:
    across, down = -(-width // TILE), -(-height // TILE)
    counts = np.zeros(across * down + 1, np.int64)
    order = np.arange(len(splats), dtype=np.uint32)
    _visit(splats, order, across, down, counts[1:], np.empty(0, np.int32))
    # Positive floats order as their bits do, and the number breaks ties.
    keys = np.stack([order, splats.view(np.uint32)[:, DEPTH]], axis=1).view("<u8").ravel()
    keys.sort()
    starts = np.cumsum(counts)
    entries = np.empty(starts[-1], np.int32)
    _visit(splats, keys.astype(np.uint32), across, down, starts.copy(), entries)
    return Tiles(splats, starts, entries, across, max_alpha)


@kernel
def _visit(
    splats: np.ndarray, order: np.ndarray, across: int, down: int, cursors: np.ndarray, entries: np.ndarray
) -> None:
    """Advance the cursor of each tile that a splat reaches, writing the splat there if there are entries."""
    for splat in order:
        x, y = splats[splat, X] - 0.5, splats[splat, Y] - 0.5
        reach_x, reach_y = splats[splat, REACH_X], splats[splat, REACH_Y]
        first, last = int(max(y - reach_y + 1, 0) / TILE), int(min((y + reach_y) / TILE, down - 1))
        left, right = x - reach_x, x + reach_x
        for line in range(first, last + 1):
            if reach_x > TILE:
                # A long slanted ellipse fills little of its box: follow its centre line instead.
                slant = -splats[splat, CONIC_XY] / splats[splat, CONIC_XX]
                half = math.sqrt(max(reach_x * reach_x - (slant * reach_y) ** 2, 0)) + 1e-3 * reach_x
                upper, lower = slant * (line * TILE - y), slant * (line * TILE + TILE - 1 - y)
                left = x + max(min(upper, lower) - half, -reach_x)
                right = x + min(max(upper, lower) + half, reach_x)
            begin = int(min(max(left + 1, 0) / TILE, across))
            end = int(min(max(right / TILE + 1, 0), across))
            for tile in range(line * across + begin, line * across + end):
                if len(entries):
                    entries[cursors[tile]] = splat
                cursors[tile] += 1
