"""The table of features that the scorer reads. To add one, add an entry here and refit.

Every feature is a ratio or an angle, and looks only at a region and its surroundings, so that neither the
scene's units nor its extent enters. Of a border's two regions, the first is the smaller.
"""

from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ...graph import nearest_neighbours
from ...threads import map_threads, run_blocks, vector_kernel
from .borders import Borders
from .motion import tracks
from .regions import Regions
from .sums import dot, norm

Columns = dict[str, np.ndarray]
_TRAIT, _SURROUNDINGS = "patch.", 24
_SHARED = ("length", "affinity", "links")
_BLOCK = 12_000


class Features(NamedTuple):
    """A graph of regions, as the scorer sees it."""

    regions: np.ndarray
    """(R, F) float32."""
    borders: np.ndarray
    """(E, G) float32."""
    first: np.ndarray
    second: np.ndarray
    lengths: np.ndarray
    """(E,) how much of a border there is, up to a common factor."""


def measure_patches(patches: Regions, borders: Borders) -> tuple[Regions, Borders]:
    """Add what is measured once, between patches. Merged regions and their borders have its means."""
    one, two, sums, count = borders.first, borders.second, borders.sums, len(patches)
    shares = [
        sums[name] / np.sqrt((total := borders.around(count, sums[name]) + prior)[one] * total[two])
        for name, prior in (("contact", 10), ("links", 5))
    ]
    lengths = np.minimum(patches.radii[one], patches.radii[two]) * (np.tanh(3 * sum(shares)) + 0.01)
    patches.principal  # noqa: B018 - computed once, before the threads ask for it
    jobs = (
        partial(_patch_traits, patches),
        partial(_levels, patches),
        partial(_between_patches, patches, borders),
    )
    traits, levels, between = map_threads(call, jobs)
    outline = borders.around(count, lengths) + 1e-30
    traits |= {
        f"neighbours' {name}": borders.around(count, lengths * between[name]) / outline
        for name in ("alignment", "palette", "convexity")
    }
    # The border lies nearer to the smaller patch's centre.
    share = patches.radii[one] / (patches.radii[one] + patches.radii[two])
    places = patches.centres[:, one] * (1 - share) + patches.centres[:, two] * share
    return (
        patches.with_means(**{_TRAIT + name: values for name, values in traits.items()}, **levels),
        borders.plus(
            length=lengths,
            pairs=np.ones(len(one)),
            position=lengths * places,
            square=lengths * np.array([dot(places[:2], places[:2]), places[2] ** 2]),
            **{_TRAIT + name: lengths * values for name, values in between.items()},
        ),
    )


