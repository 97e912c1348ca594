"""What the scorer learns from: the graphs of regions that are met while merging, with the true answers."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from intrinsic_gs_ns import DefaultSettings
from intrinsic_gs_ns.journal import Journal
from intrinsic_gs_ns.methods.default.borders import Borders
from intrinsic_gs_ns.methods.default.evidence import gather_evidence, prepare
from intrinsic_gs_ns.methods.default.features import Features, measure_patches
from intrinsic_gs_ns.methods.default.merge import cut_tree, merge_regions
from intrinsic_gs_ns.methods.default.regions import Regions
from intrinsic_gs_ns.methods.default.scorer import Scores, Weights, border_shares, score
from intrinsic_gs_ns.methods.default.sums import sum_by

from .truth import BACKGROUND, FLOATER, GUESSED, IGNORED, OBJECT, UNKNOWN, Labelled

_CROP = 280
"""Regions in one example."""


@dataclass(frozen=True, eq=False)
class Patched:
    """A labelled scene's patches. These are slow to find, and do not depend on features or weights."""

    capture: str
    regions: Regions
    borders: Borders
    shares: np.ndarray
    """(patches, labels) the surface that each patch has of each true label."""
    kinds: np.ndarray


class Example(NamedTuple):
    features: Features
    merge: np.ndarray
    """(E, 2): the answer, and how much it counts."""
    whole: np.ndarray
    """(R, 2) likewise."""
    kind: np.ndarray
    """(R, 3) how much each kind counts as the answer."""


def find_patches(labelled: Labelled, seed: int, fineness: float = 1.0) -> Patched | None:
    prepared = prepare(labelled.scene, DefaultSettings())
    if not (evidence := gather_evidence(prepared, prepared.guesses[0], seed, Journal(), fineness)):
        return None
    used, labels = np.unique(labelled.labels[evidence.rows], return_inverse=True)
    kinds, areas = labelled.kinds[used], evidence.observation.visibility.astype(np.float64)
    # Labels that no labelled view confirms are guesses.
    trust = 1 if labelled.weights is None else 0.25 + 0.75 * np.tanh(labelled.weights[evidence.rows] / 0.3)
    cells, known = evidence.nearest_patches.astype(int) * len(used) + labels, kinds != IGNORED
    shares = np.bincount(cells, areas * trust, len(evidence.regions) * len(used)).reshape(-1, len(used))
    return Patched(labelled.capture, evidence.regions, evidence.borders, shares[:, known], kinds[known])


def guess_background(patched: Patched, weights: Weights) -> Patched:
    """Call unlabelled surface background, unless these weights find a clear object there.

    Otherwise all that a real capture ever teaches is that whatever looks real is an object.
    """
    if UNKNOWN not in patched.kinds:
        return patched
    tree = merge_regions(
        *measure_patches(patched.regions, patched.borders), lambda features, _: score(weights, features)
    )
    nodes = cut_tree(tree).cut()
    is_object = (tree.scores[nodes] > 0.45) & (tree.kinds[nodes, OBJECT] > 0.5)
    shares, unknown = patched.shares.copy(), patched.kinds == UNKNOWN
    guessed = shares[:, unknown].sum(axis=1) * ~is_object
    shares[:, unknown] *= is_object[:, None]
    return replace(patched, shares=np.c_[shares, guessed], kinds=np.append(patched.kinds, GUESSED))


