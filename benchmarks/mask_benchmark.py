"""Tables 1, 2, 4 and 6 of the Intrinsic-GS paper, for someone who holds the trained scenes."""

import sys
from pathlib import Path

import numpy as np
import tyro

from intrinsic_gs_ns import InputError, PaperSettings, Scene, read_scene, segment
from intrinsic_gs_ns.evaluation import Tally, read_masks
from intrinsic_gs_ns.options import Device
from intrinsic_gs_ns.rendering import resolve_device
from intrinsic_gs_ns.rendering.sequence import open_frames

NEU3D = {"resolution": 0.018}
CONFIGURATIONS = {
    "HyperNeRF-Mask": {
        "full (table 1)": PaperSettings(),
        "no merge (table 6)": PaperSettings(merge=False),
    },
    "Neu3D-Mask": {
        "full (tables 2, 4, 6)": PaperSettings(**NEU3D),
        "no geometry (table 4)": PaperSettings(**NEU3D, geometry=False),
        "no motion (table 4)": PaperSettings(**NEU3D, motion=False),
        "no boundary (table 4)": PaperSettings(**NEU3D, boundary=False),
        "geometry only (table 4)": PaperSettings(**NEU3D, motion=False, boundary=False),
    },
}
COLUMNS = ("Pooled mIoU", "Per-frame mIoU", "mAcc", "Greedy union")


def score_scene(
    scene: Scene, masks_folder: Path, configurations: dict[str, PaperSettings], device: str
) -> np.ndarray:
    """(configurations, columns). Posing the test frames costs the most, so all configurations share it."""
    masks = read_masks(masks_folder, scene)
    tallies = [Tally(segment(scene, preset=s, device=device).labels, masks) for s in configurations.values()]
    for index, frame in enumerate(open_frames(scene, masks.cameras, device=device)):
        truth = masks.views[index].read()
        for tally in tallies:
            tally.add(index, frame, truth)
    figures = [
        [
            (a.iou, b.iou, a.accuracy, a.greedy_iou)
            for a, b in zip(t.scores(), t.scores(pool=False), strict=True)
        ]
        for t in tallies
    ]
    return np.mean(figures, axis=1)


def main(models: Path, masks: Path, /, data: Path | None = None, device: Device = "auto") -> None:
    """Score every scene of Mask-Benchmark that has a model.

    Args:
        models: Holds a model folder for each scene, under the scene's name.
        masks: The Mask-Benchmark folder, with HyperNeRF-Mask and Neu3D-Mask.
        data: Holds a dataset for each scene, under its name, if they have moved since training.
        device: Where to render and deform.
    """
    found = {
        dataset: [path for path in sorted((masks / dataset).glob("*/")) if (models / path.name).is_dir()]
        for dataset in CONFIGURATIONS
    }
    if not any(found.values()):
        raise InputError(f"no scene in {masks} has a model folder of the same name in {models}")
    for dataset, folders in found.items():
        figures = {}
        for folder in folders:
            scene = read_scene(models / folder.name, data=data and data / folder.name)
            figures[folder.name] = score_scene(scene, folder, CONFIGURATIONS[dataset], resolve_device(device))
        if figures:
            figures[f"**mean of {len(figures)}**"] = np.mean(list(figures.values()), axis=0)
            print(f"\n{dataset}: all Gaussians drawn; the best single segment by pooled IoU.\n")
            print(f"| Configuration | Scene | {' | '.join(COLUMNS)} |\n|---|---|{'---:|' * len(COLUMNS)}")
            for index, configuration in enumerate(CONFIGURATIONS[dataset]):
                for name, values in figures.items():
                    print(f"| {configuration} | {name} | {' | '.join(f'{v:.3f}' for v in values[index])} |")


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
