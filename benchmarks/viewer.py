"""Time the viewer's answers for a result, and count their bytes."""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tyro

from intrinsic_gs_ns import InputError, load_result
from intrinsic_gs_ns.viewer import running
from intrinsic_gs_ns.viewer.panel import Panel
from intrinsic_gs_ns.viewer.placement import overview

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/helpers"))

# Software WebGL takes many seconds to draw a large scene, and counting bytes needs no picture.
_STOP_DRAWING = "() => { WebGL2RenderingContext.prototype.drawElementsInstanced = () => {}; }"


def time_server(panel: Panel, repeats: int) -> None:
    """From an action's arrival until its acknowledgement is queued. No browser competes for cores."""
    from scripted_page import ScriptedPage

    page = ScriptedPage(panel)
    view = page.view(overview(panel.session))
    actions: dict[str, Callable[[int], object]] = {
        "Toggle": lambda _: page.do("toggle", key=page.state["entries"][0][0]),
        "Click": lambda turn: page.do("click", tool="Select", x=(0.5 + 0.618 * turn) % 1, y=0.55, view=view),
        "Parent or Part": lambda turn: page.do(("parent", "part")[turn % 2]),
        "Rename": lambda turn: page.do("rename", name=f"name {turn}"),
        "Undo": lambda _: page.do("undo"),
        "A granularity step near 0": lambda turn: page.do("granularity", value=-0.25 * (turn + 1)),
        "A step between -3 and -4": lambda turn: page.do("granularity", value=-4 + turn % 2),
    }
    print("| Action | Median ms | Slowest ms | CPU ms | Most bytes |\n|---|---:|---:|---:|---:|")
    for name, action in actions.items():
        runs = []
        for turn in range(2 * repeats + 2):
            wall, cpu, received = time.perf_counter(), time.process_time(), page.received
            action(turn)
            runs.append([time.perf_counter() - wall, time.process_time() - cpu, page.received - received])
        walls, cpus, sizes = np.transpose(runs[2:])  # the first turns load kernels
        figures = 1000 * np.median(walls), 1000 * walls.max(), 1000 * np.median(cpus), sizes.max()
        print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in figures)} |", flush=True)
    page.do("granularity", value=0)
    del panel.server.get_clients


def count_bytes(panel: Panel) -> None:
    from viewer_page import open_page

    with open_page(panel.server.get_port(), 800, 740, patience=1200) as page:
        page.page.evaluate(_STOP_DRAWING)
        actions = {
            "Opening": lambda: page.until(page.row_count),
            "A granularity step from 0 to -1, with its thumbnails": lambda: page.type("granularity", -1),
        }
        print("\n| In Chromium | Bytes received |\n|---|---:|")
        received = 0
        for name, action in actions.items():
            action()
            page.settle()
            page.until(lambda: page.page.locator(".igs-thumbnail[style*=data]").count() > 5)
            page.page.wait_for_timeout(3000)
            print(f"| {name} | {page.received - received:,} |", flush=True)
            received = page.received


def main(result: Path, /, repeats: int = 5, browser: bool = True) -> None:
    """Measure the viewer, on a copy of the result folder.

    Args:
        result: A result folder.
        repeats: Each action and its reverse are timed this often.
        browser: Also open headless Chromium, and count what it receives.
    """
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(result, Path(folder, "result"))
        with running(load_result(copy), port=0) as panel:
            print(f"{panel.session.result}, viser {version('viser')}\n")
            time_server(panel, repeats)
            if browser:
                count_bytes(panel)


if __name__ == "__main__":
    try:
        tyro.cli(main)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
