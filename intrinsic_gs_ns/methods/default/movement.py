"""How patches move, from a few Gaussians of each. The deformation network is never asked about the rest."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...scene import Gaussians
from .borders import STRAINED, TIED, Borders
from .regions import Regions
from .sums import sum_by

Poser = Callable[[float, np.ndarray], Gaussians]
"""From a time and rows to those Gaussians, posed."""

TIMES = tuple(np.linspace(0, 1, 13).tolist())
MOVING = 0.7
"""The travel from which a region counts as moving: about twice what noise explains."""
_ANCHORS = 4
_MOST_TIED = 300


def add_movement(
    regions: Regions,
    borders: Borders,
    gaussians: Gaussians,
    pose: Poser,
    rows: np.ndarray,
    patches: np.ndarray,
    pixels: np.ndarray,
) -> tuple[Regions, Borders]:
    """`rows`, `patches` and `pixels` describe the observed Gaussians, and `gaussians` is the middle pose."""
    order = np.lexsort((-pixels, patches))
    rank = np.arange(len(order)) - np.searchsorted(patches[order], patches[order])
    anchors = order[rank < _ANCHORS]
    shifts = _shifts(gaussians.take(rows[anchors]), pose, rows[anchors])
    weights = pixels[anchors] ** 0.5
    paths = sum_by(patches[anchors], shifts * weights[:, None, None], len(regions))
    paths /= np.bincount(patches[anchors], weights)[:, None, None]

    # Most of any scene stands still, so its stiller half shows how much the field jitters.
    swings = np.sqrt(paths.var(axis=1).sum(axis=1)) / regions.footprints
    noise = float(np.quantile(swings, 0.4))
    travels = np.log1p(swings / (2 + 4 * noise))
    tracks = regions.centres[:, None] + paths
    distances = np.linalg.norm(tracks[borders.first] - tracks[borders.second], axis=-1)
    footprints = np.sqrt(regions.footprints[borders.first] * regions.footprints[borders.second])
    strains = np.log1p(distances.std(axis=1) / (footprints * (1 + noise) + 0.1 * distances.mean(axis=1)))
    strained = Borders.of(borders.first, borders.second, STRAINED, borders.touch * strains)
    moved = replace(
        regions, path_sums=paths * regions.pixels[:, None, None], travel_sums=travels * regions.pixels
    )
    return moved, Borders.joined([borders, strained])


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


def rigid_ties(regions: Regions) -> Borders:
    """Borders between regions, however far apart, that travel far and yet keep their distance."""
    moving = np.flatnonzero(regions.travels > 2 * MOVING)
    moving = moving[np.argsort(-regions.pixels[moving])[:_MOST_TIED]]
    first, second = (moving[ends] for ends in np.triu_indices(len(moving), 1))
    if len(first):
        tracks = regions.centres[:, None] + regions.path_sums / regions.pixels[:, None, None]
        swings = np.sqrt(tracks.var(axis=1).sum(axis=1))
        changes = np.linalg.norm(tracks[first] - tracks[second], axis=-1).std(axis=1)
        rigid = changes < 0.02 * np.minimum(swings[first], swings[second])
        first, second = first[rigid], second[rigid]
    return Borders.of(first, second, TIED, 1.0)
