"""The `.splat` of web viewers: 32 bytes a Gaussian, and no header."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..scene import Gaussians, Scene, Source
from ..scene.rotations import unit
from .comments import USUAL_UP
from .quantisation import BYTE_LOGITS, BYTE_SH, check_count, check_positions, drawable, no_higher_sh, to_bytes

ROW = np.dtype(
    [("mean", "<f4", 3), ("scale", "<f4", 3), ("rgb", "u1", 3), ("alpha", "u1"), ("quat", "u1", 4)]
)
_QUAT_VALUES = (np.arange(256, dtype=np.float32) - 128) / 128


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".splat" and path.is_file()


def read(path: Path) -> Scene:
    count, rest = divmod(path.stat().st_size, ROW.itemsize)
    if rest:
        raise InputError(f"it is truncated, or not a .splat: its size is no multiple of {ROW.itemsize} bytes")
    check_count(count)
    rows = np.fromfile(path, ROW, count)
    quats = _QUAT_VALUES[rows["quat"]]
    # With no magic number to go by, only plausible values tell a .splat from other bytes.
    sample = slice(None, None, 1 + count // 1000)
    is_unit = np.abs(np.linalg.norm(quats[sample], axis=1) - 1) < 0.05
    is_size = (rows["scale"][sample] >= 0) & (rows["scale"][sample] < 1e6)
    if np.mean(is_unit & is_size.all(axis=1)) < 0.5:
        raise InputError("it is not a .splat: the bytes that should be sizes and rotations are not")
    gaussians = Gaussians(
        means=rows["mean"],
        quats_wxyz=quats,
        log_scales=np.log(np.maximum(rows["scale"], np.finfo(np.float32).tiny)),
        opacity_logits=BYTE_LOGITS[rows["alpha"]],
        sh_dc=BYTE_SH[rows["rgb"]],
        sh_rest=no_higher_sh(count),
    )
    return Scene(gaussians, source=Source(path, ".splat", (path,)), up_hint=USUAL_UP)


def write_splat(path: Path, gaussians: Gaussians) -> None:
    """Rows keep their order. Unusable ones are left out."""
    gaussians = drawable(gaussians).diffuse()
    check_positions(gaussians, ".splat")
    rows = np.empty(len(gaussians), ROW)
    rows["mean"], rows["scale"] = gaussians.means, gaussians.scales
    rows["rgb"], rows["alpha"] = to_bytes(gaussians.colours * 255), to_bytes(gaussians.opacities * 255)
    rows["quat"] = to_bytes(unit(gaussians.quats_wxyz) * 128 + 128)
    path.write_bytes(rows.data)
