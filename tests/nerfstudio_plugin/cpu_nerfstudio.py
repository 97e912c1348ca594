"""An unmodified nerfstudio command on a CPU, offline: `python cpu_nerfstudio.py train splatfacto ...`."""

import importlib
import os
import sys

os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")  # splatfacto compiles get_viewmat

import numpy as np
import torch
import torchvision
from gsplat.cuda import _torch_impl as ti  # gsplat 1.4.0 signatures
from nerfstudio.models import splatfacto


def rasterization(
    means,
    quats,
    scales,
    opacities,
    colors,
    viewmats,
    Ks,
    width,
    height,
    near_plane=0.01,
    far_plane=1e10,
    sh_degree=None,
    render_mode="RGB",
    rasterize_mode="classic",
    absgrad=False,
    **_,
):
    """Differentiable stand-in for gsplat.rasterization: one camera, sparse pixel/Gaussian pairs."""
    cov, _ = ti._quat_scale_to_covar_preci(quats, scales, True, False)
    radii, m2d, depth, conic, comp = ti._fully_fused_projection(
        means,
        cov,
        viewmats,
        Ks,
        width,
        height,
        near_plane=near_plane,
        far_plane=far_plane,
        calc_compensations=rasterize_mode == "antialiased",
    )
    opac = opacities if comp is None else opacities * comp[0]
    if sh_degree is not None:
        dirs = means - torch.inverse(viewmats)[0, :3, 3]
        colors = (ti._spherical_harmonics(sh_degree, dirs, colors) + 0.5).clamp_min(0)
    if render_mode.startswith("RGB+"):
        colors = torch.cat([colors, depth[0, :, None]], -1)
    if absgrad and m2d.requires_grad:  # approximation: |sum| instead of sum of |.|
        m2d.register_hook(lambda g: setattr(m2d, "absgrad", g.abs()))

    with torch.no_grad():  # enumerate each visible Gaussian's box, front to back
        order = (radii[0] > 0).nonzero()[:, 0]
        order = order[depth[0, order].argsort(stable=True)]
        r, size = radii[0, order, None] * 1.12, torch.tensor([width, height])
        lo = (m2d[0, order] - r).floor().long().clamp_min(0).minimum(size)
        ext = (m2d[0, order] + r).ceil().long().clamp_min(0).minimum(size) - lo
        count = ext.prod(1)
        k = torch.repeat_interleave(count)
        j = torch.arange(len(k)) - (count.cumsum(0) - count)[k]
        pix = (lo[k, 1] + j // ext[k, 0]) * width + lo[k, 0] + j % ext[k, 0]
        g = order[k]

    def alpha_of(g, pix):
        d = torch.stack([pix % width, pix // width], -1) + 0.5 - m2d[0].index_select(0, g)
        c = conic[0].index_select(0, g)
        s = 0.5 * (c[:, 0] * d[:, 0] ** 2 + c[:, 2] * d[:, 1] ** 2) + c[:, 1] * d[:, 0] * d[:, 1]
        return (opac.index_select(0, g) * torch.exp(-s)).clamp_max(0.999)

    with torch.no_grad():
        keep = alpha_of(g, pix) >= 1 / 255
        pix, by_pixel = pix[keep].sort(stable=True)
        g = g[keep][by_pixel]
    a = alpha_of(g, pix)
    log1m = torch.log1p(-a).double()
    before = log1m.cumsum(0) - log1m
    T = (before - before[torch.searchsorted(pix, pix)]).exp().float()
    w = a * T * (T * (1 - a) > 1e-4)
    out = torch.zeros(height * width, colors.shape[1]).index_add(
        0, pix, w[:, None] * colors.index_select(0, g)
    )
    acc = torch.zeros(height * width).index_add(0, pix, w)[:, None]
    if render_mode == "RGB+ED":
        out = torch.cat([out[:, :-1], out[:, -1:] / acc.clamp_min(1e-10)], -1)
    info = {
        "means2d": m2d,
        "radii": radii,
        "width": width,
        "height": height,
        "n_cameras": 1,
        "gaussian_ids": None,
    }
    return out.view(1, height, width, -1), acc.view(1, height, width, 1), info


def install():
    torch.Tensor.cuda = lambda self, *_, **__: self
    splatfacto.rasterization = rasterization
    # LPIPS keeps its checkpoint keys, but downloads no weights.
    alexnet = torchvision.models.alexnet
    torchvision.models.alexnet = lambda *_, **__: alexnet(weights=None)
    # The schedulers store numpy scalars, which torch refuses by default.
    scalar = np.float64(0).__reduce__()[0]
    names = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    torch.serialization.add_safe_globals([*names, np.dtype, type(np.dtype("float64"))])


if __name__ == "__main__":
    install()
    importlib.import_module(f"nerfstudio.scripts.{sys.argv.pop(1)}").entrypoint()
