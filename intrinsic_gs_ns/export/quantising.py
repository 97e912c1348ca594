"""What the compact formats, SPZ and `.splat`, share."""

import numpy as np

from ..scene import Gaussians


def drawable(gaussians: Gaussians) -> Gaussians:
    """Bytes cannot say "not a number", so an unusable row would come back as a real Gaussian."""
    if not gaussians.usable.all():
        gaussians = gaussians.take(np.flatnonzero(gaussians.usable))
    return gaussians.unsheared()


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Rounds and clamps to uint8, overwriting `values`."""
    return np.clip(np.rint(values, out=values), 0, 255, out=values).astype(np.uint8, order="C")
