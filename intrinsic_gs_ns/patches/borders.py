"""What lies between two regions."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..rendering.surface import Surface
from ..threads import inline_kernel, map_threads, vector_kernel
from .sums import sum_by

# The columns of a border. The first seven count pairs of adjacent pixels.
(
    ADJACENT,
    CONTACT,  # with no step in depth between them
    CONCAVE,  # in contact, times the angle of an inward crease
    ALIKE,  # in contact, and of one colour
    CHROMA,
    CARRIES,  # in contact, where the second region rises from a level surface of the first
    RESTS,  # the other way round
    LINKS,  # summed affinity of neighbouring Gaussians
    STRAINED,  # touch, times how much the two sides' distance changes over time
    TIED,  # moving as one rigid body, wherever they are
    _COLUMNS,
) = range(11)
_SWAPPED = [ADJACENT, CONTACT, CONCAVE, ALIKE, CHROMA, RESTS, CARRIES, LINKS, STRAINED, TIED]
_PIXEL_COLUMNS = LINKS


@dataclass(frozen=True, eq=False)
class Borders:
    first: np.ndarray
    """(E,) int64 regions."""
    second: np.ndarray
    sums: np.ndarray
    """(E, columns) float64."""

    def __len__(self) -> int:
        return len(self.first)

    @staticmethod
    def of(first: np.ndarray, second: np.ndarray, column: int, values: np.ndarray | float) -> Borders:
        sums = np.zeros((len(first), _COLUMNS))
        sums[:, column] = values
        return Borders(first.astype(np.int64), second.astype(np.int64), sums)

    @staticmethod
    def joined(parts: list[Borders]) -> Borders:
        """All the parts' evidence, each pair once with the lower region first."""
        first, second, sums = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("first", "second", "sums")
        )
        apart = first != second
        ordered = Borders(first[apart], second[apart], sums[apart]).swapped((first > second)[apart])
        keys, groups = np.unique(ordered.first << 32 | ordered.second, return_inverse=True)
        return Borders(keys >> 32, keys & 0xFFFFFFFF, sum_by(groups, ordered.sums, len(keys)))

    def swapped(self, where: np.ndarray) -> Borders:
        sums = np.where(where[:, None], self.sums[:, _SWAPPED], self.sums)
        return Borders(
            np.where(where, self.second, self.first), np.where(where, self.first, self.second), sums
        )

    def smaller_first(self, sizes: np.ndarray) -> Borders:
        return self.swapped(sizes[self.first] > sizes[self.second])

    def pooled(self, groups: np.ndarray) -> Borders:
        return Borders.joined([Borders(groups[self.first], groups[self.second], self.sums)])

    def around(self, column: int, count: int) -> np.ndarray:
        """(count,) a column's sum over all the borders of each region."""
        at_second = self.sums[:, _SWAPPED[column]]
        return np.bincount(self.first, self.sums[:, column], count) + np.bincount(
            self.second, at_second, count
        )

    @property
    def touch(self) -> np.ndarray:
        """(E,) positive: how much of a border there is, whether the views saw it or not."""
        return self.sums[:, CONTACT] + self.sums[:, LINKS] + 1e-3


def trace_borders(surfaces: list[Surface], patch_of_row: np.ndarray, links: Graph, up: np.ndarray) -> Borders:
    """The borders of patches: where they meet in the views, and where their Gaussians are neighbours."""
    patch_or_none = np.append(patch_of_row, -1).astype(np.int32)

    def trace(surface: Surface) -> Borders:
        camera, patches = surface.camera, patch_or_none.take(surface.rows)
        rising = camera.world_to_camera[:3, :3] @ up
        changes = np.count_nonzero(patches[1:] != patches[:-1]) + np.count_nonzero(
            patches[:, 1:] != patches[:, :-1]
        )
        slots = np.full(2 << int(changes).bit_length(), -1, np.int32)
        pairs, sums = np.empty((changes, 2), np.int64), np.empty((changes, _PIXEL_COLUMNS), np.float32)
        lenses = np.array([[camera.fx, camera.cx, *rising[[0, 2]]], [camera.fy, camera.cy, *rising[1:]]])
        used = _scan(
            patches, surface.nearness.ravel(), surface.colour.reshape(-1, 3), lenses, slots, pairs, sums
        )
        wide = np.zeros((used, _COLUMNS))
        wide[:, :_PIXEL_COLUMNS] = sums[:used]
        return Borders(pairs[:used, 0].copy(), pairs[:used, 1].copy(), wide)

    ends = np.repeat(np.arange(len(links)), np.diff(links.indptr))
    linked = Borders.of(ends, links.indices, LINKS, links.weights / 2)
    every = Borders.joined([*map_threads(trace, surfaces), linked])
    real = (every.sums[:, CONTACT] > 0.5) | (every.sums[:, LINKS] > 0)
    return Borders(every.first[real], every.second[real], every.sums[real])


