"""A closed, coloured surface round an object's Gaussians, and convex parts that fill it.

The Gaussians come in the object's own frame: z is up, and its base is at 0. A capture holds only a shell,
with no underside. So the solid is that shell, and whatever it hides from all level and higher directions.
"""

import itertools
import math

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from ..errors import needing_extra
from ..rendering import open_frame
from ..scene import Camera, Gaussians, RasterRules
from ..scene.rotations import unit
from ..threads import kernel

with needing_extra("simulation", "making meshes"):
    import vhacdx  # noqa: F401 (trimesh would miss it only after the meshes are made)
    from skimage.measure import marching_cubes
    from trimesh import Trimesh as Mesh
    from trimesh.decomposition import convex_decomposition

COLOURS = "srgb"
"""The vertex attribute of a surface's (V, 3) colours, in [0, 1]."""
_VOXELS, _LONGEST, _MARGIN = 250_000, 160, 4
_BLUR = 0.45
"""In voxels: enough for a flat Gaussian to leave no gaps between their centres."""
_OPAQUE = 0.2
"""Low enough for glass and wire."""
_CRUMB = 0.005
"""Loose pieces with less of the volume are dropped."""
_SKY = [way for way in itertools.product((-1, 0, 1), (-1, 0, 1), (0, 1)) if any(way)]
_PHOTO = 160
_HULLS = {"maxConvexHulls": 32, "resolution": 25_000, "maxRecursionDepth": 8, "maxNumVerticesPerCH": 24}


def closed_surface(gaussians: Gaussians, size: np.ndarray) -> Mesh:
    """Watertight and coloured. `size` is the (3,) extent of the box round the object."""
    typical = float(np.median(np.sort(gaussians.scales, axis=1)[:, 1]))
    size = np.maximum(size, typical) * 1.1
    step = max(float(np.cbrt(size.prod() / _VOXELS)), size.max() / _LONGEST, typical / 2)
    shape = np.ceil(size / step).astype(int) + _MARGIN * np.array([2, 2, 1])
    # The centre of voxel (0, 0, 0).
    corner = step * np.array([(1 - shape[0]) / 2, (1 - shape[1]) / 2, 0.5])
    opacity = opacity_grid(gaussians, corner, step, tuple(shape))
    solid = _without_crumbs(_filled(opacity >= min(_OPAQUE, opacity.max() / 3)))
    # Smoothing mirrors at the base, and the padding then closes it flat at z = 0.
    smooth = ndimage.gaussian_filter(solid.astype(np.float32), 0.6)
    field = np.pad(np.maximum(smooth, 0.55 * solid).clip(0.01, 0.99), 1)  # wires must not melt away
    vertices, faces, _, _ = marching_cubes(field, 0.4999, gradient_direction="ascent")
    vertices = corner + step * (vertices - 1)
    vertices[vertices[:, 2] < corner[2], 2] = 0
    mesh = Mesh(vertices, faces, process=False)
    mesh.vertex_attributes[COLOURS] = _colours(gaussians, mesh, step)
    return mesh


def convex_parts(mesh: Mesh) -> list[ConvexHull]:
    """By V-HACD (https://github.com/kmammou/v-hacd). Slivers are dropped, as simulators refuse them."""
    parts = convex_decomposition(mesh, minimumVolumePercentErrorAllowed=8, asyncACD=False, **_HULLS)
    thick = [part["vertices"] for part in parts if _thickness(part["vertices"]) > 1e-3 * mesh.scale]
    return [ConvexHull(points) for points in thick or [mesh.vertices]]


def _thickness(points: np.ndarray) -> float:
    return float(np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[-1])


