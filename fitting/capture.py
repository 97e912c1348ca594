"""A layout as a trainer might have captured it: uneven, blurred, with shadows, holes and floaters."""

from dataclasses import dataclass, replace

import numpy as np

from intrinsic_gs_ns.graph import nearest_neighbours
from intrinsic_gs_ns.scene import SH_C0, Gaussians, RasterRules, Scene, logit, sigmoid
from intrinsic_gs_ns.scene.rotations import unit

from .compose import Layout, compose
from .furniture import Model
from .moving import set_moving
from .shapes import Random, Shape, any_colour, log_uniform, noise
from .truth import BACKGROUND, FLOATER, OBJECT, Labelled


@dataclass(frozen=True)
class Quality:
    """One capture's faults. Lengths are in spacings of its Gaussians."""

    blur: float
    thickness: float
    patchiness: float
    grain: float
    texture: float
    """How strong and how common patterns, seams and highlights are."""
    needles: float
    """The spread of the logarithm of the Gaussians' stretch."""
    crowding: float
    """How much denser the Gaussians are where two things meet."""
    shadow: float
    backing: float
    smear: float
    """How far Gaussians stray along the rays of the cameras, which leaves the photographs' look unchanged."""
    eye: np.ndarray
    """About where those cameras were."""
    sun: np.ndarray


def generate(models: list[Model], seed: int, *, lone: bool = False) -> Labelled:
    """Any kind of scene, or a `lone` subject."""
    random = np.random.default_rng(seed)
    while not (layout := compose(models, random, lone=lone)).objects:
        pass
    quality = Quality(
        blur=log_uniform(random, 0.03, 1.0),
        thickness=log_uniform(random, 0.05, 0.45),
        patchiness=random.uniform(0.1, 0.8),
        grain=log_uniform(random, 0.01, 0.16),
        texture=log_uniform(random, 0.45, 2.4),
        needles=random.uniform(0.2, 0.85),
        crowding=log_uniform(random, 0.3, 5),
        shadow=random.uniform(0.1, 0.7),
        backing=log_uniform(random, 0.02, 0.3),
        smear=log_uniform(random, 1, 9) if random.random() < 0.35 else 0.0,
        eye=np.append(random.normal(0, 0.4, 2), random.uniform(0.4, 1.2)) * layout.half.mean(),
        sun=unit(random.normal(size=3) * [1, 1, 0.2] + [0, 0, 1.5]),
    )
    shapes = layout.objects + layout.surfaces + layout.obstacles
    kinds = np.array(
        [OBJECT] * len(layout.objects) + [BACKGROUND] * (len(shapes) - len(layout.objects)) + [FLOATER]
    )
    counts = _counts(layout, shapes, kinds[:-1], random)
    parts = [
        _splats(shape, kind, count, [o for o in layout.objects if o is not shape], quality, random)
        for shape, kind, count in zip(shapes, kinds[:-1], counts, strict=True)
    ]
    sample = np.concatenate([part[::50] for part in parts])
    parts.append(_floaters(sample, random))
    if random.random() < 0.15:
        parts, kinds = [*parts, _sky(sample, random)], np.append(kinds, BACKGROUND)
    labels = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    gaussians = _gaussians(np.concatenate(parts), quality, random)
    motion = set_moving(layout, gaussians, labels, random) if random.random() < 0.2 else None
    up = unit(np.array([0, 0, 1]) + random.normal(0, 0.02, 3))
    scene = Scene(gaussians, motion=motion, rules=RasterRules(), up=up)
    return Labelled(f"generated-{seed}", "", scene, labels, kinds, None)


