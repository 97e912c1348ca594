"""Weighted k-means for SOG's codebooks: 256 numbers, and up to 65,536 vectors."""

import math

import numpy as np

from ..threads import map_threads, run_blocks

_SAMPLE = 2**18
_CELLS = 2**16
_ROUNDS = 6
# Up to this many comparisons, every vector meets every centroid.
_EXHAUSTIVE = 2**28
_BLOCK_SCORES = 2**19
_PROBES, _PROBED_ROUNDS = 4, 2


def quantise_scalars(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A rising (256,) codebook, and uint8 codes in the shape of (N, D) `values`. `weights` broadcast."""
    low, high = float(values.min()), float(values.max())
    every = slice(None, None, 1 + values.size // _SAMPLE)
    sample = values[every].ravel()
    if len(distinct := np.unique(np.r_[sample, values.min(), values.max()])) <= 256:
        codebook = np.pad(distinct, (0, 256 - len(distinct)), "edge")
    else:
        codebook = _fit_scalars(sample, np.broadcast_to(weights, values.shape)[every].ravel(), low, high)
    # A table over the codebook's range is much quicker than a search, unless outliers stretch that range.
    borders = (codebook[1:] + codebook[:-1]) / 2
    step, gaps = (high - low) / _CELLS, np.diff(codebook)
    if not 0 < 8 * step < gaps[gaps > 0].min(initial=np.inf):
        return codebook, np.searchsorted(borders, values).astype(np.uint8)
    table = np.searchsorted(borders, low + (np.arange(_CELLS + 1) + 0.5) * step).astype(np.uint8)
    return codebook, table.take(((values - low) / step).astype(np.int32), mode="clip")


def _fit_scalars(sample: np.ndarray, weights: np.ndarray, low: float, high: float) -> np.ndarray:
    """Codes as dense as the cube root of the weight, which is best (Panter and Dite, 1951); then Lloyd."""
    order = np.argsort(sample)
    sample, weights = sample[order].astype(np.float64), weights[order].astype(np.float64)
    mass, moment = np.r_[0, np.cumsum(weights)], np.r_[0, np.cumsum(weights * sample)]
    ranks = np.unique(np.linspace(0, len(sample) - 1, 2048).astype(int))
    edges = np.r_[low, sample[ranks[1:-1]], high]
    shares = np.cbrt(np.diff(mass[ranks]) * np.diff(edges) ** 2)
    # The gap to one wild value must not take every code.
    shares = np.r_[0, np.cumsum(np.minimum(shares, 200 * np.median(shares[shares > 0])))]
    codebook = np.interp((np.arange(256) + 0.5) / 256 * shares[-1], shares, edges)
    for _ in range(4 * _ROUNDS):
        cuts = np.r_[0, np.searchsorted(sample, (codebook[1:] + codebook[:-1]) / 2), len(sample)]
        masses = np.diff(mass[cuts])
        codebook = np.sort(
            np.divide(np.diff(moment[cuts]), masses, codebook, where=masses > 1e-12 * mass[-1])
        )
    return codebook.astype(np.float32)


def quantise_vectors(vectors: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` centroids of (N, D) vectors with (N,) weights, and each vector's centroid."""
    vectors, rng = np.ascontiguousarray(vectors, np.float32), np.random.default_rng(0)
    # What came from a SOG has few distinct vectors, and is kept exactly.
    keys = np.einsum(
        "ij,j->i", vectors.view(np.uint32), rng.integers(2**63, size=vectors.shape[1], dtype="u8")
    )
    _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) <= size:
        return vectors[firsts], labels
    vectors, weights = vectors[firsts], np.bincount(labels, weights)
    weights = (weights / weights.mean()).clip(1e-9).astype(np.float32)
    solve = _k_means if len(vectors) * size <= _EXHAUSTIVE else _k_means_in_cells
    centroids, assigned = solve(vectors, weights, size)
    return centroids, assigned[labels]


