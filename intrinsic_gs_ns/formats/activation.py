"""Tells activated scales and opacities from the logarithms and logits that should stand in their place."""

import numpy as np

_FEWEST = 10
_SAMPLE = 4096
# A trained Gaussian's usual size, as a share of the scene's extent over the root of their number.
_USUAL_SIZE = 0.5


def look_like_scales(values: np.ndarray, means: np.ndarray) -> bool:
    """Whether (N, 3) values are standard deviations. In small units, logarithms can all be positive too."""
    every = slice(None, None, 1 + len(values) // _SAMPLE)
    is_finite = np.isfinite(values[every]).all(axis=1) & np.isfinite(means[every]).all(axis=1)
    sample = values[every][is_finite]
    if len(sample) < _FEWEST or (sample < 0).any() or (values < 0).any() or not sample.any():
        return False
    lowest, median = np.quantile(sample, [0.01, 0.5])
    if lowest < median / 10:  # they crowd towards zero, and never cross it
        return True
    extent = np.ptp(np.quantile(means[every][is_finite], [0.05, 0.95], axis=0), axis=0).max()
    with np.errstate(divide="ignore"):
        expected = np.log(_USUAL_SIZE * extent / np.sqrt(len(values)))
        return bool(abs(np.log(median) - expected) < abs(median - expected))


def look_like_opacities(values: np.ndarray, *, likely: bool = False) -> bool:
    """Whether (N,) values are opacities. One repeated value tells nothing, unless that is `likely` anyway."""
    if any(((part < 0) | (part > 1)).any() for part in (values[:_SAMPLE], values)):
        return False
    return likely or (len(values) >= _FEWEST and bool(np.fmax.reduce(values) > np.fmin.reduce(values)))
