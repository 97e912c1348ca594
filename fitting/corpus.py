"""The generated and labelled scenes that a fit learns from, and the cache of what is slow to find in them."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .capture import generate
from .furniture import Model
from .truth import Labelled


@dataclass(frozen=True)
class Corpus:
    cache: Path
    furniture: list[Model]
    scenes: int
    subjects: int
    """Generated scenes are numbered from 0. These come after `scenes`, and hold one thing each."""
    paths: list[Path]
    """Of the labelled scenes."""
    folds: list[int]
    """Of each of them."""

    @property
    def seeds(self) -> range:
        return range(self.scenes + self.subjects)

    @property
    def left_out(self) -> list[int | None]:
        """What each fit goes without: nothing, and then each fold."""
        return [None, *range(max(self.folds) + 1)]

    def generate(self, seed: int) -> Labelled:
        return generate(self.furniture, seed, lone=seed >= self.scenes)

    def without[Item](self, fold: int | None, by_scene: list[Item]) -> list[Item]:
        return [item for item, own in zip(by_scene, self.folds, strict=True) if own != fold]


def cached[Value](cache: Path, name: str, make: Callable[[], Value]) -> Value:
    file = cache / f"{name}.pickle"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        file.with_suffix(".part").write_bytes(pickle.dumps(make()))
        file.with_suffix(".part").replace(file)
    return pickle.loads(file.read_bytes())


def cache_name(scene: Path) -> str:
    return f"{scene.parent.name}-{scene.name}"


def deal(captures: list[str], folds: int) -> list[int]:
    """The fold of each scene, from its capture, so that all folds hold about as many scenes."""
    sizes, fold_of = [0] * folds, {}
    for capture in sorted(dict.fromkeys(captures), key=captures.count, reverse=True):
        fold_of[capture] = sizes.index(min(sizes))
        sizes[fold_of[capture]] += captures.count(capture)
    return [fold_of[capture] for capture in captures]
