"""Haze: Gaussians that belong with an object, but would smear far outside its outline."""

import numpy as np

from ..scene import Gaussians


def find_haze(gaussians: Gaussians, visibility: np.ndarray | None) -> np.ndarray:
    """(N,) bool, for the Gaussians of one object and their (N,) `Grouping.visibility`."""
    weights = gaussians.opacities if visibility is None else visibility
    core = gaussians.means[weights >= np.median(weights)]
    low, high = np.quantile(core, [0.005, 0.995], axis=0)
    margin = 0.1 * np.linalg.norm(high - low)
    reach = np.sqrt(np.einsum("nii->ni", gaussians.covariances()))
    haze = ((gaussians.means - reach < low - margin) | (gaussians.means + reach > high + margin)).any(axis=1)
    return haze if haze.mean() < 0.5 else np.zeros_like(haze)
