"""The rotations with which trainers set a dataset upright."""

import numpy as np


def cross_matrix(vector: np.ndarray) -> np.ndarray:
    """(3, 3), whose product with another vector is their cross product."""
    return np.cross(np.eye(3), vector)


def shortest_rotation(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """(3, 3) that turns one unit vector into another. For opposite ones, a half turn about x."""
    cosine, cross = start @ end, cross_matrix(np.cross(start, end))
    return (
        np.eye(3) + cross + cross @ cross / (1 + cosine)
        if cosine > -1 + 1e-12
        else np.diag([1.0, -1.0, -1.0])
    )
