"""Conversions that several formats share."""

import numpy as np

from ..errors import InputError
from ..limits import MAX_GAUSSIANS, check_limit
from ..scene import SH_C0, Gaussians


def check_count(count: int) -> None:
    if count == 0:
        raise InputError("it holds no Gaussians")
    check_limit(count, MAX_GAUSSIANS, "Gaussians")


def logit(opacities: np.ndarray) -> np.ndarray:
    """An opacity of one gives infinity, which means opaque."""
    with np.errstate(divide="ignore"):
        return np.log(opacities / (1 - opacities))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def rgb_to_sh(colours: np.ndarray) -> np.ndarray:
    return (colours - 0.5) / SH_C0


def no_higher_sh(count: int) -> np.ndarray:
    return np.empty((count, 0, 3), np.float32)


BYTE_FRACTIONS = np.arange(256) / 255
BYTE_LOGITS = logit(BYTE_FRACTIONS).astype(np.float32)
BYTE_SH = rgb_to_sh(BYTE_FRACTIONS).astype(np.float32)


def restore_quats(smallest: np.ndarray, largest_index: np.ndarray) -> np.ndarray:
    """(N, 4) unit quaternions from their (N, 3) smallest components and the place of the one left out."""
    a, b, c = smallest.T
    largest = np.sqrt(np.maximum(1 - (a * a + b * b + c * c), 0))
    quats = np.empty((len(smallest), 4), np.float32)
    quats[:, 0] = np.where(largest_index == 0, largest, a)
    quats[:, 1] = np.where(largest_index == 1, largest, np.where(largest_index < 1, a, b))
    quats[:, 2] = np.where(largest_index == 2, largest, np.where(largest_index < 2, b, c))
    quats[:, 3] = np.where(largest_index == 3, largest, c)
    return quats


def drawable(gaussians: Gaussians) -> Gaussians:
    """Bytes cannot say "not a number", so an unusable row would come back as a real Gaussian."""
    if not gaussians.usable.all():
        gaussians = gaussians.take(np.flatnonzero(gaussians.usable))
    return gaussians.unsheared()


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Rounds and clamps to uint8, overwriting `values`."""
    return np.clip(np.rint(values, out=values), 0, 255, out=values).astype(np.uint8, order="C")