def opacity_grid(gaussians: Gaussians, corner: np.ndarray, step: float, shape: tuple[int, ...]) -> np.ndarray:
    """The sum of the Gaussians' opacities at each voxel. Blurred ones fade as their area grows."""
    scales = gaussians.scales.astype(np.float64) / step
    blurred = np.hypot(scales, _BLUR)
    peaks = gaussians.opacities * np.sort(scales / blurred, axis=1)[:, 1:].prod(axis=1) + 1e-9
    directions = unit(gaussians.axes().astype(np.float64).transpose(0, 2, 1))
    reaches = 2.5 * np.sqrt(((directions * blurred[..., None]) ** 2).sum(axis=1))
    grid = np.zeros(shape, np.float32)
    centres = (gaussians.means - corner) / step
    _accumulate(centres, np.ascontiguousarray(directions / blurred[..., None]), reaches, peaks, grid)
    return grid


@kernel
def _accumulate(
    centres: np.ndarray, whitenings: np.ndarray, reaches: np.ndarray, peaks: np.ndarray, grid: np.ndarray
) -> None:
    for row in range(len(centres)):
        (x, y, z), (dx, dy, dz), w = centres[row], reaches[row], whitenings[row]
        for i in range(max(math.ceil(x - dx), 0), min(math.floor(x + dx) + 1, grid.shape[0])):
            for j in range(max(math.ceil(y - dy), 0), min(math.floor(y + dy) + 1, grid.shape[1])):
                for k in range(max(math.ceil(z - dz), 0), min(math.floor(z + dz) + 1, grid.shape[2])):
                    square = 0.0
                    for axis in range(3):
                        square += (w[axis, 0] * (i - x) + w[axis, 1] * (j - y) + w[axis, 2] * (k - z)) ** 2
                    if square < 2.5**2:
                        grid[i, j, k] += peaks[row] * math.exp(-0.5 * square)


def _filled(shell: np.ndarray) -> np.ndarray:
    """The shell, and what is open to two directions at most, as through a gap in it."""
    openings = np.zeros(shell.shape, np.uint8)
    for way in _SKY:
        shadow, distance = shell.copy(), 1
        while distance < max(shell.shape):  # each pass doubles the length of the shadows
            target = tuple(slice(max(-distance * s, 0), -distance if s > 0 else None) for s in way)
            source = tuple(slice(max(distance * s, 0), -distance if s < 0 else None) for s in way)
            shadow[target] |= shadow[source]
            distance *= 2
        openings += ~shadow
    return ndimage.binary_fill_holes(openings <= 1)


def _without_crumbs(solid: np.ndarray) -> np.ndarray:
    pieces, _ = ndimage.label(solid)
    volumes = np.bincount(pieces[solid])
    return (volumes >= min(_CRUMB * volumes.sum(), volumes.max()))[pieces]


def _colours(gaussians: Gaussians, mesh: Mesh, step: float) -> np.ndarray:
    """From pictures of the Gaussians in which each vertex shows."""
    centre, radius = mesh.bounds.mean(axis=0), mesh.scale / 2
    rules = RasterRules(near=radius)
    mean_colour = np.average(gaussians.colours, axis=0, weights=gaussians.opacities + 1e-6)
    sums = np.tile(1e-4 * np.r_[mean_colour, 1], (len(mesh.vertices), 1))
    ways = unit(np.array([way for way in _SKY if sum(map(abs, way)) != 2] + [(0, 0, -1)], float))
    for way in ways:
        camera = Camera.looking_at(
            centre + 6 * radius * way, centre, np.array([0, 0, 1]), fov=19.2, width=_PHOTO, height=_PHOTO
        )
        frame = open_frame(gaussians, camera, rules)
        seen = mesh.vertices - step * mesh.vertex_normals  # the surface lies a little outside the Gaussians
        seen = seen @ camera.world_to_camera[:3, :3].T + camera.world_to_camera[:3, 3]
        x, y = (camera.fx * seen[:, :2] / seen[:, 2:] + _PHOTO / 2).astype(int).clip(0, _PHOTO - 1).T
        misses = (frame.depth()[y, x] - seen[:, 2]) / (3 * step)
        weights = np.maximum(mesh.vertex_normals @ way, 0.1) ** 2 / (1 + misses**2)
        sums += weights[:, None] * frame.blend(gaussians.colours)[y, x]
    return (sums[:, :3] / sums[:, 3:]).clip(0, 1)
