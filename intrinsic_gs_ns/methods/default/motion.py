"""How patches move, from a few Gaussians of each. The deformation network is never asked about the rest."""

from collections.abc import Callable

import numpy as np

from ...scene import Gaussians
from . import constants as c
from .observe import Observation
from .regions import Regions
from .sums import norm, sum_by

Poser = Callable[[float, np.ndarray], Gaussians]
"""From a time and rows to those Gaussians, posed."""

TIMES = tuple(np.linspace(0, 1, c.TIMES).tolist())
_MOST_TIED = 300


def follow_patches(
    gaussians: Gaussians, pose: Poser, observation: Observation, labels: np.ndarray
) -> np.ndarray:
    """(patches, times, 3) displacements from `gaussians`, the middle pose."""
    order = np.lexsort((-observation.pixels, labels))
    rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    anchors = order[rank < c.ANCHORS]
    rows, weights = observation.rows[anchors], observation.pixels[anchors] ** 0.5
    shifts = _shifts(gaussians.take(rows), pose, rows).reshape(len(rows), -1)
    totals = np.bincount(labels[anchors], weights)
    paths = sum_by(labels[anchors], shifts * weights[:, None], len(totals)) / totals[:, None]
    return paths.reshape(len(totals), -1, 3)


def with_motion(patches: Regions, paths: np.ndarray, axes: np.ndarray) -> Regions:
    """Add each patch's `path`, the field's `jitter`, and the `travel` that exceeds it."""
    # Most of any scene stands still, so its stiller half shows how much the field jitters.
    swings = np.sqrt(paths.var(axis=1).sum(axis=1)) / patches.footprints
    noise = float(np.quantile(swings, 0.4))
    return patches.with_means(
        path=(paths @ axes.T).T.reshape(-1, len(paths)),
        jitter=patches.footprints * (1 + noise),
        travel=np.log1p(swings / (2 + 4 * noise)),
    )


def rigid_ties(regions: Regions) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of regions, the smaller first, that travel far and yet keep their distance."""
    moving = np.flatnonzero(regions.travels > 2 * c.MOVING)
    if not len(moving):
        return moving, moving
    moving = moving[np.argsort(regions.areas[moving])[-_MOST_TIED:]]
    first, second = (moving[ends] for ends in np.triu_indices(len(moving), 1))
    paths = tracks(regions)
    swings = np.sqrt(paths.var(axis=1).sum(axis=0))
    changes = norm(paths[:, :, first] - paths[:, :, second]).std(axis=0)
    rigid = changes < c.RIGID * np.minimum(swings[first], swings[second])
    return first[rigid], second[rigid]


def tracks(regions: Regions) -> np.ndarray:
    """(3, times, R) where each centre is."""
    return regions.centres[:, None] + regions.mean("path").reshape(3, -1, len(regions))


def _shifts(middle: Gaussians, pose: Poser, rows: np.ndarray) -> np.ndarray:
    """(rows, times, 3). A Gaussian that has faded out stays where it was last seen."""
    shifts = np.zeros((len(rows), len(TIMES), 3))
    centre = len(TIMES) // 2
    for step in sorted(range(len(TIMES)), key=lambda step: abs(step - centre))[1:]:
        posed = pose(TIMES[step], rows)
        shows = posed.usable & (posed.opacities > 0.2 * middle.opacities)
        last = shifts[:, step - 1 if step > centre else step + 1]
        shifts[:, step] = np.where(shows[:, None], posed.means - middle.means, last)
    return shifts
