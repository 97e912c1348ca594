"""Time the viewer's answers for a result: on the server, in bytes, and from a click to changed pixels."""

import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import tyro
from viser.transforms import SO3

from intrinsic_gs_ns import InputError, load_result
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import Camera
from intrinsic_gs_ns.viewer import running
from intrinsic_gs_ns.viewer.panel import Panel

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

# Software WebGL takes many seconds to draw a large scene, and counting bytes needs no picture.
_STOP_DRAWING = """() => {
  window.drawSplats = WebGL2RenderingContext.prototype.drawElementsInstanced;
  WebGL2RenderingContext.prototype.drawElementsInstanced = () => {};
}"""
# Reads the canvas after each frame's drawing, since a screenshot would itself take several frames.
_CLICK_TO_PIXELS = """async (box) => {
  const canvas = document.querySelector("canvas[data-engine]");
  const copy = new OffscreenCanvas(64, 64).getContext("2d", { willReadFrequently: true });
  const read = async () => {
    await new Promise(requestAnimationFrame);
    copy.clearRect(0, 0, 64, 64);
    copy.drawImage(canvas, 0, 0, 64, 64);
    return copy.getImageData(0, 0, 64, 64).data;
  };
  WebGL2RenderingContext.prototype.drawElementsInstanced = window.drawSplats;
  const differ = (a, b) => a.filter((value, index) => Math.abs(value - b[index]) > 24).length > 20;
  let before = await read();
  while (new Set(before).size < 32) before = await read();
  const start = performance.now();
  box.click();
  for (let frames = 1; frames < 600; frames++) {
    if (differ(before, await read())) return [performance.now() - start, frames];
  }
  throw new Error("the picture never changed");
}"""


def largest_in_view(panel: Panel, client: Any) -> int:
    result, camera = panel.session.result, panel.display.placement.camera_of(client).within(100)
    return (
        int(np.bincount(open_frame(result.scene.at(), camera).label_map(result.labels).ravel())[1:].argmax())
        + 1
    )


def time_server(panel: Panel, repeats: int) -> None:
    """From an action's arrival until its answer is queued. No page is open to compete for cores."""
    view, placement = panel.start_view, panel.display.placement
    pose = Camera.looking_at(view.position, view.target, view.up, fov=60, width=1, height=1).world_to_camera
    wxyz = SO3.from_matrix(placement.rotation @ pose[:3, :3].T).wxyz
    camera = SimpleNamespace(wxyz=wxyz, position=placement.to_world(view.position), fov=view.fov, aspect=1.0)
    client, session = SimpleNamespace(camera=camera), panel.session
    label, start = largest_in_view(panel, client), session.result.granularity

    def click(tool: str, turn: int) -> None:
        panel.on_page_action({"kind": "click", "tool": tool, "x": 0.3 + 0.4 * (turn % 2), "y": 0.6}, client)

    actions: dict[str, Callable[[int], None]] = {
        "toggle": lambda _: panel.on_page_action({"kind": "toggle", "label": label}, client),
        "click": lambda turn: click("Select", turn),
        "parent or part": lambda turn: panel.press(("Parent", "Part")[turn % 2], client),
        "slider step": lambda turn: panel.act(lambda: session.set_granularity(start - (turn + 1) % 2)),
        "slider to the finest": lambda turn: panel.act(lambda: session.set_granularity(-4 + (turn + 1) % 2)),
    }
    print("| Action | Median ms | Slowest ms | CPU ms |\n|---|---:|---:|---:|")
    for name, action in actions.items():
        times = []
        for turn in range(2 * repeats + 2):
            wall, cpu = time.perf_counter(), time.process_time()
            action(turn)
            times.append([time.perf_counter() - wall, time.process_time() - cpu])
        walls, cpus = 1000 * np.transpose(times[2:])  # the first turns load kernels
        print(f"| {name} | {np.median(walls):.0f} | {walls.max():.0f} | {np.median(cpus):.0f} |", flush=True)
    panel.act(lambda: session.set_granularity(start))
    panel.press("Clear", client)


def time_page(panel: Panel) -> None:
    from viewer_page import open_page

    with open_page(panel.server.get_port(), 800, 300, patience=1200) as page:
        page.page.evaluate(_STOP_DRAWING)
        page.until(page.row_count)
        page.page.wait_for_timeout(3000)  # the camera glides to its first view
        print(f"\n| Action | Bytes received |\n|---|---:|\n| opening | {page.received:,} |", flush=True)
        (client,) = panel.server.get_clients().values()
        label, start = largest_in_view(panel, client), panel.session.result.granularity
        actions = {
            "hide": lambda: page.toggle(label),
            "show": lambda: page.toggle(label),
            "click": lambda: page.point(0.5, 0.6),
            "slider step": lambda: page.type("Granularity", start - 1),
        }

        def told() -> list[str]:
            """These end every answer."""
            return [
                page.field(f"intrinsic:{name}").locator("input").input_value()
                for name in ("segments", "state")
            ]

        for name, action in actions.items():
            received, before = page.received, told()
            action()
            page.until(lambda before=before: told() != before)
            print(f"| {name} | {page.received - received:,} |", flush=True)
        page.type("Granularity", start)
        page.until(lambda: told()[0] == before[0])
        milliseconds, frames = page.row(label).locator("input").evaluate(_CLICK_TO_PIXELS)
        print(
            f"\nA toggle changed the pixels after {frames} frames, {milliseconds:.0f} ms in software WebGL."
        )


def main(result: Path, /, repeats: int = 5, browser: bool = True) -> None:
    """Measure the viewer. The result folder is not changed.

    Args:
        result: A result folder.
        repeats: Each action and its reverse are timed this often.
        browser: Also open headless Chromium, which takes seconds a frame for a large scene.
    """
    with running(load_result(result), port=0) as panel:
        print(f"{panel.session.result}, viser {version('viser')}\n")
        time_server(panel, repeats)
        if browser:
            time_page(panel)


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
