"""Count the clicks that a simulated user needs to select each object of a folder of scenes.

The user sees the test views and never looks ahead. The first click is in the middle of the object. Each later
one is in the middle of the thickest wrong patch: with Shift where the object is missing, with Alt where there
is too much. Clicks go through the viewer's own code, and every one counts, even if it does harm.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tyro

from intrinsic_gs_ns import InputError, Result, read_scene, segment
from intrinsic_gs_ns.editing import Session
from intrinsic_gs_ns.editing.pointer import click
from intrinsic_gs_ns.evaluation import read_masks
from intrinsic_gs_ns.rendering import Frame
from intrinsic_gs_ns.rendering.sequence import open_frames

GOAL_EXACT, GOAL_PHOTOS = 0.85, 0.70
MOST_CLICKS = 10
GAVE_UP = MOST_CLICKS + 1


@dataclass(frozen=True)
class Attempt:
    scene: str
    name: str
    clicks: int
    best_iou: float


def count_clicks(
    result: Result, frames: list[Frame], truths: list[np.ndarray], goal: float
) -> tuple[int, float]:
    """The clicks until the selection's pooled IoU reaches the goal, and the best IoU seen."""
    session, best = Session(result), 0.0
    drawn = [np.zeros_like(truth) for truth in truths]
    untried = [np.ones(truth.shape, np.uint8) for truth in truths]
    for count in range(1, GAVE_UP):
        patches = [
            (*middle_of(wrong & untried[view]), view, tool)
            for view, (ours, truth) in enumerate(zip(drawn, truths, strict=True))
            for tool, wrong in (("Add", truth & ~ours), ("Remove", ours & ~truth))
        ]
        radius, x, y, view, tool = max(patches)
        frame, before = frames[view], session.selection.mask
        position = (x + 0.5) / frame.camera.width, (y + 0.5) / frame.camera.height
        click(session, frame.gaussians, frame.camera, "Select" if count == 1 else tool, *position)
        if np.array_equal(before, session.selection.mask):  # nobody clicks again where nothing happened
            cv2.circle(untried[view], (x, y), int(radius) + 1, 0, cv2.FILLED)
        drawn = [frame.label_map(session.selection.mask.astype(np.int32)) > 0 for frame in frames]
        shared, either = np.sum(
            [[(a & b).sum(), (a | b).sum()] for a, b in zip(drawn, truths, strict=True)], axis=0
        )
        if (best := max(best, shared / either)) >= goal:
            return count, best
    return GAVE_UP, best


def middle_of(mask: np.ndarray) -> tuple[float, int, int]:
    """The radius, x and y of the largest disc within a uint8 mask."""
    _, radius, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1])
    return radius, x, y


def attempt_all(name: str, result: Result, data: Path) -> list[Attempt]:
    exact = json.loads((data / "objects.json").read_bytes())["labels"].startswith("exact")
    masks = read_masks(data, result.scene)
    frames, views = list(open_frames(result.scene, masks.cameras)), [view.read() for view in masks.views]
    attempts = []
    for object_id in sorted({object_id for view in views for object_id in view}):
        truths = [
            view.get(object_id, np.zeros((camera.height, camera.width), bool))
            for view, camera in zip(views, masks.cameras, strict=True)
        ]
        outcome = count_clicks(result, frames, truths, GOAL_EXACT if exact else GOAL_PHOTOS)
        attempts.append(Attempt(name, masks.names.get(object_id, str(object_id)), *outcome))
    return attempts


def print_row(name: str, attempts: list[Attempt]) -> None:
    clicks = np.array([attempt.clicks for attempt in attempts])
    counts = " | ".join(f"{np.mean(clicks <= most):.0%}" for most in (1, 2, 6, MOST_CLICKS))
    median = f"{np.median(clicks):g}" if np.median(clicks) <= MOST_CLICKS else f"over {MOST_CLICKS}"
    print(f"| {name} | {len(clicks)} | {median} | {counts} |", flush=True)


def main(folder: Path, /, preset: str = "default", seed: int = 0, scenes: tuple[str, ...] = ()) -> None:
    """Segment every scene, and select each of its objects.

    Args:
        folder: Holds one folder a scene, as for accuracy.py.
        preset: default or paper.
        seed: The preset's seed.
        scenes: Only these, by name.
    """
    names = scenes or sorted(path.name for path in folder.iterdir() if (path / "model").is_dir())
    if not names:
        raise InputError(f"{folder} holds no scene with a model folder")
    print(f"Clicks to reach an IoU of {GOAL_EXACT} ({GOAL_PHOTOS} on real photos), pooled over test views.\n")
    print(
        "| Scene | Objects | Median | Within 1 | Within 2 | Within 6 | Within 10 |\n|---" + "|---:" * 6 + "|"
    )
    attempts = []
    for name in names:
        scene = read_scene(folder / name / "model", data=folder / name / "data")
        found = attempt_all(
            name, segment(scene, preset=preset, seed=seed, device="cpu"), folder / name / "data"
        )
        print_row(name, found)
        attempts += found
    print_row("**all**", attempts)
    for attempt in attempts:
        if attempt.clicks == GAVE_UP:
            print(
                f"gave up on {attempt.name} in {attempt.scene}, at best {attempt.best_iou:.2f}",
                file=sys.stderr,
            )


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
