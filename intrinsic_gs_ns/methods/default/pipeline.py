"""The default method: Leiden patches, merged by evidence that is measured afresh as regions grow."""

from functools import partial

import numpy as np

from ...journal import Journal
from ...rendering.up import USUAL_UP
from ...scene import Scene
from ..grouping import KINDS, Grouping, Hierarchy
from .evidence import Evidence, gather_evidence
from .hidden import label_hidden
from .kinds import node_kinds
from .margins import node_margins
from .merge import Merged, merge_regions
from .movement import MOVING
from .odds import merge_odds
from .settings import DefaultSettings
from .strays import set_strays_apart


def group(scene: Scene, settings: DefaultSettings, *, seed: int, device: str, journal: Journal) -> Grouping:
    evidence = gather_evidence(
        scene, views=settings.views, motion=settings.motion, seed=seed, device=device, journal=journal
    )
    if evidence is None:
        journal.notes.append("No view shows a surface, so all Gaussians are one group of floaters.")
        return _one_floater(scene)
    with journal.stage("merge"):
        merged = merge_regions(evidence.regions, evidence.borders, partial(merge_odds, up=evidence.up))
    with journal.stage("label"):
        return set_strays_apart(conclude(evidence, merged, len(scene.gaussians)), evidence)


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
        up=np.array(USUAL_UP),
    )


def conclude(evidence: Evidence, merged: Merged, row_count: int) -> Grouping:
    leaf_of_row = np.full(row_count, -1, np.int32)
    leaf_of_row[evidence.rows] = (
        label_hidden(evidence, evidence.pose) if evidence.pose else evidence.nearest_patches
    )
    hierarchy, regions, borders = merged.hierarchy, evidence.regions, evidence.borders
    odds = merge_odds(regions, borders.smaller_first(regions.pixels), "parts", evidence.up)
    return Grouping(
        leaf_of_row=leaf_of_row,
        hierarchy=hierarchy,
        leaf_pairs=np.c_[borders.first, borders.second].astype(np.int32),
        leaf_affinities=(borders.touch * (0.5 + 0.5 * np.tanh(odds / 2 - 0.5))).astype(np.float32),
        margins=node_margins(merged, regions.pixels),
        kinds=node_kinds(hierarchy, regions, borders, evidence.up),
        moving=hierarchy.totals(regions.travel_sums) > MOVING * hierarchy.totals(regions.pixels),
        up=evidence.up,
    )
