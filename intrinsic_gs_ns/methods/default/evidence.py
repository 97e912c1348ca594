"""From a scene to patches, and all that is known about them."""

from dataclasses import dataclass, replace

import numpy as np

from ...graph import nearest_neighbours
from ...journal import Journal
from ...rendering.blocks import BLOCK, block_order, make_blocks
from ...rendering.up import estimate_up
from ...rendering.viewpoints import block_worths, plan_views
from ...scene import Gaussians, Scene
from ...scene.framing import normalised, normalised_camera, robust_bounds
from ...scene.rotations import upright_axes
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
) -> Evidence | None:
    """None if no view shows anything. Fitting varies the `fineness` of the patches."""
    with journal.stage("views"):
        middle = scene.at(device=device)
        centre, radius = robust_bounds(middle)
        rows = np.flatnonzero(middle.usable & scene.gaussians.usable).astype(np.int32)
        usable = middle.diffuse() if len(rows) == len(middle) else middle.diffuse().take(rows)
        gaussians = normalised(usable, centre, radius)
        order = block_order(gaussians)
        rows, gaussians = rows[order], gaussians.take(order)
        cameras = [
            normalised_camera(camera, centre, radius) for camera in scene.views("train") or scene.cameras
        ]
        up = estimate_up(gaussians, cameras, scene.up_hint) if scene.up is None else scene.up
        blocks = make_blocks(gaussians)
        worths = block_worths(blocks)
        count = settings.views or max(c.FEWEST_VIEWS, round(BLOCK * float(worths @ worths) / c.WORTH_A_VIEW))
        views = plan_views(blocks, worths, up, cameras, count, seed)
    with journal.stage("observe"):
        observation = observe(gaussians, blocks, views, scene.rules, device)
    if not len(observation.rows):
        return None
    with journal.stage("patches"):
        patches = cut_patches(gaussians, observation, worths[observation.rows // BLOCK], seed, fineness)
        nearest = np.full(len(rows), -1, np.int32)
        nearest[observation.rows] = patches.labels
        unseen = np.flatnonzero(nearest < 0)
        closest, _ = nearest_neighbours(gaussians.means[observation.rows], 1, gaussians.means[unseen])
        nearest[unseen] = patches.labels[closest[:, 0]]
    with journal.stage("borders"):
        regions = describe_patches(gaussians, observation, patches.labels, upright_axes(up))
        borders = trace_borders(observation.surfaces, nearest, patches, regions, up)
    gaussians = replace(gaussians)  # without what was cached for drawing, which is as large again
    if not (scene.motion and settings.motion):
        return Evidence(rows, gaussians, None, up, observation, nearest, regions, borders)

    def pose(time: float, some: np.ndarray) -> Gaussians:
        return normalised(scene.at(time, rows[some], device=device), centre, radius)

    with journal.stage("motion"):
        paths = follow_patches(gaussians, pose, observation, patches.labels)
        regions = with_motion(regions, paths, upright_axes(up))
    return Evidence(rows, gaussians, pose, up, observation, nearest, regions, borders)
