"""Gaussians at one moment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError
from .rotations import matrices_to_quats, quats_to_matrices, unit

SH_C0 = 0.28209479177387814
_SHAPES = {"means": (3,), "quats_wxyz": (4,), "log_scales": (3,), "opacity_logits": (), "sh_dc": (3,)}
_SH_REST_COUNTS = (0, 3, 8, 15, 24)
# Beyond these, squares overflow float32.
_MAX_COORDINATE = 1e15
_MAX_LOG_SCALE = 30.0
_LOG_DISC_THINNESS = np.float32(np.log(1e-3))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Written with tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def logit(fractions: np.ndarray) -> np.ndarray:
    """The inverse of `sigmoid`. One or more gives infinity, which as an opacity means opaque."""
    fractions = np.clip(fractions, 0, 1)
    with np.errstate(divide="ignore"):
        return np.log(fractions / (1 - fractions))


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Raw parameters as a standard splat PLY stores them, so that exports can be bit for bit."""

    means: np.ndarray
    """(N, 3) float32, or float64 where the source has doubles."""
    quats_wxyz: np.ndarray
    """(N, 4) float32, of any length."""
    log_scales: np.ndarray
    """(N, 3) float32."""
    opacity_logits: np.ndarray
    """(N,) float32. Positive infinity means opaque."""
    sh_dc: np.ndarray
    """(N, 3) float32: spherical harmonics of degree 0."""
    sh_rest: np.ndarray
    """(N, K, 3) float32 with K of 0, 3, 8, 15 or 24. It may be a strided view of a file."""
    sheared: bool = False
    """The quaternions enter the matrix formula unnormalised, as deformed ones do in Inria's rasterizer."""

    def __post_init__(self) -> None:
        count = len(self.means)
        for name, shape in _SHAPES.items():
            array = getattr(self, name)
            if array.shape != (count, *shape):
                raise InputError(f"{name} must have shape {(count, *shape)}, not {array.shape}")
            dtype = np.float64 if name == "means" and array.dtype == np.float64 else np.float32
            # One layout for every kernel, so that each compiles once.
            if not (type(array) is np.ndarray and array.dtype == dtype and array.flags.carray):
                object.__setattr__(self, name, np.array(array, dtype, order="C"))
        if self.sh_rest.shape not in [(count, k, 3) for k in _SH_REST_COUNTS]:
            raise InputError(
                f"higher SH must have shape ({count}, K, 3) with K in {_SH_REST_COUNTS}, "
                f"not {self.sh_rest.shape}"
            )

    def __len__(self) -> int:
        return len(self.means)

    def take(self, rows: np.ndarray) -> Gaussians:
        """The Gaussians at the given row numbers."""
        taken = {name: getattr(self, name).take(rows, axis=0) for name in _SHAPES}
        return Gaussians(**taken, sh_rest=self.sh_rest[rows], sheared=self.sheared)

    @staticmethod
    def joined(parts: list[Gaussians]) -> Gaussians:
        """One after another, at the highest SH degree. The list is emptied, so that no row is held twice."""
        if len(parts) == 1:
            return parts.pop()
        count, coefficients = sum(map(len, parts)), max(part.sh_rest.shape[1] for part in parts)
        arrays = {
            name: np.empty((count, *shape), np.result_type(*(getattr(part, name) for part in parts)))
            for name, shape in _SHAPES.items()
        }
        sh_rest = np.zeros((count, coefficients, 3), np.float32)
        while parts:
            part = parts.pop()
            rows, count = slice(count - len(part), count), count - len(part)
            for name, array in arrays.items():
                array[rows] = getattr(part, name)
            sh_rest[rows, : part.sh_rest.shape[1]] = part.sh_rest
        return Gaussians(**arrays, sh_rest=sh_rest, sheared=False)

    def as_discs(self) -> Gaussians:
        """2DGS has no third scale. Each disc gets a thousandth of its smaller radius as its thickness."""
        first, second, _ = self.log_scales.T
        third = np.minimum(first, second) + _LOG_DISC_THINNESS
        return replace(self, log_scales=np.stack([first, second, third], axis=1))

    def diffuse(self) -> Gaussians:
        """The same Gaussians without view-dependent colour, which is most of their size."""
        return replace(self, sh_rest=np.empty((len(self), 0, 3), np.float32))

    @cached_property
    def opacities(self) -> np.ndarray:
        """(N,) in [0, 1]."""
        return sigmoid(self.opacity_logits)

    @cached_property
    def scales(self) -> np.ndarray:
        """(N, 3) standard deviations."""
        return np.exp(np.minimum(self.log_scales, _MAX_LOG_SCALE))

    @cached_property
    def colours(self) -> np.ndarray:
        """(N, 3) base RGB in [0, 1]."""
        return np.clip(0.5 + SH_C0 * self.sh_dc, 0, 1)

    @cached_property
    def usable(self) -> np.ndarray:
        """(N,) bool: the rows that describe a Gaussian at all. The others are never drawn or labelled."""
        with np.errstate(all="ignore"):
            length = np.einsum("ij,ij->i", self.quats_wxyz, self.quats_wxyz)
            fine = (np.abs(self.means) < _MAX_COORDINATE) & (self.log_scales < _MAX_LOG_SCALE)
            fine &= np.isfinite(self.sh_dc)
            rest_is_finite = np.isfinite(np.einsum("ijk->i", self.sh_rest))
        has_rotation = (length > 0) & np.isfinite(length)
        return (
            fine[:, 0] & fine[:, 1] & fine[:, 2] & has_rotation & rest_is_finite & ~np.isnan(self.opacities)
        )

    def typical_size(self) -> float:
        """The median of the longest standard deviations, over a sample of the usable rows."""
        sample = self.take(np.arange(0, len(self), 1 + len(self) // 4096))
        return float(np.median(sample.scales[sample.usable].max(axis=1))) if sample.usable.any() else 1.0

    def axes(self) -> np.ndarray:
        """(N, 3, 3) whose columns are the local axes, each one standard deviation long."""
        quats = self.quats_wxyz if self.sheared else unit(self.quats_wxyz)
        return quats_to_matrices(quats) * self.scales[:, None, :]

    def covariances(self) -> np.ndarray:
        """(N, 3, 3)."""
        axes = self.axes()
        return axes @ axes.transpose(0, 2, 1)

    def unsheared(self) -> Gaussians:
        """The same shapes, as rotations and scales that any renderer reads alike."""
        return self.with_axes(self.axes()) if self.sheared else self

    def with_axes(self, axes: np.ndarray) -> Gaussians:
        """With the shapes that the columns of (N, 3, 3) span. They need not be at right angles."""
        rows = np.flatnonzero(self.usable)
        rotations, scales, _ = np.linalg.svd(axes[rows])
        rotations[:, :, 2] *= np.sign(np.linalg.det(rotations))[:, None]
        quats, log_scales = self.quats_wxyz.copy(), self.log_scales.copy()
        quats[rows] = matrices_to_quats(rotations)
        log_scales[rows] = np.log(np.maximum(scales, np.finfo(np.float32).tiny))
        return replace(self, quats_wxyz=quats, log_scales=log_scales, sheared=False)
