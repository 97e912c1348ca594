"""The fitted decisions: which regions merge, which are whole, and what kind each is.

A small graph network makes all three from the table of features. Borders and
regions update each other in turn, so that a chair's back knows that its seat stands on a floor.
`python -m fitting` writes its weights.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...threads import map_threads, run_blocks, vector_kernel
from .features import Features
from .sums import sum_by

Array = Any
"""Of numpy when segmenting, and of torch when fitting."""
Network = Mapping[str, Array]
Weights = Sequence[Network]
"""Networks that were fitted apart. Their mean errs less than any one."""

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
STEPS = 3
_BLOCK = 4096


class Scores(NamedTuple):
    """All are logits."""

    merge: Array
    """(E,) that a border's regions belong together."""
    whole: Array
    """(R,) of a region's IoU with the object or surface that it is part of."""
    kind: Array
    """(R, 3) in the order of `KINDS`."""


@cache
def load_weights(file: Path = WEIGHTS_FILE) -> Weights:
    with np.load(file) as archive:
        stacks = {name: values.astype(np.float32) for name, values in archive.items()}
    return [dict(zip(stacks, layers, strict=True)) for layers in zip(*stacks.values(), strict=True)]


def border_shares(features: Features) -> list[np.ndarray]:
    """How much each border counts in the mean around its first region, and around its second."""
    roots, count = np.sqrt(features.lengths), len(features.regions)
    totals = np.bincount(features.first, roots, count) + np.bincount(features.second, roots, count)
    return [(roots / totals[end]).astype(np.float32) for end in (features.first, features.second)]


def forward(
    weights: Network,
    features: Features,
    shares: list[Array],
    gather: Callable[[Array, Array, Array, Array, Array, Array], Array],
    scatter: Callable[[Array, Array, Array, int], Array],
    relu: Callable[[Array], Array],
) -> Scores:
    """`gather` gives relu(borders @ matrix + a[first] + b[second]), and `scatter` weighted sums by region."""

    def layer(name: str, values: Array) -> Array:
        return values @ weights[name] + weights[f"{name}.bias"]

    first, second, count = features.first, features.second, len(features.regions)
    regions = layer("regions.1", relu(layer("regions.0", features.regions)))
    borders = features.borders
    for step in range(STEPS):
        ends = layer(f"first.{step}", regions), regions @ weights[f"second.{step}"]
        update = gather(borders, weights[f"borders.{step}"], ends[0], first, ends[1], second)
        borders = borders + update if step else update
        hidden = layer(f"own.{step}", regions)
        hidden = hidden + scatter(borders, first, shares[0], count) @ weights[f"larger.{step}"]
        hidden = hidden + scatter(borders, second, shares[1], count) @ weights[f"smaller.{step}"]
        regions = regions + layer(f"update.{step}", relu(hidden))
    ends = layer("first.out", regions), regions @ weights["second.out"]
    merge = layer("merge", gather(borders, weights["borders.out"], ends[0], first, ends[1], second))
    verdicts = layer("verdicts.1", relu(layer("verdicts.0", regions)))
    return Scores(merge[:, 0], verdicts[:, 0], verdicts[:, 1:])


def score(weights: Weights, features: Features) -> Scores:
    shares = border_shares(features)
    run = partial(forward, features=features, shares=shares, gather=_gather, scatter=_scatter, relu=_relu)
    is_worth_threads = len(weights) > 1 and len(features.first) > _BLOCK // 4
    each = map_threads(run, weights) if is_worth_threads else list(map(run, weights))
    return Scores(*(np.mean(logits, axis=0) for logits in zip(*each, strict=True)))


def _relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0, out=values)


def _gather(
    borders: np.ndarray,
    matrix: np.ndarray,
    a: np.ndarray,
    first: np.ndarray,
    b: np.ndarray,
    second: np.ndarray,
) -> np.ndarray:
    updates = np.empty((len(borders), matrix.shape[1]), np.float32)

    def update(start: int, stop: int) -> None:
        block = np.matmul(borders[start:stop], matrix, out=updates[start:stop])
        _add_ends(block, a, first[start:stop], b, second[start:stop])

    run_blocks(update, len(borders), block=_BLOCK)
    return updates


@vector_kernel
def _add_ends(
    borders: np.ndarray, a: np.ndarray, first: np.ndarray, b: np.ndarray, second: np.ndarray
) -> None:
    for border in range(len(borders)):
        one, two = first[border], second[border]
        for column in range(borders.shape[1]):
            borders[border, column] = max(
                borders[border, column] + a[one, column] + b[two, column], np.float32(0)
            )


def _scatter(borders: np.ndarray, ends: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    return sum_by(ends, borders, count, weights=shares)