def _counts(layout: Layout, shapes: list[Shape], kinds: np.ndarray, random: Random) -> np.ndarray:
    """Trainers give more to small things, and to what is near the middle."""
    areas, sizes = np.array([[shape.area, shape.size.max()] for shape in shapes]).T
    ranges = np.array(
        [np.linalg.norm(shape.points[:50, :2] / layout.half, axis=1).mean() for shape in shapes]
    )
    shares = areas / sizes ** random.uniform(0.1, 0.9) / np.maximum(ranges / 1.2, 1) ** 4
    shares *= log_uniform(random, 0.55, 1.8, len(areas)) * np.where(
        kinds == OBJECT, log_uniform(random, 0.7, 3), 1
    )
    return (shares / shares.sum() * log_uniform(random, 55_000, 220_000)).astype(int) + 30


def _splats(
    shape: Shape, kind: int, count: int, others: list[Shape], quality: Quality, random: Random
) -> np.ndarray:
    """(N, 14): centre, normal, colour, opacity, spacing, and the way along which each is stretched."""
    size = shape.size.max()
    shape, seams = _textured(shape, np.sqrt(shape.area / min(count, len(shape.points))), quality, random)
    density = np.exp(quality.patchiness * noise(shape.points, size * random.uniform(0.2, 0.8), random))
    density *= 1 + random.uniform(1, 6) * _detail(shape, 3 * np.sqrt(shape.area / min(count, len(density))))
    density *= 1 + log_uniform(random, 1, 10) * seams.any(axis=1)
    light, gaps = _shade(shape.points, shape.normals, others, quality)
    density *= 1 + quality.crowding * np.exp(-gaps / 0.05)
    density /= density.mean()
    totals = np.cumsum(density, dtype=np.float64)
    rows = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
    points, normals, colours = shape.points[rows], unit(shape.normals[rows]), shape.colours[rows]
    spacings = np.sqrt(shape.area / count / density[rows])
    slides = random.normal(size=(count, 3)) * 0.5 * np.sqrt(shape.area / len(density))
    points += slides - normals * (slides * normals).sum(axis=1, keepdims=True)
    light = light[rows] * (
        0.8 + random.uniform(0.15, 0.5) * normals @ quality.sun + 0.1 * noise(points, size, random)
    )
    keep = (noise(points, size / 3, random) < random.uniform(1.4, 4)) & (light > 0)
    colours[:, :3] *= light[:, None]
    spacing = np.median(spacings)

    # Depth is uncertain, most of all on plain surfaces, and some coarse Gaussians back each surface.
    blur = quality.blur * log_uniform(random, 0.5, 1.8)
    depths = blur * (0.6 * random.standard_t(4, count) + 0.7 * noise(points, 14 * spacing, random))
    backs = random.random(count) < quality.backing
    coarse = np.where(backs, log_uniform(random, 1.2, 3, count), 1)
    points += (
        normals
        * ((depths - log_uniform(random, 0.6, 3) * backs * coarse) * np.minimum(spacings, size / 25))[:, None]
    )
    colours[:, :3] += quality.grain * (random.normal(size=(count, 1)) + 0.3 * random.normal(size=(count, 3)))
    if quality.smear:
        rays = unit(unit(points - quality.eye) + 0.2 * random.normal(size=(count, 3)))
        inward = normals * np.sign((normals * rays).sum(axis=1, keepdims=True))
        strays = random.exponential(1, count) ** 1.4 - 0.5 + 0.6 * noise(points, size / 3, random)
        reach = (
            quality.smear
            * np.minimum(spacings, size / 60)
            * (1 if kind == BACKGROUND else random.uniform(0.1, 0.7))
        )
        points += (rays + inward) / 2 * (strays * reach)[:, None]
        normals = unit(normals + random.normal(0, quality.smear / 12, (count, 3)))
        colours[:, :3] += (strays > 2.5)[:, None] * random.normal(0, 0.2, (count, 3))
        colours[:, 3] *= random.uniform(0.5, 1)
    colours[backs, :3] *= random.uniform(0.55, 1.15, (backs.sum(), 1))
    # Some surfaces are a faint film over a solid layer, and size and opacity follow colour.
    shade = np.tanh(4 * (colours[:, :3].mean(axis=1) - colours[:, :3].mean())) + 0.6 * noise(
        points, 8 * spacing, random
    )
    logits = (
        random.normal(0.8, 1) + random.normal(0, 0.7) * shade + 1.5 * backs + random.normal(0, 1.2, count)
    )
    colours[:, 3] *= sigmoid(logits)
    coarse *= np.exp(random.normal(0, 0.18) * shade + 0.15 * np.logaddexp(0, -logits.mean()))
    return np.c_[points, normals, colours, np.minimum(spacings * coarse, size / 10), seams[rows]][keep]


