"""Wrong cameras would give a wrong result silently, so renders are compared with their photographs."""

from dataclasses import replace

import numpy as np

from ..scene import Camera, Scene
from .photos import read_photo

_SIDE = 96
_TRIES = 3
_LEAST_AGREEMENT = 0.5


def check_cameras(scene: Scene) -> Scene:
    """The scene as it is, or with a note and without its dataset if the two do not belong together."""
    views = [camera for camera in scene.views("train") or scene.cameras if camera.photo]
    # One view is enough to agree. Several must disagree, since any one may be blank or badly fitted.
    tried = list(
        dict.fromkeys(views[len(views) * (2 * k + 1) // (2 * _TRIES)] for k in range(_TRIES) if views)
    )
    if not tried or any(agreement(scene, camera) >= _LEAST_AGREEMENT for camera in tried):
        return scene
    note = (
        f"The scene does not look like {tried[0].photo} from that camera, so the dataset's cameras and "
        "photographs are not used. Is it the dataset that this model was trained on, in the same frame?"
    )
    return replace(scene, cameras=(), notes=(*scene.notes, note))


def agreement(scene: Scene, camera: Camera) -> float:
    """The correlation of a small render with its photograph, in which exposure does not count."""
    from ..rendering import open_frame

    camera = camera.within(_SIDE)
    photo = read_photo(camera, scene.background)
    if photo is None:
        return 1.0
    render = open_frame(scene.at(camera.time).diffuse(), camera, scene.rules).colour(scene.background)
    ours, theirs = (image - image.mean(axis=(0, 1)) for image in (render, photo))
    return float(np.vdot(ours, theirs) / max(np.linalg.norm(ours) * np.linalg.norm(theirs), 1e-12))
