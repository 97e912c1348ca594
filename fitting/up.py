"""Fitting the network that finds up, on whole scenes, on crops of them, and on their objects alone."""

from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from intrinsic_gs_ns.formats.comments import USUAL_UP
from intrinsic_gs_ns.methods.networks import Network
from intrinsic_gs_ns.methods.up import estimate_up, forward, weigh_ups
from intrinsic_gs_ns.methods.up.cues import Cues, find_cues, likely_axes, seen_along, take_sample
from intrinsic_gs_ns.scene.rotations import cross, unit
from intrinsic_gs_ns.threads import map_threads

from .corpus import Corpus, cache_name, cached
from .descent import DROPPED, Scaling, descend, for_raw_features
from .truth import OBJECT, Labelled, read_labelled

_SORTS = ("whole", "crop", "alone", "crop")
_ROUNDS = {"labelled": 12, "generated": 2}
_LEAST_ROWS = 300
_WIDTH, _BATCH, _PROBES, _RIVALS = 40, 12, 256, 5
_RATE, _NOISE = 6e-3, 0.2
_RIGHT = np.cos(np.radians(12))


class Stance(NamedTuple):
    """One example."""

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
            examples.append(Stance(sort, cues, np.r_[axes, -axes], up))
    return examples


def fit(corpus: Corpus, steps: int) -> list[Network]:
    """The weights of each fit in `corpus.left_out`. Prints how they do on what they went without."""

    def of_generated(seed: int) -> list[Stance]:
        return cached(corpus.cache, f"stances-{seed}", lambda: examples_of(corpus.generate(seed), seed))

    def of_labelled(path: Path) -> list[Stance]:
        return cached(corpus.cache, f"stances-{cache_name(path)}", lambda: examples_of(read_labelled(path)))

    generated, labelled = map_threads(of_generated, corpus.seeds[::2]), map_threads(of_labelled, corpus.paths)

    def without(fold: int | None) -> Network:
        pools = [list(chain(*scenes)) for scenes in (generated, corpus.without(fold, labelled))]
        return _train([pool for pool in pools if pool], steps)

    everything, *by_fold = map_threads(without, corpus.left_out)
    verdicts: dict[str, list[bool]] = {}
    for examples, fold in zip(labelled, corpus.folds, strict=True):
        for example in examples:
            ups, odds = weigh_ups(example.cues, by_fold[fold], USUAL_UP)
            cosine = ups[odds.argmax()] @ example.up
            verdicts.setdefault(example.sort, []).append(cosine > _RIGHT)
    print("Up within 12 degrees, without cameras, each capture left out of its fit:")
    print("; ".join(f"{sort} {np.mean(right):.0%} of {len(right)}" for sort, right in verdicts.items()))
    return [everything, *by_fold]


def _train(pools: list[list[Stance]], steps: int) -> Network:
    """Each pool is drawn from as often. Whole scenes count more, since those are what users bring."""
    random, examples = np.random.default_rng(0), [example for pool in pools for example in pool]
    chances = np.array([(2.5 if e.sort == "whole" else 1) / len(pool) for pool in pools for e in pool])

    def batch(count: int) -> np.ndarray:
        drawn = random.choice(len(examples), count, p=chances / chances.sum())
        return np.stack([_question(examples[number], random) for number in drawn])

    sample = batch(4 * _BATCH)
    scaling, width = Scaling(sample.reshape(-1, sample.shape[-1])), sample.shape[-1]
    start = {}
    for number, shape in enumerate([(width, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, 1)]):
        start[f"{number}"] = torch.tensor(random.standard_normal(shape, "f4") / shape[0] ** 0.5)
        start[f"{number}.bias"] = torch.zeros(shape[1])

    def loss(weights: Network) -> torch.Tensor:
        features, shape = batch(_BATCH), (_BATCH, 1, 1, width)
        gains = (random.random(shape) > DROPPED) / scaling.scales
        features *= gains
        features += _NOISE * random.standard_normal(shape, "f4") - scaling.means * gains
        return -forward(weights, torch.from_numpy(features), torch.relu).log_softmax(1)[:, 0].mean()

    return for_raw_features(descend(start, loss, steps, _RATE), {("0", "0.bias"): scaling})


def _question(example: Stance, random: np.random.Generator) -> np.ndarray:
    """The features along the true up, and then along its opposite, a tilt of it and some rivals."""
    up, cosines = example.up, example.rivals @ example.up
    close = np.vstack([example.rivals[cosines > 0.985], unit(up + random.normal(0, 0.02, 3))])
    true = close[random.integers(len(close))]
    tilted = unit(up + random.uniform(0.2, 0.5) * unit(cross(up, random.normal(size=3))))
    rivals = random.choice(example.rivals[cosines < 0.9], _RIVALS, replace=False)
    probes = example.cues.take(random.integers(len(example.cues.scalars), size=_PROBES))
    return seen_along(probes, np.vstack([true, -true, tilted, rivals]))
