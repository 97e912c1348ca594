from dataclasses import replace

import numpy as np
from toy_scenes import box, discs, floor, joined, table_top

from intrinsic_gs_ns import DefaultSettings, Scene, segment
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.default.evidence import gather_evidence, prepare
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
    prepared = prepare(table_top()[0], DefaultSettings(views=8))
    evidence = gather_evidence(prepared, prepared.guesses[0], 0, Journal())
    segments, counts = evidence.nearest_patches % np.int32(2), np.zeros((len(evidence.rows), 2))
    for surface in evidence.observation.surfaces:
        leaders, fronts = surface.rows.flat[surface.shown_at], surface.fronts.flat[surface.shown_at]
        outlines = segments[leaders] | segments[fronts]  # segment 1 is the object
        is_other = (outlines != segments[surface.shown_rows]).astype(int)
        np.add.at(counts, (surface.shown_rows, is_other), surface.shown_pixels * (leaders >= 0))
    expected = np.where(counts[:, 1] > counts[:, 0], 1 - segments, -1)
    found = _drawn_in(evidence.observation.surfaces, segments, np.array([False, True]))
    assert (expected >= 0).sum() > 20 and np.mean(found != expected) < 1e-3
