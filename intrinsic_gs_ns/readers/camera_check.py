"""Photographs of another scene would mislead in silence, so they are compared with renders."""

from dataclasses import replace

import numpy as np

from ..rendering import open_frame
from ..scene import Camera, Gaussians, Scene
from .photos import read_photo

# Renders are reduced afterwards, since at a small size the rasterizer swells thin Gaussians.
_SIDE, _REDUCTION = 256, 4
_MOST_POSED = 12_000
# On the benchmark scenes right cameras score over 0.7, and those turned by 11 degrees at most 0.35.
_LEAST_AGREEMENT = 0.4


def check_cameras(scene: Scene) -> Scene:
    """The scene as it is, or with a note and without photographs if the two do not belong together.

    The cameras stay. They may be right all the same, and a render is true from wherever it is drawn.
    """
    views = [camera for camera in scene.views("train") or scene.cameras if camera.photo]
    if not views:
        return scene
    # One view is enough to agree. Several must disagree, since any one may be blank or badly fitted.
    tried = list(dict.fromkeys(views[len(views) * sixths // 6] for sixths in (3, 1, 5)))
    is_slow = scene.motion is not None and len(scene.gaussians) > _MOST_POSED
    attempts = [(camera, True) for camera in tried if is_slow] + [(camera, False) for camera in tried]
    if any(_agreement(scene, camera, sampled) >= _LEAST_AGREEMENT for camera, sampled in attempts):
        return scene
    note = (
        f"The scene does not look like {tried[0].photo} from that camera, so the photographs are not used. "
        "Unless it was trained with masks: is this the model's dataset, and in the same frame?"
    )
    cameras = tuple(replace(camera, photo=None) for camera in scene.cameras)
    return replace(scene, cameras=cameras, notes=(*scene.notes, note))


def _agreement(scene: Scene, camera: Camera, sampled: bool) -> float:
    """The correlation of a render's gradients with its photograph's. Exposure and shading do not count."""
    camera = camera.within(_SIDE)
    photo = read_photo(camera, scene.background)
    if photo is None:
        return 1.0
    scene = replace(scene, gaussians=scene.gaussians.diffuse())
    posed = _posed_sample(scene, camera) if sampled else scene.at(camera.time)
    render = open_frame(posed, camera, scene.rules).colour(scene.background)
    ours, theirs = _gradients(render), _gradients(photo)
    return float(np.vdot(ours, theirs) / max(np.linalg.norm(ours) * np.linalg.norm(theirs), 1e-12))


def _gradients(image: np.ndarray) -> np.ndarray:
    height, width = (side // _REDUCTION for side in image.shape[:2])
    blocks = image[: height * _REDUCTION, : width * _REDUCTION].reshape(
        height, _REDUCTION, width, _REDUCTION, 3
    )
    small = blocks.sum(axis=(1, 3))
    return np.concatenate([(small[2:] - small[:-2]).ravel(), (small[:, 2:] - small[:, :-2]).ravel()])


def _posed_sample(scene: Scene, camera: Camera) -> Gaussians:
    """A deformation network is slow, so only the Gaussians that show most in the canonical pose are posed."""
    weights = open_frame(scene.gaussians, camera, scene.rules).weights()
    return scene.at(camera.time, np.argpartition(-weights, _MOST_POSED)[:_MOST_POSED])
