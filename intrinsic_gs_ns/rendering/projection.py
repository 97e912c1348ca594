"""From 3D Gaussians to splats on the screen."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from ..scene import Camera, Gaussians, RasterRules
from ..threads import kernel, run_blocks, vector_kernel

MIN_ALPHA = 1 / 255

# The columns of a splat. Its inverse depth at an offset from the centre is INVERSE_DEPTH + SLOPE . offset.
X, Y, CONIC_XX, CONIC_XY, CONIC_YY, OPACITY, REACH_X, REACH_Y = range(8)
INVERSE_DEPTH, SLOPE_X, SLOPE_Y, DEPTH = range(8, 12)

_shapes: WeakKeyDictionary[Gaussians, np.ndarray] = WeakKeyDictionary()


def shapes(gaussians: Gaussians) -> np.ndarray:
    """(N, 8): covariance xx, xy, xz, yy, yz, zz, then opacity and largest extent. Shared by all views."""
    if gaussians not in _shapes:
        packed = np.zeros((len(gaussians), 8), np.float32)
        arrays = (gaussians.quats_wxyz, gaussians.scales, gaussians.opacities, gaussians.usable)
        run_blocks(_pack_shapes, len(gaussians), *arrays, gaussians.sheared, packed)
        _shapes[gaussians] = packed
    return _shapes[gaussians]


def jacobian_limits(camera: Camera) -> tuple[tuple[float, float], tuple[float, float]]:
    """The least and the most x / z and y / z at which the projection is linearised, as in gsplat."""
    fx, fy, cx, cy, width, height = camera.fx, camera.fy, camera.cx, camera.cy, camera.width, camera.height
    low = -(cx + 0.15 * width) / fx, -(cy + 0.15 * height) / fy
    return low, ((1.15 * width - cx) / fx, (1.15 * height - cy) / fy)


def project(
    gaussians: Gaussians, camera: Camera, rules: RasterRules, among: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The (M, 12) splats that reach the image, and the (M,) row of each.

    `among` holds the ascending int32 rows to draw, if not all.
    """
    among = np.arange(len(gaussians), dtype=np.int32) if among is None else among
    count = len(among)
    splats, rows = np.empty((count, 12), np.float32), np.empty(count, np.int32)
    lens = np.array(
        [
            camera.fx,
            camera.fy,
            camera.cx,
            camera.cy,
            camera.width,
            camera.height,
            rules.near,
            rules.blur,
            rules.min_alpha,
            *np.ravel(jacobian_limits(camera)),
        ],
        "f8",
    )
    pose = np.ascontiguousarray(camera.world_to_camera, np.float64)
    arguments = (among, gaussians.means, shapes(gaussians), pose, lens, rules.antialiased, splats, rows)
    spans = run_blocks(_project, count, *arguments, block=131072)
    used = spans[0][1]
    for start, stop in spans[1:]:  # close the gaps between the blocks
        for array in (splats, rows):
            array[used : used + stop - start] = array[start:stop]
        used += stop - start
    return splats[:used], rows[:used]


@kernel
def _pack_shapes(
    start: int,
    stop: int,
    quats: np.ndarray,
    scales: np.ndarray,
    opacities: np.ndarray,
    usable: np.ndarray,
    sheared: bool,
    packed: np.ndarray,
) -> None:
    for row in range(start, stop):
        if not usable[row]:
            continue
        w, x, y, z = quats[row, 0], quats[row, 1], quats[row, 2], quats[row, 3]
        two = 2.0 if sheared else 2.0 / (w * w + x * x + y * y + z * z)
        columns = (
            (1 - two * (y * y + z * z), two * (x * y + w * z), two * (x * z - w * y)),
            (two * (x * y - w * z), 1 - two * (x * x + z * z), two * (y * z + w * x)),
            (two * (x * z + w * y), two * (y * z - w * x), 1 - two * (x * x + y * y)),
        )
        for axis in range(3):
            a, b, c = columns[axis]
            variance = scales[row, axis] * scales[row, axis]
            products = (a * a, a * b, a * c, b * b, b * c, c * c)
            for entry in range(6):
                packed[row, entry] += variance * products[entry]
        packed[row, 6] = opacities[row]
        packed[row, 7] = 3.33 * math.sqrt(packed[row, 0] + packed[row, 3] + packed[row, 5])


