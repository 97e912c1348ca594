"""The long-range merge, by the rule that the paper's authors ran. Section 4.7 describes another one."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...graph import members
from ...rendering import open_frame
from ...scene import Camera, Scene
from ...scene.rotations import unit
from .cues import residuals
from .settings import PaperSettings

_NOTICEABLE_SHARE = 0.01  # of the pixels, or of a community's pixels on the image border


class Coverage(NamedTuple):
    """How C communities appear in V views, in shares of one view's pixels."""

    areas: np.ndarray
    """(C, V)."""
    borders: np.ndarray
    """(C,) the part of the mean area that lies on the image's outermost pixels."""


@dataclass(frozen=True)
class MergeRule:
    """See the `merge_` options of the paper preset."""

    threshold: float
    trajectory_weight: float
    colour_bandwidth: float
    min_correlation: float
    max_area_correlation: float
    max_area: float
    groups: int
    group_size: int
    objectness_weight: float
    area_weight: float


def long_range_groups(
    trajectories: np.ndarray, colours: np.ndarray, measure: Callable[[], Coverage], rule: MergeRule
) -> list[tuple[int, ...]]:
    """Disjoint groups of communities that move as one, best first.

    Takes the communities' (C, T, 3) mean displacements and (C, 3) mean SH. `measure` renders, so it is
    called only if some pair agrees in trajectory and colour.
    """
    count = len(trajectories)
    if count < 2:
        return []
    directions = _standardise(trajectories)

    def similarity(first: int | np.ndarray, second: np.ndarray) -> np.ndarray:
        correlation = np.sum(directions[first] * directions[second], axis=-1)
        squares = np.sum((colours[first] - colours[second]) ** 2, axis=-1)
        colour = np.exp(-squares / (2 * rule.colour_bandwidth**2))
        return rule.trajectory_weight * correlation + (1 - rule.trajectory_weight) * colour

    partners = []
    for seed in range(count):
        others = np.flatnonzero(directions @ directions[seed] >= rule.min_correlation)
        partners.append(others[(others != seed) & (similarity(seed, others) >= rule.threshold)])
    if not any(len(others) for others in partners):
        return []

    coverage = measure()
    areas, area_directions = coverage.areas.mean(axis=1), _standardise(coverage.areas)
    objectness = _objectness(trajectories, areas, coverage.borders)

    def merit(first: int | np.ndarray, second: np.ndarray) -> np.ndarray:
        area_correlation = np.sum(area_directions[first] * area_directions[second], axis=-1)
        return (
            similarity(first, second)
            + rule.objectness_weight * (objectness[first] + objectness[second]) / 2
            + rule.area_weight * np.maximum(rule.max_area_correlation - area_correlation, 0)
        )

    free = np.ones(count, bool)

    def propose(seed: int) -> tuple[float, tuple[int, ...]]:
        """The seed's group and its merit. Every member passes with the seed, so merges do not chain."""
        others = partners[seed][free[partners[seed]]]
        others = others[area_directions[others] @ area_directions[seed] <= rule.max_area_correlation]
        group = [seed]
        for other in others[np.argsort(-merit(seed, others), kind="stable")].tolist():
            if len(group) < rule.group_size and areas[[*group, other]].sum() <= rule.max_area:
                group.append(other)
        if len(group) == 1:
            return -np.inf, ()
        return float(merit(*np.array(list(combinations(group, 2))).T).mean()), tuple(sorted(group))

    chosen: list[tuple[int, ...]] = []
    while len(chosen) < rule.groups:
        _, best = max(map(propose, np.flatnonzero(free).tolist()), default=(0.0, ()))
        if not best:
            break
        chosen.append(best)
        free[list(best)] = False
    return chosen


def _standardise(series: np.ndarray) -> np.ndarray:
    """Centre (C, T, ...) series in time, as rows whose dot products are their correlations, or 0."""
    series = series - series[:, :1]  # exact for a constant row, whose mean may round
    return unit((series - series.mean(axis=1, keepdims=True)).reshape(len(series), -1))


def _objectness(trajectories: np.ndarray, areas: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """(C,) in [0, 1]: high for a community that moves, shows, and stays clear of the image border."""
    travel = np.linalg.norm(trajectories - trajectories[:, :1], axis=(1, 2))
    moves = np.interp(travel, np.percentile(travel, [5, 85]), [0.2, 1.0])
    shows = -np.expm1(-areas / _NOTICEABLE_SHARE)
    on_border = borders / np.maximum(areas, np.finfo(float).tiny)
    return moves * shows * np.exp(-on_border / _NOTICEABLE_SHARE)


_FOLLOWED = 1000
"""How many Gaussians of a community are enough for its mean trajectory."""
_IMAGE_SIZE = 400


def follow_communities(
    scene: Scene, rows: np.ndarray, labels: np.ndarray, steps: int, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each community's (C, T, 3) mean displacement, and (C,) how far its Gaussians stray from their mean."""
    starts, nodes = members(labels, labels.max() + 1)
    sizes = np.diff(starts)
    ranks = np.arange(len(nodes)) - np.repeat(starts[:-1], sizes)
    followed = nodes[ranks % np.repeat(-(-sizes // _FOLLOWED), sizes) == 0]
    shifts = np.stack([shift for shift, _ in residuals(scene, rows[followed], steps, device)], axis=1)
    strays = np.sqrt(shifts.var(axis=1).sum(axis=1))
    return _means(shifts, labels[followed]), _means(strays, labels[followed])


def merge_groups(
    scene: Scene,
    views: tuple[Camera, ...],
    leaf_of_row: np.ndarray,
    trajectories: np.ndarray,
    settings: PaperSettings,
    device: str,
) -> list[list[int]]:
    """The groups of communities to join."""
    assigned = leaf_of_row >= 0
    labels = leaf_of_row[assigned]
    norms = np.linalg.norm(trajectories - trajectories.mean(axis=1, keepdims=True), axis=(1, 2))
    # What is left of a static community's trajectory is noise, which neighbours share.
    able = np.flatnonzero(
        (np.bincount(labels) >= settings.merge_min_size) & (norms >= settings.static_threshold)
    )
    colours = _means(scene.gaussians.sh_dc[assigned], labels)

    def measure() -> Coverage:
        chosen = np.unique(np.linspace(0, len(views) - 1, settings.merge_views).round().astype(int))
        areas, borders = np.zeros((2, len(colours) + 1, len(chosen)))
        for column, index in enumerate(chosen):
            camera = views[index].within(_IMAGE_SIZE)
            frame = open_frame(scene.at(camera.time, device=device), camera, scene.rules, device)
            image = frame.label_map(leaf_of_row + 1)
            rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
            areas[:, column] = np.bincount(image.ravel(), minlength=len(areas)) / image.size
            borders[:, column] = np.bincount(rim, minlength=len(areas)) / image.size
        return Coverage(areas[able + 1], borders[able + 1].mean(axis=1))

    rule = MergeRule(**{field.name: getattr(settings, f"merge_{field.name}") for field in fields(MergeRule)})
    groups = long_range_groups(trajectories[able], colours[able], measure, rule)
    return [able[list(group)].tolist() for group in groups]


def _means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(C, ...) float64: the mean of (N, ...) values for each label."""
    sums = np.stack([np.bincount(labels, column) for column in values.reshape(len(values), -1).T], axis=1)
    return (sums / np.bincount(labels)[:, None]).reshape(-1, *values.shape[1:])
