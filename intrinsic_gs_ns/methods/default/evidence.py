"""From a scene to patches, and all that is known about them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...graph.neighbours import search
from ...graph.tree import Tree, build_tree
from ...journal import Journal
from ...rendering.blocks import BLOCK
from ...rendering.viewpoints import plan_views
from ...scene import Gaussians, Scene
from ...scene.framing import normalised, normalised_camera, robust_bounds
from ...scene.rotations import upright_axes
from ...threads import side_by_side
from ..networks import Network
from ..up import Guess, guess_up
from . import constants as c
from .borders import Borders, trace_borders
from .motion import Poser, follow_patches, with_motion
from .observe import Observation, observe, prepare_to_observe
from .patches import cut_patches
from .regions import Regions, describe_patches
from .settings import DefaultSettings


@dataclass(frozen=True, eq=False)
class Evidence:
    rows: np.ndarray
    """The scene's usable rows, in spatial order. Everything below counts in that order."""
    gaussians: Gaussians
    """At the middle time, centred and about one unit across."""
    pose: Poser | None
    up: np.ndarray
    up_odds: float
    observation: Observation
    nearest_patches: np.ndarray
    """Each Gaussian's own patch, or that of the nearest observed one."""
    regions: Regions
    borders: Borders


def gather_evidence(
    scene: Scene,
    settings: DefaultSettings,
    *,
    seed: int,
    device: str,
    journal: Journal,
    fineness: float = 1.0,
    up_weights: Network | None = None,
) -> list[Evidence]:
    """For each likely up from which a view shows anything. Fitting varies `fineness` and `up_weights`."""
    with journal.stage("up"):
        middle = scene.at(device=device)
        centre, radius = robust_bounds(middle)
        rows = np.flatnonzero(middle.usable & scene.gaussians.usable).astype(np.int32)
        usable = middle.diffuse() if len(rows) == len(middle) else middle.diffuse().take(rows)
        gaussians = normalised(usable, centre, radius)
        cameras = [
            normalised_camera(camera, centre, radius) for camera in scene.views("train") or scene.cameras
        ]
        guesses, (order, gaussians, blocks, worths) = side_by_side(
            partial(guess_up, gaussians, cameras, scene.up_hint, up_weights)
            if (given := scene.up) is None
            else lambda: [Guess(given)],
            partial(prepare_to_observe, gaussians),
        )
        rows = rows[order]
        count = settings.views or max(c.FEWEST_VIEWS, round(BLOCK * float(worths @ worths) / c.WORTH_A_VIEW))
    bare = replace(gaussians)  # without what is cached for drawing, which is as large again

    def pose(time: float, some: np.ndarray) -> Gaussians:
        return normalised(scene.at(time, rows[some], device=device), centre, radius)

    def gather(up: np.ndarray, up_odds: float) -> Evidence | None:
        with journal.stage("views"):
            views = plan_views(blocks, worths, up, cameras, count, seed)
        with journal.stage("observe"):
            observation = observe(gaussians, blocks, views, scene.rules, device)
        if not len(seen := observation.rows):
            return None
        with journal.stage("patches"):
            tree = build_tree(gaussians.means.take(seen, axis=0))
            patches, guides = side_by_side(
                partial(cut_patches, gaussians, observation, tree, worths[seen // BLOCK], seed, fineness),
                partial(_nearest_seen, gaussians.means, seen, tree),
            )
            nearest = patches.labels[guides]
        with journal.stage("borders"):
            regions = describe_patches(gaussians, observation, patches.labels, upright_axes(up))
            borders = trace_borders(observation.surfaces, nearest, patches, regions, up)
        if moves := scene.motion and settings.motion:
            with journal.stage("motion"):
                paths = follow_patches(gaussians, pose, observation, patches.labels)
                regions = with_motion(regions, paths, upright_axes(up))
        poser = pose if moves else None
        return Evidence(rows, bare, poser, up, up_odds, observation, nearest, regions, borders)

    return [evidence for guess in guesses if (evidence := gather(*guess))]


def _nearest_seen(means: np.ndarray, seen: np.ndarray, tree: Tree) -> np.ndarray:
    """(N,) for each Gaussian, the place in `seen` of itself, or else of the nearest that is there."""
    places = np.full(len(means), -1, np.int32)
    places[seen] = np.arange(len(seen))
    unseen = np.flatnonzero(places < 0)
    queries = np.arange(len(unseen), dtype=np.int32), means.take(unseen, axis=0).T.copy()
    places[unseen] = search(tree, 1, queries)[0][:, 0]
    return places
