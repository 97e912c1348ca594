"""Our k-d tree beside SciPy's and pykdtree's, with the time to build each. It needs the extra `bench`.

python benchmarks/neighbour_search.py SCENE [SCENE ...]
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import tyro
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from speed_tools import print_heading, print_row, timed

from intrinsic_gs_ns import read_scene
from intrinsic_gs_ns.graph import nearest_neighbours


def scipy_search(points: np.ndarray, k: int, queries: np.ndarray | None) -> np.ndarray:
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)  # its quickest settings here
    return tree.query(points if queries is None else queries, [k + (queries is None)], workers=-1)[0][:, -1]


def pykdtree_search(points: np.ndarray, k: int, queries: np.ndarray | None) -> np.ndarray:
    asking = points if queries is None else queries
    return KDTree(points).query(asking, k + (queries is None))[0].reshape(len(asking), -1)[:, -1]


def our_search(points: np.ndarray, k: int, queries: np.ndarray | None) -> np.ndarray:
    return np.sqrt(nearest_neighbours(points, k, queries)[1][:, -1])


# Each gives the distance of the k-th neighbour.
SEARCHES: dict[str, Callable[..., np.ndarray]] = {
    "SciPy": scipy_search,
    "pykdtree": pykdtree_search,
    "ours": our_search,
}


def main(scenes: tyro.conf.Positional[tuple[Path, ...]], repeats: int = 2) -> None:
    """Time the searches that the methods make, in each scene's own order of rows."""
    our_search(np.random.default_rng(0).random((100, 3), "f4"), 1, None)  # loads the compiled kernels
    for scene in scenes:
        gaussians = read_scene(scene).gaussians
        points = gaussians.means[gaussians.usable].astype(np.float32)
        is_solid = gaussians.opacities[gaussians.usable] > np.median(gaussians.opacities)
        tasks = {
            "10 neighbours of each": (points, 10, None),
            "20 neighbours of each": (points, 20, None),
            "the nearest solid one to each faint one": (points[is_solid], 1, points[~is_solid]),
        }
        print_heading(f"{scene.parent.name}/{scene.name}, {len(points):,} Gaussians")
        for task, arguments in tasks.items():
            runs = {name: timed(partial(search, *arguments), repeats) for name, search in SEARCHES.items()}
            best = min(cost.cpu for name, (_, cost) in runs.items() if name != "ours")
            for name, (distances, cost) in runs.items():
                np.testing.assert_allclose(distances, runs["SciPy"][0], rtol=1e-3, atol=1e-5)
                print_row(f"{task}: {name}", cost, f"{best / cost.cpu:.2f}x the best library, by CPU time")


if __name__ == "__main__":
    tyro.cli(main)
