"""Writes the `.splat` of web viewers, which keeps no view-dependent colour."""

from pathlib import Path

import numpy as np

from ..readers.splats.splat import ROW
from ..scene import Gaussians
from ..scene.rotations import unit
from .quantising import drawable, to_bytes


def write_splat(path: Path, gaussians: Gaussians) -> None:
    """Rows keep their order. Unusable ones are left out."""
    gaussians = drawable(gaussians).diffuse()
    rows = np.empty(len(gaussians), ROW)
    rows["mean"], rows["scale"] = gaussians.means, gaussians.scales
    rows["rgb"], rows["alpha"] = to_bytes(gaussians.colours * 255), to_bytes(gaussians.opacities * 255)
    rows["quat"] = to_bytes(unit(gaussians.quats_wxyz) * 128 + 128)
    path.write_bytes(rows.data)
