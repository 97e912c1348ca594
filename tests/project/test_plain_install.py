"""The install with no extra is small, and does everything that needs no tensor and no GPU.

`PLAIN_VENV` names an environment made by `pip install .`, as `.ci/run` makes one.
"""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from small_results import gaussians
from splat_files import splatfacto_tensors, write_splatfacto

pytestmark = pytest.mark.skipif("PLAIN_VENV" not in os.environ, reason="PLAIN_VENV names no plain install")
MOST_BYTES = 0.75e9


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plain")


@pytest.fixture(scope="module")
def run(folder):
    def run(line, program="ns-segment-intrinsic"):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        words = [Path(os.environ["PLAIN_VENV"], "bin", program), *shlex.split(line)]
        done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
        return done.returncode, (done.stderr or done.stdout).splitlines()[-1]

    status, message = run("demo")
    assert status == 0, message
    return run


def test_it_is_small_and_has_no_torch(run):
    paths = Path(os.environ["PLAIN_VENV"]).rglob("*")
    added = [path for path in paths if not {"pip", "setuptools"} & set(path.parts)]
    assert sum(path.lstat().st_size for path in added) < MOST_BYTES
    assert run("-c 'import torch'", "python") == (1, "ModuleNotFoundError: No module named 'torch'")


@pytest.mark.parametrize(
    "line",
    [
        "export demo-objects --only moving --frames 2 --format sog --output frames",
        "export demo-objects --objects 1 --invert --fill --output without.glb",
        "render demo-objects --time 0.25 --orbit 2 --size 64 --outputs coco depth",
        "edit demo-objects --objects 1 --name first",
        "evaluate demo-objects",
    ],
)
def test_subcommands(run, line):
    status, message = run(line)
    assert status == 0, message


def test_the_viewer_serves_its_page(run):
    code = """import urllib.request
from intrinsic_gs_ns import load_result
from intrinsic_gs_ns.viewer import running
with running(load_result("demo-objects")) as panel:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(f"http://127.0.0.1:{panel.server.get_port()}").status == 200"""
    status, message = run(f"-c {shlex.quote(code)}", "python")
    assert status == 0, message


def test_a_nerfstudio_run_is_read_but_not_written(run, folder):
    config = write_splatfacto(folder / "outputs/toy/splatfacto/now", splatfacto_tensors(gaussians()))
    status, message = run(f"--load-config {shlex.quote(str(config))}")
    assert status == 0, message
    status, message = run("export toy-objects --format nerfstudio")
    assert status == 1 and 'pip install ".[gsplat]"' in message


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("render demo-objects --device cuda", "gsplat"),
        ("export demo-objects --format mjcf", "simulation"),
        ("find demo-objects ball", "models"),
        ("export demo-objects --match ball", "models"),
        ("demo --preset paper --solver leidenalg", "leidenalg"),
    ],
)
def test_what_needs_an_extra_says_so(run, line, extra):
    status, message = run(line)
    assert status == 1 and message.startswith("ns-segment-intrinsic: error:")
    assert f'pip install ".[{extra}]"' in message
