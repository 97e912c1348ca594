"""How much each cue counts. `benchmarks/fit_weights.py` fits these, and scores them on scenes left out."""

from collections.abc import Mapping

import numpy as np

from .borders import TIED, Borders
from .cues import measure_cues
from .regions import Regions

WEIGHTS = {
    "prior": 5.95,
    "contact": 3.22,
    "links": 0.21,
    "seam": 1.26,
    "palette": -3.07,
    "grain": -0.40,
    "resting": -4.44,
    "standing": -2.37,
    "size": -0.34,
    "strain": -2.53,
    "escort": 2.42,
    "convexity": 2.25,
    "swelling": -0.90,
    "protrusion": -0.96,
    "plane": 1.12,
    "perch": -1.78,
    "bulge": -2.32,
    "proportion": -0.85,
}


def merge_odds(
    regions: Regions, borders: Borders, up: np.ndarray, weights: Mapping[str, float] = WEIGHTS
) -> np.ndarray:
    """(E,) log-odds that each border, smaller region first, lies inside one object."""
    return weigh(measure_cues(regions, borders, up), borders, weights)


def weigh(cues: Mapping[str, np.ndarray], borders: Borders, weights: Mapping[str, float]) -> np.ndarray:
    odds = np.full(len(borders), weights["prior"], np.float64)
    for name, values in cues.items():
        odds += weights.get(name, 0.0) * values
    return np.where(borders.sums[:, TIED] > 0, np.maximum(odds, 0.1), odds)
