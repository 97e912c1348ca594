"""From a scene to patches, and all that is known about them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...graph.neighbours import search
from ...graph.tree import Tree, build_tree
from ...journal import Journal
from ...rendering.blocks import BLOCK, Blocks
from ...rendering.viewpoints import plan_views, sort_into_blocks
from ...scene import Camera, Gaussians, RasterRules, Scene
from ...scene.framing import normalised, normalised_camera, robust_bounds
from ...scene.rotations import upright_axes
from ...threads import side_by_side
from ..networks import Network
from ..up import Guess, guess_up
from . import constants as c
from .borders import Borders, trace_borders
from .motion import Poser, follow_patches, with_motion
from .observe import Observation, observe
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


@dataclass(frozen=True, eq=False)
class Prepared:
    """A scene that is ready to be looked at from any up. Its fields mean what those of `Evidence` do."""

    rows: np.ndarray
    gaussians: Gaussians
    pose: Poser | None
    blocks: Blocks
    worths: np.ndarray
    cameras: list[Camera]
    rules: RasterRules
    view_count: int
    device: str
    guesses: list[Guess]


def prepare(
    scene: Scene, settings: DefaultSettings, device: str = "cpu", up_weights: Network | None = None
) -> Prepared:
    middle = scene.at(device=device)
    centre, radius = robust_bounds(middle)
    rows = np.flatnonzero(middle.usable & scene.gaussians.usable).astype(np.int32)
    usable = middle.diffuse() if len(rows) == len(middle) else middle.diffuse().take(rows)
    gaussians = normalised(usable, centre, radius)
    cameras = [normalised_camera(camera, centre, radius) for camera in scene.views("train") or scene.cameras]
    guesses, (order, gaussians, blocks, worths) = side_by_side(
        partial(guess_up, gaussians, cameras, scene.up_hint, up_weights)
        if (given := scene.up) is None
        else lambda: [Guess(given)],
        partial(sort_into_blocks, gaussians),
    )
    rows = rows[order]

    def pose(time: float, some: np.ndarray) -> Gaussians:
        return normalised(scene.at(time, rows[some], device=device), centre, radius)

    poser = pose if scene.motion and settings.motion else None
    count = settings.views or max(c.FEWEST_VIEWS, round(BLOCK * float(worths @ worths) / c.WORTH_A_VIEW))
    return Prepared(rows, gaussians, poser, blocks, worths, cameras, scene.rules, count, device, guesses)


def gather_evidence(
    scene: Prepared, guess: Guess, seed: int, journal: Journal, fineness: float = 1.0
) -> Evidence | None:
    """None if no view shows anything. Fitting varies `fineness`."""
    gaussians, worths, up = scene.gaussians, scene.worths, guess.up
    with journal.stage("views"):
        views = plan_views(scene.blocks, worths, up, scene.cameras, scene.view_count, seed)
    with journal.stage("observe"):
        observation = observe(gaussians, scene.blocks, views, scene.rules, scene.device)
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
    if scene.pose:
        with journal.stage("motion"):
            paths = follow_patches(gaussians, scene.pose, observation, patches.labels)
            regions = with_motion(regions, paths, upright_axes(up))
    bare = replace(gaussians)  # without what is cached for drawing, which is as large again
    return Evidence(scene.rows, bare, scene.pose, up, guess.odds, observation, nearest, regions, borders)


def _nearest_seen(means: np.ndarray, seen: np.ndarray, tree: Tree) -> np.ndarray:
    """(N,) for each Gaussian, the place in `seen` of itself, or else of the nearest that is there."""
    places = np.full(len(means), -1, np.int32)
    places[seen] = np.arange(len(seen))
    unseen = np.flatnonzero(places < 0)
    queries = np.arange(len(unseen), dtype=np.int32), means.take(unseen, axis=0).T.copy()
    places[unseen] = search(tree, 1, queries)[0][:, 0]
    return places