def collect_examples(patched: Patched, weights: Weights | None, seed: int) -> list[Example]:
    """Merge by these weights, or at first by the true answers with noise, and keep some of the rounds."""
    random, examples = np.random.default_rng(seed), []
    patches, borders = measure_patches(patched.regions, patched.borders)
    due = len(patches) * random.uniform(0.3, 1.5)

    def judge(features: Features, region_of_patch: np.ndarray) -> Scores:
        nonlocal due
        count = len(features.regions)
        shares = sum_by(region_of_patch, patched.shares / patched.shares.sum(), count).astype(np.float64)
        areas = np.bincount(region_of_patch, patches.areas) / patches.areas.sum()
        if weights is None:
            main = shares.argmax(axis=1)
            odds = 7 * (main[features.first] == main[features.second]) - 4
            odds = odds + 0.7 * np.log(border_shares(features)[0] ** 2 + 1e-3)
        else:
            odds = score(weights, features).merge
        # Objects are made or marred in the rounds where the likeliest merges are doubtful.
        is_decisive = len(odds) and -2.5 < np.quantile(odds, 0.97) < 1.5
        if len(odds) and (count <= due or (is_decisive and random.random() < 0.35)):
            due = count * 0.35
            example = _answer(features, shares, areas, patched.kinds)
            centres = np.array([np.bincount(region_of_patch, row) for row in patches.centres])
            centres /= np.bincount(region_of_patch)
            crops = min(1 + count // _CROP, 4) if patched.capture else 1
            examples.extend(_crop(example, centres, random) for _ in range(crops))
        return Scores(odds + random.normal(0, 0.4, len(odds)), np.ones(count), np.zeros((count, 3)))

    merge_regions(patches, borders, judge)
    return examples


def _answer(features: Features, shares: np.ndarray, areas: np.ndarray, kinds: np.ndarray) -> Example:
    """`shares` is (R, labels). A mistake counts by the share of an object that is at stake."""
    one, two = features.first, features.second
    sizes, totals = shares.sum(axis=1) + 1e-30, shares.sum(axis=0) + 1e-30
    main, sure = shares.argmax(axis=1), np.minimum(3 * sizes / areas, 1)
    votes = (shares / sizes[:, None]) ** 2
    votes = (votes / (votes.sum(axis=1, keepdims=True) + 1e-30)).astype(np.float32)
    by_kind = np.stack([votes[:, kinds == kind].sum(axis=1) for kind in range(IGNORED)])

    worths = np.where(kinds[main] == OBJECT, 1, 0.3)
    stakes = np.maximum(
        *(np.minimum(sizes[one] / totals[main[end]], 1) ** 0.6 * worths[end] for end in (one, two))
    )
    unlabelled = by_kind[UNKNOWN] + by_kind[GUESSED]
    answered = 1 - unlabelled[one] * unlabelled[two] + 0.15 * by_kind[GUESSED, one] * by_kind[GUESSED, two]
    same = np.einsum(
        "ek,ek->e", votes[one] * np.select([kinds == GUESSED, kinds == UNKNOWN], [0.15, 0], 1), votes[two]
    )
    merge = np.c_[
        (same / (answered + 1e-6)).clip(0, 1), 1.3 * (stakes + 0.025) * sure[one] * sure[two] * answered
    ]
    # Whether a floor and a wall are one segment matters little.
    merge[(kinds[main[one]] == BACKGROUND) & (kinds[main[two]] == BACKGROUND) & (same < 0.5), 1] *= 0.2

    is_known = np.isin(kinds, [OBJECT, BACKGROUND, GUESSED])
    ious = (shares / (sizes[:, None] + totals - shares) * is_known).max(axis=1)
    worth = sure * (0.05 + np.sqrt(np.minimum(sizes / totals[main], 1)) * np.where(is_known[main], 1, 0.1))
    whole = np.c_[ious, worth * np.where(kinds[main] == UNKNOWN, ious > 0.1, 1)]
    kind = np.c_[by_kind[OBJECT], by_kind[BACKGROUND] + 0.4 * by_kind[GUESSED], by_kind[FLOATER]]
    # To whoever captured one thing, that thing is the whole result.
    scene_worth = np.clip(np.sqrt(10 / max(np.sum(kinds == OBJECT), 1)), 0.6, 3)
    merge[:, 1] *= scene_worth
    whole[:, 1] *= scene_worth
    return Example(features, merge, whole, kind * (scene_worth * (worth + 0.1 * sure))[:, None])


def _crop(example: Example, centres: np.ndarray, random: np.random.Generator) -> Example:
    """The regions around one that matters, with their larger neighbours."""
    features, count = example.features, len(example.whole)
    chances = example.whole[:, 1] + 1e-9
    middle = centres[:, [random.choice(count, p=chances / chances.sum())]]
    inner = np.zeros(count, bool)
    inner[np.argsort(np.linalg.norm(centres - middle, axis=0))[:_CROP]] = True
    kept = inner.copy()
    kept[features.second[inner[features.first]]] = True
    edges = kept[features.first] & kept[features.second]
    numbers = np.cumsum(kept) - 1
    cropped = Features(
        features.regions[kept].astype(np.float16),
        features.borders[edges].astype(np.float16),
        numbers[features.first[edges]],
        numbers[features.second[edges]],
        features.lengths[edges],
    )
    merge = example.merge * np.c_[np.ones(len(edges)), inner[features.first]]
    whole = example.whole * np.c_[np.ones(count), inner]
    return Example(
        cropped,
        *(a.astype(np.float32) for a in (merge[edges], whole[kept], (example.kind * inner[:, None])[kept])),
    )
