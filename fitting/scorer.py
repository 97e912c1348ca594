"""Fitting the scorer in stages. Each learns from the merges that the last makes, and so from its mistakes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from intrinsic_gs_ns.methods.default.scorer import Weights
from intrinsic_gs_ns.methods.networks import Network
from intrinsic_gs_ns.threads import map_threads

from .corpus import Corpus, cache_name, cached
from .examples import Example, Patched, collect_examples, find_patches, guess_background
from .train import Model, fresh_model, train
from .truth import read_labelled, varied

_VARIANTS = 6
_LABELLED_SHARE = 0.6
"""Of the examples in the last stage. The generated ones keep it from forgetting what no capture shows."""


def fit_to_generated(corpus: Corpus, networks: int, steps: int) -> tuple[list[Model], list[Example]]:
    """The networks, and the examples that they last learnt from."""

    def patched(seed: int) -> Patched | None:
        fineness = np.random.default_rng(seed).uniform(0.7, 2.2)
        return cached(
            corpus.cache, f"generated-{seed}", lambda: find_patches(corpus.generate(seed), seed, fineness)
        )

    makers = [partial(patched, seed) for seed in corpus.seeds]
    examples = _collect(makers[: corpus.scenes // 8 + 1], None)
    model = train(fresh_model(examples), [(examples, 1)], steps // 8, 4e-3)
    examples = _collect(makers[: corpus.scenes // 3 + 1], [model.raw_weights()])
    model = train(model, [(examples, 1)], steps // 3, 4e-3)
    pool = [(examples, 0.15), (examples := _collect(makers, [model.raw_weights()]), 1)]
    starts = [model, *(fresh_model(examples, seed) for seed in range(1, networks))]
    members = map_threads(lambda seed: train(starts[seed], pool, steps, 4e-3, seed=seed), range(networks))
    return members, examples


def fit_to_labelled(
    corpus: Corpus, members: list[Model], generated: list[Example], seeds: int, steps: int
) -> list[Network]:
    """The stacked weights of each fit in `corpus.left_out`."""
    teacher = [member.raw_weights() for member in members[:2]]

    def examples_of(path: Path) -> list[Example]:
        patched = cached(corpus.cache, f"{cache_name(path)}-{seeds}", partial(_patch_labelled, path, seeds))
        guessed = [partial(guess_background, patches, teacher[1:] or teacher) for patches in patched]
        return _collect(guessed, teacher[:1])

    pools = map_threads(examples_of, corpus.paths)

    def fit_without(fold: int | None) -> Network:
        kept = corpus.without(fold, pools)
        mix = [(generated, 1 - _LABELLED_SHARE), *((pool, _LABELLED_SHARE / len(kept)) for pool in kept)]
        tuned = [
            train(member, mix, steps, 2e-3, seed=seed).raw_weights() for seed, member in enumerate(members)
        ]
        return {name: np.array([network[name] for network in tuned], "f2") for name in tuned[0]}

    return map_threads(fit_without, corpus.left_out)


def _patch_labelled(path: Path, seeds: int) -> list[Patched]:
    labelled = read_labelled(path)
    found = [find_patches(labelled, seed) for seed in range(seeds)]
    for seed in range(0 if labelled.scene.cameras else _VARIANTS):
        found.append(
            find_patches(varied(labelled, seed), seed, np.random.default_rng(seed).uniform(0.6, 1.4))
        )
    return [patched for patched in found if patched is not None]


def _collect(scenes: list[Callable[[], Patched | None]], weights: Weights | None) -> list[Example]:
    def collect(number: int) -> list[Example]:
        return collect_examples(patched, weights, number) if (patched := scenes[number]()) else []

    return [example for examples in map_threads(collect, range(len(scenes))) for example in examples]
