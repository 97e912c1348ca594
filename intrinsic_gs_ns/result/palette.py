"""The colours that tell objects apart."""

import numpy as np

UNASSIGNED = (128, 128, 128)
HIGHLIGHT = (255, 245, 130)
"""The viewer's selection. No label has its hue."""
_YELLOWS = (32 / 360, 84 / 360)
_GOLDEN_TURN = 0.6180339887498949


def palette(count: int) -> np.ndarray:
    """(count + 1, 3) uint8 RGB for labels 0 to `count`. A label's colour does not depend on `count`."""
    steps = np.arange(-1, count)[:, None]
    gap = _YELLOWS[1] - _YELLOWS[0]
    hues = steps * _GOLDEN_TURN % 1 * (1 - gap)
    hues += gap * (hues > _YELLOWS[0])
    # Hues come close again after 5, 8 and 13 steps, so shades cycle with periods that divide none of those.
    saturations = np.array([0.85, 0.55, 1.0])[steps % 3]
    values = np.array([0.95, 0.85, 0.7, 1.0, 0.85, 0.6, 0.8])[steps % 7]
    pure = np.clip(np.abs((hues * 6 + [0, 4, 2]) % 6 - 3) - 1, 0, 1)
    colours = np.rint(255 * values * (1 - saturations * (1 - pure))).astype(np.uint8)
    colours[0] = UNASSIGNED
    return colours
