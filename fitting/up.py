"""Fitting the network that finds up, on whole scenes, on crops of them, and on their objects alone."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from intrinsic_gs_ns.formats.comments import USUAL_UP
from intrinsic_gs_ns.methods.up import UpWeights, choose_up, estimate_up, forward
from intrinsic_gs_ns.methods.up.cues import Cues, find_cues, likely_axes, seen_along, take_sample
from intrinsic_gs_ns.scene.rotations import cross, unit
from intrinsic_gs_ns.threads import map_threads

from .truth import OBJECT, Labelled

_SORTS = ("whole", "crop", "alone", "crop")
_ROUNDS = {"labelled": 12, "generated": 2}
_LEAST_ROWS = 300
_WIDTH, _BATCH, _PROBES, _RIVALS = 40, 12, 256, 5
_RATE, _NOISE, _DROPPED = 6e-3, 0.2, 0.1
_RIGHT = np.cos(np.radians(12))


class Stance(NamedTuple):
    """One example."""

    capture: str
    sort: str
    cues: Cues
    rivals: np.ndarray
    """(C, 3) the likely directions."""
    up: np.ndarray


def examples_of(labelled: Labelled, seed: int = 0) -> list[Stance]:
    """A scene that states no up has cameras, which settle it."""
    scene, random, examples = labelled.scene, np.random.default_rng(seed), []
    gaussians = scene.at().diffuse()
    up = estimate_up(gaussians, scene.cameras) if scene.up is None else unit(scene.up)
    sizes = np.bincount(labelled.labels, minlength=len(labelled.kinds)) * (labelled.kinds == OBJECT)
    chances = np.sqrt(sizes) * (sizes >= _LEAST_ROWS)
    for sort in _SORTS * _ROUNDS["labelled" if labelled.capture else "generated"]:
        kept = np.ones(len(gaussians), bool)
        if sort != "whole":
            if not chances.any():
                continue
            kept = labelled.labels == random.choice(len(chances), p=chances / chances.sum())
        if sort == "crop":
            distances = np.linalg.norm(gaussians.means - np.median(gaussians.means[kept], axis=0), axis=1)
            kept = distances < np.quantile(distances[kept], 0.95) * np.exp(random.uniform(0.2, 1.8))
        if sample := take_sample(gaussians.take(random.permutation(np.flatnonzero(kept))[:30_000])):
            axes = likely_axes(cues := find_cues(sample))
            examples.append(Stance(labelled.capture, sort, cues, np.r_[axes, -axes], up))
    return examples


def fit(
    generated: list[list[Stance]], labelled: list[list[Stance]], folds: list[int], steps: int
) -> list[UpWeights]:
    """Weights from everything, and then without each of the labelled scenes' `folds`. Prints how those do."""

    def without(fold: int | None) -> UpWeights:
        kept = [scene for scene, own in zip(labelled, folds, strict=True) if own != fold]
        return _train([list(chain(*scenes)) for scenes in (generated, kept) if scenes], steps)

    everything, *by_fold = map_threads(without, [None, *range(max(folds) + 1)])
    verdicts: dict[str, list[bool]] = {}
    for examples, fold in zip(labelled, folds, strict=True):
        for example in examples:
            cosine = choose_up(example.cues, by_fold[fold], USUAL_UP) @ example.up
            verdicts.setdefault(example.sort, []).append(cosine > _RIGHT)
    print("Up within 12 degrees, without cameras, each capture left out of its fit:")
    print("; ".join(f"{sort} {np.mean(right):.0%} of {len(right)}" for sort, right in verdicts.items()))
    return [everything, *by_fold]


def _train(pools: list[list[Stance]], steps: int) -> UpWeights:
    """Each pool is drawn from as often. Whole scenes count more, since those are what users bring."""
    random, examples = np.random.default_rng(0), [example for pool in pools for example in pool]
    chances = np.array([(2.5 if e.sort == "whole" else 1) / len(pool) for pool in pools for e in pool])

    def batch(count: int) -> np.ndarray:
        drawn = random.choice(len(examples), count, p=chances / chances.sum())
        return np.stack([_question(examples[number], random) for number in drawn])

    rows = (sample := batch(4 * _BATCH)).reshape(-1, sample.shape[-1])
    means, scales = (
        rows.mean(axis=0, dtype="f8").astype("f4"),
        rows.std(axis=0, dtype="f8").astype("f4") + 0.05,
    )
    weights = {}
    for number, shape in enumerate([(len(means), _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, 1)]):
        start = random.standard_normal(shape, "f4") / shape[0] ** 0.5
        weights[f"{number}"] = torch.tensor(start, requires_grad=True)
        weights[f"{number}.bias"] = torch.zeros(shape[1], requires_grad=True)
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=0.05, fused=True)
    for step in range(steps):
        # Features are hidden and shifted, as in the scorer's fit.
        features, shape = batch(_BATCH), (_BATCH, 1, 1, len(means))
        gains = (random.random(shape) > _DROPPED) / scales
        features *= gains
        features += _NOISE * random.standard_normal(shape, "f4") - means * gains
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 40, 1 - step / steps)
        optimiser.zero_grad()
        (-forward(weights, torch.from_numpy(features), torch.relu).log_softmax(1)[:, 0].mean()).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
    raw = {name: values.detach().numpy() for name, values in weights.items()}
    raw["0"] /= scales[:, None]
    raw["0.bias"] -= means @ raw["0"]
    return raw


def _question(example: Stance, random: np.random.Generator) -> np.ndarray:
    """The features along the true up, and then along its opposite, a tilt of it and some rivals."""
    up, cosines = example.up, example.rivals @ example.up
    close = np.vstack([example.rivals[cosines > 0.985], unit(up + random.normal(0, 0.02, 3))])
    true = close[random.integers(len(close))]
    tilted = unit(up + random.uniform(0.2, 0.5) * unit(cross(up, random.normal(size=3))))
    rivals = random.choice(example.rivals[cosines < 0.9], _RIVALS, replace=False)
    probes = example.cues.take(random.integers(len(example.cues.scalars), size=_PROBES))
    return seen_along(probes, np.vstack([true, -true, tilted, rivals]))
