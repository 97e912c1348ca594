"""The slow twin of both back ends: gsplat's own torch projection, then every pixel of every splat."""

import numpy as np
import torch
from gsplat.cuda import _torch_impl

from intrinsic_gs_ns.scene import Camera, Gaussians


def splat(means, covariances, opacities, pose, intrinsics, width, height, *, near, antialiased):
    """For torch inputs, under the names that gsplat gives them. `flatten_ids` is one tile, nearest first."""
    _, centres, depths, conics, fades = _torch_impl._fully_fused_projection(
        means, covariances, pose[None], intrinsics[None], width, height, calc_compensations=antialiased
    )
    order = depths[0].argsort(stable=True)
    return {
        "means2d": centres,
        "depths": depths,
        "conics": conics,
        "opacities": opacities[None] * (fades if antialiased else 1),
        "flatten_ids": order[depths[0, order] > near],
        "tile_size": max(width, height),
        "isect_offsets": torch.zeros(1, 1, 1),
    }


def blend_weights(means2d, conics, opacities, flatten_ids, width, height, cap=0.999, **_):
    """(N, H, W)"""
    y, x = torch.meshgrid(torch.arange(height) + 0.5, torch.arange(width) + 0.5, indexing="ij")
    weights, light = torch.zeros(opacities.shape[1], height, width), torch.ones(height, width)
    for row in flatten_ids:
        dx, dy = x - means2d[0, row, 0], y - means2d[0, row, 1]
        a, b, c = conics[0, row]
        alpha = opacities[0, row] * torch.exp(-0.5 * (a * dx * dx + c * dy * dy) - b * dx * dy)
        alpha = alpha.clamp(max=cap) * (alpha >= 1 / 255)
        goes_on = light * (1 - alpha) > 1e-4
        weights[row] = light * alpha * goes_on
        light = light * (1 - alpha) * goes_on
    return weights


def naive_weights(gaussians, camera, rules):
    camera = camera.centred() if rules.centred else camera
    arrays = gaussians.means, gaussians.covariances(), gaussians.opacities
    tensors = [torch.tensor(a).float() for a in (*arrays, camera.world_to_camera, camera.intrinsics)]
    size = {"width": camera.width, "height": camera.height}
    splats = splat(*tensors, **size, near=rules.near, antialiased=rules.antialiased)
    return blend_weights(**splats, **size, cap=rules.max_alpha).numpy()


def naive_colours(gaussians, camera):
    harmonics = torch.tensor(np.concatenate([gaussians.sh_dc[:, None], gaussians.sh_rest], axis=1)).float()
    directions = torch.tensor(gaussians.means - camera.position).float()
    degree = round(harmonics.shape[1] ** 0.5) - 1
    return (_torch_impl._spherical_harmonics(degree, directions, harmonics) + 0.5).clamp(min=0).numpy()


def rasterization(
    *, means, quats, scales, covars, opacities, colors, viewmats, Ks, width, height, near_plane, eps2d,
    rasterize_mode, packed,
):  # fmt: skip
    """A stand-in for gsplat's CUDA call."""
    assert quats is None and scales is None and eps2d == 0.3 and not packed
    options = {"near": near_plane, "antialiased": rasterize_mode == "antialiased"}
    splats = splat(means, covars, opacities, viewmats[0], Ks[0], width, height, **options)
    weights = blend_weights(**splats, width=width, height=height)
    return torch.einsum("nhw,nc->hwc", weights, colors)[None], weights.sum(0)[None, ..., None], splats


def rasterize_to_indices_in_range(
    range_start, range_end, transmittances, means2d, conics, opacities, image_width, image_height, tile_size,
    isect_offsets, flatten_ids,
):  # fmt: skip
    """A stand-in for the CUDA call that lists each pixel's splats, nearest first."""
    assert range_start == 0 and range_end > len(flatten_ids) and (transmittances == 1).all()
    weights = blend_weights(means2d, conics, opacities, flatten_ids, image_width, image_height)
    pixels, places = weights[flatten_ids].flatten(1).T.nonzero().T.contiguous()
    return flatten_ids[places], pixels, torch.zeros_like(pixels)


def random_view(seed, count=300, rest=0, sheared=False):
    """Gaussians of all shapes in, beside and behind an off-centre camera."""
    rng = np.random.default_rng(seed)
    quats = rng.normal(size=(count, 4))
    gaussians = Gaussians(
        means=rng.normal(size=(count, 3)).astype(np.float32),
        quats_wxyz=quats / np.linalg.norm(quats, axis=1, keepdims=True) * rng.uniform(0.8, 1.2, (count, 1)),
        log_scales=rng.normal(-2.6, 1, (count, 3)),
        opacity_logits=rng.normal(1, 3, count),
        sh_dc=rng.normal(size=(count, 3)),
        sh_rest=rng.normal(0, 0.2, (count, rest, 3)).astype(np.float32),
        sheared=sheared,
    )
    pose = Camera.looking_at(np.array([2, 1, 0.7]), np.zeros(3), np.eye(3)[2], fov=60, width=1, height=1)
    return gaussians, Camera(pose.world_to_camera, 60, 64, 30, 29, 70, 53)
