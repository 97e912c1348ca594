"""The deformation network of Deformable-3D-Gaussians (Yang et al., 2024), which TRASE shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError
from .. import Gaussians
from ..rotations import unit
from .network import Array, Network, linear, relu_

_POSITION_OCTAVES = 10
_POSITION_CODE = 3 + 6 * _POSITION_OCTAVES
_SCREW_EPSILON = np.float32(1e-5)


class DeformableNetwork(Network):
    """Sizes are taken from the tensors. The outputs are rotation (4), scale (3), then position (3 or 6)."""

    def __init__(self, tensors: Mapping[str, np.ndarray], feature_count: int = 0) -> None:
        """`feature_count` is the number of per-Gaussian features that the network may have been given."""
        self.is_screw = "branch_w.weight" in tensors
        self._timenet = {name: array for name, array in tensors.items() if name.startswith("timenet.")}
        inputs = tensors["linear.0.weight"].shape[1]
        time_code = inputs - _POSITION_CODE
        # TRASE's Semantic variant: ten octaves of time or the time network, and then the features.
        plain = len(tensors["timenet.2.bias"]) if self._timenet else 21
        self.reads_features = feature_count > 0 and time_code == plain + feature_count
        time_code = plain if self.reads_features else time_code
        encoded = tensors["timenet.0.weight"].shape[1] if self._timenet else time_code
        if encoded < 1 or encoded % 2 == 0 or (self._timenet and time_code != plain):
            raise InputError(f"its first layer has {inputs} inputs, which fits no known deformation network")
        self._time_octaves = encoded // 2

        weights = {"octaves": 2.0 ** np.arange(_POSITION_OCTAVES)[:, None]}
        self._time_weights = {}
        self._depth = sum(name.startswith("linear.") and name.endswith(".weight") for name in tensors)
        times = slice(_POSITION_CODE, _POSITION_CODE + time_code)
        for layer in range(self._depth):
            name = f"linear.{layer}"
            weight, weights[f"{name}.bias"] = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
            if layer == 0 or weight.shape[1] > len(tensors[f"linear.{layer - 1}.bias"]):
                self._time_weights[name] = weight[:, times]
                weights[f"{name}.code"] = np.delete(weight[:, :inputs], times, axis=1)
                weight = weight[:, inputs:]
            weights[f"{name}.weight"] = weight
        heads = {"gaussian_rotation": 4, "gaussian_scaling": 3}
        heads |= {"branch_w": 3, "branch_v": 3} if self.is_screw else {"gaussian_warp": 3}
        weights["heads.weight"] = np.concatenate(
            [tensors[f"{h}.weight"].reshape(n, -1) for h, n in heads.items()]
        )
        weights["heads.bias"] = np.concatenate([tensors[f"{h}.bias"].reshape(n) for h, n in heads.items()])
        super().__init__(weights)

    def at_time(self, time: float) -> dict[str, np.ndarray]:
        octaves = (2.0 ** np.arange(self._time_octaves, dtype=np.float32))[:, None]
        code = _encode(np, np.array([[time]], np.float32), octaves)
        if self._timenet:
            code = linear(relu_(np, linear(code, self._timenet, "timenet.0")), self._timenet, "timenet.2")
        return {
            f"{name}.bias": self.weights[f"{name}.bias"] + weight @ code[0]
            for name, weight in self._time_weights.items()
        }

    def forward(self, xp: Any, weights: Mapping[str, Array], inputs: Array) -> Array:
        code = _encode(xp, inputs[:, :3], weights["octaves"])
        if self.reads_features:
            code = xp.concatenate([code, inputs[:, 3:]], axis=1)
        hidden = code @ weights["linear.0.code"].T
        hidden += weights["linear.0.bias"]
        for layer in range(1, self._depth):
            hidden = linear(relu_(xp, hidden), weights, f"linear.{layer}")
            if f"linear.{layer}.code" in weights:
                hidden += code @ weights[f"linear.{layer}.code"].T
        return linear(relu_(xp, hidden), weights, "heads")


@dataclass(frozen=True, eq=False)
class DeformableMotion:
    network: DeformableNetwork
    sheared: bool
    """Whether the trainer's rasterizer left the deformed quaternions unnormalised."""
    features: np.ndarray | None = None
    """(N, F), for a network that reads them."""

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        means = canonical.means
        inputs = means if self.features is None else np.hstack([means, self.features[rows]])
        rotation, scale, position = np.split(self.network.run(inputs, time, device), [4, 7], axis=1)
        with np.errstate(all="ignore"):
            # The offset is added after the exponential, and only the sum's square matters.
            scales = np.maximum(np.abs(np.exp(canonical.log_scales) + scale), np.finfo(np.float32).tiny)
            quats = unit(canonical.quats_wxyz)
            quats[~quats.any(axis=1)] = np.nan  # the offset must not make an unusable row usable
            return replace(
                canonical,
                means=_screw(means, position) if self.network.is_screw else means + position,
                quats_wxyz=quats + rotation,
                log_scales=np.log(scales),
                sheared=self.sheared,
            )


def _encode(xp: Any, values: Array, octaves: Array) -> Array:
    """The values, then for each octave all their sines and all their cosines."""
    angles = values[:, None, :] * octaves
    waves = xp.concatenate([xp.sin(angles), xp.cos(angles)], axis=2)
    return xp.concatenate([values, waves.reshape(len(values), 2 * len(octaves) * values.shape[1])], axis=1)


def _screw(points: np.ndarray, twists: np.ndarray) -> np.ndarray:
    """The exponential map of SE(3), with the constant that the trainer adds to its axes."""
    angle = np.maximum(np.linalg.norm(twists[:, :3], axis=1, keepdims=True), 1e-12)
    axis, velocity = twists[:, :3] / angle + _SCREW_EPSILON, twists[:, 3:] / angle + _SCREW_EPSILON
    sine, versine = np.sin(angle), 2 * np.sin(angle / 2) ** 2
    once = sine * points + versine * velocity
    twice = versine * points + (angle - sine) * velocity
    return points + angle * velocity + np.cross(axis, once + np.cross(axis, twice))
