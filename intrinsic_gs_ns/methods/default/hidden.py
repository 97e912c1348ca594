"""Labels for the Gaussians of a 4D scene that no view shows at the middle time.

The nearest visible Gaussian is often the wrong guide there: the table under a rolling ball is closest to
the ball, and a Gaussian that has faded out may lie anywhere.
"""

import numpy as np

from ...graph import nearest_neighbours
from .evidence import Evidence
from .movement import MOVING, TIMES, Poser
from .sums import dot

_CANDIDATES = 12
_CHECK_STEPS = (2, -3)
_MOST_CHECKED = 60_000
_PIXELS_A_CONTRAST = 30
_SAMPLE = 2000
SOLID = 0.05


def label_hidden(evidence: Evidence, pose: Poser) -> np.ndarray:
    """Each Gaussian's patch."""
    patches = evidence.nearest_patches.copy()
    _follow_fellow_travellers(evidence, pose, patches)
    _follow_appearances(evidence, pose, patches)
    return patches


def _follow_fellow_travellers(evidence: Evidence, pose: Poser, patches: np.ndarray) -> None:
    """Near anything that moves, choose the visible Gaussian that stays closest, then and at other times."""
    means, seen, regions = evidence.gaussians.means, evidence.observation.rows, evidence.regions
    moves = regions.travels > MOVING
    if not moves.any():
        return
    leaders = seen[
        np.unique(evidence.patches.labels, return_index=True)[1]
    ]  # these stay, so no patch empties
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
    costs += dot(contrasts, contrasts) * (_PIXELS_A_CONTRAST * regions.footprints[patches[rows], None]) ** 2
    for step in _CHECK_STEPS:
        shifts = (regions.path_sums[:, step] / regions.pixels[:, None]).astype(np.float32)
        apart = np.nan_to_num(pose(TIMES[step], rows).means - means[rows])[:, None] - shifts[guides]
        costs += dot(apart, apart)
    patches[rows] = guides[np.arange(len(rows)), costs.argmin(axis=1)]


def _follow_appearances(evidence: Evidence, pose: Poser, patches: np.ndarray) -> None:
    """Where opacity changes, walk out from the middle time. What appears joins its nearest neighbour then."""
    known = evidence.gaussians.opacities > SOLID
    faint = np.flatnonzero(~known)[:: len(known) // _SAMPLE + 1]
    if not len(faint) or not any((pose(time, faint).opacities > 2 * SOLID).any() for time in TIMES[::3]):
        return
    for time in sorted(TIMES, key=lambda time: abs(time - 0.5))[1:]:
        posed = pose(time, np.arange(len(known)))
        shows = posed.usable & (posed.opacities > SOLID)
        guides, new = np.flatnonzero(shows & known), np.flatnonzero(shows & ~known)
        if len(guides) and len(new):
            patches[new] = patches[
                guides[nearest_neighbours(posed.means[guides], 1, posed.means[new])[0][:, 0]]
            ]
            known[new] = True
