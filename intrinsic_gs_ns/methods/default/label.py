"""Each Gaussian's patch, by where it is and what it draws.

The nearest visible Gaussian is often the wrong guide: what lies inside a sofa may be closest to the floor,
the table under a rolling ball is closest to the ball, and a Gaussian that has faded out may lie anywhere.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ...graph import members, nearest_neighbours
from ...rendering.blocks import BLOCK
from ...rendering.surface import Surface
from ...scene.rotations import upright_axes
from ...threads import kernel, side_by_side
from ..grouping import KINDS, Hierarchy
from ..haze import find_volume
from . import constants as c
from .evidence import Evidence
from .motion import TIMES, Poser

_CANDIDATES = 12
_CHECK_STEPS = (2, -3)
_MOST_CHECKED = 60_000
_PIXELS_A_CONTRAST = 30
_SAMPLE = 2000
_SOLID = 0.05


def label_rows(evidence: Evidence, hierarchy: Hierarchy, kinds: np.ndarray) -> np.ndarray:
    patches, seen = evidence.nearest_patches.copy(), evidence.observation.rows
    leaders = seen[np.unique(patches[seen], return_index=True)[1]]
    _claim_for_objects(evidence, hierarchy.cut(), kinds, patches, leaders)
    if evidence.pose:
        _follow_moving_neighbours(evidence, evidence.pose, patches, leaders)
        _follow_appearances(evidence, evidence.pose, patches)
    patches[leaders] = np.arange(len(leaders))  # so that no patch empties
    return patches


def _claim_for_objects(
    evidence: Evidence, node_of_patch: np.ndarray, kinds: np.ndarray, patches: np.ndarray, leaders: np.ndarray
) -> None:
    """Each object takes what is drawn within its outline from close by, and what lies hidden inside it.

    It gives up what lies far from it, such as a piece of sky that no view showed.
    """
    gaussians, visibility = evidence.gaussians, evidence.observation.visibility
    nodes, segment_of_patch = np.unique(node_of_patch, return_inverse=True)
    segments, is_object = segment_of_patch.astype(np.int32)[patches], kinds[nodes] == KINDS.index("object")
    starts, order = members(segments, len(nodes))
    sizes, rows_of = np.diff(starts), np.split(order, starts[1:-1])
    # The smaller object has the last word on what lies in both.
    largest_first = sorted(np.flatnonzero(is_object).tolist(), key=lambda one: -sizes[one])
    volumes, rivals = side_by_side(
        lambda: [find_volume(gaussians, rows_of[one], visibility[rows_of[one]]) for one in largest_first],
        partial(_drawn_in, evidence.observation.surfaces, segments, is_object),
    )
    x, y, z = gaussians.scales.T
    areas = 2 * np.pi * np.sqrt((x * y) ** 2 + (y * z) ** 2 + (z * x) ** 2) * gaussians.opacities
    is_hidden = (visibility < c.HIDDEN_SHARE * areas) & ~is_object[segments]
    loose = np.flatnonzero(is_hidden | (rivals >= 0))
    places, firsts = gaussians.means.take(loose, axis=0), np.arange(0, len(loose), BLOCK)
    lows, highs = np.minimum.reduceat(places, firsts).T, np.maximum.reduceat(places, firsts).T
    others = np.flatnonzero(~is_object[segments[leaders]])

    def nearest(guides: np.ndarray, rows: np.ndarray) -> np.ndarray:
        found = nearest_neighbours(gaussians.means[guides], 1, gaussians.means[rows])[0]
        return evidence.nearest_patches[guides[found[:, 0]]]

    strays = [np.zeros(0, int)]
    for segment, volume in zip(largest_first, volumes, strict=True):
        own, (low, high) = rows_of[segment], volume.bounds
        overlaps = ((lows < high[:, None]) & (highs > low[:, None])).all(axis=0)
        near = (firsts[overlaps, None] + np.arange(BLOCK)).ravel()
        near = loose[near[near < len(loose)]]
        drawn, hidden = near[rivals[near] == segment], near[is_hidden[near]]
        # A scrap on a sofa would eat into the sofa, and stay behind when that is removed.
        drawn = drawn[~is_object[segments[drawn]] | (sizes[segments[drawn]] > len(own))]
        drawn = drawn[volume.widened(c.CLAIM_CELLS).holds(gaussians.means[drawn])]
        claimed = np.r_[drawn, hidden[volume.holds(gaussians.means[hidden])]]
        patches[claimed] = nearest(own[:: len(own) // _SAMPLE + 1], claimed)
        offsets = np.abs(gaussians.means.take(own, axis=0) - (low + high) / 2)
        strays.append(own[(offsets > np.linalg.norm(high - low)).any(axis=1)])
    if len(others):
        far = np.concatenate(strays)
        patches[far] = nearest(leaders[others], far)


def _drawn_in(surfaces: Iterable[Surface], segments: np.ndarray, is_object: np.ndarray) -> np.ndarray:
    """For each Gaussian, another segment whose outline holds most of what it draws, or else -1."""
    rivals, votes = np.full(len(segments), -1, np.int32), np.zeros((len(segments), 2), np.float32)
    for surface in surfaces:
        shown = surface.shown_rows, surface.shown_at, surface.shown_pixels
        _vote(*shown, surface.rows.ravel(), surface.fronts.ravel(), segments, is_object, rivals, votes)
    return np.where(votes[:, 1] > votes[:, 0], rivals, -1)


@kernel
def _vote(
    rows: np.ndarray,
    spots: np.ndarray,
    pixels: np.ndarray,
    leaders: np.ndarray,
    fronts: np.ndarray,
    segments: np.ndarray,
    is_object: np.ndarray,
    rivals: np.ndarray,
    votes: np.ndarray,
) -> None:
    """`votes` holds the weight for a Gaussian's own segment, and its rival's lead in a majority vote."""
    for shown in range(len(rows)):
        row, spot, weight = rows[shown], spots[shown], pixels[shown]
        if leaders[spot] < 0:
            continue
        # A faint object still has its outline, and what shows through it gives it its look.
        segment = segments[fronts[spot]]
        segment = segment if is_object[segment] else segments[leaders[spot]]
        if segment == segments[row]:
            votes[row, 0] += weight
        elif segment == rivals[row]:
            votes[row, 1] += weight
        elif weight > votes[row, 1]:
            rivals[row], votes[row, 1] = segment, weight - votes[row, 1]
        else:
            votes[row, 1] -= weight


def _follow_moving_neighbours(
    evidence: Evidence, pose: Poser, patches: np.ndarray, leaders: np.ndarray
) -> None:
    """Near anything that moves, choose the visible Gaussian that stays closest, then and at other times."""
    means, seen, regions = evidence.gaussians.means, evidence.observation.rows, evidence.regions
    moves = regions.travels > c.MOVING
    if not moves.any():
        return
    others = np.setdiff1d(np.arange(len(means)), leaders, assume_unique=True)
    _, gaps = nearest_neighbours(means[seen[moves[patches[seen]]]], 1, means[others])
    near = others[moves[patches[others]] | (gaps[:, 0] < (8 * regions.footprints[patches[others]]) ** 2)]
    rows = near[np.argsort(-evidence.gaussians.opacities[near])[:_MOST_CHECKED]]
    if not len(rows):
        return
    # A large body can hide a floor whose nearest visible part is far off, so each sort offers candidates.
    # So do further patches, since the nearest may straddle two bodies and follow neither.
    sorts = [sort for sort in (seen[moves[patches[seen]]], seen[~moves[patches[seen]]], leaders) if len(sort)]
    found = [nearest_neighbours(means[sort], _CANDIDATES, means[rows]) for sort in sorts]
    candidates = np.hstack([sort[nearest] for sort, (nearest, _) in zip(sorts, found, strict=True)])
    guides, costs = patches[candidates], np.hstack([squared for _, squared in found])
    # A shadow travels with its object, and only its colour tells them apart.
    contrasts = evidence.gaussians.colours[rows, None] - evidence.gaussians.colours[candidates]
    costs += (contrasts**2).sum(axis=2) * (_PIXELS_A_CONTRAST * regions.footprints[patches[rows], None]) ** 2
    paths = regions.mean("path").reshape(3, -1, len(regions))
    for step in _CHECK_STEPS:
        shifts = (paths[:, step].T @ upright_axes(evidence.up)).astype(np.float32)
        apart = np.nan_to_num(pose(TIMES[step], rows).means - means[rows])[:, None] - shifts[guides]
        costs += (apart**2).sum(axis=2)
    patches[rows] = guides[np.arange(len(rows)), costs.argmin(axis=1)]


def _follow_appearances(evidence: Evidence, pose: Poser, patches: np.ndarray) -> None:
    """Where opacity changes, walk out from the middle time. What appears joins its nearest neighbour then."""
    known = evidence.gaussians.opacities > _SOLID
    faint = np.flatnonzero(~known)[:: len(known) // _SAMPLE + 1]
    if not len(faint) or not any((pose(time, faint).opacities > 2 * _SOLID).any() for time in TIMES[::3]):
        return
    for time in sorted(TIMES, key=lambda time: abs(time - 0.5))[1:]:
        posed = pose(time, np.arange(len(known)))
        shows = posed.usable & (posed.opacities > _SOLID)
        guides, new = np.flatnonzero(shows & known), np.flatnonzero(shows & ~known)
        if len(guides) and len(new):
            patches[new] = patches[
                guides[nearest_neighbours(posed.means[guides], 1, posed.means[new])[0][:, 0]]
            ]
            known[new] = True
