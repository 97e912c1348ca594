"""What the fitted networks share. Each is written once, for numpy when segmenting and torch when fitting."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Array = Any
"""Of numpy or of torch."""
Network = Mapping[str, Array]
"""Each layer's matrix by its name, and its bias by "NAME.bias"."""


def dense(network: Network, name: str, values: Array) -> Array:
    return values @ network[name] + network[f"{name}.bias"]


def relu_in_place(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0, out=values)
