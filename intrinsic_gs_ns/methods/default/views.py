"""How many views the default method looks through, and how closely."""

import numpy as np

from ...rendering.surface import survey
from ...scene import Camera, Gaussians, RasterRules
from ...scene.framing import robust_bounds, solid_sample
from ...threads import map_threads

_LONGEST_SIDE = 400
_LONE_RADIUS = 110
_FEWEST_VIEWS, _MOST_VIEWS = 48, 192
_ENOUGH_SIGHTINGS = 28


def view_count(gaussian_count: int) -> int:
    """Larger scenes hold more to see, though most of their extra Gaussians are only finer detail."""
    return int(np.clip(gaussian_count / 5000, _FEWEST_VIEWS, _MOST_VIEWS))


def enough_views(cameras: tuple[Camera, ...], gaussians: Gaussians) -> tuple[Camera, ...]:
    """The first of them. Where each faces most of the scene, further ones cost much and add little."""
    points = solid_sample(gaussians, 2000).means
    shares = []
    for camera in cameras:
        x, y, z = (points @ camera.world_to_camera[:3, :3].T + camera.world_to_camera[:3, 3]).T
        shares.append(
            np.mean(
                (2 * camera.fx * abs(x) < z * camera.width) & (2 * camera.fy * abs(y) < z * camera.height)
            )
        )
    return cameras[: max(_FEWEST_VIEWS, int(np.searchsorted(np.cumsum(shares), _ENOUGH_SIGHTINGS)))]


def on_working_grid(
    cameras: tuple[Camera, ...], gaussians: Gaussians, rules: RasterRules, up: np.ndarray
) -> tuple[Camera, ...]:
    """Cues count pixels, so every scene is seen at one resolution.

    A lone object fills its views far more than one in a scene does. Its views are also partly empty, and
    are then drawn smaller. `gaussians` are centred, with a radius of one.
    """

    def probe(camera: Camera) -> tuple[float, float]:
        """The share of the view that is filled, and the share of its length that the scene's radius spans."""
        nearness = survey(gaussians, camera.within(64), rules).nearness
        focal = camera.fx / max(camera.width, camera.height)
        return float(np.mean(nearness > 0)), focal * nearness.sum() / max(1, np.count_nonzero(nearness))

    fills, spans = zip(*map_threads(probe, cameras[:: max(1, len(cameras) // 12)]), strict=True)
    filled, span = np.quantile(fills, 0.7), np.median(spans)
    lone = np.clip(_LONE_RADIUS / max(span * _radius_of_things(gaussians, up), 1e-6), 64, _LONGEST_SIDE)
    longest = np.interp(filled, [0.7, 0.9], [lone, _LONGEST_SIDE])
    factors = [longest / max(camera.width, camera.height) for camera in cameras]
    return tuple(
        camera.resized(max(1, round(camera.width * factor)), max(1, round(camera.height * factor)))
        for camera, factor in zip(cameras, factors, strict=True)
    )


def _radius_of_things(gaussians: Gaussians, up: np.ndarray) -> float:
    """Of what stands above the ground, however far the ground itself extends."""
    sample = solid_sample(gaussians)
    heights = sample.means @ up
    raised = np.flatnonzero(heights > np.quantile(heights, 0.1) + 0.03)
    return robust_bounds(sample.take(raised))[1] if len(raised) > 0.02 * len(sample) else 1.0
