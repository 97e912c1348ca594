"""Runs a small trained network in numpy on the CPU, and the same code in torch on a GPU."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...threads import run_blocks

Array = Any
"""A numpy array or a torch tensor."""

# On a CPU, a chunk's activations stay in cache. On a GPU, a chunk has to fill the device.
_CPU_CHUNK = 1024
_GPU_CHUNK = 2**18


class Network(ABC):
    """Subclasses write `forward` with the functions that numpy and torch share."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}
        self._device_weights: dict[str, dict[str, Array]] = {}

    @abstractmethod
    def at_time(self, time: float) -> dict[str, np.ndarray]:
        """Further weights, with all that depends on time alone folded into them."""

    @abstractmethod
    def forward(self, xp: Any, weights: Mapping[str, Array], inputs: Array) -> Array:
        """(n, outputs) for one chunk. `xp` is the numpy or the torch module."""

    def run(self, inputs: np.ndarray, time: float, device: str) -> np.ndarray:
        """(N, outputs) float32 for (N, D) inputs."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        if device != "cpu":
            return self.run_in_torch(inputs, time, device)
        weights = self.weights | self.at_time(time)

        def run_chunk(start: int, stop: int) -> np.ndarray:
            with np.errstate(all="ignore"):  # unusable rows stay unusable
                return self.forward(np, weights, inputs[start:stop])

        return np.concatenate(run_blocks(run_chunk, len(inputs), block=_CPU_CHUNK))

    def run_in_torch(self, inputs: np.ndarray, time: float, device: str) -> np.ndarray:
        import torch

        def upload(arrays: Mapping[str, np.ndarray]) -> dict[str, Array]:
            return {name: torch.tensor(array, device=device) for name, array in arrays.items()}

        if device not in self._device_weights:
            self._device_weights[device] = upload(self.weights)
        weights = self._device_weights[device] | upload(self.at_time(time))
        chunks = torch.tensor(inputs, device=device).split(_GPU_CHUNK)
        return torch.cat([self.forward(torch, weights, chunk) for chunk in chunks]).cpu().numpy()


def linear(inputs: Array, weights: Mapping[str, Array], name: str) -> Array:
    outputs = inputs @ weights[f"{name}.weight"].T
    outputs += weights[f"{name}.bias"]
    return outputs


def relu_(xp: Any, values: Array) -> Array:
    """In place. Against a row of zeros numpy vectorises, which it does not against a scalar."""
    return xp.maximum(values, xp.zeros_like(values[:1]), out=values)
