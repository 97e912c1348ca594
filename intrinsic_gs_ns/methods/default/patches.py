"""Leiden at a high resolution cuts the visible surface into patches that seldom cross an object's edge."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...graph import Graph, contract, symmetric_graph
from ...graph.leiden import leiden
from ...graph.neighbours import search
from ...graph.tree import Tree
from ...scene import Gaussians
from ...threads import run_blocks, vector_kernel
from . import constants as c
from .constants import DISTANCE_DECAY
from .observe import Observation


@dataclass(frozen=True, eq=False)
class Patches:
    labels: np.ndarray
    """(M,) int32: the patch of each observed Gaussian."""
    affinities: Graph
    """The affinity graph, with one node a patch."""
    links: Graph
    """The same, counting each pair of neighbouring Gaussians as one."""


def cut_patches(
    gaussians: Gaussians, observation: Observation, tree: Tree, worths: np.ndarray, seed: int, fineness: float
) -> Patches:
    """`tree` and `worths` are of the observed Gaussians. Patches are smaller where the worth is high."""
    graph = surface_graph(gaussians, observation, tree, worths)
    labels = leiden(graph, fineness * (c.LEAST_RESOLUTION + len(graph) / c.GAUSSIANS_A_RESOLUTION), seed=seed)
    count, plain = int(labels.max()) + 1, replace(graph, weights=np.ones_like(graph.weights))
    return Patches(labels, contract(graph, labels, count), contract(plain, labels, count))


def surface_graph(gaussians: Gaussians, observation: Observation, tree: Tree, worths: np.ndarray) -> Graph:
    """The affinity graph of the observed Gaussians."""
    return symmetric_graph(*_weigh_neighbours(gaussians, observation, tree, worths))


def _weigh_neighbours(
    gaussians: Gaussians, observation: Observation, tree: Tree, worths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    neighbours, squared = search(tree, c.NEIGHBOURS)
    colours = 0.7 * observation.colours + 0.3 * gaussians.colours.take(observation.rows, axis=0)
    looks = np.c_[
        colours / c.COLOUR_BANDWIDTH,
        observation.normals / c.NORMAL_BANDWIDTH,
        observation.pixels**0.25 * (worths + 0.03) ** 0.5,
    ].astype(np.float32)
    weights = np.empty(neighbours.shape, np.float32)
    run_blocks(_affinities, len(neighbours), neighbours, squared, looks, weights)
    return neighbours, weights


@vector_kernel
def _affinities(
    start: int, stop: int, neighbours: np.ndarray, squared: np.ndarray, looks: np.ndarray, weights: np.ndarray
) -> None:
    """`looks` holds colour and normal in bandwidths, then how much the Gaussian counts."""
    for node in range(start, stop):
        for slot in range(neighbours.shape[1]):
            other = neighbours[node, slot]
            colour = normal = np.float32(0)
            for axis in range(3):
                colour += (looks[node, axis] - looks[other, axis]) ** 2
                normal += (looks[node, 3 + axis] - looks[other, 3 + axis]) ** 2
            reach = min(squared[node, -1], squared[other, -1]) + np.float32(1e-20)
            apart = np.float32(DISTANCE_DECAY) * min(squared[node, slot] / reach, np.float32(8))
            alike = (math.exp(colour * np.float32(-0.5)) + 0.02) * math.exp(normal * np.float32(-0.5) - apart)
            weights[node, slot] = alike * looks[node, 6] * looks[other, 6]
