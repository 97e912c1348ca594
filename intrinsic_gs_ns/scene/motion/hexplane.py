"""The HexPlane deformation of 4DGaussians (Wu et al., 2024)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import Gaussians
from ..rotations import unit
from .network import Array, Network, linear, relu_

_SPACE_PLANES = {0: (0, 1), 1: (0, 2), 3: (1, 2)}
_TIME_PLANES = {2: 0, 4: 1, 5: 2}


class HexPlaneNetwork(Network):
    """Every size is taken from the tensors. The outputs are those of `heads`, side by side."""

    def __init__(self, tensors: Mapping[str, np.ndarray], heads: Sequence[str]) -> None:
        self.head_sizes = {head: len(tensors[f"{head}.3.bias"]) for head in heads}
        self._levels = sum(name.startswith("grid.grids.") for name in tensors) // 6
        self._depth = sum(name.startswith("feature_out.") for name in tensors) // 2
        # Channels last, so that a sample gathers whole rows.
        planes = {
            (level, plane): tensors[f"grid.grids.{level}.{plane}"][0].transpose(1, 2, 0)
            for level in range(self._levels)
            for plane in range(6)
        }
        self._time_planes = {key: plane.copy() for key, plane in planes.items() if key[1] in _TIME_PLANES}
        weights = {
            f"{level}.{plane}": grid for (level, plane), grid in planes.items() if plane in _SPACE_PLANES
        }
        weights |= {
            name: array for name, array in tensors.items() if name.startswith(("feature_out", *heads))
        }
        super().__init__(weights | {"box": tensors["grid.aabb"].reshape(2, 3)})

    def at_time(self, time: float) -> dict[str, np.ndarray]:
        """Each plane over time becomes a line. Time is not rescaled, so it covers half of its axis."""
        place = np.array([(time + 1) / 2], np.float32)
        lines = {}
        for (level, plane), grid in self._time_planes.items():
            index, share = _cell(np, place, len(grid))
            lines[f"{level}.{plane}"] = _lerp(np, grid.reshape(len(grid), -1), index, share).reshape(
                grid.shape[1:]
            )
        return lines

    def forward(self, xp: Any, weights: Mapping[str, Array], inputs: Array) -> Array:
        box = weights["box"]
        places = xp.nan_to_num((inputs - box[0]) / (box[1] - box[0]))
        hidden = xp.concatenate(
            [_sample(xp, weights, level, places) for level in range(self._levels)], axis=1
        )
        for layer in range(self._depth):
            hidden = relu_(xp, linear(hidden, weights, f"feature_out.{2 * layer}"))
        outputs = [
            linear(relu_(xp, linear(hidden, weights, f"{head}.1")), weights, f"{head}.3")
            for head in self.head_sizes
        ]
        return xp.concatenate(outputs, axis=1)


@dataclass(frozen=True, eq=False)
class HexPlaneMotion:
    network: HexPlaneNetwork
    multiplies_rotations: bool = False

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        sizes = self.network.head_sizes
        outputs = np.split(
            self.network.run(canonical.means, time, device), np.cumsum([*sizes.values()]), axis=1
        )
        change = dict(zip(sizes, outputs, strict=False))
        quats, sh_dc, sh_rest = canonical.quats_wxyz, canonical.sh_dc, canonical.sh_rest
        with np.errstate(all="ignore"):
            if (turn := change.get("rotations_deform")) is not None:
                quats = _multiply(quats, turn) if self.multiplies_rotations else quats + turn
            if "shs_deform" in change:
                sh = change["shs_deform"].reshape(len(canonical), 16, 3)
                sh_dc, sh_rest = sh_dc + sh[:, 0], sh_rest + sh[:, 1 : 1 + sh_rest.shape[1]]
            return replace(
                canonical,
                means=canonical.means + change.get("pos_deform", 0),
                quats_wxyz=unit(quats),
                log_scales=canonical.log_scales + change.get("scales_deform", 0),
                opacity_logits=(canonical.opacity_logits[:, None] + change.get("opacity_deform", 0))[:, 0],
                sh_dc=sh_dc,
                sh_rest=sh_rest,
            )


def _sample(xp: Any, weights: Mapping[str, Array], level: int, places: Array) -> Array:
    """(n, C): the product of one level's six planes, at places from 0 to 1 in the box."""
    features: Array = 1
    cells = []
    for plane, axis in _TIME_PLANES.items():
        line = weights[f"{level}.{plane}"]
        cells.append(_cell(xp, places[:, axis], len(line)))
        features = features * _lerp(xp, line, *cells[axis])
    for plane, (across, down) in _SPACE_PLANES.items():
        height, width, channels = weights[f"{level}.{plane}"].shape
        texels = weights[f"{level}.{plane}"].reshape(height * width, channels)
        (column, right), (row, below) = cells[across], cells[down]
        upper = _lerp(xp, texels, row * width + column, right)
        features *= _blend(upper, _lerp(xp, texels, (row + 1) * width + column, right), below)
    return features


def _cell(xp: Any, places: Array, size: int) -> tuple[Array, Array]:
    """The lower of the two samples round each place, and the share of the upper. Borders are clamped."""
    position = xp.clip(places, 0, 1) * (size - 1)
    lower = xp.clip(xp.floor(position), 0, size - 2)
    return xp.asarray(lower, dtype=xp.int64), (position - lower)[:, None]


def _lerp(xp: Any, table: Array, index: Array, share: Array) -> Array:
    if xp is np:  # several times faster than indexing
        return _blend(table.take(index, axis=0), table.take(index + 1, axis=0), share)
    return _blend(table[index], table[index + 1], share)


def _blend(first: Array, second: Array, share: Array) -> Array:
    """Overwrites `second`."""
    second -= first
    second *= share
    second += first
    return second


def _multiply(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Hamilton product of (N, 4) quaternions."""
    (a, u), (b, v) = np.split(first, [1], axis=1), np.split(second, [1], axis=1)
    return np.hstack([a * b - (u * v).sum(axis=1, keepdims=True), a * v + b * u + np.cross(u, v)])
