"""Merging regions, likeliest first, with the evidence measured afresh as they grow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ..grouping import COARSEST, FINEST, Hierarchy
from .borders import Borders
from .movement import rigid_ties
from .regions import Regions

Stage = Literal["parts", "objects", "scraps", "groups"]
"""Each but the last runs until no merge is likely. Scraps come late, since they would bridge objects."""
Judge = Callable[[Regions, Borders, Stage], np.ndarray]
"""The (E,) log-odds that each border, smaller region first, should go at this stage."""

LEAST_ODDS = {"parts": 0.5, "objects": 0.2, "scraps": 0.0, "groups": 0.0}
"""A false merge is never undone, so doubtful ones wait until the parts are whole and more can be told."""
_ODDS_A_STEP = 1.5
"""One step of granularity, in log-odds."""
_SHARE_A_ROUND = 0.4
_MOST_GROWTH = 0.3


@dataclass(frozen=True, eq=False)
class Merged:
    hierarchy: Hierarchy
    odds: np.ndarray
    """(merges,) the log-odds at which each was made."""
    rivalries: np.ndarray
    """(nodes,) the chances that each neighbour is the same object, summed by the share that it would add."""


def merge_regions(regions: Regions, borders: Borders, judge: Judge) -> Merged:
    """Each round makes many merges that barely affect one another, so a few dozen rounds suffice."""
    leaf_count = len(regions)
    nodes: np.ndarray = np.arange(leaf_count)
    merges: list[tuple[int, int]] = []
    made_at: list[float] = []
    heights = [FINEST + 1e-3] * leaf_count
    rivalries = np.zeros(2 * leaf_count)
    stages = list(get_args(Stage))
    while len(borders) or len(stages) > 1:
        stage = stages[0]
        borders = borders.smaller_first(regions.pixels)
        odds = judge(regions, borders, stage)
        if stage in ("parts", "objects"):
            rivalries[nodes] = _rivalries(regions, borders, odds)
        surplus = odds - LEAST_ODDS[stage]
        if stage != "groups" and not (surplus > 0).any():
            if stages.pop(0) == "parts":
                # Only whole parts have paths steady enough to show that they belong to one body.
                borders = Borders.joined([borders, rigid_ties(regions)])
            continue
        levels = _levels(surplus, stage)
        hosts = np.arange(len(regions))
        for border in _round_of_merges(regions, borders, surplus):
            guest, host = borders.first[border], borders.second[border]
            merges.append((nodes[guest], nodes[host]))
            made_at.append(odds[border])
            heights.append(max(levels[border], heights[nodes[guest]], heights[nodes[host]]))
            rivalries[len(heights) - 1] = rivalries[nodes[host]]
            hosts[guest], nodes[host] = host, len(heights) - 1
        remaining, groups = np.unique(hosts, return_inverse=True)
        nodes, regions, borders = (
            nodes[remaining],
            regions.pooled(groups, len(remaining)),
            borders.pooled(groups),
        )
    tops = np.minimum(heights[leaf_count:], COARSEST).astype(np.float32)
    hierarchy = Hierarchy(leaf_count, np.array(merges, np.int32).reshape(-1, 2), tops)
    return Merged(hierarchy, np.array(made_at), rivalries[: len(heights)])


def _rivalries(regions: Regions, borders: Borders, odds: np.ndarray) -> np.ndarray:
    chances = 0.5 + 0.5 * np.tanh(odds / 2)
    shares = regions.pixels[borders.first] / (regions.pixels[borders.first] + regions.pixels[borders.second])
    return np.bincount(
        np.r_[borders.first, borders.second], np.r_[chances * (1 - shares), chances * shares], len(regions)
    )


def _levels(odds: np.ndarray, stage: Stage) -> np.ndarray:
    """The granularity from which merges hold. Whatever the odds, the stages keep their order."""
    if stage == "groups":
        return np.logaddexp(0, -odds) / _ODDS_A_STEP + 1e-3
    return -odds / _ODDS_A_STEP - 0.5 if stage == "parts" else -0.5 * np.tanh(odds / 2)


def _round_of_merges(regions: Regions, borders: Borders, odds: np.ndarray) -> list[int]:
    """The borders to remove now: each the best of one of its regions, and none changing a region much."""
    best = np.full(len(regions), -np.inf)
    np.maximum.at(best, borders.first, odds)
    np.maximum.at(best, borders.second, odds)
    bar = min(np.quantile(best[np.isfinite(best)], 1 - _SHARE_A_ROUND), odds.max() - 0.3)
    is_due = (odds >= bar) & ((odds > 0) | (odds.max() <= 0))
    due = np.flatnonzero(is_due & ((odds == best[borders.first]) | (odds == best[borders.second])))
    due = due[np.argsort(-odds[due], kind="stable")]
    pixels = regions.pixels.tolist()
    gone: set[int] = set()
    gained: dict[int, float] = {}
    chosen = []
    for border, guest, host in zip(
        due.tolist(), borders.first[due].tolist(), borders.second[due].tolist(), strict=True
    ):
        is_full = host in gained and gained[host] + pixels[guest] > _MOST_GROWTH * pixels[host]
        if not (guest in gone or guest in gained or host in gone or is_full):
            gone.add(guest)
            gained[host] = gained.get(host, 0.0) + pixels[guest]
            chosen.append(border)
    return chosen
