"""Fit the default method's weights, and score each labelled scene with weights fitted without its capture."""

import pickle
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
import tyro

from intrinsic_gs_ns import InputError
from intrinsic_gs_ns.methods.default.scorer import WEIGHTS_FILE, Weights
from intrinsic_gs_ns.threads import map_threads, serial_blas

from . import up
from .capture import generate
from .examples import Example, Patched, collect_examples, find_patches, guess_background
from .furniture import sample_libraries
from .report import report
from .train import fresh_model, train
from .truth import Labelled, read_labelled, scene_folders, varied

Arrays = Mapping[str, np.ndarray]
_VARIANTS = 6
_LABELLED_SHARE = 0.6
"""Of the examples in the last stage. The generated ones keep it from forgetting what no capture shows."""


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
    cached = partial(_cached, cache)
    paths = [path for folder in folders for path in scene_folders(folder)]
    models = cached("furniture", lambda: sample_libraries(furniture, cache / "models"))
    if not (paths and models):
        raise InputError(f"{furniture} holds no .sh3f library" if paths else "no labelled scene was found")

    def generate_one(seed: int) -> Labelled:
        return generate(models, seed, lone=seed >= scenes)

    def generated(seed: int) -> Patched | None:
        fineness = np.random.default_rng(seed).uniform(0.7, 2.2)
        return cached(f"generated-{seed}", lambda: find_patches(generate_one(seed), seed, fineness))

    torch.set_num_threads(1)  # whole fits run side by side instead
    print("Fitting up", file=sys.stderr)

    def stances(name: str, make: Callable[[], Labelled], seed: int = 0) -> list[up.Stance]:
        return cached(f"up-{name}", lambda: up.examples_of(make(), seed))

    made = map_threads(
        lambda seed: stances(f"generated-{seed}", partial(generate_one, seed), seed),
        range(0, scenes + subjects, 2),
    )
    real = map_threads(lambda path: stances(_name(path), partial(read_labelled, path)), paths)
    captures = [
        one_capture[0] if path.name in one_capture else examples[0].capture
        for path, examples in zip(paths, real, strict=True)
    ]
    scene_folds = list(map(_deal(captures, folds).__getitem__, captures))

    def save(part: str, everything: Arrays, *left_out: Arrays) -> None:
        _save(output / part / "weights.npz", everything)
        for path, fold in zip(paths, scene_folds, strict=True):
            _save(cache / "left-out" / part / f"{path.name}.npz", left_out[fold])

    save("up", *up.fit(made, real, scene_folds, steps * 3 // 4))
    if only_up:
        return

    print("Fitting to generated scenes", file=sys.stderr)
    makers = [partial(generated, seed) for seed in range(scenes + subjects)]
    # Each stage learns from the merges that the last one makes, and so from its mistakes.
    examples = _collect(makers[: scenes // 8 + 1], None)
    model = train(fresh_model(examples), [(examples, 1)], steps // 8, 4e-3)
    examples = _collect(makers[: scenes // 3 + 1], [model.raw_weights()])
    model = train(model, [(examples, 1)], steps // 3, 4e-3)
    pool = [(examples, 0.15), (examples := _collect(makers, [model.raw_weights()]), 1)]
    starts = [model, *(fresh_model(examples, seed) for seed in range(1, networks))]
    members = map_threads(lambda seed: train(starts[seed], pool, steps, 4e-3, seed=seed), range(networks))

    print("Fitting to labelled scenes", file=sys.stderr)
    teacher = [member.raw_weights() for member in members[:2]]

    def labelled(path: Path) -> list[Example]:
        patched = cached(f"{_name(path)}-{seeds}", partial(_patch_labelled, path, seeds))
        guessed = [partial(guess_background, patches, teacher[1:] or teacher) for patches in patched]
        return _collect(guessed, teacher[:1])

    pools = map_threads(labelled, paths)

    def fit_without(fold: int | None) -> Arrays:
        kept = [pool for own, pool in zip(scene_folds, pools, strict=True) if own != fold]
        mix = [(examples, 1 - _LABELLED_SHARE), *((pool, _LABELLED_SHARE / len(kept)) for pool in kept)]
        tuned = [
            train(member, mix, steps // 5, 2e-3, seed=seed).raw_weights()
            for seed, member in enumerate(members)
        ]
        return {name: np.array([network[name] for network in tuned], "f2") for name in tuned[0]}

    save("default", *map_threads(fit_without, [None, *range(folds)]))
    for folder in folders:
        print(f"\n{folder.name}, each capture left out of its fit:", flush=True)
        report(folder, seeds, cache / "left-out")


def _name(scene: Path) -> str:
    return f"{scene.parent.name}-{scene.name}"


def _cached[Value](cache: Path, name: str, make: Callable[[], Value]) -> Value:
    file = cache / f"{name}.pickle"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".part").write_bytes(pickle.dumps(make()))
        file.with_suffix(".part").replace(file)
    return pickle.loads(file.read_bytes())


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


def _deal(captures: list[str], folds: int) -> dict[str, int]:
    """Each capture's fold, so that all hold about as many scenes."""
    sizes, fold_of = [0] * folds, {}
    for capture in sorted(dict.fromkeys(captures), key=captures.count, reverse=True):
        fold_of[capture] = sizes.index(min(sizes))
        sizes[fold_of[capture]] += captures.count(capture)
    return fold_of


def _save(file: Path, arrays: Arrays) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(file, **arrays)


if __name__ == "__main__":
    try:
        with serial_blas():
            tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
