"""Gradient descent on the scorer's weights."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, relu

from intrinsic_gs_ns.methods.default.features import Features
from intrinsic_gs_ns.methods.default.scorer import STEPS, Network, border_shares, forward

from .examples import Example

_REGION_WIDTH, _BORDER_WIDTH = 96, 64
_BORDERS_A_BATCH = 5000
_DROPPED = 0.1
"""The share of the features that an example hides, since any one may mislead on a real capture."""
_INPUTS = {"regions.0": "regions", "borders.0": "borders"}


@dataclass(frozen=True)
class Model:
    """Weights for features that were centred and scaled first."""

    weights: dict[str, torch.Tensor]
    means: dict[str, np.ndarray]
    scales: dict[str, np.ndarray]

    def raw_weights(self) -> Network:
        """Rounded as they are shipped."""
        weights = {name: values.detach().numpy().copy() for name, values in self.weights.items()}
        for (layer, table), bias in zip(_INPUTS.items(), ("regions.0.bias", "first.0.bias"), strict=True):
            weights[layer] /= self.scales[table][:, None]
            weights[bias] -= self.means[table] @ weights[layer]
        return {name: values.astype(np.float16).astype(np.float32) for name, values in weights.items()}


def fresh_model(examples: list[Example], seed: int = 0) -> Model:
    tables = {
        table: np.concatenate(
            [getattr(e.features, table) for e in examples[:: len(examples) // 300 + 1]], dtype="f4"
        )
        for table in _INPUTS.values()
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
    means = {name: table.mean(axis=0) for name, table in tables.items()}
    return Model(weights, means, {name: table.std(axis=0) + 0.05 for name, table in tables.items()})


def train(
    start: Model,
    pools: list[tuple[list[Example], float]],
    steps: int,
    rate: float,
    noise: float = 0.35,
    seed: int = 0,
) -> Model:
    """Draw from each pool of examples by its share. `noise` shifts features, as another trainer would."""
    weights = {name: values.detach().clone().requires_grad_() for name, values in start.weights.items()}
    optimiser = torch.optim.AdamW(weights.values(), rate, weight_decay=0.05, fused=True)
    random = np.random.default_rng(seed)
    examples = [example for pool, _ in pools for example in pool]
    chances = np.concatenate([np.full(len(pool), share / max(len(pool), 1)) for pool, share in pools])
    drawn = iter(random.choice(len(examples), steps * 100, p=chances / chances.sum()))
    for step in range(steps):
        batch: list[Example] = []
        while sum(len(example.merge) + 50 for example in batch) < _BORDERS_A_BATCH:
            batch.append(examples[next(drawn)])
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 40, 1 - step / steps)
        optimiser.zero_grad()
        _loss(weights, start, batch, noise, random).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
    return Model(weights, start.means, start.scales)


def _loss(
    weights: dict[str, torch.Tensor],
    model: Model,
    batch: list[Example],
    noise: float,
    random: np.random.Generator,
) -> torch.Tensor:
    def table(name: str) -> torch.Tensor:
        parts, means, scales = [], model.means[name], model.scales[name]
        for example in batch:
            shift = torch.from_numpy(noise * random.standard_normal(len(means), "f4"))
            gain = torch.from_numpy((random.random(len(means)) > _DROPPED) / scales)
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
    scores = forward(weights, features, shares, _gather, _scatter, relu)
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
