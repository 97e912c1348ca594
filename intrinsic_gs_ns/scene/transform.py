"""Turning, scaling and shifting Gaussians, with their view-dependent colour."""

from dataclasses import replace

import numpy as np

from . import Gaussians
from .harmonics import harmonic_basis
from .rotations import matrices_to_quats, unit


def transform(gaussians: Gaussians, similarity: np.ndarray) -> Gaussians:
    """The Gaussians under a (4, 4) similarity. They look the same from cameras that move with them."""
    gaussians = gaussians.unsheared()
    linear = similarity[:3, :3]
    scale = float(np.cbrt(np.linalg.det(linear)))
    # A mirror is a rotation and a point reflection, which leaves an ellipsoid as it is.
    w, x, y, z = matrices_to_quats(linear[None] / scale)[0]
    product = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]], np.float32)
    with np.errstate(all="ignore"):  # unusable rows stay unusable
        return replace(
            gaussians,
            means=(gaussians.means @ linear.T + similarity[:3, 3]).astype(gaussians.means.dtype),
            quats_wxyz=gaussians.quats_wxyz @ product.T,
            log_scales=gaussians.log_scales + np.float32(np.log(abs(scale))),
            sh_rest=_rotate_harmonics(gaussians.sh_rest, linear / abs(scale)),
        )


def with_sh_degree(gaussians: Gaussians, degree: int) -> Gaussians:
    """Cut off the higher harmonics, or add zero ones."""
    sh_rest = np.zeros((len(gaussians), (degree + 1) ** 2 - 1, 3), np.float32)
    kept = min(sh_rest.shape[1], gaussians.sh_rest.shape[1])
    sh_rest[:, :kept] = gaussians.sh_rest[:, :kept]
    return replace(gaussians, sh_rest=sh_rest)


def _rotate_harmonics(sh_rest: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """A rotation maps each degree's harmonics onto themselves, so a fit over sample directions is exact."""
    count = sh_rest.shape[1]
    if not count:
        return sh_rest
    directions = unit(np.random.default_rng(0).normal(size=(4 * count, 3)))
    before, after = (
        np.stack(harmonic_basis(x, y, z, count), axis=1)
        for x, y, z in (directions.T, rotation @ directions.T)
    )
    mixing = np.linalg.lstsq(after, before, rcond=None)[0].astype(np.float32)
    by_channel = sh_rest.transpose(0, 2, 1).reshape(-1, count) @ mixing.T
    return by_channel.reshape(-1, 3, count).transpose(0, 2, 1)
