"""Theorem 1, on the graphs that the preset really builds."""

from dataclasses import replace

import numpy as np
import pytest
from graph_samples import dense, dense_objective
from paper_scenes import front_camera, varied_gaussians, varied_motion

from intrinsic_gs_ns.graph import contract, nearest_neighbours
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.paper.cues import motion_affinity
from intrinsic_gs_ns.methods.paper.graph import affinity_graph
from intrinsic_gs_ns.methods.paper.resolutions import resolution_tree
from intrinsic_gs_ns.methods.paper.settings import PaperSettings
from intrinsic_gs_ns.scene import Scene

COUNT = 150
SETTINGS = PaperSettings(neighbours=6, time_steps=6)


def two_objects(seed, *, both_static_pairs):
    """Two halves of a cloud that differ in colour and motion by a random amount."""
    random = np.random.default_rng(seed)
    gaussians, motion = varied_gaussians(COUNT, random), varied_motion(COUNT, random)
    right = gaussians.means[:, 0] > 0
    gaussians.sh_dc[right] += random.uniform(0, 3)
    if not both_static_pairs:
        motion.swings[right] = random.normal(0, 0.2, 3)
    motion.turns[:] *= random.uniform(0.1, 1)
    return Scene(gaussians, (front_camera(fov=70),), motion), right


def cross_edges(scene, right):
    """The graph, its objects, which pairs are cross edges, and equation 13's ceiling on their weight."""

    def build(**switches):
        return affinity_graph(
            scene, scene.cameras, replace(SETTINGS, **switches), device="cpu", journal=Journal()
        )

    rows, graph = build()
    right = right[rows]
    linked = dense(build(geometry=False, motion=False, boundary=False).graph) > 0
    cross = linked & np.outer(~right, right)
    geometry_gap = 1 - dense(build(motion=False, boundary=False, geometry_power=1).graph)[cross].max()
    boundary_gap = 1 - dense(build(geometry=False, motion=False).graph)[cross].max()
    neighbours, _ = nearest_neighbours(scene.gaussians.means[rows], SETTINGS.neighbours)
    motion = motion_affinity(scene, rows, neighbours, steps=SETTINGS.time_steps, device="cpu")
    motion_gap = 1 - motion.affinities[right[:, None] != right[neighbours]].max()

    floor = SETTINGS.motion_floor
    ceiling = (1 - geometry_gap) ** 2 * (floor + (1 - floor) * (1 - motion_gap)) * (1 - boundary_gap)
    static = motion.norms < SETTINGS.static_threshold
    return graph, right, linked, cross, np.outer(static, static), ceiling + 1e-6


@pytest.mark.parametrize("seed", range(12))
def test_the_bound_holds_and_the_objective_then_prefers_the_split(seed):
    graph, right, linked, cross, _, ceiling = cross_edges(*two_objects(seed, both_static_pairs=False))
    weights = dense(graph)
    assert weights[cross].max() <= ceiling
    bound = linked.sum(axis=1).max() * np.count_nonzero((cross | cross.T).any(axis=1)) * ceiling
    assert weights[cross].sum() <= bound

    volumes = np.bincount(right, graph.volumes())
    resolution = 1.01 * bound * volumes.sum() / volumes.prod()  # just meets equation 14
    assert dense_objective(weights, right, resolution) > dense_objective(weights, 0 * right, resolution)

    # The reported margin changes sign where the objective changes its mind.
    tipping = weights[cross].sum() * volumes.sum() / volumes.prod()
    for resolution in (0.9 * tipping, 1.1 * tipping):
        margin = resolution_tree(contract(graph, right, 2), volumes, resolution)[1][0]
        gain = dense_objective(weights, right, resolution) - dense_objective(weights, 0 * right, resolution)
        assert np.sign(margin) == np.sign(gain)


def test_only_edges_between_two_static_gaussians_escape_the_bound():
    escapes = 0
    for seed in range(12):
        graph, _, _, cross, both_static, ceiling = cross_edges(*two_objects(seed, both_static_pairs=True))
        above = cross & (dense(graph) > ceiling)
        assert not (above & ~both_static).any()
        escapes += np.count_nonzero(above)
    assert escapes
