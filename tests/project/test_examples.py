"""The examples in README.md and docs/ work.

A page's examples run in order, in a folder that holds `scene.ply` and the demo's result `demo-objects`.
Python examples also find `splats`, `viewmats`, `Ks`, `width` and `height`. Every command line but a synopsis
must parse, and it runs unless it names an input that is not there. Every recipe runs.
No viewer is started.
"""

import itertools
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
import torch

from intrinsic_gs_ns import DEMO, export_objects, segment, to_splats
from intrinsic_gs_ns.command.parsing import SUBCOMMANDS, parse

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^ *|\$ |&& )(?:\S*/)?ns-segment-intrinsic (.*)", re.MULTILINE)
INPUT_FLAGS = ("--load-config", "--data", "--source", "--masks", "--labels", "--edge-maps")


def examples(page):
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield textwrap.dedent(text)
        elif language != "text":
            lines = [line for line in COMMAND.findall(text.replace("\\\n", " ")) if "[--" not in line]
            yield from (shlex.split(line.partition("&&")[0], comments=True) for line in lines)


def inputs(words):
    first = words[1:2] if words[0] in SUBCOMMANDS else words[:1]
    named = [word for flag, word in itertools.pairwise(words) if flag in INPUT_FLAGS]
    return [word for word in first if not word.startswith("-")] + named


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples(page))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    result = segment(DEMO, output_dir=folder / "demo-objects")
    export_objects(result, folder / "scene.ply")
    return result


def test_the_main_pages_have_examples():
    assert {"README.md", "command.md", "api.md", "recipes.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo.folder.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("intrinsic_gs_ns.viewer.serve", lambda result, **address: None)
    cameras = demo.scene.views("test")
    names = {
        "splats": to_splats(demo),
        "viewmats": torch.stack([torch.tensor(camera.world_to_camera) for camera in cameras]),
        "Ks": torch.stack([torch.tensor(camera.intrinsics) for camera in cameras]),
        "width": cameras[0].width,
        "height": cameras[0].height,
    }
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        elif "--help" in example:
            with pytest.raises(SystemExit, match="0"):
                parse(example)
        else:
            job = parse(example)
            can_run = all(Path(word).exists() for word in inputs(example)) and "--nerfstudio" not in example
            assert can_run or page.name != "recipes.md"
            if can_run:
                job.run()
