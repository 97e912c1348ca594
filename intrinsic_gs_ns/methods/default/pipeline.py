"""The default method: Leiden patches, merged and cut by a fitted scorer."""

from typing import NamedTuple

import numpy as np

from ...formats.comments import USUAL_UP
from ...journal import Journal
from ...scene import Scene, sigmoid
from ..grouping import KINDS, Grouping, Hierarchy
from ..networks import Network
from . import constants as c
from .borders import Borders
from .evidence import Evidence, gather_evidence, prepare
from .features import Features, measure_patches
from .label import label_rows
from .merge import Tree, cut_terms, cut_tree, merge_regions, node_kinds, own_kinds
from .regions import Regions
from .scorer import Scores, Weights, load_weights, score
from .scraps import adopt_scraps
from .settings import DefaultSettings


class _Merged(NamedTuple):
    evidence: Evidence
    patches: Regions
    borders: Borders
    tree: Tree
    hierarchy: Hierarchy


def group(
    scene: Scene,
    settings: DefaultSettings,
    *,
    seed: int,
    device: str,
    journal: Journal,
    weights: Weights | None = None,
    up_weights: Network | None = None,
) -> Grouping:
    """Fitting tries other weights than those that ship."""
    with journal.stage("up"):
        prepared = prepare(scene, settings, device, up_weights)
    gathered = [one for guess in prepared.guesses if (one := gather_evidence(prepared, guess, seed, journal))]
    del prepared  # which holds what was cached for drawing
    if not gathered:
        journal.notes.append("No view shows a surface, so all Gaussians are one group of floaters.")
        return _one_floater(scene)
    row_count = len(scene.gaussians)
    with journal.stage("merge"):
        tried = [_merge(evidence, weights or load_weights()) for evidence in gathered]
        evidence, patches, borders, tree, cut = max(tried, key=_odds_of_up) if tried[1:] else tried[0]
        pairs = np.sort(np.c_[borders.first, borders.second], axis=1).astype(np.int32)
        affinities = borders.sums["length"] / np.median(patches.radii) * sigmoid(tree.patch_odds) + 1e-6
        own = own_kinds(tree)
        hierarchy, sources = adopt_scraps(cut, tree.scores, own, pairs, affinities)
        kinds = node_kinds(hierarchy, own[sources])
    with journal.stage("label"):
        leaf_of_row, visibility = np.full(row_count, -1, np.int32), np.zeros(row_count, np.float32)
        leaf_of_row[evidence.rows] = label_rows(evidence, hierarchy, kinds)
        visibility[evidence.rows] = evidence.observation.visibility / evidence.observation.areas.mean()
    return Grouping(
        leaf_of_row=leaf_of_row,
        hierarchy=hierarchy,
        leaf_pairs=pairs,
        leaf_affinities=affinities.astype(np.float32),
        margins=(2 * tree.scores[sources] - 1).astype(np.float32),
        kinds=kinds,
        moving=hierarchy.totals((patches.travels - c.MOVING) * patches.areas) > 0,
        up=evidence.up,
        visibility=visibility,
    )


def _merge(evidence: Evidence, weights: Weights) -> _Merged:
    patches, borders = measure_patches(evidence.regions, evidence.borders)

    def judge(features: Features, _: np.ndarray) -> Scores:
        # The first rounds are the largest, and their merges are plain to one network.
        is_early = len(features.regions) > c.EARLY_SHARE * len(patches)
        return score(weights[:1] if is_early else weights, features)

    tree = merge_regions(patches, borders, judge)
    return _Merged(evidence, patches, borders, tree, cut_tree(tree))


def _odds_of_up(merged: _Merged) -> float:
    """A bare room looks much the same on its side, but only upright do its things come out whole."""
    nodes, sizes = np.unique(merged.hierarchy.cut(), return_counts=True)
    wholeness = cut_terms(merged.tree.scores[nodes], sizes).sum()
    return merged.evidence.up_odds + c.WHOLENESS_ODDS * np.log(wholeness + 1e-9)


def _one_floater(scene: Scene) -> Grouping:
    no_pairs, no_values = np.zeros((0, 2), np.int32), np.zeros(0, np.float32)
    return Grouping(
        leaf_of_row=np.where(scene.gaussians.usable, 0, -1).astype(np.int32),
        hierarchy=Hierarchy(1, no_pairs, no_values),
        leaf_pairs=no_pairs,
        leaf_affinities=no_values,
        margins=np.full(1, -1, np.float32),
        kinds=np.full(1, KINDS.index("floater"), np.uint8),
        moving=np.zeros(1, bool),
        up=USUAL_UP,
    )
