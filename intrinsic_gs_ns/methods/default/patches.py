"""Leiden at a high resolution cuts the visible surface into patches that seldom cross an object's edge."""

import math
from dataclasses import dataclass

import numpy as np

from ...graph import Graph, contract, nearest_neighbours, symmetric_graph
from ...graph.leiden import leiden
from ...scene import Gaussians
from ...threads import run_blocks, vector_kernel
from .observe import Observation

_NEIGHBOURS = 10
_COLOUR_BANDWIDTH, _NORMAL_BANDWIDTH = 0.08, 0.6
_PIXELS_A_RESOLUTION = 20_000


@dataclass(frozen=True, eq=False)
class Patches:
    labels: np.ndarray
    """(M,) int32: the patch of each observed Gaussian."""
    links: Graph
    """The affinity graph, with one node a patch."""

    def __len__(self) -> int:
        return len(self.links)


def cut_patches(gaussians: Gaussians, observation: Observation, seed: int) -> Patches:
    """The number of patches follows the number of pixels, so a denser splat only has fuller patches."""
    graph = surface_graph(gaussians, observation)
    labels = leiden(graph, max(observation.pixels.sum() / _PIXELS_A_RESOLUTION, 30), seed=seed)
    return Patches(labels, contract(graph, labels, int(labels.max()) + 1))


def surface_graph(gaussians: Gaussians, observation: Observation) -> Graph:
    """The affinity graph of the observed Gaussians."""
    neighbours = nearest_neighbours(gaussians.means[observation.rows], _NEIGHBOURS)[0]
    colours = (observation.colours + gaussians.colours[observation.rows]) / 2
    looks = np.c_[
        colours / _COLOUR_BANDWIDTH, observation.normals / _NORMAL_BANDWIDTH, observation.pixels**0.25
    ].astype(np.float32)
    weights = np.empty(neighbours.shape, np.float32)
    run_blocks(_affinities, len(neighbours), neighbours, looks, weights)
    return symmetric_graph(neighbours, weights)


@vector_kernel
def _affinities(
    start: int, stop: int, neighbours: np.ndarray, looks: np.ndarray, weights: np.ndarray
) -> None:
    """`looks` holds colour and normal in bandwidths, then how much the Gaussian counts."""
    for node in range(start, stop):
        for slot in range(neighbours.shape[1]):
            other = neighbours[node, slot]
            colour = normal = np.float32(0)
            for axis in range(3):
                colour += (looks[node, axis] - looks[other, axis]) ** 2
                normal += (looks[node, 3 + axis] - looks[other, 3 + axis]) ** 2
            alike = (math.exp(colour * np.float32(-0.5)) + 0.02) * math.exp(normal * np.float32(-0.5))
            weights[node, slot] = alike * looks[node, 6] * looks[other, 6]
