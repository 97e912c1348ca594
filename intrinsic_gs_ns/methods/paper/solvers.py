"""Other ways to partition a graph, for comparison with our Leiden. Each needs an extra."""

import importlib
from types import ModuleType

import numpy as np

from ...errors import needing_extra
from ...graph import Graph, contract
from ...graph.leiden import leiden
from ...scene.rotations import unit

_EXTRAS = {"leidenalg": ("leidenalg", "leidenalg"), "spectral": ("sklearn.cluster", "sklearn")}
_EXTRAS["hdbscan"] = _EXTRAS["spectral"]
_DENSE_NODES = 2000
"""Up to this size, eigenvectors are exact."""
_PATCH_RESOLUTION = 50.0  # gives about a thousand patches
_SMOOTHING_STEPS = 8
_HDBSCAN_SAMPLE = 10000  # its time grows with the square of this


def load_extra(solver: str) -> ModuleType:
    """The library that a solver runs on."""
    module, extra = _EXTRAS[solver]
    with needing_extra(extra, f"the {solver} solver"):
        return importlib.import_module(module)


def reference_leiden(graph: Graph, resolution: float, *, seed: int, iterations: int = 2) -> np.ndarray:
    """(N,) labels from leidenalg, which the paper used."""
    leidenalg = load_extra("leidenalg")
    import igraph

    pairs, weights = graph.edges()
    joined = weights > 0
    partition = leidenalg.find_partition(
        igraph.Graph(n=len(graph), edges=pairs[joined]),
        leidenalg.RBConfigurationVertexPartition,
        weights=weights[joined].tolist(),
        resolution_parameter=resolution,
        n_iterations=iterations,
        seed=seed % 2**31,
    )
    return np.array(partition.membership)


def spectral_kmeans(graph: Graph, clusters: int, *, seed: int) -> np.ndarray:
    """(N,) labels from k-means on as many eigenvectors as clusters (Ng, Jordan and Weiss, 2001)."""
    embedding = spectral_embedding(graph, clusters, seed=seed)
    kmeans = load_extra("spectral").KMeans(embedding.shape[1], n_init=4, random_state=seed % 2**32)
    return kmeans.fit_predict(embedding)


def spectral_hdbscan(
    graph: Graph, dimensions: int, *, min_share: float, min_samples: int, seed: int
) -> np.ndarray:
    """(N,) labels from HDBSCAN on a sample of the embedding. Noise and the rest join the nearest cluster."""
    hdbscan = load_extra("hdbscan").HDBSCAN
    from sklearn.neighbors import KNeighborsClassifier

    embedding = spectral_embedding(graph, dimensions, seed=seed)
    sample = np.random.default_rng(seed).permutation(embedding)[:_HDBSCAN_SAMPLE]
    labels = np.full(len(sample), -1)
    if len(sample) > min_samples:
        smallest = max(2, round(min_share * len(sample)))
        labels = hdbscan(min_cluster_size=smallest, min_samples=min_samples, copy=True).fit_predict(sample)
    if labels.max() < 0:
        return np.zeros(len(graph), np.int32)
    return KNeighborsClassifier(1).fit(sample[labels >= 0], labels[labels >= 0]).predict(embedding)


def spectral_embedding(graph: Graph, dimensions: int, *, seed: int) -> np.ndarray:
    """(N, at most `dimensions`) unit rows of the leading eigenvectors of the normalised affinity matrix.

    Its leading eigenvalues all lie next to 1, where iterative solvers stall. So a large graph is solved
    exactly among the vectors that are constant on small patches, which are then smoothed over the graph.
    """
    from scipy.linalg import eigh
    from scipy.sparse import csr_matrix

    def matrix(graph: Graph) -> csr_matrix:
        return csr_matrix((graph.weights, graph.indices, graph.indptr), (len(graph), len(graph)))

    exact = len(graph) <= _DENSE_NODES
    patches = np.arange(len(graph)) if exact else leiden(graph, _PATCH_RESOLUTION, seed=seed)
    volumes = graph.volumes()
    patch_volumes = np.bincount(patches, volumes)
    # Isolated nodes have no place in the embedding, and dust must not make the dense problem large.
    kept = np.argsort(-patch_volumes, kind="stable")[: min(_DENSE_NODES, np.count_nonzero(patch_volumes))]
    if not len(kept):
        return np.zeros((len(graph), 1))
    between = matrix(contract(graph, patches, len(patch_volumes)))[kept][:, kept].toarray().astype(np.float64)
    scales = patch_volumes[kept] ** -0.5
    laplacian = (np.diag(between.sum(axis=1)) - between) * np.outer(scales, scales)
    vectors = eigh(laplacian, subset_by_index=(0, min(dimensions, len(kept)) - 1))[1]

    patch_vectors = np.zeros((len(patch_volumes), vectors.shape[1]))
    patch_vectors[kept] = vectors * scales[:, None]
    embedding, affinities = patch_vectors[patches], matrix(graph).astype(np.float64)
    for _ in range(0 if exact else _SMOOTHING_STEPS):
        embedding += affinities @ embedding / np.where(volumes > 0, volumes, 1)[:, None]
    return unit(embedding)
