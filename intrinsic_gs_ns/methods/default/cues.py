"""The evidence for and against two neighbouring regions being one object. Every cue is unitless."""

import numpy as np

from ...threads import vector_kernel
from .borders import ADJACENT, ALIKE, CARRIES, CONTACT, LINKS, RESTS, STRAINED, Borders
from .regions import Regions
from .sums import dot

_PART_PIXELS = 200.0
"""The apparent size from which a region is a body of its own, and no longer a scrap of surface."""


def measure_cues(regions: Regions, borders: Borders, up: np.ndarray) -> dict[str, np.ndarray]:
    """(E,) values of each cue, for borders whose first region is the smaller."""
    small, large, sums, count = borders.first, borders.second, borders.sums, len(regions)
    contact = sums[:, CONTACT]
    sizes = regions.apparent_sizes[small]
    grown = sizes / (sizes + _PART_PIXELS)
    strain = sums[:, STRAINED] / borders.touch
    # How much each side stands on something other than this neighbour.
    resting, outline = borders.around(RESTS, count), borders.around(CONTACT, count)
    small_stands = (resting[small] - sums[:, RESTS]) / (outline[small] - contact + 7)
    large_stands = (resting[large] - sums[:, CARRIES]) / (outline[large] - contact + 7)
    grains = np.log(regions.pixels / regions.gaussians)
    return {
        "contact": (contact + 0.5) / (sums[:, ADJACENT] + 2),
        "links": np.log((sums[:, LINKS] + 0.02) / (borders.around(LINKS, count)[small] + 0.1)),
        "seam": (sums[:, ALIKE] + 0.3) / (contact + 2),
        "palette": _palette_distances(regions, small, large),
        "grain": np.abs(grains[small] - grains[large]),
        "resting": (sums[:, CARRIES] + sums[:, RESTS]) / (contact + 2),
        "standing": grown * np.sqrt(np.minimum(small_stands, large_stands).clip(0)),
        "size": np.log(sizes + 1),
        "strain": strain,
        "escort": grown * np.minimum(regions.travels[small], regions.travels[large]) * np.exp(-4 * strain),
        **_shape_cues(regions, small, large, up),
    }


def _shape_cues(
    regions: Regions, small: np.ndarray, large: np.ndarray, up: np.ndarray
) -> dict[str, np.ndarray]:
    sides, faces = regions.principal
    face, normal, covariance = faces[large], regions.normals[large], regions.covariances[small]
    offset = regions.centres[small] - regions.centres[large]
    height = dot(offset, face)
    relief = np.sqrt(height**2 + np.einsum("ei,eij,ej->e", face, covariance, face).clip(0))
    protrusion = np.log1p(relief / sides[large, 0])
    share = regions.pixels[small] / (regions.pixels[small] + regions.pixels[large])
    weight = share[:, None, None]
    union = weight * covariance + (1 - weight) * (
        regions.covariances[large] + weight * offset[:, :, None] * offset[:, None]
    )
    volumes = 2 * np.log(sides).sum(axis=1)
    swelling = np.linalg.slogdet(union)[1] - share * volumes[small] - (1 - share) * volumes[large]
    lift = height.clip(0) / np.hypot(height, regions.radii[small])
    return {
        "convexity": dot(regions.normals[small] - normal, offset) / np.sqrt(dot(offset, offset) + 1e-30),
        "swelling": np.log(swelling.clip(0) / share + 0.3),
        "protrusion": protrusion,
        "plane": protrusion * np.tanh((np.log(sides[:, 1] / sides[:, 0]) - 1).clip(0))[large],
        "perch": lift * (normal @ up).clip(0) * np.sqrt(dot(normal, normal)),
        "bulge": regions.bulges[small].clip(0),
        "proportion": np.abs(np.log(regions.radii[small] / regions.radii[large])),
    }


def _palette_distances(regions: Regions, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Hellinger distances of colour histograms."""
    roots = np.sqrt((regions.histograms / regions.pixels[:, None]).astype(np.float32))
    overlaps = np.empty(len(first))
    _pair_products(roots, first, second, overlaps)
    return np.sqrt((1 - overlaps).clip(0))


@vector_kernel
def _pair_products(rows: np.ndarray, first: np.ndarray, second: np.ndarray, products: np.ndarray) -> None:
    for pair in range(len(first)):
        one, other, total = first[pair], second[pair], np.float32(0)
        for column in range(rows.shape[1]):
            total += rows[one, column] * rows[other, column]
        products[pair] = total
