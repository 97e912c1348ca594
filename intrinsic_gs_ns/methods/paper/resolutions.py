"""Coarser levels above a partition, and each node's margin, both from the RB-configuration objective.

That is equation 4 of the paper, after Reichardt and Bornholdt (2006).
Joining a and b raises the objective below the resolution 2m cut(a, b) / (vol a vol b). Call that their pull.
"""

import heapq
import math
from collections.abc import Sequence

import numpy as np

from ...graph import Graph
from ..grouping import Hierarchy

_JUST_ABOVE = 1e-3  # a solver may leave a join that pays; it must still not hold at granularity 0


def resolution_tree(
    communities: Graph, volumes: np.ndarray, resolution: float, groups: Sequence[Sequence[int]] = ()
) -> tuple[Hierarchy, np.ndarray]:
    """Join `groups` at height 0, then the rest by pull, one step for each halving of the resolution.

    Also gives (nodes,) float32 margins: with equation 14's right side R and the cut to the node's closest
    neighbour, (R - cut) / (R + cut).
    """
    total = float(volumes.sum())
    sizes = volumes.tolist()
    cuts: list[dict[int, float]] = [{} for _ in sizes]
    pairs, weights = communities.edges()
    for (first, second), weight in zip(pairs.tolist(), weights.tolist(), strict=True):
        cuts[first][second] = cuts[second][first] = weight
    merges: list[tuple[int, int]] = []
    heights = [0.0] * len(sizes)
    closest: dict[int, float] = {}
    queue: list[tuple[float, int, int]] = []

    def offer(node: int) -> None:
        """Queue the node's closest neighbour. A join never pulls harder than both its halves did."""
        pulls = ((total * cut / sizes[node] / sizes[other], other) for other, cut in cuts[node].items())
        pull, other = max(pulls, default=(0.0, node))
        closest.setdefault(node, pull)
        if pull > 0:
            heapq.heappush(queue, (-pull, node, other))

    def join(first: int, second: int, height: float) -> int:
        node = len(sizes)
        joined: dict[int, float] = {}
        for half in (first, second):
            for other, cut in cuts[half].items():
                if other not in (first, second):
                    joined[other] = cuts[other][node] = joined.get(other, 0.0) + cut
                    del cuts[other][half]
            cuts[half] = {}
        cuts.append(joined)
        sizes.append(sizes[first] + sizes[second])
        merges.append((first, second))
        heights.append(max(height, heights[first], heights[second]))
        return node

    for node, *rest in groups:
        for other in rest:
            offer(node)
            offer(other)
            node = join(node, other, 0.0)
    for node in range(len(sizes)):
        offer(node)
    while queue:
        negative_pull, node, other = heapq.heappop(queue)
        if other in cuts[node]:
            node = join(node, other, max(math.log2(resolution / -negative_pull), _JUST_ABOVE))
        offer(node)

    leaf_count = len(volumes)
    merged = np.array(merges, np.int32).reshape(-1, 2)
    pulls = np.array([closest[node] for node in range(len(sizes))])
    margins = (resolution - pulls) / (resolution + pulls)
    return Hierarchy(leaf_count, merged, np.array(heights[leaf_count:], np.float32)), margins.astype(
        np.float32
    )
