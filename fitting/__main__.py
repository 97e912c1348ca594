"""Fit the default method's weights, and score each labelled scene with weights fitted without its capture."""

import sys
from pathlib import Path

import numpy as np
import torch
import tyro

from intrinsic_gs_ns import InputError
from intrinsic_gs_ns.methods.default.scorer import WEIGHTS_FILE
from intrinsic_gs_ns.methods.networks import Network
from intrinsic_gs_ns.threads import serial_blas

from . import scorer, up
from .corpus import Corpus, cached, deal
from .furniture import sample_libraries
from .report import report
from .truth import capture_of, scene_folders


def main(
    folders: list[Path],
    /,
    cache: Path,
    furniture: Path = Path("/usr/share/sweethome3d/furniture"),
    scenes: int = 380,
    subjects: int = 110,
    networks: int = 4,
    steps: int = 4000,
    seeds: int = 3,
    folds: int = 5,
    one_capture: tuple[str, ...] = (),
    only_up: bool = False,
    output: Path = WEIGHTS_FILE.parents[1],
) -> None:
    """Fit on generated and labelled scenes, write the weights, and print left-out scores.

    Args:
        folders: Each holds labelled scenes, one to a folder.
        cache: A folder of your own for patches and for the left-out weights. Empty it after changing anything
            that comes before the table of features.
        furniture: Holds Sweet Home 3D's .sh3f libraries, as Debian's sweethome3d-furniture installs them.
        scenes: How many scenes to generate.
        subjects: How many more, of one thing that fills the scene.
        networks: How many networks to average.
        steps: Of gradient descent in the longest stage.
        seeds: How many sets of views to take of each labelled scene.
        folds: Into how many groups the captures are dealt. Each is left out of one fit.
        one_capture: Scenes that show the same capture, though their own files do not say so.
        only_up: Fit the network that finds up, and not the scorer.
        output: The weights fitted on everything go to `default/` and `up/` in this folder.
    """
    paths = [path for folder in folders for path in scene_folders(folder)]
    models = cached(cache, "furniture", lambda: sample_libraries(furniture, cache / "models"))
    if not (paths and models):
        raise InputError(f"{furniture} holds no .sh3f library" if paths else "no labelled scene was found")
    captures = [one_capture[0] if path.name in one_capture else capture_of(path) for path in paths]
    corpus = Corpus(cache, models, scenes, subjects, paths, deal(captures, folds))

    def save(part: str, everything: Network, *left_out: Network) -> None:
        _save(output / part / "weights.npz", everything)
        for path, fold in zip(paths, corpus.folds, strict=True):
            _save(cache / "left-out" / part / f"{path.name}.npz", left_out[fold])

    torch.set_num_threads(1)  # whole fits run side by side instead
    print("Fitting up", file=sys.stderr)
    save("up", *up.fit(corpus, steps * 3 // 4))
    if only_up:
        return
    print("Fitting to generated scenes", file=sys.stderr)
    members, examples = scorer.fit_to_generated(corpus, networks, steps)
    print("Fitting to labelled scenes", file=sys.stderr)
    save("default", *scorer.fit_to_labelled(corpus, members, examples, seeds, steps // 5))
    for folder in folders:
        print(f"\n{folder.name}, each capture left out of its fit:", flush=True)
        report(folder, seeds, cache / "left-out")


def _save(file: Path, arrays: Network) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(file, **arrays)


if __name__ == "__main__":
    try:
        with serial_blas():
            tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
