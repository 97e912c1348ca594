"""Merging regions, likeliest first and scored afresh as they grow, and cutting the tree that results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...scene import sigmoid
from ...threads import kernel
from ..grouping import COARSEST, FINEST, KINDS, Hierarchy
from . import constants as c
from .borders import Borders
from .features import Features, measure
from .motion import rigid_ties
from .regions import Regions
from .scorer import Scores

_OBJECT = KINDS.index("object")

Judge = Callable[[Features, np.ndarray], Scores]
"""It is also told each patch's region, which only fitting needs."""


@dataclass(frozen=True, eq=False)
class Tree:
    merges: np.ndarray
    """(M, 2) int32: merge m makes node `patches + m`."""
    odds: np.ndarray
    """(M,) the log-odds at which each was made."""
    scores: np.ndarray
    """(nodes,) the IoU expected of each, which a step within a round takes from its larger part."""
    kinds: np.ndarray
    """(nodes, 3) the chance of each kind."""
    patch_odds: np.ndarray
    """(E,) of the patches' own borders."""

    @property
    def count(self) -> int:
        """Of patches."""
        return len(self.scores) - len(self.merges)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(nodes,) in patches."""
        return Hierarchy(self.count, self.merges, self.odds).totals(np.ones(self.count))


def merge_regions(regions: Regions, borders: Borders, judge: Judge) -> Tree:
    """Each round makes many merges that barely affect one another, so a few dozen rounds suffice."""
    count = len(regions)
    nodes, region_of_patch = np.arange(count), np.arange(count)
    merges, odds = np.zeros((count, 2), np.int32), np.zeros(count)
    areas, scores, kinds = np.resize(regions.areas, 2 * count), np.zeros(2 * count), np.zeros((2 * count, 3))
    made, bars, patch_odds = 0, list(c.BARS), None
    while True:
        judged = judge(measure(regions, borders), region_of_patch)
        patch_odds = judged.merge if patch_odds is None else patch_odds
        # The last word on a region counts, since its neighbours are most complete by then.
        shares = np.exp(judged.kind - judged.kind.max(axis=1, keepdims=True))
        scores[nodes], kinds[nodes] = sigmoid(judged.whole), shares / shares.sum(axis=1, keepdims=True)
        if not len(borders):
            return Tree(merges[:made], odds[:made], scores[: count + made], kinds[: count + made], patch_odds)
        while not len((due := _due(regions, borders, judged, bars[0]))[0]):
            bars.pop(0)
        hosts, before = np.arange(len(regions)), made
        limits = c.MOST_GROWTH, c.PLAIN_ODDS
        made = _merge_round(*due, *limits, nodes, hosts, merges, odds, areas, scores, kinds, made)
        if made - before < c.FEW_MERGES * len(regions) and len(bars) > 1:
            bars.pop(0)
        remaining, groups = np.unique(hosts, return_inverse=True)
        nodes, region_of_patch = nodes[remaining], groups[region_of_patch]
        regions = regions.pooled(groups, len(remaining))
        borders = borders.pooled(groups, regions.areas)


def _due(
    regions: Regions, borders: Borders, judged: Scores, bar: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The regions and odds of the merges over the bar that are one side's likeliest, likeliest first."""
    first, second, odds = borders.first, borders.second, judged.merge.astype(np.float64)
    # Twins that touch look like one thing to the scorer, whatever they do.
    strains = borders.sums["patch.strain"] / borders.sums["length"]
    odds -= c.STRAIN_ODDS * (strains - c.LEAST_STRAIN).clip(0)
    if bar <= 0:
        # Only by now are parts whole enough to show what moves as one body.
        tied = rigid_ties(regions)
        first, second = np.r_[first, tied[0]], np.r_[second, tied[1]]
        odds = np.r_[odds, np.full(len(tied[0]), c.RIGID_ODDS)]
    best = np.full(len(regions), -np.inf)
    np.maximum.at(best, first, odds)
    np.maximum.at(best, second, odds)
    due = np.flatnonzero((odds >= bar) & ((odds == best[first]) | (odds == best[second])))
    due = due[np.argsort(-odds[due], kind="stable")]
    return first[due], second[due], odds[due]


