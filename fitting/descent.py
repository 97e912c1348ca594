"""Gradient descent, for any network whose features are centred and scaled while it is fitted."""

from collections.abc import Callable, Mapping

import numpy as np
import torch

from intrinsic_gs_ns.methods.networks import Network

DROPPED = 0.1
"""The share of the features that an example hides, since any one may mislead on a real capture."""
_WARM_UP = 40


def descend(start: Network, loss: Callable[[Network], torch.Tensor], steps: int, rate: float) -> Network:
    """`loss` draws a new batch at each call. The rate rises to `rate` and falls to nothing."""
    weights = {name: values.detach().clone().requires_grad_() for name, values in start.items()}
    optimiser = torch.optim.AdamW(weights.values(), rate, weight_decay=0.05, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / _WARM_UP, 1 - step / steps)
        optimiser.zero_grad()
        loss(weights).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
    return weights


class Scaling:
    """The mean and the spread of each column of a table of features."""

    def __init__(self, table: np.ndarray) -> None:
        self.means = table.mean(axis=0, dtype="f8").astype("f4")
        self.scales = table.std(axis=0, dtype="f8").astype("f4") + 0.05


def for_raw_features(weights: Network, scalings: Mapping[tuple[str, str], Scaling]) -> Network:
    """In numpy, with each scaling folded into the matrix that reads its table and the bias that follows."""
    raw = {name: values.detach().numpy().copy() for name, values in weights.items()}
    for (matrix, bias), scaling in scalings.items():
        raw[matrix] /= scaling.scales[:, None]
        raw[bias] -= scaling.means @ raw[matrix]
    return raw
