"""Objects as gsplat's tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..errors import needing_extra
from ..options import Coordinates, Only, Up
from ..result import Result
from .posing import check_time, placement, posed
from .selection import select_rows

if TYPE_CHECKING:
    import torch


def to_splats(
    result: Result,
    objects: Sequence[int | str] = (),
    *,
    only: Only | None = None,
    invert: bool = False,
    time: float | None = None,
    coordinates: Coordinates = "scene",
    up: Up | None = None,
    device: str | torch.device = "cpu",
) -> dict[str, torch.Tensor]:
    """A `splats` dict, as `segment` takes one, of the chosen objects. The options are `export_objects`'s."""
    with needing_extra("gsplat", "to_splats"):
        import torch

    check_time(result.scene, time)
    rows = select_rows(result, objects, only=only, invert=invert)
    gaussians = posed(result.scene, rows, time, placement(result, rows, time, coordinates, up))
    arrays = {
        "means": gaussians.means,
        "quats": gaussians.quats_wxyz,
        "scales": gaussians.log_scales,
        "opacities": gaussians.opacity_logits,
        "sh0": gaussians.sh_dc[:, None],
        "shN": gaussians.sh_rest,
    }
    return {
        key: torch.from_numpy(np.ascontiguousarray(array, "f4")).to(device) for key, array in arrays.items()
    }
