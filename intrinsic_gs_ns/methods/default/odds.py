"""How much each cue counts. `benchmarks/fit_weights.py` fits these, and scores them on scenes left out."""

from collections.abc import Mapping

import numpy as np

from .assembly import measure_assembly
from .borders import TIED, Borders
from .cues import measure_cues
from .merge import LEAST_ODDS, Stage
from .regions import Regions

WEIGHTS = {
    "prior": 5.69,
    "contact": 2.93,
    "links": 0.22,
    "seam": 1.19,
    "palette": -3.41,
    "grain": -0.39,
    "resting": -4.87,
    "standing": -3.66,
    "size": -0.2,
    "strain": -2.47,
    "escort": 2.53,
    "convexity": 2.38,
    "swelling": -0.98,
    "protrusion": -0.93,
    "plane": 0.95,
    "perch": -1.83,
    "bulge": -2.0,
    "proportion": -0.74,
}
ASSEMBLY_WEIGHTS: dict[Stage, dict[str, float]] = {
    "objects": {"joint": 1.6, "afloat": 0.7},
    "groups": {"joint": 1.6, "afloat": 2.5, "things": 3.0},
}
"""Not fitted, but chosen from a few values on the suite. They are added once the parts are whole."""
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
        # Specks that are strewn more widely than that neighbour cannot be a piece of it.
        fits = regions.radii[borders.first] < regions.radii[borders.second]
        return np.where(fits & (regions.substances[borders.first] < SCRAP_PIXELS), odds + _SCRAP_ODDS, -1.0)
    odds += _weighted(measure_assembly(regions, borders, up), ASSEMBLY_WEIGHTS[stage])
    is_sky = regions.are_remote[borders.first] & regions.are_remote[borders.second]
    return np.where(is_sky | (borders.sums[:, TIED] > 0), np.maximum(odds, LEAST_ODDS[stage] + 0.1), odds)


def _weighted(cues: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weights.get(name, 0.0) * values for name, values in cues.items()], axis=0)
