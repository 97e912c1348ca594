"""The paper's graph, geometry only, and Leiden on it: by the authors' stack, by other libraries, and by us.

The others are handed their Gaussians filtered and in spatial order, free of charge. Ours does that itself.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import igraph
import leidenalg
import networkit
import numpy as np
from graspologic_native import leiden_csr
from pykdtree.kdtree import KDTree
from scipy.sparse import csr_matrix, triu
from scipy.spatial import cKDTree
from speed_tools import Cost, peak_memory, timed

from intrinsic_gs_ns import PaperSettings, Scene, read_scene
from intrinsic_gs_ns.graph import Graph, spatial_order
from intrinsic_gs_ns.graph.leiden import leiden, objective
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.paper.graph import affinity_graph
from intrinsic_gs_ns.methods.paper.pipeline import partition
from intrinsic_gs_ns.scene import Gaussians
from intrinsic_gs_ns.scene.rotations import quats_to_matrices, unit

PAPER = PaperSettings(motion=False, boundary=False, merge=False)


class Solver(NamedTuple):
    convert: Callable[[csr_matrix], Any]
    solve: Callable[[Any, int], Any]
    """Labels from the converted graph and a number of iterations."""


def tuples_to_igraph(matrix: csr_matrix) -> igraph.Graph:
    upper = triu(matrix, format="coo")
    edges = list(zip(upper.row.tolist(), upper.col.tolist(), strict=True))
    return igraph.Graph(matrix.shape[0], edges, edge_attrs={"weight": upper.data.tolist()})


def to_networkit(matrix: csr_matrix) -> networkit.Graph:
    upper = triu(matrix, format="coo")
    ends = (upper.row.astype(np.uint64), upper.col.astype(np.uint64))
    return networkit.GraphFromCoo((upper.data.astype(np.float64), ends), matrix.shape[0], weighted=True)


def to_graph(matrix: csr_matrix) -> Graph:
    return Graph(matrix.indptr.astype(np.int64), matrix.indices, matrix.data)


def by_leidenalg(graph: igraph.Graph, iterations: int) -> list[int]:
    kind = leidenalg.RBConfigurationVertexPartition
    options = {"weights": "weight", "resolution_parameter": PAPER.resolution, "seed": 0}
    return leidenalg.find_partition(graph, kind, n_iterations=iterations, **options).membership


def by_igraph(graph: igraph.Graph, iterations: int) -> list[int]:
    return graph.community_leiden(
        "modularity", "weight", PAPER.resolution, n_iterations=iterations
    ).membership


def by_networkit(graph: networkit.Graph, iterations: int) -> list[int]:
    solver = networkit.community.ParallelLeiden(graph, iterations=iterations, gamma=PAPER.resolution)
    return solver.run().getPartition().getVector()


def by_graspologic(graph: Graph, iterations: int) -> list[int]:
    rows = (graph.indptr, graph.indices, graph.weights.astype(np.float64), len(graph))
    labels = leiden_csr(*rows, resolution=PAPER.resolution, iterations=iterations, seed=0)[1]
    return [labels[node] for node in range(len(graph))]


SOLVERS = {
    "leidenalg": Solver(tuples_to_igraph, by_leidenalg),
    "igraph": Solver(tuples_to_igraph, by_igraph),
    "NetworKit": Solver(to_networkit, by_networkit),
    "graspologic-native": Solver(to_graph, by_graspologic),
    "ours": Solver(to_graph, lambda graph, count: leiden(graph, PAPER.resolution, seed=0, iterations=count)),
}
SEARCHES = {
    "SciPy": lambda points: cKDTree(points).query(points, PAPER.neighbours + 1, workers=-1)[1],
    "pykdtree": lambda points: KDTree(points).query(points, PAPER.neighbours + 1)[1],
}


def numpy_graph(nodes: Gaussians, neighbours: np.ndarray) -> csr_matrix:
    """Equations 7 and 8, and the maximum of both directions."""
    count, k = neighbours.shape
    axes = quats_to_matrices(unit(nodes.quats_wxyz))[np.arange(count), :, nodes.log_scales.argmax(axis=1)]
    sizes = np.log(np.linalg.norm(nodes.scales, axis=1))
    steps = nodes.sh_dc.take(neighbours, axis=0) - nodes.sh_dc[:, None]
    exponents = np.einsum("nkc,nkc->nk", steps, steps) / PAPER.colour_bandwidth**2
    exponents += ((sizes[neighbours] - sizes[:, None]) / PAPER.scale_bandwidth) ** 2
    alignments = np.abs(np.einsum("nkc,nc->nk", axes.take(neighbours, axis=0), axes))
    weights = (np.exp(-exponents / 2) * alignments) ** (PAPER.geometry_power / 3)
    weights[neighbours == np.arange(count)[:, None]] = 0
    directed = csr_matrix((weights.ravel(), neighbours.ravel(), np.arange(count + 1) * k), (count, count))
    return directed.maximum(directed.T)


def library_stack(
    path: Path, search: str, solver: str, iterations: tuple[int, ...], repeats: int
) -> tuple[dict[str, Cost], dict[int, tuple[Cost, float]]]:
    """The cost of each stage before Leiden, and Leiden's cost and objective for each number of iterations."""
    gaussians = read_scene(path).gaussians.diffuse()
    nodes = gaussians.take(np.flatnonzero(gaussians.usable & (gaussians.opacities > PAPER.min_opacity)))
    nodes = nodes.take(spatial_order(nodes.means))
    stages, solved = {}, {}
    neighbours, stages[f"{search} neighbours"] = timed(lambda: SEARCHES[search](nodes.means), repeats)
    matrix, stages["NumPy affinities"] = timed(
        lambda: numpy_graph(nodes, neighbours.astype(np.int32)), repeats
    )
    converted, stages["conversion"] = timed(lambda: SOLVERS[solver].convert(matrix))
    for count in iterations:
        labels, cost = timed(lambda count=count: SOLVERS[solver].solve(converted, count), repeats)
        labels = np.unique(labels, return_inverse=True)[1]
        solved[count] = (
            cost._replace(peak=peak_memory()),
            objective(to_graph(matrix), labels, PAPER.resolution),
        )
    return stages, solved


def our_stack(path: Path, repeats: int) -> tuple[Cost, str]:
    gaussians = read_scene(path).gaussians

    def segment() -> tuple[Graph, np.ndarray]:
        graph = affinity_graph(Scene(gaussians.diffuse()), (), PAPER, device="cpu", journal=Journal()).graph
        return graph, partition(graph, PAPER, 0)

    (graph, labels), cost = timed(segment, repeats)
    quality = objective(graph, labels, PAPER.resolution)
    remark = f"{len(graph):,} nodes, {len(graph.indices) // 2:,} edges, objective {quality:.5f}"
    return cost._replace(peak=peak_memory()), remark
