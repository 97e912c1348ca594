"""What lies between two regions: where they meet in the views, and where their Gaussians are neighbours."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...files.spool import Spool
from ...graph import nearest_neighbours
from ...rendering.surface import Surface
from ...threads import inline_kernel, map_threads, vector_kernel
from .constants import CONTRAST, NEAR_PATCHES, RISE, STEP
from .patches import Patches
from .regions import Regions
from .sums import Sums, norm

_SCANNED = (
    "adjacent",  # pairs of adjacent pixels
    "contact",  # with no step in depth between them
    "alike",  # in contact, and of one colour
    "concave",  # in contact, times the angle of an inward crease
    "convex",
    "carries_1",  # in contact, where the other side rises from a level surface of this one
    "carries_2",
    "hides_1",  # not in contact, with this side in front
    "hides_2",
)
_WIDTH = len(_SCANNED)
_PLACES: dict[str, int | slice] = {name: n for n, name in enumerate((*_SCANNED, "affinity", "links", "near"))}
_BATCH = 12


@dataclass(frozen=True, eq=False)
class Borders:
    first: np.ndarray
    """(E,) the smaller region."""
    second: np.ndarray
    sums: Sums

    def __len__(self) -> int:
        return len(self.first)

    def pooled(self, groups: np.ndarray, areas: np.ndarray) -> Borders:
        """The borders between groups of regions, given the groups' areas."""
        first, second = groups[self.first], groups[self.second]
        swapped = (areas[first] > areas[second]) | ((areas[first] == areas[second]) & (first > second))
        keys = np.where(swapped, second * len(areas) + first, first * len(areas) + second)
        keys[first == second] = len(areas) ** 2
        keys, places = np.unique(keys, return_inverse=True)
        keys = keys[keys < len(areas) ** 2]
        return Borders(keys // len(areas), keys % len(areas), self.sums.pooled(places, len(keys), swapped))

    def part(self, some: slice) -> Borders:
        return Borders(
            self.first[some], self.second[some], replace(self.sums, values=self.sums.values[:, some])
        )

    def plus(self, **sums: np.ndarray) -> Borders:
        return replace(self, sums=self.sums.plus(**sums))

    def around(self, count: int, values: np.ndarray, at_second: np.ndarray | None = None) -> np.ndarray:
        """(count,) the sum of (E,) values over each region's borders."""
        at_second = values if at_second is None else at_second
        return np.bincount(self.first, values, count) + np.bincount(self.second, at_second, count)


def trace_borders(
    surfaces: Spool[Surface], patch_of_row: np.ndarray, patches: Patches, regions: Regions, up: np.ndarray
) -> Borders:
    patch_or_none = np.append(patch_of_row, -1).astype(np.int32)

    def trace(surface: Surface) -> tuple[np.ndarray, np.ndarray]:
        camera, image = surface.camera, patch_or_none.take(surface.rows)
        rising = camera.world_to_camera[:3, :3] @ up
        lenses = np.array([[camera.fx, camera.cx, *rising[[0, 2]]], [camera.fy, camera.cy, *rising[1:]]])
        most = sum(int(np.count_nonzero(np.diff(image, axis=axis))) for axis in (0, 1))
        slots = np.full(2 << most.bit_length(), -1, np.int32)
        pairs, sums = np.empty((most, 2), np.int64), np.empty((most, _WIDTH), np.float32)
        depths, colours = surface.inverse_depth.ravel(), surface.colour.reshape(-1, 3)
        used = _scan(image, depths, colours, lenses, slots, pairs, sums)
        pairs, sums = pairs[:used].T, sums[:used].T
        # A silhouette against something far behind says nothing about that thing.
        gaps = norm(regions.centres.take(pairs[0], axis=1) - regions.centres.take(pairs[1], axis=1))
        close = gaps < 4 * regions.radii[pairs].sum(axis=0)
        return pairs[:, close], sums[:, close]

    def pooled(parts: list[tuple[int | slice, np.ndarray, np.ndarray | int]]) -> Borders:
        """Each part has some of the sums, for (2, E) pairs."""
        first, second = np.concatenate([pairs for _, pairs, _ in parts], axis=1)
        values, start = np.zeros((len(_PLACES), len(first))), 0
        for places, pairs, sums in parts:
            values[places, start : start + pairs.shape[1]] = sums
            start += pairs.shape[1]
        return Borders(first, second, Sums(_PLACES, values)).pooled(np.arange(len(regions)), regions.areas)

    def scan(start: int) -> tuple[slice, np.ndarray, np.ndarray]:
        """Views repeat one another's borders, so a few are pooled at once."""
        views = range(len(surfaces))[start : start + _BATCH]
        found = pooled([(slice(_WIDTH), *trace(surfaces[view])) for view in views])
        return slice(_WIDTH), np.array([found.first, found.second]), found.sums.values[:_WIDTH].astype("f4")

    regions.radii  # noqa: B018 - computed once, before the threads ask for it
    near = nearest_neighbours(np.ascontiguousarray(regions.centres.T, np.float32), NEAR_PATCHES)[0]
    (linked, affinities), (touching, links) = patches.affinities.edges(), patches.links.edges()
    every = pooled(
        [
            *map_threads(scan, range(0, len(surfaces), _BATCH)),
            (_PLACES["affinity"], linked.T, affinities),
            (_PLACES["links"], touching.T, links),
            (_PLACES["near"], np.array([np.arange(len(near)).repeat(near.shape[1]), near.ravel()]), 1),
        ]
    )
    real = (every.sums["contact"] > 2) | (every.sums["links"] > 1) | (every.sums["near"] > 0)
    return Borders(
        every.first[real], every.second[real], Sums(_PLACES, every.sums.values.compress(real, axis=1))
    )


@vector_kernel
def _scan(
    patches: np.ndarray,
    inverse_depth: np.ndarray,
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
                scale = 2 * focal / (inverse_depth[before + step] + inverse_depth[after - step])
                slope_in = -_slope(inverse_depth, before, -step, scale)
                slope_out = _slope(inverse_depth, after, step, scale)
                rise = (inverse_depth[after] - inverse_depth[before]) * scale
                gap = rise - min(max(rise, 3 * min(slope_in, slope_out)), 3 * max(slope_in, slope_out))
                contact = 1 / (1 + (gap / STEP) ** 4) / (1 + (rise / RISE) ** 4)
                bearing = ((y if down else x) + 1 - centre) / focal
                crease, carries, rests = _crease(slope_in, slope_out, bearing, up_along, up_ahead)
                contrast = 0.0
                for channel in range(3):
                    contrast += (float(colour[before, channel]) - float(colour[after, channel])) ** 2

                hides = rise < 0
                if first > second:
                    first, second, carries, rests, hides = second, first, rests, carries, not hides
                slot = ((first * 40503 + second) * 2654435761 >> 9) & (len(slots) - 1)
                while slots[slot] >= 0 and (
                    pairs[slots[slot], 0] != first or pairs[slots[slot], 1] != second
                ):
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] < 0:
                    slots[slot], pairs[used, 0], pairs[used, 1] = used, first, second
                    for column in range(_WIDTH):
                        sums[used, column] = 0
                    used += 1
                row = slots[slot]
                sums[row, 0] += 1
                sums[row, 1] += contact
                sums[row, 2] += contact / (1 + contrast / CONTRAST**2) ** 2
                sums[row, 3 if crease > 0 else 4] += contact * abs(crease)
                sums[row, 5] += contact * carries
                sums[row, 6] += contact * rests
                sums[row, 7 if hides else 8] += 1 - contact
    return used


@inline_kernel
def _slope(inverse_depth: np.ndarray, start: int, step: int, scale: float) -> float:
    """The rise a pixel over the next four, or over two where the others run over a silhouette."""
    near = (inverse_depth[start + 2 * step] - inverse_depth[start]) * scale / 2
    far = (inverse_depth[start + 4 * step] - inverse_depth[start + 2 * step]) * scale / 2
    return (near + far) / 2 if abs(far) < abs(near) + 2 else near


@inline_kernel
def _crease(
    slope_in: float, slope_out: float, bearing: float, up_along: float, up_ahead: float
) -> tuple[float, float, float]:
    """The inward bend; how clearly the second side rises from a level first side; and the reverse."""
    # Each side's direction, in the plane of the scan line and the camera.
    run_in, run_out = 1 - slope_in * bearing, 1 - slope_out * bearing
    length_in, length_out = math.sqrt(run_in**2 + slope_in**2), math.sqrt(run_out**2 + slope_out**2)
    cosine = (run_in * run_out + slope_in * slope_out) / (length_in * length_out)
    crease = math.copysign(math.sqrt(max(2 - 2 * cosine, 0)), run_in * slope_out - run_out * slope_in)
    climb_in = (slope_in * up_ahead - run_in * up_along) / length_in
    climb_out = (run_out * up_along - slope_out * up_ahead) / length_out
    carries = max(climb_out, 0) * max(1 - 2 * abs(climb_in), 0)
    rests = max(climb_in, 0) * max(1 - 2 * abs(climb_out), 0)
    return crease, max(crease, 0) * carries, max(crease, 0) * rests
