"""`Frame.trace` on a GPU: gsplat lists the splats that each ray meets, and torch sums along those lists.

Float atomics would add in another order each run, so every sum is over a sorted list, or of integers.
"""

from collections.abc import Mapping
from typing import Any

import gsplat
import torch
from torch import Tensor

from ..scene import Camera, RasterRules
from .frame import FRONT, MIDDLE, Trace
from .projection import jacobian_limits
from .tiles import COLUMNS, LINES

_ALL_BATCHES = 2**30
_FIXED_POINT = 2.0**30


def trace(
    binned: Mapping[str, Any],
    rows: Tensor,
    covariances: Tensor,
    colours: Tensor,
    camera: Camera,
    rules: RasterRules,
) -> Trace:
    """`binned` is what `gsplat.rasterization` said of the Gaussians at `rows`."""
    height, width = size = camera.height, camera.width
    splats, pixels, offsets, alphas = _hits(binned, camera, rules)
    ends = torch.searchsorted(pixels, torch.arange(height * width + 1, device=pixels.device))

    def by_pixel(values: Tensor, reduction: str) -> Tensor:
        return torch.segment_reduce(values, reduction, offsets=ends, unsafe=True)

    dimmings = (torch.log1p(-alphas) * _FIXED_POINT).long()
    dimmed, firsts = dimmings.cumsum(0) - dimmings, ends[pixels]
    before = -torch.expm1((dimmed - dimmed[firsts]).float() / _FIXED_POINT)
    weights = alphas * (1 - before)
    middles = (before + weights).clamp(*MIDDLE) - before.clamp(*MIDDLE)
    planes = _depth_planes(binned, covariances, camera)[splats]
    inverse_depths = planes[:, 0] + (planes[:, 1:] * offsets).sum(1)
    terms = torch.stack([weights, middles, middles * inverse_depths, (before < FRONT).float()], 1)
    sums = by_pixel(torch.cat([terms, weights[:, None] * colours[splats]], 1), "sum")
    is_surface = (sums[:, 0] > 0.5) & (sums[:, 2] > 0)
    places = (torch.arange(len(pixels), device=pixels.device) - firsts).float()
    leads = by_pixel(torch.where(weights == by_pixel(weights, "max")[pixels], places, torch.inf), "min")
    chosen = torch.where(is_surface, ends[:-1] + torch.stack([leads, sums[:, 3] - 1]).long(), -1)
    hit_rows = torch.cat([rows[splats], rows.new_full((1,), -1)])

    tile_splats, tile_sums, spots = _by_tile(splats, pixels, weights, width)
    drawn, tile_splats = torch.unique_consecutive(tile_splats, return_inverse=True)
    arrays = (
        (255 * sums[:, 4:]).byte().view(*size, 3),
        torch.where(is_surface, sums[:, 2] / sums[:, 1], 0).view(size),
        hit_rows[chosen].view(2, *size),
        rows[drawn],
        torch.cat([binned["means2d"][0], binned["depths"][0, :, None]], 1)[drawn],
        tile_splats.int(),
        tile_sums,
        spots.int(),
    )
    return Trace(*(array.cpu().numpy() for array in arrays))


def _hits(binned: Mapping[str, Any], camera: Camera, rules: RasterRules) -> tuple[Tensor, ...]:
    """By pixel and then nearest first: each hit's splat, flat pixel, offset from the centre, and alpha."""
    centres, conics, opacities = binned["means2d"], binned["conics"], binned["opacities"]
    splats, pixels, _ = gsplat.rasterize_to_indices_in_range(
        0,
        _ALL_BATCHES,
        centres.new_ones((1, camera.height, camera.width)),
        centres,
        conics,
        opacities,
        camera.width,
        camera.height,
        binned["tile_size"],
        binned["isect_offsets"],
        binned["flatten_ids"],
    )
    x, y, xx, xy, yy, opacity = torch.cat([centres[0], conics[0], opacities[0, :, None]], 1).T[:, splats]
    columns = pixels % camera.width
    dx, dy = columns + 0.5 - x, pixels // camera.width + 0.5 - y
    # The scorer was fitted to the CPU's splats, which end at whole lines and whole tiles.
    reach = 2 * torch.log(opacity / rules.min_alpha) / (xx * yy - xy * xy)
    left = dx - columns % COLUMNS
    to_tile = torch.maximum(left, -(left + COLUMNS - 1)).clamp(min=0)
    kept = ((dy * dy < reach * xx) & (to_tile * to_tile < reach * yy)).nonzero()[:, 0]
    alphas = opacity * torch.exp(-0.5 * (xx * dx * dx + yy * dy * dy) - xy * dx * dy)
    return splats[kept], pixels[kept], torch.stack([dx, dy], 1)[kept], alphas[kept].clamp(max=rules.max_alpha)


def _depth_planes(binned: Mapping[str, Any], covariances: Tensor, camera: Camera) -> Tensor:
    """(M, 3) each splat's inverse depth and its slopes on the screen, as in `projection`."""
    rotation = covariances.new_tensor(camera.world_to_camera[:3, :3])
    low, high, focal, middle = covariances.new_tensor(
        [*jacobian_limits(camera), (camera.fx, camera.fy), (camera.cx, camera.cy)]
    )
    inverse_depths = 1 / binned["depths"][0, :, None]
    with_depth = ((covariances * rotation[2]).sum(2)[:, None] * rotation).sum(2)
    directions = ((binned["means2d"][0] - middle) / focal).clamp(low, high)
    along = -focal * (with_depth[:, :2] - directions * with_depth[:, 2:]) * inverse_depths**3
    conics = binned["conics"][0]
    return torch.cat([inverse_depths, conics[:, :2] * along[:, :1] + conics[:, 1:] * along[:, 1:]], 1)


def _by_tile(splats: Tensor, pixels: Tensor, weights: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each splat in turn, and each tile that it shows in: the splat, its weight, and its centroid."""
    lines, columns = pixels // width, pixels % width
    keys, entries = torch.unique(
        splats << 32 | lines // LINES << 16 | columns // COLUMNS, return_inverse=True
    )
    amounts = (weights * _FIXED_POINT).long() + 1
    sums = keys.new_zeros((3, len(keys)))
    sums.index_add_(1, entries, torch.stack([amounts, amounts * lines, amounts * columns]))
    line, column = (sums[1:] + sums[0] // 2) // sums[0]
    return keys >> 32, sums[0].float() / _FIXED_POINT, line * width + column