def _textured(shape: Shape, spacing: float, quality: Quality, random: Random) -> tuple[Shape, np.ndarray]:
    """With patterns, seams and highlights. Also (N, 3): the way along its seam, for each point on one."""
    points, colours, seams = shape.points, shape.colours.copy(), np.zeros_like(shape.points)
    rgb = colours[:, :3]
    for _ in range(random.poisson(1.1 * quality.texture**0.7)):
        pattern = noise(points * log_uniform(random, 0.1, 1, 3), spacing * log_uniform(random, 2, 12), random)
        inks = quality.texture * log_uniform(random, 0.1, 0.6) * (random.normal() + random.normal(0, 0.25, 3))
        rgb *= np.exp(np.outer(np.tanh(3 * pattern - random.uniform(0, 3)), inks)).clip(0, 2)
    for _ in range(random.poisson(quality.texture**0.7)):
        across = np.eye(3)[random.integers(3)] if random.random() < 0.6 else unit(random.normal(size=3))
        period = log_uniform(random, 4, 30)
        places = points @ across / spacing + random.choice([0, 4]) * noise(points, 50 * spacing, random)
        is_on = (places % period < random.uniform(0.4, 1.3)) & (abs(shape.normals @ across) < 0.9)
        seams[is_on] = np.cross(shape.normals[is_on], across)
        rgb[is_on] += random.uniform(0.3, 0.9) * ((random.random() < 0.4) - rgb[is_on])
    if random.random() < 0.3 * quality.texture:
        shine = noise(shape.normals + points / shape.size.max(), random.uniform(0.5, 2), random)
        rgb += log_uniform(random, 0.1, 0.7) * (shine - 0.6).clip(0, 1)[:, None]
    return replace(shape, colours=colours.clip(0, 1)), seams


def _detail(shape: Shape, cell: float) -> np.ndarray:
    """(N,) from 0 to 1: how much normals and colours vary within a cell. Trainers refine such edges."""
    cells = np.floor(shape.points / cell).astype(int) @ [1, 1031, 1_000_003] % 262_139
    counts = np.bincount(cells)[cells]
    values = np.c_[shape.normals, 3 * shape.colours[:, :3]].T
    means = np.array([np.bincount(cells, column)[cells] for column in values]) / counts
    return np.tanh(3 * np.bincount(cells, ((values - means) ** 2).sum(axis=0))[cells] / counts)


def _shade(
    points: np.ndarray, normals: np.ndarray, others: list[Shape], quality: Quality
) -> tuple[np.ndarray, np.ndarray]:
    """The light that other objects leave, none where they cover, and the gap to them in their own sizes."""
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.1 * (high - low).min() + 0.02 * (high - low).max()
    others = [o for o in others if (o.bounds[0] < high + margin).all() and (o.bounds[1] > low - margin).all()]
    if not others:
        return np.ones(len(points)), np.ones(len(points))
    blockers = np.concatenate([other.points[:1500] for other in others]).astype(np.float32)
    sizes = np.concatenate([np.full(len(other.points[:1500]), np.median(other.size)) for other in others])
    nearest, squared = (column[:, 0] for column in nearest_neighbours(blockers, 1, points.astype(np.float32)))
    gaps = np.sqrt(squared) / sizes[nearest]
    facing = (unit(blockers[nearest] - points) * normals).sum(axis=1)
    light = 1 - quality.shadow * np.exp(-gaps / 0.15) * (facing + 0.6).clip(0, 1)
    if normals[:, 2].mean() > 0.7 and quality.shadow > 0.4:
        cast = blockers - np.outer(
            (blockers[:, 2] - points[:, 2].mean()).clip(0) / quality.sun[2], quality.sun
        )
        nearest, squared = nearest_neighbours(
            (cast * [1, 1, 0]).astype("f4"), 1, (points * [1, 1, 0]).astype("f4")
        )
        light *= 1 - 0.7 * quality.shadow * np.exp(-squared[:, 0] / (0.05 * sizes[nearest[:, 0]]) ** 2)
    return light * ((gaps > 0.06) | (facing < 0.9)), gaps


