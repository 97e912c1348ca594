"""Measure `find` on captures with a true label for each Gaussian, using the product's own segments.

A segment is such a thing if most of its weight lies in true objects of that kind. Segments that the labels
ignore are passed over. So are unlabelled ones, but only for things that a scene is known to hold more of than
were labelled; the figures in brackets count those as wrong too.
"""

import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tyro

from fitting.truth import IGNORED, Labelled, read_labelled, scene_folders
from intrinsic_gs_ns import Result, find, load_result, segment

# A noun is asked where a true name fits its pattern. What follows the slash is a right answer as well.
NOUNS = {
    "sofa": "sofa",
    "chair": "chair",
    "armchair": "armchair/wing chair",
    "table": r"\btable$/nightstand",
    "coffee table": "coffee table",
    "stool": r"\bstool/footstool|pouf",
    "footstool": r"footstool/pouf|\bstool",
    "bed": r"\bbed$",
    "bench": "bench",
    "nightstand": "nightstand",
    "sideboard": "sideboard",
    "shelf": "shelf",
    "lamp": "lamp/chandelier",
    "floor lamp": "floor lamp",
    "chandelier": "chandelier",
    "vase": "vase/bottle|jar",
    "bottle": "bottle",
    "bowl": "bowl",
    "candle": "candle",
    "cup": "cup",
    "painting": "painting/picture|relief",
    "mirror": "mirror",
    "sculpture": "sculpture/ornament|relief",
    "caravan": "caravan",
    "car": r"\bcar\b",
    "tent": "tent/tarp",
    "tree": "tree|pine",
    "building": "building|house|school$|hall/cabin|tower|pavilion$",
    "tower": "tower",
    "football goal": "goal",
    "swan": "swan",
    "lantern": "lantern",
    "spotlight": "spotlight",
    "pole": "pole",
    "bag": "bag",
    "bin": r"\bbin\b",
    "box": "^(?!pencil sticking).*box/cube",
    "headset": "headset",
    "display case": "case",
    "suit": "suit",
    "coat": "coat",
    "bonsai": "bonsai",
    "boulder": "boulder",
    "pen": r"\bpen\b",
    "pencil": "^pencil (?!box)/clutch",
    "eraser": "eraser",
}
PARTLY_LABELLED = {
    "campsite": ("tree",),
    "fountain": ("tree",),
    "model_town": ("tree",),
    "town_block": ("tree", "car", "building"),
    "whole_flat": tuple(NOUNS),
}
ABSENT = (
    "guitar",
    "dog",
    "banana",
    "piano",
    "teddy bear",
    "laptop",
    "pizza",
    "skateboard",
    "helmet",
    "giraffe",
)
ABSENT_INDOORS = ("car", "tent", "bicycle", "boat", "traffic cone")
ABSENT_ELSEWHERE = ("sofa", "bed", "chandelier", "toilet", "television")


@dataclass
class Tally:
    """For first hits and F1: the figure that passes over known unlabelled things, and the strict one."""

    first_hits: list[tuple[bool, bool]] = field(default_factory=list)
    f1s: list[tuple[float, float]] = field(default_factory=list)
    silences: list[bool] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            *(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def row(self, name: str) -> str:
        first = "{:.0%} ({:.0%})".format(*np.mean(self.first_hits, axis=0))
        f1 = "{:.2f} ({:.2f})".format(*np.mean(self.f1s, axis=0)) if self.f1s else "-"
        cells = [name, len(self.first_hits), first, len(self.f1s), f1, f"{np.mean(self.silences):.0%}"]
        return f"| {' | '.join(map(str, cells))} |"


def judge(labelled: Labelled, segments: np.ndarray, ask: Callable[[str], list[int]]) -> Tally:
    shared, tally = labelled.overlaps(segments), Tally()
    sizes, ignored = shared.sum(axis=0), shared[labelled.kinds == IGNORED].sum(axis=0)
    is_ignored = ignored > sizes / 2
    is_unlabelled = shared[0] >= sizes / 2
    names = {id: name.rpartition(": ")[2] for id, name in labelled.names.items()}
    for noun, pattern in NOUNS.items():
        wanted, fitting = (
            [id for id, name in names.items() if re.search(part, name)]
            for part in (pattern.partition("/")[0], pattern.replace("/", "|"))
        )
        if not wanted:
            continue
        is_such = shared[fitting].sum(axis=0) > (sizes - ignored) / 2
        strict = [id for id in ask(noun) if is_such[id] or not is_ignored[id]]
        is_partial = noun in PARTLY_LABELLED.get(labelled.name, ())
        hits = [id for id in strict if not (is_partial and is_unlabelled[id])], strict
        tally.first_hits.append(tuple(bool(ids and is_such[ids[0]]) for ids in hits))
        if not tally.first_hits[-1][0]:
            main = shared[:, hits[0][0]].argmax() if hits[0] else None
            tally.faults.append(f"{noun}: {'nothing' if main is None else names.get(main, 'unlabelled')}")
        if len(wanted) > 1:
            recall = np.mean(shared[wanted][:, strict].sum(axis=1) > shared[wanted].sum(axis=1) / 2)
            precisions = [is_such[ids].mean() if ids else 0 for ids in hits]
            tally.f1s.append(tuple(2 * p * recall / max(p + recall, 1e-9) for p in precisions))
    for noun in ABSENT + (ABSENT_INDOORS if labelled.setting in ("indoor", "building") else ABSENT_ELSEWHERE):
        tally.silences.append(not ask(noun))
        tally.faults += [] if tally.silences[-1] else [f"{noun}: found"]
    return tally


def time_queries(result: Result) -> str:
    """The first query embeds every object, unless they are stored. The first of all loads the model too."""
    jobs = {"first query": lambda: find(result, "chair"), "a later one": lambda: find(result, "table")}
    if result.folder:
        jobs["opening the result again and asking"] = lambda: find(load_result(result.folder), "lamp")
    times = []
    for name, job in jobs.items():
        wall, cpu = time.perf_counter(), time.process_time()
        job()
        times.append(f"{name} {time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} CPU)")
    return f"{len(result.objects)} segments: {', '.join(times)}"


def main(folder: Path, /, scenes: tuple[str, ...] = (), results: Path | None = None) -> None:
    """Ask each scene for its own things and for absent ones.

    Args:
        folder: Holds one folder a scene, with scene.sog, truth.npz and objects.json.
        scenes: Only these, by name.
        results: Holds a result folder for each scene, where the embeddings stay. Else scenes are segmented.
    """
    print("| Scene | Nouns | First hit right | Repeated | F1 | Absent: no match |\n|---" + "|---:" * 5 + "|")
    total = Tally()
    for name in scenes or [path.name for path in scene_folders(folder)]:
        result = load_result(results / name) if results else segment(folder / name / "scene.sog")
        print(f"{name}, {time_queries(result)}", file=sys.stderr)
        tally = judge(
            read_labelled(folder / name),
            result.labels,
            lambda noun, result=result: [match.id for match in find(result, noun)],
        )
        print(tally.row(name), flush=True)
        print("  wrong:", "; ".join(tally.faults), file=sys.stderr)
        total += tally
    print(total.row("**all**"))


if __name__ == "__main__":
    tyro.cli(main)
