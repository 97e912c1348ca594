"""Turning, scaling and shifting Gaussians, with their view-dependent colour."""

from dataclasses import replace

import numpy as np

from . import Gaussians
from .harmonics import harmonic_basis
from .rotations import matrices_to_quats, unit

# The most that a stored position may be off, as a share of the typical Gaussian's length.
POSITION_TOLERANCE = 0.5


def transform(gaussians: Gaussians, affine: np.ndarray) -> Gaussians:
    """The Gaussians under a (4, 4) transform. They look the same from cameras that move with them."""
    gaussians, linear = gaussians.unsheared(), affine[:3, :3]
    if np.array_equal(np.abs(affine), np.eye(4)):
        return flip_axes(gaussians, np.diag(linear))
    left, stretches, right = np.linalg.svd(linear)
    turn, scale = left @ right, float(stretches.mean())
    with np.errstate(all="ignore"):  # unusable rows stay unusable
        if np.ptp(stretches) > 1e-4 * scale:
            gaussians = gaussians.with_axes(linear @ gaussians.axes())
        else:
            # A mirror is a rotation and a point reflection, which leaves an ellipsoid as it is.
            w, x, y, z = matrices_to_quats(turn[None] * np.linalg.det(turn))[0]
            product = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]], np.float32)
            log_scales = gaussians.log_scales + np.float32(np.log(scale))
            gaussians = replace(gaussians, quats_wxyz=gaussians.quats_wxyz @ product.T, log_scales=log_scales)
        means = gaussians.means @ linear.T + affine[:3, 3]
        moved = replace(gaussians, means=means, sh_rest=_rotate_harmonics(gaussians.sh_rest, turn))
        return replace(moved, means=means.astype(np.float32)) if fits_single_precision(moved) else moved


def fits_single_precision(gaussians: Gaussians) -> bool:
    """Survey coordinates do not: at a northing of 4.6e6, float32 has steps of 0.5."""
    if gaussians.means.dtype == np.float32:
        return True
    sample = gaussians.means[:: 1 + len(gaussians) // 4096]
    errors = np.abs(sample - sample.astype(np.float32))
    errors = errors[np.isfinite(errors)]
    # A tenth of the tolerance, since a viewer's own arithmetic loses more.
    return not len(errors) or np.quantile(errors, 0.9) <= 0.1 * POSITION_TOLERANCE * gaussians.typical_size()


def flip_axes(gaussians: Gaussians, signs: np.ndarray) -> Gaussians:
    """With the axes whose sign is -1 reversed. This is exact, and its own inverse."""
    x, y, z = signs = signs.astype(np.float32)
    orders = [(degree, order) for degree in range(1, 5) for order in range(-degree, degree + 1)]
    sh_signs = [x ** (abs(m) - (m < 0)) * y ** (m < 0) * z ** (degree - abs(m)) for degree, m in orders]
    return replace(
        gaussians,
        means=gaussians.means * signs,
        quats_wxyz=gaussians.quats_wxyz * np.r_[np.float32(1), signs * signs.prod()],
        sh_rest=gaussians.sh_rest * np.outer(sh_signs, np.ones(3)).astype("f4")[: gaussians.sh_rest.shape[1]],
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
