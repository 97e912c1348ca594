"""The PLY of SpacetimeGaussians, in which each Gaussian has a cubic path and a span of time."""

from dataclasses import replace
from pathlib import Path

from ..files.ply_elements import columns, numbered
from ..scene import INRIA_RULES, Scene, Source, sigmoid
from ..scene.motion.spacetime import SpacetimeMotion
from . import ply
from .quantisation import rgb_to_sh

FORMAT = "SpacetimeGaussians"


def matches(path: Path) -> bool:
    return ply.has_property(path, "trbf_center")


def read(path: Path) -> Scene:
    records = ply.read_vertices(path)
    gaussians = ply.to_gaussians(records)
    motion = SpacetimeMotion(
        centres=records["trbf_center"].astype("f4"),
        log_spans=records["trbf_scale"].astype("f4"),
        path=columns(records, numbered("motion", 9)).copy().reshape(-1, 3, 3),
        spin=columns(records, numbered("omega", 4)).copy(),
    )
    # The lite model stores RGB. The full one decodes features per pixel, from these logits and the view.
    is_full = "f_t_0" in (records.dtype.names or ())
    return Scene(
        replace(gaussians, sh_dc=rgb_to_sh(sigmoid(gaussians.sh_dc) if is_full else gaussians.sh_dc)),
        motion=motion,
        rules=INRIA_RULES,
        source=Source(path, FORMAT, (path,)),
        notes=("Colours are approximate: the model's per-pixel decoder is left out.",) if is_full else (),
    )