def _floaters(sample: np.ndarray, random: Random) -> np.ndarray:
    """Specks and clouds in the air."""
    reach = sample[:, :3].std(axis=0).max()
    clouds = sample[random.integers(len(sample), size=int(log_uniform(random, 2, 120)))]
    clouds[:, :3] += (
        reach * random.normal(size=(len(clouds), 3)) * log_uniform(random, 0.05, 1, (len(clouds), 1))
    )
    clouds[:, 10] *= log_uniform(random, 0.7, 4, len(clouds))
    specks = clouds.repeat(log_uniform(random, 1, 40, len(clouds)).astype(int), axis=0)
    specks[:, :3] += 2.5 * specks[:, 10:11] * random.normal(size=(len(specks), 3))
    specks[:, 3:6], specks[:, 9] = unit(random.normal(size=(len(specks), 3))), random.beta(1, 3, len(specks))
    return specks


def _sky(sample: np.ndarray, random: Random) -> np.ndarray:
    """The sphere or dome that some trainers put far around a scene."""
    ways = unit(random.normal(size=(count := int(log_uniform(random, 1500, 9000)), 3)))
    radius = sample[:, :3].std(axis=0).max() * log_uniform(random, 6, 200)
    colours = np.array([any_colour(random) for _ in range(4)])[
        (noise(ways, 2, random) + 2).clip(0, 3).astype(int)
    ]
    colours += random.normal(0, 0.03, colours.shape)
    sky = np.c_[ways * radius, -ways, colours, np.full(count, 0.9), np.full(count, radius * 3.6 / count**0.5)]
    return np.c_[sky, 0 * ways][ways[:, 2] > random.choice([-1, -0.1])]


def _gaussians(splats: np.ndarray, quality: Quality, random: Random) -> Gaussians:
    count = len(splats)
    normals = unit(splats[:, 3:6] + random.normal(0, 0.03 + 0.22 * quality.blur, (count, 3)))
    x, y, z = (normals * np.where(normals[:, 2:] < 0, -1, 1)).T
    u, v, w = splats[:, 11:].T
    on_seam = splats[:, 11:].any(axis=1)
    # A seam's way, as an angle in the plane that the shortest turn from z to the normal leaves it.
    turns = np.where(
        on_seam, np.arctan2(v - w * y / (1 + z), u - w * x / (1 + z)), random.uniform(0, np.pi, count)
    )
    cosines, sines = np.cos(turns), np.sin(turns)
    # A turn about z, and then the shortest way from z to the normal.
    quats = np.c_[(1 + z) * cosines, x * sines - y * cosines, x * cosines + y * sines, (1 + z) * sines]
    stretch = abs(random.normal(0, quality.needles, count)) + on_seam * quality.needles
    sizes = np.log(splats[:, 10] * random.uniform(0.65, 1)) + random.normal(-0.05, 0.22, count)
    log_scales = (
        sizes[:, None]
        + np.c_[0.9 * np.tanh(stretch), -stretch, np.full(count, np.log(quality.thickness)) - stretch / 2]
    )
    opacities = splats[:, 9].clip(0.01, 0.995)
    sh_dc = (splats[:, 6:9].clip(0, 1) * log_uniform(random, 0.6, 1.15) - 0.5) / SH_C0
    logits = logit(opacities)
    return Gaussians(
        splats[:, :3].astype("f4"), unit(quats), log_scales, logits, sh_dc, np.zeros((count, 0, 3), "f4")
    )
