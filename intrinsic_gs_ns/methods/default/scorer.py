"""The fitted decisions: which regions merge, which are whole, and what kind each is.

A small graph network makes all three from the table of features. Borders and
regions update each other in turn, so that a chair's back knows that its seat stands on a floor.
`python -m fitting` writes its weights.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import call
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...threads import map_threads, run_blocks, vector_kernel
from ..networks import Array, Network, dense, relu_in_place
from .features import Features
from .sums import sum_by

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
    by_rows: Callable[..., Sequence[Array]] = call,
) -> Scores:
    """`gather` gives relu(borders @ matrix + a[first] + b[second]), and `scatter` weighted sums by region.

    `by_rows` calls a function of tables, and may do so for some of their rows at a time.
    """
    layer = partial(dense, weights)

    def with_ends(step: int, regions: Array) -> Sequence[Array]:
        """The regions, and what they tell the borders of which they are the first or the second end."""
        name = step if step < STEPS else "out"
        return regions, layer(f"first.{name}", regions), regions @ weights[f"second.{name}"]

    def embedded(table: Array) -> Sequence[Array]:
        return with_ends(0, layer("regions.1", relu(layer("regions.0", table))))

    def updated(step: int, regions: Array, larger: Array, smaller: Array) -> Sequence[Array]:
        hidden = layer(f"own.{step}", regions) + larger @ weights[f"larger.{step}"]
        hidden = hidden + smaller @ weights[f"smaller.{step}"]
        return with_ends(step + 1, regions + layer(f"update.{step}", relu(hidden)))

    first, second, count = features.first, features.second, len(features.regions)
    (regions, a, b), borders = by_rows(embedded, features.regions), features.borders
    for step in range(STEPS):
        update = gather(borders, weights[f"borders.{step}"], a, first, b, second)
        borders = borders + update if step else update
        around = scatter(borders, first, shares[0], count), scatter(borders, second, shares[1], count)
        regions, a, b = by_rows(partial(updated, step), regions, *around)
    merge = layer("merge", gather(borders, weights["borders.out"], a, first, b, second))
    verdicts = layer("verdicts.1", relu(layer("verdicts.0", regions)))
    return Scores(merge[:, 0], verdicts[:, 0], verdicts[:, 1:])


def score(weights: Weights, features: Features) -> Scores:
    shares = border_shares(features)

    def run(network: Network) -> Scores:
        return forward(network, features, shares, _gather, _scatter, relu_in_place, _by_rows)

    is_worth_threads = len(weights) > 1 and len(features.first) > _BLOCK // 4
    each = map_threads(run, weights) if is_worth_threads else list(map(run, weights))
    return Scores(*(np.mean(logits, axis=0) for logits in zip(*each, strict=True)))


def _by_rows(function: Callable[..., Sequence[np.ndarray]], *tables: np.ndarray) -> list[np.ndarray]:
    def some(start: int, stop: int) -> Sequence[np.ndarray]:
        return function(*(table[start:stop] for table in tables))

    return list(map(np.concatenate, zip(*run_blocks(some, len(tables[0]), block=_BLOCK // 4), strict=True)))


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
