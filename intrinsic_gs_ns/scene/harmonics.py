"""View-dependent colour."""

from typing import Any

from . import SH_C0


def harmonic_basis(x: Any, y: Any, z: Any, count: int) -> list[Any]:
    """The first `count` real harmonics above degree 0, at unit directions, with gsplat's signs.

    Closed forms from Sloan, "Stupid Spherical Harmonics Tricks" (2008), appendix A2.
    """
    basis = [-0.4886025119 * y, 0.4886025119 * z, -0.4886025119 * x]
    if count > 3:
        zz, cos2, sin2 = z * z, x * x - y * y, 2 * x * y
        tilt = -1.0925484306 * z
        basis += [
            0.5462742153 * sin2,
            tilt * y,
            0.9461746958 * zz - 0.3153915653,
            tilt * x,
            0.5462742153 * cos2,
        ]
    if count > 8:
        cos3, sin3 = x * cos2 - y * sin2, x * sin2 + y * cos2
        first, second = 0.4570457995 - 2.2852289973 * zz, 1.4453057213 * z
        zonal = z * (1.8658816630 * zz - 1.1195289978)
        basis += [-0.5900435899 * sin3, second * sin2, first * y, zonal, first * x, second * cos2]
        basis += [-0.5900435899 * cos3]
    if count > 15:
        cos4, sin4 = x * cos3 - y * sin3, x * sin3 + y * cos3
        first, second = z * (2.0071396307 - 4.6833258049 * zz), 3.3116114352 * zz - 0.4730873479
        third, zonal = -1.7701307698 * z, zz * (3.7024941420 * zz - 3.1735664075) + 0.3173566407
        basis += [0.6258357354 * sin4, third * sin3, second * sin2, first * y, zonal, first * x]
        basis += [second * cos2, third * cos3, 0.6258357354 * cos4]
    return basis[:count]


def shade(xp: Any, sh_dc: Any, sh_rest: Any, offsets: Any) -> Any:
    """(N, 3) colours seen along (N, 3) offsets from the camera. `xp` is numpy or torch."""
    colours = 0.5 + SH_C0 * sh_dc
    if sh_rest.shape[1]:
        x, y, z = offsets.T / xp.einsum("ij,ij->i", offsets, offsets).clip(1e-30) ** 0.5
        basis = xp.stack(harmonic_basis(x, y, z, sh_rest.shape[1]), -1)
        colours = colours + (basis[:, None, :] @ sh_rest)[:, 0]
    return colours.clip(0)
