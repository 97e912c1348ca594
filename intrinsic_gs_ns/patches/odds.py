"""How much each cue counts. `benchmarks/fit_weights.py` fits these, and scores them on scenes left out."""

from collections.abc import Mapping

import numpy as np

from .assembly import measure_assembly
from .borders import TIED, Borders
from .cues import measure_cues
from .merging import Stage
from .regions import Regions

WEIGHTS = {
    "prior": 5.54,
    "contact": 2.91,
    "links": 0.22,
    "seam": 1.33,
    "palette": -3.32,
    "grain": -0.35,
    "resting": -4.59,
    "standing": -3.85,
    "size": -0.19,
    "strain": -2.58,
    "escort": 2.27,
    "convexity": 2.37,
    "swelling": -1.03,
    "protrusion": -0.89,
    "plane": 0.87,
    "perch": -1.86,
    "bulge": -1.96,
    "proportion": -0.72,
}


ASSEMBLY_WEIGHTS: dict[Stage, dict[str, float]] = {
    "objects": {"joint": 1.6},
    "groups": {"joint": 1.6, "afloat": 2.5, "things": 3.0},
}
"""Set by hand, and added once the parts are whole."""
SCRAP_PIXELS = 45.0
_SCRAP_ODDS = 5.0


def merge_odds(
    regions: Regions, borders: Borders, stage: Stage, up: np.ndarray, weights: Mapping[str, float] = WEIGHTS
) -> np.ndarray:
    """(E,) log-odds that each border, smaller region first, should go at this stage."""
    odds = weights["prior"] + _weighted(measure_cues(regions, borders, up), weights)
    if stage == "parts":
        return odds
    if stage == "scraps":
        # Too little shows of a scrap to be an object, so it belongs to its likeliest neighbour.
        return np.where(regions.substances[borders.first] < SCRAP_PIXELS, odds + _SCRAP_ODDS, -1.0)
    odds += _weighted(measure_assembly(regions, borders, up), ASSEMBLY_WEIGHTS[stage])
    return np.where(borders.sums[:, TIED] > 0, np.maximum(odds, 0.1), odds)


def _weighted(cues: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weights.get(name, 0.0) * values for name, values in cues.items()], axis=0)
