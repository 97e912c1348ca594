"""Fit the default method's cue weights, and score each scene with weights that were fitted without it.

The folder is laid out as for `accuracy.py`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tyro
from accuracy import print_cells
from fit_examples import Examples, fit, mask_weights, masked_evidence, replay

from intrinsic_gs_ns import Scene, read_scene
from intrinsic_gs_ns.evaluation import Tally, read_masks
from intrinsic_gs_ns.evaluation.masks import Masks
from intrinsic_gs_ns.methods.default.evidence import Evidence
from intrinsic_gs_ns.methods.default.merge import Merged, merge_regions
from intrinsic_gs_ns.methods.default.odds import ASSEMBLY_WEIGHTS, WEIGHTS, merge_odds
from intrinsic_gs_ns.methods.default.pipeline import conclude
from intrinsic_gs_ns.rendering import Frame
from intrinsic_gs_ns.rendering.sequence import open_frames
from intrinsic_gs_ns.threads import serial_blas

CUES = [name for name in WEIGHTS if name != "prior"]
ABLATIONS = {
    "motion": ("strain", "escort"),
    **{name: (name,) for name in [*CUES, *ASSEMBLY_WEIGHTS["objects"]]},
}


@dataclass(frozen=True)
class Labelled:
    name: str
    scene: Scene
    masks: Masks
    frames: list[Frame]
    weights: np.ndarray

    @staticmethod
    def read(folder: Path) -> "Labelled":
        scene = read_scene(folder / "model", data=folder / "data")
        masks = read_masks(folder / "data", scene)
        frames = list(open_frames(scene, masks.cameras))
        return Labelled(folder.name, scene, masks, frames, mask_weights(scene, folder / "data"))

    def score(self, evidence: Evidence, merged: Merged) -> float:
        leaves = conclude(evidence, merged, len(self.weights)).leaf_of_row
        segments = np.unique(merged.hierarchy.cut(), return_inverse=True)[1]
        tally = Tally(np.append(segments + 1, 0)[leaves].astype(np.int32), self.masks)
        for index, (frame, view) in enumerate(zip(self.frames, self.masks.views, strict=True)):
            tally.add(index, frame, view.read())
        return float(np.mean([score.iou for score in tally.scores()]))


def cases(scenes: list[Labelled], seed: int) -> Iterator[tuple[Labelled, bool, Evidence]]:
    """Each scene with its cameras and, if it is static, as a bare file too."""
    for labelled in scenes:
        for bare in (False, True) if labelled.scene.motion is None else (False,):
            given = replace(labelled.scene, cameras=()) if bare else labelled.scene
            yield labelled, bare, masked_evidence(given, labelled.weights, seed)


def fit_without(
    examples: Mapping[str, list[Examples]], scene: str = "", cues: tuple[str, ...] = ()
) -> dict[str, float]:
    parts = [part for name, some in examples.items() if name != scene for part in some]
    return fit(Examples.joined(parts), [name for name in CUES if name not in cues])


def main(folder: Path, /, rounds: int = 3, seeds: int = 3, ablate: bool = False) -> None:
    """Print weights for `patches/odds.py`, then the scores of scenes left out.

    Args:
        folder: Holds one folder a scene.
        rounds: How often to merge with the latest weights and fit to all the choices met so far.
        seeds: How many further seeds to score on.
        ablate: Also refit and score without each cue.
    """
    scenes = [Labelled.read(path) for path in sorted(folder.iterdir()) if (path / "model").is_dir()]
    weights, examples = WEIGHTS, {labelled.name: [] for labelled in scenes}
    for seed in range(100, 100 + rounds):
        for labelled, _, evidence in cases(scenes, seed):
            examples[labelled.name].append(replay(evidence, weights)[1])
        weights = fit_without(examples)
    print({name: round(weight, 2) for name, weight in weights.items()})

    variants = {"all cues": ()} | {f"no {name}": cues for name, cues in ABLATIONS.items() if ablate}
    fitted = {
        (v, name): fit_without(examples, name, cues) for v, cues in variants.items() for name in examples
    }
    scores: dict[tuple[str, str, bool], list[float]] = {}
    for seed in range(seeds):
        for labelled, bare, evidence in cases(scenes, seed):
            for variant, dropped in variants.items():
                judge = partial(merge_odds, up=evidence.up, weights=fitted[variant, labelled.name])
                with patch.dict(ASSEMBLY_WEIGHTS["objects"], dict.fromkeys(dropped, 0)):
                    merged = merge_regions(evidence.regions, evidence.borders, judge)
                scores.setdefault((variant, labelled.name, bare), []).append(labelled.score(evidence, merged))

    def print_row(title: str, wanted: Callable[[str, str], bool]) -> None:
        columns = [
            [s for (v, n, b), s in scores.items() if wanted(v, n) and b == bare] for bare in (False, True)
        ]
        print_cells(title, [f"{np.mean(column):.3f}" if column else "" for column in columns])

    print_cells("Left out", ["Cameras", "Bare"])
    print_cells("---", ["---:"] * 2)
    for name in examples:
        print_row(name, lambda variant, scene, name=name: (variant, scene) == ("all cues", name))
    for title in variants:
        print_row(title, lambda variant, _, title=title: variant == title)


if __name__ == "__main__":
    with serial_blas():
        tyro.cli(main)
