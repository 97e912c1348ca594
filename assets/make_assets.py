"""Remake every picture from the demo scene. Needs chromium and the dev extra."""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from intrinsic_gs_ns import DEMO, Result, evaluate, export_objects, read_scene, segment
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.images import overlay, to_bytes, write_png
from intrinsic_gs_ns.result.palette import palette
from intrinsic_gs_ns.scene import Camera
from intrinsic_gs_ns.viewer import running

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests" / "helpers"))

FRAMES = 24
WIDTH = 280
LEVELS = {"Patches (-4)": -4, "Parts (-1.5)": -1.5, "Objects (0)": 0}


def screenshot(result: Result) -> None:
    """The viewer, with the toy engine selected and named."""
    from viewer_page import open_page

    (engine,) = [score.labels[0] for score in evaluate(result).objects if score.name == "toy_engine"]
    with running(result, port=0) as panel:
        panel.act(lambda: panel.session.select_label(engine))
        panel.act(lambda: panel.session.rename("toy engine"))
        with open_page(panel.server.get_port(), 1200, 740, patience=600) as page:
            page.until(page.row_count)
            page.settled_pixels()
            Image.fromarray(page.screenshot()).save(HERE / "viewer.png", optimize=True)


def animation(result: Result) -> None:
    """The scene, its segments, and its objects without the background, through time."""
    objects = np.flatnonzero(np.isin(result.labels, [e.id for e in result.objects if e.kind == "object"]))

    view = middle_camera(result)
    large = view.resized(2 * WIDTH, round(2 * WIDTH * view.height / view.width))
    images = []
    for time in np.linspace(0, 1, FRAMES):
        posed = result.scene.at(time)
        frame = open_frame(posed, large)
        colour, alone = frame.colour(), open_frame(posed.take(objects), large).colour((1, 1, 1))
        row = np.hstack([to_bytes(colour), overlay(colour, frame.label_map(result.labels)), to_bytes(alone)])
        images.append(Image.fromarray(row).reduce(2))
    # One palette and no dithering keep still pixels equal between frames, which is what GIF compresses.
    colours = images[FRAMES // 2].quantize(255)
    first, *rest = (image.quantize(palette=colours, dither=Image.Dither.NONE) for image in images)
    first.save(HERE / "demo.gif", save_all=True, append_images=rest, duration=110, loop=0, optimize=True)


def titled(image: np.ndarray, title: str) -> np.ndarray:
    image = np.pad(image, [(30, 3), (3, 3), (0, 0)], constant_values=255)
    return cv2.putText(image, title, (4, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA)


def middle_camera(result: Result) -> Camera:
    return min(result.scene.cameras, key=lambda camera: abs(camera.time - 0.5))


def stages(result: Result) -> None:
    """The scene at each stage of the default method."""
    frame = open_frame(result.scene.at(), middle_camera(result))
    colour = frame.colour()
    panels = [titled(to_bytes(colour), "Scene")]
    for title, granularity in LEVELS.items():
        labels = result.at(granularity).labels
        tints = frame.blend(palette(labels.max())[labels] / 255)[..., :3]
        panels.append(titled(to_bytes(0.7 * tints + 0.3 * colour), title))
    write_png(HERE / "method.png", np.hstack(panels))


def lift_and_fill(result: Result) -> None:
    """The vase as it is exported, and the scene without it."""
    (vase,) = [score.labels[0] for score in evaluate(result).objects if score.name == "vase"]
    exports = {
        "Lifted": {},
        "Removed": {"invert": True},
        "Removed, with --fill": {"invert": True, "fill": True},
    }
    place = result.object(vase).box.centre
    camera = min(result.scene.cameras, key=lambda camera: np.linalg.norm(camera.position - place))
    panels = [titled(to_bytes(open_frame(result.scene.at(), camera).colour()), "Scene")]
    for title, options in exports.items():
        with tempfile.TemporaryDirectory() as folder:
            (file,) = export_objects(result, Path(folder, "part.ply"), objects=[vase], **options)
            panels.append(
                titled(to_bytes(open_frame(read_scene(file).gaussians, camera).colour((1, 1, 1))), title)
            )
    write_png(HERE / "lift.png", np.hstack(panels))


if __name__ == "__main__":
    demo = segment(DEMO)
    animation(demo)
    stages(demo)
    lift_and_fill(demo)
    screenshot(demo)
