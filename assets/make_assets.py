"""Remake viewer.png and demo.gif from the demo scene. Needs chromium and the dev extra."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from intrinsic_gs_ns import DEMO, Result, evaluate, segment
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.images import overlay, to_bytes
from intrinsic_gs_ns.scene import Camera
from intrinsic_gs_ns.viewer import running

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

FRAMES = 24
WIDTH = 280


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

    def lateness(camera: Camera) -> float:
        return abs(camera.time - 0.5)

    view = min(result.scene.cameras, key=lateness)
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


if __name__ == "__main__":
    demo = segment(DEMO)
    animation(demo)
    screenshot(demo)