@vector_kernel
def _project(
    start: int,
    stop: int,
    among: np.ndarray,
    means: np.ndarray,
    shapes: np.ndarray,
    pose: np.ndarray,
    lens: np.ndarray,
    antialiased: bool,
    splats: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, int]:
    """Write this block's visible splats from slot `start` on, and return the slots used."""
    fx, fy, cx, cy, width, height, near = lens[0], lens[1], lens[2], lens[3], lens[4], lens[5], lens[6]
    blur, min_alpha, left, top, right, bottom = lens[7], lens[8], lens[9], lens[10], lens[11], lens[12]
    widest = math.sqrt(1 + max(left * left, right * right, top * top, bottom * bottom))
    r0, r1, r2 = (pose[0, 0], pose[0, 1], pose[0, 2]), (pose[1, 0], pose[1, 1], pose[1, 2]), pose[2]
    r20, r21, r22 = r2[0], r2[1], r2[2]
    t0, t1, t2 = pose[0, 3], pose[1, 3], pose[2, 3]
    slot = start
    for place in range(start, stop):
        row = np.uint32(among[place])
        mx, my, mz = means[row, 0], means[row, 1], means[row, 2]
        z = r20 * mx + r21 * my + r22 * mz + t2
        opacity = np.float64(shapes[row, 6])
        if not (near < z < 1e10 and opacity >= min_alpha):
            continue
        inverse_depth = 1 / z
        u = (r0[0] * mx + r0[1] * my + r0[2] * mz + t0) * inverse_depth
        v = (r1[0] * mx + r1[1] * my + r1[2] * mz + t1) * inverse_depth
        x, y = fx * u + cx, fy * v + cy
        bound = shapes[row, 7] * inverse_depth * widest * max(fx, fy) + 2
        if x < -bound or y < -bound or x > width + bound or y > height + bound:
            continue

        # Rows of the projection's Jacobian in world axes, and their products with the covariance.
        u, v = min(max(u, left), right), min(max(v, top), bottom)
        sx, sy = fx * inverse_depth, fy * inverse_depth
        a0, a1, a2 = sx * (r0[0] - u * r20), sx * (r0[1] - u * r21), sx * (r0[2] - u * r22)
        b0, b1, b2 = sy * (r1[0] - v * r20), sy * (r1[1] - v * r21), sy * (r1[2] - v * r22)
        xx, xy, xz = shapes[row, 0], shapes[row, 1], shapes[row, 2]
        yy, yz, zz = shapes[row, 3], shapes[row, 4], shapes[row, 5]
        p0, p1, p2 = xx * a0 + xy * a1 + xz * a2, xy * a0 + yy * a1 + yz * a2, xz * a0 + yz * a1 + zz * a2
        q0, q1, q2 = xx * b0 + xy * b1 + xz * b2, xy * b0 + yy * b1 + yz * b2, xz * b0 + yz * b1 + zz * b2
        var_x, var_y = a0 * p0 + a1 * p1 + a2 * p2 + blur, b0 * q0 + b1 * q1 + b2 * q2 + blur
        cov = b0 * p0 + b1 * p1 + b2 * p2
        determinant = var_x * var_y - cov * cov
        if not determinant > 0:
            continue
        if antialiased:
            opacity *= math.sqrt(max(0.0, ((var_x - blur) * (var_y - blur) - cov * cov) / determinant))
            if opacity < min_alpha:
                continue
        sigmas = 2 * np.log(np.float32(opacity / min_alpha))
        reach_x, reach_y = math.sqrt(sigmas * var_x), math.sqrt(sigmas * var_y)
        if not (-reach_x < x < width + reach_x and -reach_y < y < height + reach_y):
            continue

        conic_xx, conic_xy, conic_yy = var_y / determinant, -cov / determinant, var_x / determinant
        # Regressing inverse depth on screen position gives the plane where each ray is densest.
        along_x = -(r20 * p0 + r21 * p1 + r22 * p2) * inverse_depth * inverse_depth
        along_y = -(r20 * q0 + r21 * q1 + r22 * q2) * inverse_depth * inverse_depth
        slope_x, slope_y = conic_xx * along_x + conic_xy * along_y, conic_xy * along_x + conic_yy * along_y
        splats[slot, X], splats[slot, Y], splats[slot, OPACITY] = x, y, opacity
        splats[slot, CONIC_XX], splats[slot, CONIC_XY], splats[slot, CONIC_YY] = conic_xx, conic_xy, conic_yy
        splats[slot, REACH_X], splats[slot, REACH_Y], splats[slot, DEPTH] = reach_x, reach_y, z
        splats[slot, INVERSE_DEPTH], splats[slot, SLOPE_X], splats[slot, SLOPE_Y] = (
            inverse_depth,
            slope_x,
            slope_y,
        )
        rows[slot] = row
        slot += 1
    return start, slot