@kernel
def _merge_round(
    guests: np.ndarray,
    targets: np.ndarray,
    due_odds: np.ndarray,
    growth: float,
    plain_odds: float,
    nodes: np.ndarray,
    hosts: np.ndarray,
    merges: np.ndarray,
    odds: np.ndarray,
    areas: np.ndarray,
    scores: np.ndarray,
    kinds: np.ndarray,
    made: int,
) -> int:
    """Make the merges that are plain, or change no region too much. Returns the number in all rounds."""
    gained = np.zeros(len(nodes))
    for place in range(len(guests)):
        guest, host = guests[place], targets[place]
        is_plain = due_odds[place] > plain_odds
        while is_plain and (hosts[guest] != guest or hosts[host] != host):
            guest, host = hosts[guest], hosts[host]
        if is_plain and areas[nodes[guest]] > areas[nodes[host]]:
            guest, host = host, guest
        area, total = areas[nodes[guest]], areas[nodes[host]]
        is_full = gained[host] > 0 and gained[host] + area > growth * (total - gained[host])
        is_changed = hosts[guest] != guest or hosts[host] != host or gained[guest] > 0 or is_full
        if guest == host or (is_changed and not is_plain):
            continue
        node = len(merges) + made
        merges[made, 0], merges[made, 1], odds[made] = nodes[guest], nodes[host], due_odds[place]
        areas[node], scores[node] = area + total, scores[nodes[host]]
        for kind in range(kinds.shape[1]):
            kinds[node, kind] = kinds[nodes[host], kind]
        hosts[guest], nodes[host] = host, node
        gained[host] += area
        made += 1
    for region in range(len(hosts)):
        while hosts[region] != hosts[hosts[region]]:
            hosts[region] = hosts[hosts[region]]
    return made


def cut_tree(tree: Tree) -> Hierarchy:
    """Granularity 0 is the best set of nodes. Finer and coarser levels follow the odds of the merges."""
    count, sizes, merges = tree.count, tree.sizes, tree.merges.tolist()
    favours = 1 + c.SUBJECT_FAVOUR * (tree.kinds[:, _OBJECT] * sizes / count) ** 2
    best = (cut_terms(tree.scores, sizes) * favours * _cohesion(tree)).tolist()
    whole = [True] * count
    for (left, right), odds in zip(merges, tree.odds.tolist(), strict=True):
        node, parts = len(whole), best[left] + best[right]
        is_sure = odds > c.SURE_ODDS and whole[left] and whole[right]
        whole.append(is_sure or (best[node] >= parts and odds > c.UNLIKELY_ODDS))
        best[node] = max(best[node], parts) if whole[node] else parts
    for node, (left, right) in reversed(list(enumerate(merges, count))):
        if whole[node]:
            whole[left] = whole[right] = True
    # softplus keeps each side of the cut to its own sign
    levels = np.where(whole[count:], -np.logaddexp(0, tree.odds), np.logaddexp(0, -tree.odds)) / c.ODDS_A_STEP
    heights = [FINEST + 1e-3] * count
    for level, (left, right) in zip((levels + 1e-3 * np.sign(levels)).tolist(), merges, strict=True):
        heights.append(max(level, heights[left], heights[right]))
    return Hierarchy(count, tree.merges, np.minimum(heights[count:], COARSEST).astype(np.float32))


def cut_terms(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """What nodes of so many patches add to a cut."""
    return scores**c.CUT_POWER * sizes**c.CUT_SIZE_POWER


def _cohesion(tree: Tree) -> np.ndarray:
    """(nodes,) from 0 to 1: how well each holds at its weakest merge, by the heft of the smaller part.

    A node's own score cannot tell: with few neighbours left, even a whole garden looks like one thing.
    """
    heft = tree.sizes**c.CUT_SIZE_POWER
    unlikelihoods = np.logaddexp(0, c.DOUBT_STEEPNESS * (c.DOUBTED_ODDS - tree.odds))
    own = (unlikelihoods * heft[tree.merges].min(axis=1)).tolist()
    doubts = [0.0] * (len(heft) - len(own))
    for doubt, (left, right) in zip(own, tree.merges.tolist(), strict=True):
        doubts.append(max(doubt, doubts[left], doubts[right]))
    return np.exp(-np.array(doubts) / heft)


def own_kinds(tree: Tree) -> np.ndarray:
    """(nodes,) indices into `KINDS`: what each would be as a segment."""
    chances = tree.kinds.copy()
    chances[:, _OBJECT] *= c.OBJECT_FAVOUR ** (1 - tree.sizes / tree.count) * (tree.scores >= c.OBJECT_SCORE)
    return chances.argmax(axis=1)


def node_kinds(hierarchy: Hierarchy, own: np.ndarray) -> np.ndarray:
    """Segments have their own kinds at granularity 0, and parts and groups follow them."""
    return hierarchy.totals(np.eye(len(KINDS))[own[hierarchy.cut()]]).argmax(axis=1).astype(np.uint8)
