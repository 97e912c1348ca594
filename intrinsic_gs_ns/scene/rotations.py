"""Rotations. Quaternions are always in w, x, y, z order."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., D) vectors to length one. Zero vectors stay zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, np.finfo(lengths.dtype).tiny)


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two (3,) vectors. For so little, `np.cross` takes twenty times as long."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])


def upright_axes(up: np.ndarray) -> np.ndarray:
    """A (3, 3) rotation whose rows are two level directions and then the unit vector `up`."""
    east = unit(cross(up, np.eye(3)[np.abs(up).argmin()]))
    return np.array([east, cross(up, east), up])


def quats_to_matrices(quats_wxyz: np.ndarray) -> np.ndarray:
    """(N, 4) to (N, 3, 3), by the formula for unit quaternions. It does not normalise."""
    w, x, y, z = quats_wxyz.T
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    return np.stack(entries, axis=-1).reshape(-1, 3, 3)


def matrices_to_quats(rotations: np.ndarray) -> np.ndarray:
    """(N, 3, 3) rotations to (N, 4) unit quaternions."""
    from scipy.spatial.transform import Rotation

    return np.roll(Rotation.from_matrix(rotations).as_quat(), 1, axis=-1)


def cross_matrix(vector: np.ndarray) -> np.ndarray:
    """(3, 3), whose product with another vector is their cross product."""
    return np.cross(np.eye(3), vector)


def shortest_rotation(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """(3, 3) that turns one unit vector into another. For opposite ones, a half turn about x."""
    cosine, turn = start @ end, cross_matrix(np.cross(start, end))
    return (
        np.eye(3) + turn + turn @ turn / (1 + cosine) if cosine > -1 + 1e-12 else np.diag([1.0, -1.0, -1.0])
    )
