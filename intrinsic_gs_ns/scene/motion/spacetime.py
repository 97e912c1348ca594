"""The motion of SpacetimeGaussians (Li et al., 2024)."""

from dataclasses import dataclass, replace

import numpy as np

from .. import Gaussians
from ..rotations import unit

# Far from its own time a Gaussian is invisible, and exports should still hold finite numbers.
_LEAST_LOG_OPACITY = -80.0


@dataclass(frozen=True, eq=False)
class SpacetimeMotion:
    centres: np.ndarray
    """(N,): the time at which each Gaussian is as stored."""
    log_spans: np.ndarray
    """(N,): how long it stays visible."""
    path: np.ndarray
    """(N, 3, 3): the linear, quadratic and cubic terms of its position."""
    spin: np.ndarray
    """(N, 4): the rate of change of its stored quaternion."""

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        with np.errstate(all="ignore"):
            age = np.float32(time) - self.centres.take(rows)
            fading = (age * np.exp(-self.log_spans.take(rows))) ** 2
            log_opacity = -np.log1p(np.exp(-canonical.opacity_logits)) - fading
            log_opacity = np.maximum(log_opacity, _LEAST_LOG_OPACITY)
            powers = np.stack([age, age * age, age * age * age], axis=1)
            return replace(
                canonical,
                means=canonical.means + np.einsum("nk,nkd->nd", powers, self.path.take(rows, axis=0)),
                quats_wxyz=unit(canonical.quats_wxyz + age[:, None] * self.spin.take(rows, axis=0)),
                opacity_logits=log_opacity - np.log(-np.expm1(log_opacity)),
            )
