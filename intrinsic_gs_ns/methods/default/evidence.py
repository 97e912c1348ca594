"""From a scene to patches, and all that is known about them."""

from dataclasses import dataclass, replace

import numpy as np

from ...graph import nearest_neighbours, spatial_order
from ...journal import Journal
from ...rendering.up import estimate_up
from ...rendering.viewpoints import spread_cameras, virtual_cameras
from ...scene import Camera, Gaussians, Scene
from ...scene.framing import robust_bounds
from .borders import Borders
from .movement import Poser, add_movement
from .observe import Observation, observe
from .patches import Patches, cut_patches
from .regions import Regions, describe_patches
from .tracing import trace_borders
from .views import enough_views, on_working_grid, view_count

_FEWEST_CAMERAS = 4


@dataclass(frozen=True, eq=False)
class Evidence:
    rows: np.ndarray
    """The scene's usable rows, in spatial order. Everything below counts in that order."""
    gaussians: Gaussians
    """At the middle time, centred and about one unit across."""
    pose: Poser | None
    up: np.ndarray
    observation: Observation
    patches: Patches
    nearest_patches: np.ndarray
    """Each Gaussian's own patch, or that of the nearest observed one."""
    regions: Regions
    borders: Borders


def gather_evidence(
    scene: Scene, *, views: int | None, motion: bool, seed: int, device: str, journal: Journal
) -> Evidence | None:
    """None if no view shows anything."""
    with journal.stage("views"):
        middle = scene.at(device=device)
        centre, radius = robust_bounds(middle)

        def normalised(gaussians: Gaussians) -> Gaussians:
            means = ((gaussians.means - centre) / radius).astype(np.float32)
            return replace(
                gaussians, means=means, log_scales=gaussians.log_scales - np.float32(np.log(radius))
            )

        rows = np.flatnonzero(middle.usable & scene.gaussians.usable)
        rows = rows[spatial_order((middle.means[rows] - centre) / radius)]
        gaussians = normalised(middle.diffuse().take(rows))
        given = tuple(_normalised(camera, centre, radius) for camera in scene.views("train") or scene.cameras)
        up = estimate_up(gaussians, given)
        cameras = spread_cameras(given, count := views or view_count(len(rows)), first=7 * seed)
        if len(cameras) < min(count, _FEWEST_CAMERAS):
            cameras += virtual_cameras(gaussians, up, count - len(cameras), seed=seed)
            journal.notes.append(
                f"There are {'too few' if given else 'no'} cameras, so virtual ones were placed."
            )
        cameras = cameras if views else enough_views(cameras, gaussians)
        # A near plane in scene units would blank a small scene, whatever it hid in training.
        usual_range = np.median([np.linalg.norm(camera.position) for camera in cameras])
        near = min(scene.rules.near / radius, 0.2 * usual_range) if given else 1e-3
    with journal.stage("observe"):
        rules = replace(scene.rules, near=max(float(near), 1e-6))
        observation = observe(gaussians, on_working_grid(cameras, gaussians, rules, up), rules)
    if not len(observation.rows):
        return None
    with journal.stage("patches"):
        patches = cut_patches(gaussians, observation, seed)
        nearest = np.full(len(rows), -1, np.int32)
        nearest[observation.rows] = patches.labels
        unseen = np.flatnonzero(nearest < 0)
        closest, _ = nearest_neighbours(gaussians.means[observation.rows], 1, gaussians.means[unseen])
        nearest[unseen] = patches.labels[closest[:, 0]]
    with journal.stage("borders"):
        regions = describe_patches(gaussians, observation, patches)
        borders = trace_borders(observation.surfaces, nearest, patches.links, up)
    if not (scene.motion and motion):
        return Evidence(rows, gaussians, None, up, observation, patches, nearest, regions, borders)

    def pose(time: float, some: np.ndarray) -> Gaussians:
        return normalised(scene.at(time, rows[some], device=device))

    with journal.stage("motion"):
        seen = (observation.rows, patches.labels, observation.pixels)
        regions, borders = add_movement(regions, borders, gaussians, pose, *seen)
    return Evidence(rows, gaussians, pose, up, observation, patches, nearest, regions, borders)


def _normalised(camera: Camera, centre: np.ndarray, radius: float) -> Camera:
    pose = camera.world_to_camera.copy()
    pose[:3, 3] = (pose[:3, 3] + pose[:3, :3] @ centre) / radius
    return replace(camera, world_to_camera=pose)
