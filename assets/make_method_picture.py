"""Draw `method.png`: the demo scene at each stage of the default method."""

from pathlib import Path

import cv2
import numpy as np

from intrinsic_gs_ns import DEMO, segment
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.images import to_bytes, write_png
from intrinsic_gs_ns.result.palette import palette

LEVELS = {"Patches (-4)": -4, "Parts (-1)": -1, "Objects (0)": 0}


def titled(image: np.ndarray, title: str) -> np.ndarray:
    image = np.pad(image, [(30, 3), (3, 3), (0, 0)], constant_values=255)
    return cv2.putText(image, title, (4, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA)


def main() -> None:
    result = segment(DEMO)
    camera = min(result.scene.cameras, key=lambda camera: abs(camera.time - 0.5))
    frame = open_frame(result.scene.at(), camera)
    colour = frame.colour()
    panels = [titled(to_bytes(colour), "Scene")]
    for title, granularity in LEVELS.items():
        labels = result.at(granularity).labels
        tints = frame.blend(palette(labels.max())[labels] / 255)[..., :3]
        panels.append(titled(to_bytes(0.7 * tints + 0.3 * colour), title))
    write_png(Path(__file__).with_name("method.png"), np.hstack(panels))


if __name__ == "__main__":
    main()
