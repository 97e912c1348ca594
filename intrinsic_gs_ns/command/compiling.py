"""The first run on a machine, which compiles the kernels.

Numba compiles one kernel at a time. So while the command compiles the early stages, a second process runs
this module, and leaves the later stages' kernels in the cache that both share.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numba.core import event

from ..threads import thread_count


@contextmanager
def on_first_compilation(act: Callable[[], object]) -> Iterator[None]:
    """Numba reports only real compilations, not kernels that it loads from its cache."""

    class Listener(event.Listener):
        has_acted = False

        def on_start(self, _: event.Event) -> None:
            if not self.has_acted:
                self.has_acted = True
                act()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


@contextmanager
def compiling_ahead() -> Iterator[None]:
    helpers: list[subprocess.Popen] = []

    def start() -> None:
        if thread_count() > 1:
            # -P keeps the working folder off the path, since it may be a downloaded scene's.
            command = [sys.executable, "-P", "-m", __name__]
            helpers.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    try:
        with on_first_compilation(start):
            yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def compile_later_stages() -> None:
    """In the order in which segmenting needs them."""
    from ..graph import symmetric_graph
    from ..graph.leiden import leiden
    from ..rendering import open_frame
    from ..rendering.device import DRAWINGS, trial_scene

    gaussians, camera, labels = trial_scene()
    frame = open_frame(gaussians, camera)
    frame.trace()
    leiden(symmetric_graph(np.array([[1], [0]]), np.ones((2, 1))), 0.1, seed=0)
    for drawing in DRAWINGS.values():
        drawing.draw(frame, labels)


if __name__ == "__main__":
    compile_later_stages()
