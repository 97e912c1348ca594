"""Motion that is stored frame by frame."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import Gaussians
from ..rotations import unit

FIELDS = ("means", "quats_wxyz", "log_scales", "opacity_logits", "sh_dc", "sh_rest")
# Logits are mixed within this range: infinities of both signs would give NaN.
_FULL_LOGIT = 30.0


@dataclass(frozen=True, eq=False)
class KeyframeMotion:
    """Linear between frames, and constant before the first and after the last."""

    times: np.ndarray
    """(T,) rising."""
    frame: Callable[[int], Mapping[str, np.ndarray]]
    """For a frame's number, those of `FIELDS` that differ from the canonical ones, for all rows."""

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        # Rounded, so that a frame's own time gives exactly that frame.
        index, share = divmod(round(float(np.interp(time, self.times, np.arange(len(self.times)))), 6), 1)
        with np.errstate(all="ignore"):  # unusable rows stay unusable
            fields = self._fields(int(index), canonical, rows)
            if share:
                later = self._fields(int(index) + 1, canonical, rows)
                fields = {name: _mix(name, array, later[name], share) for name, array in fields.items()}
        return replace(canonical, **fields)

    def _fields(self, index: int, canonical: Gaussians, rows: np.ndarray) -> dict[str, Any]:
        stored = self.frame(index)
        fields = {name: getattr(canonical, name) for name in FIELDS}
        fields |= {name: array[rows] for name, array in stored.items() if fields[name].size}
        return fields | {"quats_wxyz": unit(fields["quats_wxyz"])}


def _mix(name: str, first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    if first is second:
        return first
    if name == "opacity_logits":
        first, second = (np.clip(logits, -_FULL_LOGIT, _FULL_LOGIT) for logits in (first, second))
    if name == "quats_wxyz":  # q and -q are one rotation
        second = second * np.copysign(1, np.einsum("ij,ij->i", first, second))[:, None]
        return unit(first + share * (second - first))
    return first + share * (second - first)
