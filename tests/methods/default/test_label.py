from dataclasses import replace

import numpy as np
from toy_scenes import box, discs, floor, joined, table_top

from intrinsic_gs_ns import DefaultSettings, Scene, segment
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.default.evidence import gather_evidence
from intrinsic_gs_ns.methods.default.label import _drawn_in

RED = (0.8, 0.1, 0.1)


def test_what_is_hidden_low_inside_an_object_is_the_objects_and_not_the_floors():
    inner = np.random.default_rng(0).uniform([-0.15, -0.15, 0.1], [0.15, 0.15, 0.14], (40, 3))
    filling = discs(inner, np.tile([0.0, 0, 1], (40, 1)), RED)
    filling = replace(filling, opacity_logits=np.full(40, -3.5))
    gaussians, part = joined([floor(), box(np.array([0, 0, 0.4]), (0.9, 0.9, 0.8), RED, 0.02), filling])
    labels = segment(Scene(gaussians)).labels
    assert np.mean(labels[part == 2] == np.bincount(labels[part == 1]).argmax()) > 0.75


def test_the_vote_matches_a_plain_count():
    evidence = gather_evidence(
        table_top()[0], DefaultSettings(views=8), seed=0, device="cpu", journal=Journal()
    )
    segments, counts = evidence.nearest_patches % np.int32(2), np.zeros((len(evidence.rows), 2))
    for surface in evidence.observation.surfaces:
        height, width = surface.rows.shape
        for row, (x, y, _), weight in zip(
            surface.seen_rows, surface.seen_at, surface.seen_pixels, strict=True
        ):
            if 0 <= x < width and 0 <= y < height and (leader := surface.rows[int(y), int(x)]) >= 0:
                counts[row, int(segments[leader] != segments[row])] += weight
    expected = np.where(counts[:, 1] > counts[:, 0], 1 - segments, -1)
    assert (expected >= 0).sum() > 20
    assert np.mean(_drawn_in(evidence.observation.surfaces, segments) != expected) < 1e-3