def measure(regions: Regions, borders: Borders) -> Features:
    def table(columns: Columns) -> np.ndarray:
        return np.array(list(columns.values()), np.float32)

    def measure_some(start: int, stop: int) -> np.ndarray:
        return table(border_features(regions, borders.part(slice(start, stop)), totals))

    of_regions = table(region_features(regions, borders))
    totals = {name: borders.around(len(regions), borders.sums[name]) for name in _SHARED}
    of_borders = np.hstack(run_blocks(measure_some, len(borders), block=max(_BLOCK, len(borders) // 8 + 1)))
    return Features(of_regions.T, of_borders.T, borders.first, borders.second, borders.sums["length"])


def _patch_traits(patches: Regions) -> Columns:
    sides, faces, longest = patches.principal
    flatness, colours = norm(patches.normals), patches.mean("colour")
    rise, light = patches.normals[2] / flatness, colours.sum(axis=0)
    traits = {
        "faces up": rise.clip(0) ** 4,
        "faces down": (-rise).clip(0) ** 2,
        "upright": (1 - rise**2) ** 2,
        "flatness": flatness,
        "agreement": patches.mean("agreement"),
        "thinness": np.log(sides[0] / sides[1]),
        "elongation": np.log(sides[2] / sides[1]),
        "pole": (1 - sides[1] / sides[2]) * longest[2] ** 2,
        "solidity": np.arcsinh(patches.areas / (sides[1] * sides[2])),
        "texture": np.sqrt((patches.mean("colour_square") - dot(colours, colours)).clip(0)) / (light + 0.3),
        "green": (2 * colours[1] - colours[0] - colours[2]) / (light + 0.15),
        "opacity": patches.mean("opacity"),
    }
    for name, step in (("near", 1), ("far", 10)):
        others = _nearest(patches.centres, step)
        offsets = patches.centres[:, others] - patches.centres[:, :, None]
        heights = dot(offsets, faces[:, :, None]) / norm(offsets)
        parallel = np.abs(dot(faces[:, others], faces[:, :, None])) ** 8
        traits[f"{name} coplanar"] = (np.exp(-((heights / 0.1) ** 2)) * parallel).mean(axis=1)
        traits[f"{name} behind"] = (-heights).clip(0).mean(axis=1)
        traits[f"{name} ahead"] = heights.clip(0).mean(axis=1)
        traits[f"{name} coarseness"] = np.log(patches.radii) - np.log(patches.radii)[others].mean(axis=1)
    return traits


def _levels(patches: Regions) -> Columns:
    """The heights at which the scene begins and ends around each patch, seen in plan."""
    plan = patches.centres * [[1], [1], [0]]
    around = [np.sort(patches.centres[2, _nearest(plan, step)], axis=1) for step in (1, 8, 60)]
    others = _nearest(patches.centres, 60)
    return {
        "log_reach": np.log(
            np.median(norm(patches.centres[:, others] - patches.centres[:, :, None]), axis=1) + patches.radii
        ),
        "log_patch_radius": np.log(patches.radii),
        "levels": np.array(
            [heights[:, int(share * heights.shape[1])] for heights in around for share in (0.08, 0.9)]
        ),
    }


def _nearest(centres: np.ndarray, step: int) -> np.ndarray:
    """(R, k) the nearest of every `step`-th patch."""
    points = np.ascontiguousarray(centres.T, np.float32)
    return step * nearest_neighbours(points[::step], _SURROUNDINGS, points)[0]


def _between_patches(patches: Regions, borders: Borders) -> Columns:
    one, two, sums = borders.first, borders.second, borders.sums
    offsets = patches.centres[:, two] - patches.centres[:, one]
    distances, normals, colours = norm(offsets), patches.normals, patches.mean("colour")
    ways, faces, extents = offsets / distances, patches.principal[1], patches.mean("log_extent")
    reach = sum(np.sqrt(_along(patches.covariances[:, :, end], ways)) for end in (one, two))
    between = {
        "alignment": dot(normals[:, one], normals[:, two]),
        "parallel": dot(faces[:, one], faces[:, two]) ** 2,
        "convexity": dot(normals[:, two] - normals[:, one], ways),
        "palette": np.sqrt((1 - _overlaps(patches.palettes, one, two)[0]).clip(0)),
        "contrast": norm(colours[:, one] - colours[:, two]) / (norm(colours[:, one] + colours[:, two]) + 0.2),
        "gap": np.arcsinh(distances / reach),
        "linked": np.tanh(sums["links"] / 4),
        "strain": _strains(patches, one, two),
    }
    for side, own, other, sign in (("1", one, two, 1), ("2", two, one, -1)):
        between |= {
            f"rise_{side}": normals[2, own],
            f"level_{side}": faces[2, own] ** 4,
            f"ahead_{side}": sign * dot(normals[:, own], ways),
            f"off plane_{side}": np.abs(dot(faces[:, own], ways)),
            f"below_{side}": (sign * ways[2]).clip(0),
            f"coarser_{side}": np.tanh(extents[own] - extents[other]).clip(0),
        }
    return between


def region_features(regions: Regions, borders: Borders) -> Columns:
    count, sums, radii, areas = len(regions), borders.sums, regions.radii, regions.areas
    sides, faces, longest = regions.principal
    widths = regions.highs - regions.lows
    contact = borders.around(count, sums["contact"]) + 5
    adjacent = borders.around(count, sums["adjacent"]) + 5
    levels, height = regions.mean("levels"), widths[6] + 0.3 * radii
    shares = regions.palettes**2
    return {
        "patches": np.log(regions.sums["patches"]),
        "span": np.log(radii) - regions.mean("log_patch_radius"),
        "thinness": np.log(sides[0] / sides[1]),
        "elongation": np.log(sides[2] / sides[1]),
        "level": faces[2] ** 2,
        "pole": longest[2] ** 2,
        "tallness": np.log(widths[6] / widths[:6].max(axis=0)),
        "roundness": widths[:6].min(axis=0) / widths[:6].max(axis=0),
        "top-heaviness": (regions.centres[2] - regions.lows[6]) / widths[6],
        "lopsidedness": np.abs((regions.highs + regions.lows)[[0, 3]] / 2 - regions.centres[:2]).sum(axis=0)
        / radii,
        "sprawl": np.log(widths.max(axis=0) / radii),
        "solidity": np.arcsinh(areas / radii**2),
        "flatness": norm(regions.normals),
        "rise": regions.normals[2],
        "bulge": regions.bulges,
        "uniformity": np.log(np.einsum("rb,rb->r", shares, shares) + 1e-3),
        "outline": np.arcsinh(borders.around(count, sums["length"]) / radii),
        "outline by area": np.arcsinh(borders.around(count, sums["length"]) / np.sqrt(areas)),
        "neighbours": np.log1p(borders.around(count, np.tanh(3 * sums["length"] / radii[borders.first]))),
        "contact": contact / adjacent,
        "in front": borders.around(count, sums["hides_1"], sums["hides_2"]) / adjacent,
        "carries": borders.around(count, sums["carries_1"], sums["carries_2"]) / contact,
        "rests": borders.around(count, sums["carries_2"], sums["carries_1"]) / contact,
        "concave": borders.around(count, sums["concave"]) / contact,
        "above near ground": np.arcsinh(3 * (regions.lows[6] - levels[0]) / height),
        "above far ground": np.arcsinh(3 * (regions.lows[6] - levels[2]) / height),
        "below near top": np.arcsinh(3 * (levels[1] - regions.highs[6]) / height),
        "below far top": np.arcsinh(3 * (levels[3] - regions.highs[6]) / height),
        "share of surroundings": np.log(radii) - regions.mean("log_reach"),
        "height in surroundings": ((regions.lows[6] - levels[4]) / (levels[5] - levels[4] + height)).clip(
            -1, 2
        ),
        "above surroundings' ground": np.arcsinh(3 * (regions.lows[6] - levels[4]) / height),
        "travel": regions.travels,
        **{name: regions.mean(name) for name in regions.sums.places if name.startswith(_TRAIT)},
    }


def border_features(regions: Regions, borders: Borders, totals: Columns) -> Columns:
    """Of some borders. `totals` holds each of `_SHARED`, summed round each region."""
    one, two, sums = borders.first, borders.second, borders.sums
    contact, adjacent, lengths = sums["contact"] + 2, sums["adjacent"] + 2, sums["length"]
    overlap, familiar = _overlaps(regions.palettes, one, two)
    colours = regions.mean("colour") + 0.05
    light = colours.sum(axis=0)
    hues = colours / light

    def difference(values: np.ndarray) -> np.ndarray:
        return values.take(one, axis=-1) - values.take(two, axis=-1)

    columns = {
        "seen": np.log(adjacent / sums["pairs"]),
        "contact": (sums["contact"] + 0.5) / adjacent,
        **{name: sums[name] / contact for name in ("alike", "concave", "convex", "carries_1", "carries_2")},
        **{name: sums[name] / adjacent for name in ("hides_1", "hides_2")},
        "palette": np.sqrt((1 - overlap).clip(0)),
        "familiar": familiar,
        "lighter": difference(np.log(light)),
        "hue": np.log(norm(difference(hues)) + 0.005),
        "smaller": np.arcsinh(difference(np.log(regions.areas)) / 2),
        "narrower": difference(np.log(regions.radii)),
        "coarser": difference(regions.mean("log_extent")),
        "denser": difference(regions.mean("opacity")),
        "strain": _strains(regions, one, two),
        **{name: sums[name] / lengths for name in sums.places if name.startswith(_TRAIT)},
    }
    for name, total in totals.items():
        columns |= {
            f"{name} share_{n}": np.log(sums[name] / (total[end] + 1e-30) + 1e-3)
            for n, end in ((1, one), (2, two))
        }
    return columns | _arrangement(regions, borders)


def _arrangement(regions: Regions, borders: Borders) -> Columns:
    """How two regions lie to each other, and where their border lies on each."""
    ends, sums = (borders.first, borders.second), borders.sums
    centres, normals, sides, faces, longest, covariances, lows, highs, radii, areas = (
        [values.take(end, axis=-1) for end in ends]
        for values in (
            *(regions.centres, regions.normals, *regions.principal, regions.covariances),
            *(regions.lows, regions.highs, regions.radii, regions.areas),
        )
    )
    offset, share = centres[0] - centres[1], areas[0] / (areas[0] + areas[1])
    height = dot(offset, faces[1])
    union = share * covariances[0] + (1 - share) * (covariances[1] + share * offset[:, None] * offset)
    volumes = [2 * np.log(side[0] * side[1] * side[2]) for side in sides]
    swelling = np.log(_determinants(union).clip(1e-200)) - share * volumes[0] - (1 - share) * volumes[1]
    shared = np.minimum(*highs) - np.maximum(*lows)
    tallness = np.maximum(highs[0][6], highs[1][6]) - np.minimum(lows[0][6], lows[1][6])
    place = sums["position"] / sums["length"]
    spreads = np.sqrt((sums["square"] / sums["length"] - [dot(place[:2], place[:2]), place[2] ** 2]).clip(0))
    columns = {
        "convexity": dot(normals[0] - normals[1], offset) / norm(offset),
        "alignment": dot(*normals),
        "parallel": dot(*faces) ** 2,
        "in line": dot(*longest) ** 2,
        "swelling": np.log(swelling.clip(0) / share + 0.3),
        "protrusion": np.log1p(np.sqrt(height**2 + _along(covariances[0], faces[1])) / sides[1][0]),
        "proud": np.arcsinh(height / sides[1][0]),
        "lift": np.arcsinh(3 * height / radii[0]),
        "higher": np.arcsinh(offset[2] / radii[0]),
        "bottoms": np.arcsinh(6 * (lows[0][6] - lows[1][6]) / tallness),
        "tops": np.arcsinh(6 * (highs[0][6] - highs[1][6]) / tallness),
    }
    for n in (0, 1):
        widths = highs[n] - lows[n]
        overlaps = shared / widths
        columns |= {
            f"length_{n + 1}": np.log(sums["length"] / radii[n] + 0.01),
            f"aside_{n + 1}": np.log(norm(offset[:2]) / widths[:6].mean(axis=0) + 0.03),
            f"plan overlap_{n + 1}": overlaps[:6].min(axis=0).clip(-1),
            f"mean plan overlap_{n + 1}": overlaps[:6].mean(axis=0).clip(-1),
            f"height overlap_{n + 1}": overlaps[6].clip(-1),
            f"border height_{n + 1}": ((place[2] - lows[n][6]) / widths[6]).clip(-1, 2),
            f"border off axis_{n + 1}": np.arcsinh(
                4 * norm(place[:2] - centres[n][:2]) / widths[:6].mean(axis=0)
            ),
            f"border width_{n + 1}": np.arcsinh(4 * spreads[0] / widths[:6].mean(axis=0)),
            f"border tallness_{n + 1}": np.arcsinh(4 * spreads[1] / widths[6]),
        }
    return columns


def _strains(regions: Regions, one: np.ndarray, two: np.ndarray) -> np.ndarray:
    """How much the distance of two regions changes over time."""
    if "path" not in regions.sums:
        return np.zeros(len(one))
    paths = tracks(regions)
    distances, jitters = norm(paths.take(one, axis=2) - paths.take(two, axis=2)), regions.mean("jitter")
    return np.log1p(
        distances.std(axis=0) / (np.sqrt(jitters[one] * jitters[two]) + 0.1 * distances.mean(axis=0))
    )


def _along(covariances: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Variances along (3, E) directions."""
    return np.einsum("ie,ije,je->e", directions, covariances, directions).clip(1e-30)


def _determinants(matrices: np.ndarray) -> np.ndarray:
    (a, b, c), (_, d, e), (_, _, f) = matrices
    return a * (d * f - e * e) - b * (b * f - c * e) + c * (b * e - c * d)


def _overlaps(palettes: np.ndarray, one: np.ndarray, two: np.ndarray) -> np.ndarray:
    """(2, E): the Bhattacharyya coefficient, and the share of the first's colours that the second has."""
    overlaps = np.empty((2, len(one)))
    _compare_palettes(palettes, one, two, overlaps)
    return overlaps


@vector_kernel
def _compare_palettes(roots: np.ndarray, one: np.ndarray, two: np.ndarray, overlaps: np.ndarray) -> None:
    for pair in range(len(one)):
        first, second = one[pair], two[pair]
        overlap = familiar = np.float32(0)
        for column in range(roots.shape[1]):
            overlap += roots[first, column] * roots[second, column]
            share = roots[second, column] ** 2
            familiar += roots[first, column] ** 2 * share / (share + np.float32(0.005))
        overlaps[0, pair], overlaps[1, pair] = overlap, familiar
