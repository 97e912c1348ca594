"""The decisions that the default method faces on a scene with masks, and the right answer to each."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from intrinsic_gs_ns import Scene
from intrinsic_gs_ns.evaluation import read_masks
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.default.borders import Borders
from intrinsic_gs_ns.methods.default.cues import measure_cues
from intrinsic_gs_ns.methods.default.evidence import Evidence, gather_evidence
from intrinsic_gs_ns.methods.default.merge import LEAST_ODDS, Merged, Stage, merge_regions
from intrinsic_gs_ns.methods.default.odds import merge_odds
from intrinsic_gs_ns.methods.default.regions import Regions
from intrinsic_gs_ns.methods.default.sums import dot, sum_by
from intrinsic_gs_ns.rendering.sequence import open_frames


@dataclass(frozen=True, eq=False)
class MaskedRegions(Regions):
    truth: np.ndarray
    """(R, 1 + objects) blend weight in the test views: outside every mask, then inside each."""


@dataclass(frozen=True)
class Examples:
    cues: dict[str, np.ndarray]
    same: np.ndarray
    stakes: np.ndarray

    @staticmethod
    def joined(parts: list["Examples"]) -> "Examples":
        cues = {name: np.concatenate([part.cues[name] for part in parts]) for name in parts[0].cues}
        return Examples(
            cues, np.concatenate([p.same for p in parts]), np.concatenate([p.stakes for p in parts])
        )


def mask_weights(scene: Scene, data: Path) -> np.ndarray:
    """(N, 1 + objects), as `MaskedRegions.truth`."""
    masks = read_masks(data, scene)
    ids = [entry["id"] for entry in json.loads((data / "objects.json").read_bytes())["objects"]]
    weights = np.zeros((len(scene.gaussians), 1 + len(ids)))
    for frame, view in zip(open_frames(scene, masks.cameras), masks.views, strict=True):
        weights[:, 0] += frame.weights()
        for object_id, mask in view.read().items():
            weights[:, 1 + ids.index(object_id)] += frame.weights(mask)
    weights[:, 0] = (weights[:, 0] - weights[:, 1:].sum(axis=1)).clip(0)
    return weights


def masked_evidence(scene: Scene, weights: np.ndarray, seed: int) -> Evidence:
    evidence = gather_evidence(scene, views=None, motion=True, seed=seed, device="cpu", journal=Journal())
    truth = sum_by(evidence.nearest_patches, weights[evidence.rows], len(evidence.regions))
    sums = [getattr(evidence.regions, field.name) for field in fields(Regions)]
    return replace(evidence, regions=MaskedRegions(*sums, truth))


def replay(evidence: Evidence, weights: Mapping[str, float]) -> tuple[Merged, Examples]:
    """Merge with these weights, and record the choices that came up."""
    random, rounds = np.random.default_rng(0), []

    def judge(regions: MaskedRegions, borders: Borders, stage: Stage) -> np.ndarray:
        cues = measure_cues(regions, borders, evidence.up)
        odds = merge_odds(regions, borders, stage, evidence.up, weights)
        if stage == "parts" or (stage == "objects" and odds.max(initial=0) <= LEAST_ODDS[stage]):
            same, stakes = _answers(regions, borders, cues)
            # A region needs only its best true border to pass, and its best false one to fail.
            rivals, pull = 2 * borders.first + same, np.exp(odds.clip(-20, 20)) * (stakes > 0)
            stakes = stakes * pull / (np.bincount(rivals, pull)[rivals] + 1e-30)
            chances = np.minimum(stakes * 25, 1)
            kept = random.random(len(stakes)) < chances
            rounds.append(
                Examples({k: v[kept] for k, v in cues.items()}, same[kept], stakes[kept] / chances[kept])
            )
        return odds

    merged = merge_regions(evidence.regions, evidence.borders, judge)
    examples = Examples.joined(rounds)
    # A false merge cannot be undone, while a missed one gets further chances.
    stakes = examples.stakes * np.where(examples.same, 1, 1.2)
    return merged, replace(examples, stakes=stakes / stakes.sum())


def _answers(
    regions: MaskedRegions, borders: Borders, cues: dict[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each border lies inside one object, and the share of an object that a mistake would cost."""
    first, second, truth = borders.first, borders.second, regions.truth
    seen = truth.sum(axis=1)
    shares = truth / (seen[:, None] + 1e-9)
    agreement = dot(shares[first], shares[second])
    whole = np.where(shares[:, 0] > 0.5, np.inf, truth.sum(axis=0)[1 + truth[:, 1:].argmax(axis=1)] + 1e-9)
    smaller = np.minimum(seen[first], seen[second])
    stakes = np.minimum(smaller / np.minimum(whole[first], whole[second]), 1) * np.abs(2 * agreement - 1)

    # Masks say nothing of two unlabelled regions. One plane is one segment, and a wall is not the floor.
    lengths = np.linalg.norm(regions.normals, axis=1)
    facing, flatness = dot(regions.normals[first], regions.normals[second]), lengths[first] * lengths[second]
    one_plane = (cues["protrusion"] < 1.3) & (facing > 0.5 * flatness)
    corner = (np.abs(facing) < 0.3) & (flatness > 0.6) & (regions.apparent_sizes[first] > 2000)
    unlabelled = shares[first, 0] * shares[second, 0] > 0.5
    stakes = np.where(unlabelled, (one_plane | corner) * np.minimum(3 * smaller / seen.sum(), 0.3), stakes)
    return (agreement > 0.5) & ~(unlabelled & corner), stakes


def fit(examples: Examples, names: list[str]) -> dict[str, float]:
    """Logistic regression by Newton's method, with a light ridge."""
    values = np.stack([examples.cues[name] for name in names], axis=1)
    means, spreads = values.mean(axis=0), values.std(axis=0) + 1e-9
    design = np.c_[(values - means) / spreads, np.ones(len(values))]
    stakes, ridge = examples.stakes / examples.stakes.sum(), 3e-4
    solution = np.zeros(design.shape[1])
    for _ in range(8):
        chances = 1 / (1 + np.exp(-(design @ solution).clip(-30, 30)))
        curvature = design.T * (stakes * chances * (1 - chances)) @ design + ridge * np.eye(len(solution))
        solution -= np.linalg.solve(
            curvature, design.T @ (stakes * (chances - examples.same)) + ridge * solution
        )
    weights = solution[:-1] / spreads
    return {"prior": float(solution[-1] - weights @ means), **dict(zip(names, weights.tolist(), strict=True))}
