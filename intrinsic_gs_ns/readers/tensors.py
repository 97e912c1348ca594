"""gsplat's tensors as a scene, without importing torch."""

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..formats.activation import look_like_opacities, look_like_scales
from ..scene import Camera, Gaussians, Scene
from ..scene.rotations import unit

Pose = Callable[[float], Mapping[str, Any]]

_FIELDS = {
    "means": "means",
    "quats": "quats_wxyz",
    "scales": "log_scales",
    "opacities": "opacity_logits",
    "sh0": "sh_dc",
    "shN": "sh_rest",
}
_NERFSTUDIO_KEYS = {"features_dc": "sh0", "features_rest": "shN"}
_TOLERANCE = 1e-3


def scene_from_splats(splats: Any) -> Scene:
    """A static scene that owns its arrays, so that further training does not change it."""
    # torch's ParameterDict is no Mapping.
    if not hasattr(splats, "keys"):
        raise InputError(f"the source must be a path, a Scene or a splats dict, not {type(splats).__name__}")
    arrays = _arrays(splats)
    if missing := [key for key, field in _FIELDS.items() if field not in arrays and key != "shN"]:
        raise InputError(f"the splats dict lacks {', '.join(missing)}; it has {list(splats.keys())[:12]}")
    if arrays["means"].ndim != 2:
        raise InputError(f"means must have shape (N, 3), not {arrays['means'].shape}")
    arrays.setdefault("sh_rest", np.empty((len(arrays["means"]), 0, 3), np.float32))
    gaussians = Gaussians(**arrays)
    _refuse_activated(gaussians)
    if "features_dc" in splats and not gaussians.sh_rest.size:
        raise InputError("at SH degree 0, splatfacto's features_dc are colour logits: pass its shs_0 as sh0")
    return Scene(gaussians)


def attach(
    scene: Scene,
    *,
    viewmats: Any,
    Ks: Any,
    width: int | None,
    height: int | None,
    times: Any,
    pose: Pose | None,
) -> Scene:
    """The scene with cameras in gsplat's form, and with a motion."""
    if pose is not None and not callable(pose):
        raise InputError(f"pose must be a function of the time, not {type(pose).__name__}")
    scene = replace(scene, motion=_CalledMotion(pose, len(scene.gaussians))) if pose is not None else scene
    if times is not None and (pose is None or viewmats is None):
        raise InputError("times belong to the cameras of a 4D scene, so they need viewmats and pose")
    if viewmats is None and Ks is None and width is None and height is None:
        return scene
    if viewmats is None or Ks is None or width is None or height is None:
        raise InputError("cameras need all of viewmats, Ks, width and height")
    size = _side(width), _side(height)
    return replace(scene, cameras=_cameras(_numpy(viewmats), _numpy(Ks), *size, times))


@dataclass(frozen=True)
class _CalledMotion:
    function: Pose
    count: int

    def pose(self, canonical: Gaussians, rows: np.ndarray, time: float, device: str) -> Gaussians:
        torch = sys.modules.get("torch")
        with torch.no_grad() if torch else nullcontext():
            posed = self.function(float(time))
        if not hasattr(posed, "keys") or not _entries(posed):
            raise InputError(f"pose must return a dict with some of {', '.join(_FIELDS)}")
        if any(len(values) != self.count for values in _entries(posed).values()):
            raise InputError(f"pose must return all {self.count} rows, in the order of the splats dict")
        gaussians = replace(canonical, **_arrays(posed, rows))
        if "scales" in posed and not (canonical.log_scales > 0).all():
            _refuse_activated(gaussians, scales_alone=True)
        with np.errstate(all="ignore"):  # unusable rows stay unusable
            return replace(gaussians, quats_wxyz=unit(gaussians.quats_wxyz))


def _entries(splats: Any) -> dict[str, Any]:
    named = {_NERFSTUDIO_KEYS.get(key, key): values for key, values in splats.items()}
    return {field: named[key] for key, field in _FIELDS.items() if named.get(key) is not None}


def _arrays(splats: Any, rows: np.ndarray | None = None) -> dict[str, Any]:
    arrays = {field: _numpy(values, rows) for field, values in _entries(splats).items()}
    for field in ("opacity_logits", "sh_dc"):
        if field in arrays and arrays[field].shape[1:2] == (1,):
            arrays[field] = arrays[field][:, 0]
    return arrays


def _numpy(values: Any, rows: np.ndarray | None = None) -> np.ndarray:
    """One copy on the host: float64 where it was, and otherwise float32."""
    if isinstance(values, list | tuple) and any(hasattr(value, "detach") for value in values):
        values = [_numpy(value) for value in values]  # such as one matrix for each camera
    if not hasattr(values, "detach"):
        array = np.asarray(values) if rows is None else np.asarray(values)[rows]
        return array.astype("f8" if array.dtype == np.float64 else "f4", order="C", copy=rows is None)
    torch = sys.modules["torch"]
    tensor = values.detach() if rows is None else values.detach()[rows]
    dtype = torch.float64 if tensor.dtype == torch.float64 else torch.float32
    return tensor.to("cpu", dtype, copy=rows is None, memory_format=torch.contiguous_format).numpy()


def _refuse_activated(gaussians: Gaussians, *, scales_alone: bool = False) -> None:
    """`rasterization` takes activated values, so they are easily passed here, and would read as fog."""
    if look_like_scales(gaussians.log_scales, gaussians.means):
        raise InputError("scales are all positive, and look activated: pass their logarithms")
    if not scales_alone and look_like_opacities(gaussians.opacity_logits):
        raise InputError("opacities all lie in [0, 1], so they look activated: pass their logits")


def _side(pixels: Any) -> int:
    """nerfstudio keeps a width and a height for each camera."""
    sides = np.unique(_numpy(pixels))
    if len(sides) != 1:
        raise InputError(f"all cameras must have one width and one height, not {sides.tolist()}")
    return int(sides[0])


def _cameras(viewmats: np.ndarray, Ks: np.ndarray, width: int, height: int, times: Any) -> tuple[Camera, ...]:
    count = len(viewmats)
    if viewmats.shape != (count, 4, 4) or Ks.shape not in ((count, 3, 3), (3, 3)):
        raise InputError(f"viewmats must be (C, 4, 4) and Ks (C, 3, 3), not {viewmats.shape} and {Ks.shape}")
    rotations, Ks = viewmats[:, :3, :3], np.broadcast_to(Ks, (count, 3, 3))
    is_rigid = np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3), atol=_TOLERANCE)
    if not (
        is_rigid
        and np.isfinite(viewmats).all()
        and np.allclose(viewmats[:, 3], [0, 0, 0, 1], atol=_TOLERANCE)
    ):
        raise InputError(
            "viewmats must be rigid world-to-camera matrices, with the translation in the last column"
        )
    if not (np.isfinite(Ks).all() and (Ks[:, [0, 1], [0, 1]] > 0).all() and width > 0 and height > 0):
        raise InputError("the focal lengths in Ks, the width and the height must be positive")
    moments = [None] * count if times is None else _numpy(times).ravel().tolist()
    if len(moments) != count or not all(time is None or 0 <= time <= 1 for time in moments):
        raise InputError(f"times must be {count} numbers from 0 to 1")
    return tuple(
        Camera(
            viewmat.astype(np.float64),
            K[0][0],
            K[1][1],
            K[0][2],
            K[1][2],
            width,
            height,
            f"{index:05d}",
            time,
        )
        for index, (viewmat, K, time) in enumerate(zip(viewmats, Ks.tolist(), moments, strict=True))
    )
