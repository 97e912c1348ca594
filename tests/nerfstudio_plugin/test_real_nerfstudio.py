"""ns-train, the command and the panel, against real nerfstudio. `.ci/nerfstudio` builds its environment."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("nerfstudio", reason="needs nerfstudio: run .ci/nerfstudio")
from balls_dataset import write_dataset
from viewer_page import ask, changed_share, open_page
from viewer_scenes import ball_on_a_floor

from intrinsic_gs_ns import evaluate, export_objects, load_result, read_scene
from intrinsic_gs_ns.editing import Session
from intrinsic_gs_ns.export.fill import fill_holes
from intrinsic_gs_ns.nerfstudio_plugin.viewer import running
from intrinsic_gs_ns.scene import Camera
from intrinsic_gs_ns.viewer.look import Look
from intrinsic_gs_ns.viewer.network import LOOPBACK, free_port

NERFSTUDIO = [sys.executable, str(Path(__file__).with_name("cpu_nerfstudio.py"))]
COMMAND = Path(sys.executable).with_name("ns-segment-intrinsic")
TRAINING = """--data data --timestamp run --machine.device-type cpu --steps-per-eval-image 0
    --steps-per-eval-all-images 0 --logging.local-writer.max-log-size 0 --pipeline.model.num-downscales 0
    --pipeline.model.warmup-length 150 --pipeline.model.stop-split-at 350
    --pipeline.model.stop-screen-size-at 0
    --pipeline.model.sh-degree-interval 100 --pipeline.model.background-color black"""
CONFIG = "outputs/data/splatfacto/run/config.yml"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nerfstudio")
    write_dataset(folder / "data")
    return folder


@pytest.fixture(scope="module")
def result(work):
    options = ["--vis", "tensorboard", "--max-num-iterations", "500", *TRAINING.split()]
    subprocess.run([*NERFSTUDIO, "train", "splatfacto", *options], cwd=work, check=True)
    subprocess.run([COMMAND, "--load-config", CONFIG, "--output-dir", "result"], cwd=work, check=True)
    return load_result(work / "result")


@contextmanager
def listening(work, port, *arguments):
    """A nerfstudio command, once its viewer answers."""
    process = subprocess.Popen([*NERFSTUDIO, *arguments], cwd=work)
    try:
        for _ in range(600):
            assert process.poll() is None
            with suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
                break
            time.sleep(0.5)
        yield
    finally:
        process.kill()
        process.wait()


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_finds_the_balls_and_the_floor(work, result):
    scores = evaluate(result, work / "data/object_ids").objects
    assert len(scores) == 4 and min(score.iou for score in scores) > 0.7


def test_our_cpu_picture_is_the_one_that_splatfacto_draws(result, monkeypatch):
    import torch
    from cpu_nerfstudio import rasterization, splatfacto

    from intrinsic_gs_ns.nerfstudio_plugin.cameras import to_nerfstudio
    from intrinsic_gs_ns.nerfstudio_plugin.painted import PaintedModel

    session, model = Session(result), PaintedModel(result.scene)
    camera = to_nerfstudio(result.scene.cameras[:1])
    whole = model.get_outputs_for_camera(camera)["rgb"].numpy()
    session.toggle(1)
    model.paint(Look(result, session.shown, session.rows_of(2), 0.0))
    ours = model.get_outputs_for_camera(camera)
    # This is the path that a GPU takes.
    monkeypatch.setattr(splatfacto, "rasterization", rasterization)
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor: tensor)
    monkeypatch.setattr(PaintedModel, "get_outputs", splatfacto.SplatfactoModel.get_outputs)
    theirs = model.get_outputs_for_camera(camera)
    assert ours.keys() == theirs.keys() and np.abs(ours["rgb"].numpy() - whole).max() > 0.3
    for name in ("rgb", "objects", "accumulation"):
        assert (ours[name] - theirs[name]).abs().mean() < 0.002


def test_a_fill_closes_the_hole_in_nerfstudios_picture():
    from intrinsic_gs_ns.nerfstudio_plugin.cameras import to_nerfstudio
    from intrinsic_gs_ns.nerfstudio_plugin.painted import PaintedModel

    result = ball_on_a_floor()
    model, ball = PaintedModel(result.scene), result.labels == 1
    above = Camera.looking_at(np.array([0, -0.1, 3]), np.zeros(3), np.eye(3)[2], fov=30, width=33, height=33)
    covers = []
    for fill in (None, fill_holes(result, ball)):
        model.paint(Look(result, ~ball, np.zeros_like(ball), 0.5, fill=fill))
        covers.append(float(model.get_outputs_for_camera(to_nerfstudio([above]))["accumulation"][16, 16]))
    assert covers[0] < 0.1 and covers[1] > 0.8


def test_the_panel_changes_what_nerfstudio_draws_and_leaves_the_run_alone(work, result):
    run = files_under(work / "outputs")
    with running(result, port=0) as panel, open_page(panel.server.get_port(), 800, 400) as page:
        assert panel.server.get_host() == LOOPBACK
        page.until(page.row_count)
        scene = page.settled_pixels()
        page.point(0.5, 0.5)
        page.until(lambda: "Gaussians" in page.status())
        page.press("Solo")
        page.until(lambda: changed_share(scene, page.pixels()) > 0.05)
        page.press("All")
        page.page.keyboard.press("Escape")
        page.until(lambda: changed_share(scene, page.pixels()) < 0.005)
        page.toggle(1)
        page.until(lambda: changed_share(scene, page.pixels()) > 0.005)
        page.toggle(1)
        page.click(page.page.locator("xpath=//label[.='Output type']/ancestor::*[.//input][1]//input").first)
        page.click(page.page.get_by_role("option", name="objects", exact=True))
        page.until(lambda: changed_share(scene, page.pixels()) > 0.1)
        assert page.errors == [] and page.foreign_requests == []
    assert files_under(work / "outputs") == run


def test_ns_export_opens_a_run_of_chosen_objects(work, result):
    written = export_objects(result, work / "chosen", [1], format="nerfstudio")
    (config,) = [path for path in written if path.name == "config.yml"]
    options = ["--load-config", config, "--output-dir", work / "exported"]
    subprocess.run([*NERFSTUDIO, "exporter", "gaussian-splat", *options], check=True)
    chosen = (result.labels == 1) & ~result.haze([1]) & (result.scene.gaussians.opacities >= 1 / 255)
    assert np.array_equal(
        read_scene(work / "exported/splat.ply").gaussians.means, result.scene.gaussians.means[chosen]
    )


def test_segment_now_pauses_a_new_run_and_gives_way_when_it_resumes(work):
    port = free_port(LOOPBACK, 0)
    options = ["--viewer.websocket-port-default", str(port), "--steps-per-save", "10", *TRAINING.split()]
    run = work / "outputs/data/splatfacto-intrinsic/run"
    with listening(work, port, "train", "splatfacto-intrinsic", *options), open_page(port, 800, 400) as page:
        page.until(lambda: list(run.glob("nerfstudio_models/*")))
        for count in (1, 2):
            page.press("Segment now")
            page.until(page.row_count)
            assert len(list(run.glob("objects/step-*/labels.npy"))) == count
            before = page.settled_pixels()
            page.press("None")
            page.until(lambda before=before: changed_share(before, page.pixels()) > 0.005)
            page.press("Resume Training")
            page.until(lambda: not page.row_count())
        page.press("Pause Training")
        page.page.wait_for_timeout(2000)
        assert page.errors == [] and page.foreign_requests == []
    assert re.search(rf"websocket_host: {LOOPBACK}\n", (run / "config.yml").read_text())
    summary = min(run.glob("objects/step-*/objects.json"))
    assert len(load_result(summary.parent).objects) == len(json.loads(summary.read_text())["objects"])
    assert len(read_scene(run / "config.yml").cameras) == 24

    options = [
        "--viewer.websocket-host",
        LOOPBACK,
        "--viewer.websocket-port",
        str(port := free_port(LOOPBACK, 0)),
    ]
    viewing = listening(work, port, "viewer.run_viewer", "--load-config", run / "config.yml", *options)
    with viewing, open_page(port, 800, 400) as page:
        page.press("Segment now")
        page.until(page.row_count)
        assert ask(port, Origin="http://other.invalid").status == 403


@pytest.mark.parametrize(
    "first", ["intrinsic_gs_ns.nerfstudio_plugin.method", "nerfstudio.configs.method_configs"]
)
def test_registering_works_in_either_order_and_loads_little(first):
    script = f"""
import sys, {first}
from intrinsic_gs_ns.nerfstudio_plugin.method import splatfacto_intrinsic
from nerfstudio.configs.method_configs import all_methods
assert all_methods["splatfacto-intrinsic"].pipeline.model._target.__name__ == "IntrinsicModel"
assert all_methods["splatfacto"].pipeline.model._target.__name__ == "SplatfactoModel"
assert "numba" not in sys.modules and "intrinsic_gs_ns.viewer" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