def _k_means(vectors: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Lloyd's algorithm, from the vectors that would cost most to misplace, as k-means++ favours them."""
    spread = np.square(vectors - vectors.mean(axis=0)).sum(axis=1)
    chances = weights * spread / np.random.default_rng(0).exponential(size=len(vectors))
    centroids = vectors[np.argsort(-chances)[:size]]
    for _ in range(_ROUNDS):
        labels = _nearest(vectors, centroids)[0]
        centroids = _means(vectors, weights, labels, centroids)
    return centroids, labels


def _k_means_in_cells(vectors: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Coarse cells share out the centroids, and each vector searches only its nearest few cells.

    That is the inverted file of Jégou, Douze and Schmid, "Product quantization" (2011).
    """
    count = math.isqrt(size)
    every = slice(None, None, max(1, len(vectors) // (256 * count)))
    coarse = _k_means(vectors[every], weights[every], count)[0]
    probes = np.concatenate(run_blocks(_nearest_few, len(vectors), vectors, coarse, block=2048))
    cells = _rows_of(probes[:, 0], count)
    errors = [
        np.sum(weights[r] * np.square(vectors[r] - c).sum(axis=1)) for r, c in zip(cells, coarse, strict=True)
    ]
    sizes = _share_out(size, np.array(errors), np.array([len(rows) for rows in cells]))
    used = np.flatnonzero(sizes).tolist()
    parts = map_threads(lambda cell: _k_means(vectors[cells[cell]], weights[cells[cell]], sizes[cell]), used)
    centroids, starts = np.concatenate([part[0] for part in parts]), np.r_[0, np.cumsum(sizes)]
    visits = _rows_of(probes.ravel(), count)
    found, scores = np.zeros(probes.size, np.intp), np.full(probes.size, -np.inf, np.float32)

    def search(cell: int) -> None:
        own = centroids[starts[cell] : starts[cell + 1]]
        nearest, scores[visits[cell]] = _nearest(vectors[visits[cell] // _PROBES], own)
        found[visits[cell]] = starts[cell] + nearest

    for _ in range(_PROBED_ROUNDS):
        map_threads(search, used)
        labels = found[np.arange(0, probes.size, _PROBES) + scores.reshape(probes.shape).argmax(axis=1)]
        centroids = _means(vectors, weights, labels, centroids)
    return centroids, labels


def _share_out(total: int, errors: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to `errors`, from 1 up to `room`, whose sum nears `total` from below."""
    shares, low, high = errors / (errors.sum() or 1), 0.0, 1e3 * total
    for _ in range(40):
        middle = (low + high) / 2
        fits = np.minimum((shares * middle).astype(int) + 1, room).sum() <= total
        low, high = (middle, high) if fits else (low, middle)
    return np.minimum((shares * low).astype(int) + 1, room)


def _rows_of(labels: np.ndarray, count: int) -> list[np.ndarray]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=count))[:-1])


def _scores(vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """(N, K), highest for the nearest: x.c - |c|^2 / 2."""
    scores = vectors @ centroids.T
    scores -= np.einsum("ij,ij->i", centroids, centroids) / 2
    return scores


def _nearest(vectors: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's nearest centroid, and its score."""

    def best(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        scores = _scores(vectors[start:stop], centroids)
        labels = scores.argmax(axis=1)
        return labels, scores[np.arange(len(labels)), labels]

    blocks = run_blocks(best, len(vectors), block=max(256, _BLOCK_SCORES // len(centroids)))
    return np.concatenate([block[0] for block in blocks]), np.concatenate([block[1] for block in blocks])


def _nearest_few(start: int, stop: int, vectors: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    scores, nearest = _scores(vectors[start:stop], centroids), np.empty((stop - start, _PROBES), np.int16)
    for rank in range(_PROBES):
        nearest[:, rank] = scores.argmax(axis=1)
        scores[np.arange(len(scores)), nearest[:, rank]] = -np.inf
    return nearest


def _means(vectors: np.ndarray, weights: np.ndarray, labels: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The weighted mean of each label's vectors. A label with none stays where it was."""
    from scipy.sparse import csc_matrix

    members = csc_matrix((weights, labels, np.arange(len(labels) + 1)), (len(before), len(labels)))
    masses = np.bincount(labels, weights, len(before)).astype(np.float32)[:, None]
    return np.divide(members @ vectors, masses, before.copy(), where=masses > 0)
