"""The default method: Leiden patches, merged by evidence that is measured afresh as regions grow."""

from functools import partial

import numpy as np

from ..errors import InputError
from ..journal import Journal
from ..partition.grouping import Grouping
from ..patches.borders import LINKS
from ..patches.evidence import Evidence, gather_evidence
from ..patches.merging import Merged, merge_regions
from ..patches.movement import MOVING
from ..patches.odds import merge_odds
from ..patches.roles import node_kinds, node_margins
from ..scene import Scene
from .default_settings import DefaultSettings


def group(scene: Scene, settings: DefaultSettings, *, seed: int, device: str, journal: Journal) -> Grouping:
    evidence = gather_evidence(
        scene, views=settings.views, motion=settings.motion, seed=seed, device=device, journal=journal
    )
    if evidence is None:
        raise InputError("nothing in the scene is opaque enough to see")
    with journal.stage("merge"):
        merged = merge_regions(evidence.regions, evidence.borders, partial(merge_odds, up=evidence.up))
    with journal.stage("label"):
        return conclude(evidence, merged, len(scene.gaussians))


def conclude(evidence: Evidence, merged: Merged, row_count: int) -> Grouping:
    leaf_of_row = np.full(row_count, -1, np.int32)
    leaf_of_row[evidence.rows] = evidence.nearest_patches
    nodes = evidence.regions.map(merged.hierarchy.totals)
    borders = evidence.borders
    return Grouping(
        leaf_of_row=leaf_of_row,
        hierarchy=merged.hierarchy,
        leaf_pairs=np.c_[borders.first, borders.second].astype(np.int32),
        leaf_affinities=borders.sums[:, LINKS].astype(np.float32),
        margins=node_margins(merged, nodes),
        kinds=node_kinds(nodes),
        moving=nodes.travels > MOVING,
        up=evidence.up,
    )
