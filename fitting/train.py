"""The scorer's weights: their shapes, and their loss."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, relu

from intrinsic_gs_ns.methods.default.features import Features
from intrinsic_gs_ns.methods.default.scorer import STEPS, border_shares, forward
from intrinsic_gs_ns.methods.networks import Network

from .descent import DROPPED, Scaling, descend, for_raw_features
from .examples import Example

_REGION_WIDTH, _BORDER_WIDTH = 96, 64
_BORDERS_A_BATCH = 5000
_INPUTS = {"regions": ("regions.0", "regions.0.bias"), "borders": ("borders.0", "first.0.bias")}
"""For each table, the matrix that reads it and the bias that follows."""


@dataclass(frozen=True)
class Model:
    """Weights for features that were centred and scaled first."""

    weights: Network
    scalings: dict[str, Scaling]

    def raw_weights(self) -> Network:
        """Rounded as they are shipped."""
        raw = for_raw_features(self.weights, {_INPUTS[table]: own for table, own in self.scalings.items()})
        return {name: values.astype(np.float16).astype(np.float32) for name, values in raw.items()}


def fresh_model(examples: list[Example], seed: int = 0) -> Model:
    tables = {
        table: np.concatenate(
            [getattr(e.features, table) for e in examples[:: len(examples) // 300 + 1]], dtype="f4"
        )
        for table in _INPUTS
    }
    r, b = _REGION_WIDTH, _BORDER_WIDTH
    biased = {"regions.0": (tables["regions"].shape[1], r), "regions.1": (r, r), "merge": (b, 1)}
    biased |= {"verdicts.0": (r, r), "verdicts.1": (r, 4)}
    plain = {}
    for step in [*range(STEPS), "out"]:
        biased[f"first.{step}"] = plain[f"second.{step}"] = (r, b)
        plain[f"borders.{step}"] = (tables["borders"].shape[1] if step == 0 else b, b)
    for step in range(STEPS):
        biased[f"own.{step}"] = biased[f"update.{step}"] = (r, r)
        plain[f"larger.{step}"] = plain[f"smaller.{step}"] = (b, r)
    random = torch.Generator().manual_seed(seed)
    weights = {
        name: torch.randn(shape, generator=random) / (2 * shape[0]) ** 0.5
        for name, shape in (biased | plain).items()
    }
    weights |= {f"{name}.bias": torch.zeros(shape[1]) for name, shape in biased.items()}
    return Model(weights, {name: Scaling(table) for name, table in tables.items()})


def train(
    start: Model,
    pools: list[tuple[list[Example], float]],
    steps: int,
    rate: float,
    noise: float = 0.35,
    seed: int = 0,
) -> Model:
    """Draw from each pool of examples by its share. `noise` shifts features, as another trainer would."""
    random = np.random.default_rng(seed)
    examples = [example for pool, _ in pools for example in pool]
    chances = np.concatenate([np.full(len(pool), share / max(len(pool), 1)) for pool, share in pools])
    drawn = iter(random.choice(len(examples), steps * 100, p=chances / chances.sum()))

    def loss(weights: Network) -> torch.Tensor:
        batch: list[Example] = []
        while sum(len(example.merge) + 50 for example in batch) < _BORDERS_A_BATCH:
            batch.append(examples[next(drawn)])
        return _loss(Model(weights, start.scalings), batch, noise, random)

    return Model(descend(start.weights, loss, steps, rate), start.scalings)


def _loss(model: Model, batch: list[Example], noise: float, random: np.random.Generator) -> torch.Tensor:
    def table(name: str) -> torch.Tensor:
        parts, means, scales = [], model.scalings[name].means, model.scalings[name].scales
        for example in batch:
            shift = torch.from_numpy(noise * random.standard_normal(len(means), "f4"))
            gain = torch.from_numpy((random.random(len(means)) > DROPPED) / scales)
            values = torch.from_numpy(getattr(example.features, name)).float()
            parts.append((values - torch.from_numpy(means)) * gain + shift)
        return torch.cat(parts)

    starts = np.cumsum([0, *(len(example.whole) for example in batch[:-1])])
    first, second = (
        np.concatenate([getattr(e.features, end) + start for e, start in zip(batch, starts, strict=True)])
        for end in ("first", "second")
    )
    lengths = np.concatenate([example.features.lengths for example in batch])
    features = Features(table("regions"), table("borders"), first, second, lengths)
    shares = [torch.from_numpy(share)[:, None] for share in border_shares(features)]
    features = features._replace(first=torch.from_numpy(first), second=torch.from_numpy(second))
    scores = forward(model.weights, features, shares, _gather, _scatter, relu)
    merge, whole, kind = (
        torch.from_numpy(np.concatenate(answers)) for answers in list(zip(*batch, strict=True))[1:]
    )
    loss = binary_cross_entropy_with_logits(scores.merge, merge[:, 0], merge[:, 1], reduction="sum")
    loss = loss + 3 * binary_cross_entropy_with_logits(
        scores.whole, whole[:, 0], whole[:, 1], reduction="sum"
    )
    return (loss - (scores.kind.log_softmax(1) * kind).sum()) / _BORDERS_A_BATCH * 10


def _gather(
    borders: torch.Tensor,
    matrix: torch.Tensor,
    a: torch.Tensor,
    first: torch.Tensor,
    b: torch.Tensor,
    second: torch.Tensor,
) -> torch.Tensor:
    return (borders @ matrix).add_(a.index_select(0, first)).add_(b.index_select(0, second)).relu_()


def _scatter(borders: torch.Tensor, ends: torch.Tensor, shares: torch.Tensor, count: int) -> torch.Tensor:
    return borders.new_zeros(count, borders.shape[1]).index_add_(0, ends, borders * shares)
