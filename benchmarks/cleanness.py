"""How cleanly the right objects are lifted out and removed, by the labelled captures' own judge.

    PYTHONPATH=REAL python -m benchmarks.cleanness REAL RESULTS

REAL holds the captures and their `clean.py`. RESULTS has a result folder for each, from `fitting.report`.
"""

from pathlib import Path

import numpy as np
import tyro
from clean import Judge

from fitting.truth import read_labelled, scene_folders
from intrinsic_gs_ns import load_result

CLEAN = 0.1


def main(captures: Path, results: Path, /) -> None:
    print("| Scene | Right | Clean | Spill | Loss | Ghost |\n|---|---:|---:|---:|---:|---:|")
    every = []
    for folder in scene_folders(captures):
        labelled, result, judge = read_labelled(folder), load_result(results / folder.name), Judge(folder)
        figures = []
        for true, label in labelled.right_segments(result.labels).items():
            own = result.labels == label
            alone, rest = judge.gaussians[own & ~result.haze([label])], judge.gaussians[~own]
            figures.append(list(judge(true, alone, rest).values()))
        every += figures
        if figures:
            print_row(folder.name, np.array(figures))
    print_row("**all**", np.array(every))


def print_row(name: str, figures: np.ndarray) -> None:
    means = " | ".join(f"{mean:.3f}" for mean in figures.mean(axis=0))
    print(f"| {name} | {len(figures)} | {(figures <= CLEAN).all(axis=1).mean():.0%} | {means} |", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