@inline_kernel
def _slope(near: float, far: float) -> float:
    """The mean of two slopes, unless the farther one runs over a silhouette."""
    return (near + far) / 2 if abs(far) < abs(near) + 2 else near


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
    """Read the depth profile across every change of patch, along rows and then down columns.

    Depths are in pixel widths. `slots` is a hash table of the rows of `pairs` and `sums`, whose number is
    returned.
    """
    height, width = patches.shape
    used = 0
    for down in range(2):
        focal, centre, up_along, up_ahead = lenses[down, 0], lenses[down, 1], lenses[down, 2], lenses[down, 3]
        across = 1 - down
        step = width if down else 1
        for y in range(5 * down, height - 6 * down):
            for x in range(5 * across, width - 6 * across):
                first, second = patches[y, x], patches[y + down, x + across]
                if first == second or first < 0 or second < 0:
                    continue
                # The two pixels at the border mix both sides, so each side starts one further out.
                at = y * width + x
                before, after = at - step, at + 2 * step
                scale = focal / (nearness[at] + nearness[at + step])
                early, late = nearness[before - 2 * step], nearness[after + 2 * step]
                slope_in = _slope(
                    (nearness[before] - early) * scale, (early - nearness[before - 4 * step]) * scale
                )
                slope_out = _slope(
                    (late - nearness[after]) * scale, (nearness[after + 4 * step] - late) * scale
                )
                rise = 2 * (nearness[after] - nearness[before]) * scale
                gap = rise - min(max(rise, 3 * min(slope_in, slope_out)), 3 * max(slope_in, slope_out))
                contact = 1 / (1 + (gap / 4) ** 4) / (1 + (rise / 16) ** 4)

                # Each side's direction in the plane of this scan line and the camera.
                bearing = ((y if down else x) + 1 - centre) / focal
                run_in, run_out = 1 - slope_in * bearing, 1 - slope_out * bearing
                norm_in = 1 / math.sqrt(run_in * run_in + slope_in * slope_in)
                norm_out = 1 / math.sqrt(run_out * run_out + slope_out * slope_out)
                concave = 0.0
                if run_in * slope_out > run_out * slope_in:
                    concave = math.sqrt(
                        max(2 - 2 * (run_in * run_out + slope_in * slope_out) * norm_in * norm_out, 0)
                    )
                climb_in = (slope_in * up_ahead - run_in * up_along) * norm_in
                climb_out = (run_out * up_along - slope_out * up_ahead) * norm_out
                carries = concave * max(climb_out, 0) * max(1 - 2 * abs(climb_in), 0)
                rests = concave * max(climb_in, 0) * max(1 - 2 * abs(climb_out), 0)
                contrast, light_in, light_out, chroma = 0.0, 24.0, 24.0, 0.0
                for channel in range(3):
                    contrast += (float(colour[before, channel]) - float(colour[after, channel])) ** 2
                    light_in += colour[before, channel]
                    light_out += colour[after, channel]
                for channel in range(3):
                    chroma += (
                        (colour[before, channel] + 8.0) / light_in
                        - (colour[after, channel] + 8.0) / light_out
                    ) ** 2

                if first > second:
                    first, second, carries, rests = second, first, rests, carries
                slot = ((first * 40503 + second) * 2654435761 >> 9) & (len(slots) - 1)
                while slots[slot] >= 0 and (
                    pairs[slots[slot], 0] != first or pairs[slots[slot], 1] != second
                ):
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] < 0:
                    slots[slot], pairs[used, 0], pairs[used, 1] = used, first, second
                    for column in range(_PIXEL_COLUMNS):
                        sums[used, column] = 0
                    used += 1
                row = slots[slot]
                sums[row, ADJACENT] += 1
                sums[row, CONTACT] += contact
                sums[row, CONCAVE] += contact * concave
                sums[row, ALIKE] += contact / (1 + contrast / 1300) ** 2
                sums[row, CHROMA] += contact * math.sqrt(chroma)
                sums[row, CARRIES] += contact * carries
                sums[row, RESTS] += contact * rests
    return used
