"""A result small enough to reason about: a row of balls, each one leaf."""

from dataclasses import replace

import numpy as np

from intrinsic_gs_ns.methods.grouping import Grouping, Hierarchy
from intrinsic_gs_ns.result import Result
from intrinsic_gs_ns.scene import Gaussians, Scene

BALL = 50


def balls_result(count, merges=(), heights=(), affinities=None, background=()):
    """Ball k is rows 50k to 50k + 49, around x = k. Each touches the next."""
    random = np.random.default_rng(0)
    leaves = np.repeat(np.arange(count, dtype=np.int32), BALL)
    rows = len(leaves)
    gaussians = Gaussians(
        means=(random.uniform(-0.2, 0.2, (rows, 3)) + leaves[:, None] * np.eye(3)[0]).astype("f4"),
        quats_wxyz=random.normal(size=(rows, 4)),
        log_scales=np.log(random.uniform(0.04, 0.08, (rows, 3))),
        opacity_logits=np.full(rows, 3.0),
        sh_dc=random.uniform(-1, 1, (rows, 3)),
        sh_rest=np.empty((rows, 0, 3), np.float32),
    )
    hierarchy = Hierarchy(count, np.array(merges, np.int32).reshape(-1, 2), np.array(heights, np.float32))
    nodes = np.arange(hierarchy.node_count)
    grouping = Grouping(
        leaf_of_row=leaves,
        hierarchy=hierarchy,
        leaf_pairs=np.column_stack([nodes[: count - 1], nodes[1:count]]).astype(np.int32),
        leaf_affinities=np.ones(count - 1, np.float32) if affinities is None else np.float32(affinities),
        margins=np.ones(len(nodes), np.float32),
        kinds=np.isin(nodes, background).astype(np.uint8),
        moving=np.zeros(len(nodes), bool),
        up=np.array([0.0, 0.0, 1.0]),
    )
    return Result(Scene(gaussians), grouping)


def six_balls():
    """Objects 1 = ((0 1) (2 3)) and 2 = ball 4 form a group at granularity 2. Ball 5 is background."""
    return balls_result(6, [(0, 1), (2, 3), (6, 7), (8, 4)], [-3, -3, -1, 2], background=[5])


def ball_on_a_floor():
    """Object 1 stands at the origin, over a hole in the background 2."""
    ball = np.random.default_rng(0).normal(size=(30 * BALL, 3))
    ball = 0.3 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + [0, 0, 0.3]
    floor = np.mgrid[-1.2:1.2:0.03, -1.2:1.2:0.03, 0:1].reshape(3, -1).T
    means = np.vstack([ball, floor[np.linalg.norm(floor, axis=1) > 0.2]]).astype("f4")
    leaves, two = (np.arange(len(means)) >= len(ball)).astype(np.int32), balls_result(2, background=[1])
    gaussians = two.scene.gaussians.take(leaves * BALL)
    gaussians = replace(gaussians, means=means, log_scales=np.full(means.shape, np.log(0.02)))
    return Result(Scene(gaussians), replace(two.grouping, leaf_of_row=leaves))


class Rising:
    """A motion: everything goes from z = -1 to z = 1."""

    def pose(self, canonical, rows, time, device):
        return replace(canonical, means=canonical.means + np.float32([0, 0, 2 * time - 1]))


def balls_in(mask):
    """The balls that a mask holds. It must hold each of them whole."""
    shares = mask.reshape(-1, BALL).mean(axis=1)
    assert set(shares) <= {0, 1}
    return np.flatnonzero(shares).tolist()
