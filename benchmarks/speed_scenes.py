"""Inputs of other sizes and kinds, made from one scene."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from intrinsic_gs_ns import Scene, read_scene
from intrinsic_gs_ns.formats.ply import write_ply
from intrinsic_gs_ns.graph import spatial_order
from intrinsic_gs_ns.methods.up import estimate_up
from intrinsic_gs_ns.scene import Gaussians
from intrinsic_gs_ns.scene.framing import robust_bounds
from intrinsic_gs_ns.scene.rotations import upright_axes

_SPACING = 3.0  # between copies, in radii
_WIDTH, _DEPTH, _INPUTS = 256, 8, 63 + 21


def resized(gaussians: Gaussians, count: int) -> Gaussians:
    """So many Gaussians at the scene's own density: copies side by side, and a part of one more."""
    usable = np.flatnonzero(gaussians.usable)
    whole, rest = divmod(count, len(usable))
    part = np.sort(usable[spatial_order(gaussians.means[usable])[:rest]])
    tiled = gaussians.take(np.concatenate([np.tile(usable, whole), part]))
    level = upright_axes(estimate_up(gaussians))[:2]
    places = np.array(list(product(range(math.isqrt(whole) + 1), repeat=2)))
    offsets = _SPACING * robust_bounds(gaussians)[1] * places @ level
    return replace(tiled, means=tiled.means + offsets.astype(np.float32)[np.arange(count) // len(usable)])


def write_resized(source: Path, count: int, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_ply(path, Scene(resized(read_scene(source).gaussians, count)), np.arange(count))


def write_random_network(path: Path) -> None:
    """A Deformable-3DGS network of the full size, as torch initialises it."""
    import torch

    torch.manual_seed(0)
    inputs = [_INPUTS] + [_WIDTH + _INPUTS * (layer == _DEPTH // 2) for layer in range(_DEPTH - 1)]
    layers = {"linear": torch.nn.ModuleList(torch.nn.Linear(size, _WIDTH) for size in inputs)}
    heads = {"gaussian_warp": 3, "gaussian_rotation": 4, "gaussian_scaling": 3}
    layers |= {name: torch.nn.Linear(_WIDTH, size) for name, size in heads.items()}
    tensors = torch.nn.ModuleDict(layers).state_dict()
    for name in ("gaussian_scaling.weight", "gaussian_scaling.bias"):
        tensors[name] *= 1e-3  # or every Gaussian would swell, and the renders would time another scene
    path.parent.mkdir(parents=True)
    torch.save(tensors, path)
