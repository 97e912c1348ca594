"""Finding the borders of patches, and reading the surface across them."""

import math

import numpy as np

from ...graph import Graph
from ...rendering.surface import Surface
from ...threads import inline_kernel, map_threads, vector_kernel
from .borders import ADJACENT, ALIKE, CARRIES, COLUMNS, CONTACT, LINKS, RESTS, Borders

# In pixel widths: the depth step and the whole rise at which contact is half believed.
_STEP, _RISE = 4.0, 16.0
_SQUARED_CONTRAST = 1300.0


def trace_borders(surfaces: list[Surface], patch_of_row: np.ndarray, links: Graph, up: np.ndarray) -> Borders:
    """The borders of patches: where they meet in the views, and where their Gaussians are neighbours."""
    patch_or_none = np.append(patch_of_row, -1).astype(np.int32)

    def trace(surface: Surface) -> Borders:
        camera, patches = surface.camera, patch_or_none.take(surface.rows)
        rising = camera.world_to_camera[:3, :3] @ up
        lenses = np.array([[camera.fx, camera.cx, *rising[[0, 2]]], [camera.fy, camera.cy, *rising[1:]]])
        most = sum(int(np.count_nonzero(np.diff(patches, axis=axis))) for axis in (0, 1))
        slots = np.full(2 << most.bit_length(), -1, np.int32)
        pairs, sums = np.empty((most, 2), np.int64), np.empty((most, COLUMNS))
        used = _scan(
            patches, surface.nearness.ravel(), surface.colour.reshape(-1, 3), lenses, slots, pairs, sums
        )
        return Borders(pairs[:used, 0].copy(), pairs[:used, 1].copy(), sums[:used].copy())

    ends = np.repeat(np.arange(len(links)), np.diff(links.indptr))
    linked = Borders.of(ends, links.indices, LINKS, links.weights / 2)
    every = Borders.joined([*map_threads(trace, surfaces), linked])
    real = (every.sums[:, CONTACT] > 0.5) | (every.sums[:, LINKS] > 0)
    return Borders(every.first[real], every.second[real], every.sums[real])


@vector_kernel
def _scan(
    patches: np.ndarray,
    nearness: np.ndarray,
    colour: np.ndarray,
    lenses: np.ndarray,
    slots: np.ndarray,
    pairs: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Read every change of patch, along rows and then down columns.

    `slots` is a hash table of the rows of `pairs` and `sums`, whose number is returned.
    """
    height, width = patches.shape
    used = 0
    for down in range(2):
        focal, centre, up_along, up_ahead = lenses[down, 0], lenses[down, 1], lenses[down, 2], lenses[down, 3]
        across, step = 1 - down, width if down else 1
        for y in range(5 * down, height - 6 * down):
            for x in range(5 * across, width - 6 * across):
                first, second = patches[y, x], patches[y + down, x + across]
                if first == second or first < 0 or second < 0:
                    continue
                # The two pixels at the border mix both sides, so each side starts one further out.
                before, after = y * width + x - step, y * width + x + 2 * step
                scale = 2 * focal / (nearness[before + step] + nearness[after - step])
                slope_in = -_slope(nearness, before, -step, scale)
                slope_out = _slope(nearness, after, step, scale)
                rise = (nearness[after] - nearness[before]) * scale
                gap = rise - min(max(rise, 3 * min(slope_in, slope_out)), 3 * max(slope_in, slope_out))
                contact = 1 / (1 + (gap / _STEP) ** 4) / (1 + (rise / _RISE) ** 4)
                bearing = ((y if down else x) + 1 - centre) / focal
                carries, rests = _ledge(slope_in, slope_out, bearing, up_along, up_ahead)
                contrast = 0.0
                for channel in range(3):
                    contrast += (float(colour[before, channel]) - float(colour[after, channel])) ** 2

                if first > second:
                    first, second, carries, rests = second, first, rests, carries
                slot = ((first * 40503 + second) * 2654435761 >> 9) & (len(slots) - 1)
                while slots[slot] >= 0 and (
                    pairs[slots[slot], 0] != first or pairs[slots[slot], 1] != second
                ):
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] < 0:
                    slots[slot], pairs[used, 0], pairs[used, 1] = used, first, second
                    for column in range(COLUMNS):
                        sums[used, column] = 0
                    used += 1
                row = slots[slot]
                sums[row, ADJACENT] += 1
                sums[row, CONTACT] += contact
                sums[row, ALIKE] += contact / (1 + contrast / _SQUARED_CONTRAST) ** 2
                sums[row, CARRIES] += contact * carries
                sums[row, RESTS] += contact * rests
    return used


@inline_kernel
def _slope(nearness: np.ndarray, start: int, step: int, scale: float) -> float:
    """The rise a pixel over the next four, or over two where the others run over a silhouette."""
    near = (nearness[start + 2 * step] - nearness[start]) * scale / 2
    far = (nearness[start + 4 * step] - nearness[start + 2 * step]) * scale / 2
    return (near + far) / 2 if abs(far) < abs(near) + 2 else near


@inline_kernel
def _ledge(
    slope_in: float, slope_out: float, bearing: float, up_along: float, up_ahead: float
) -> tuple[float, float]:
    """At an inward crease: how clearly the second side rises from a level first side, and the reverse."""
    # Each side's direction, in the plane of the scan line and the camera.
    run_in, run_out = 1 - slope_in * bearing, 1 - slope_out * bearing
    length_in, length_out = math.sqrt(run_in**2 + slope_in**2), math.sqrt(run_out**2 + slope_out**2)
    cosine = (run_in * run_out + slope_in * slope_out) / (length_in * length_out)
    crease = math.sqrt(max(2 - 2 * cosine, 0)) if run_in * slope_out > run_out * slope_in else 0.0
    climb_in = (slope_in * up_ahead - run_in * up_along) / length_in
    climb_out = (run_out * up_along - slope_out * up_ahead) / length_out
    carries = max(climb_out, 0) * max(1 - 2 * abs(climb_in), 0)
    rests = max(climb_in, 0) * max(1 - 2 * abs(climb_out), 0)
    return crease * carries, crease * rests
