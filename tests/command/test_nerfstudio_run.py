"""The command on a run that nerfstudio itself trained and exported."""

import json
import shutil

import numpy as np
import pytest
import torch
from small_results import contents, read_ply

from intrinsic_gs_ns import evaluate, export_objects, load_result, read_scene, segment
from intrinsic_gs_ns.command import main
from intrinsic_gs_ns.files.config import read_config

RUN = "outputs/balls/splatfacto/sample"


@pytest.fixture(scope="module")
def project(shared, tmp_path_factory):
    folder = shutil.copytree(
        shared / "nerfstudio", tmp_path_factory.mktemp("moved") / "project", copy_function=shutil.copyfile
    )
    before = contents(folder)
    assert (
        main(
            ["--load-config", str(folder / RUN / "config.yml"), "--output-dir", str(folder.parent / "result")]
        )
        == 0
    )
    assert contents(folder) == before
    return folder


@pytest.fixture
def result(project):
    return load_result(project.parent / "result")


def test_finds_the_three_balls_and_the_floor(project, result):
    scores = evaluate(result, project / "data/balls/object_ids").objects
    assert len({score.labels for score in scores}) == 4
    assert min(score.iou for score in scores) > 0.7


def test_exported_rows_equal_those_of_ns_export(project, result):
    listed = json.loads((result.folder / "objects.json").read_text())["objects"]
    ours = np.concatenate([read_ply(path) for path in (result.folder / "objects").iterdir()])
    theirs = read_ply(project / "exports/splat.ply")
    assert sum(entry["size"] for entry in listed) == np.count_nonzero(result.labels)
    assert ours.dtype == theirs.dtype
    # ns-export leaves out Gaussians that are too faint to draw.
    drawn = ours[1 / (1 + np.exp(-ours["opacity"])) >= 1 / 255]
    assert sorted(row.tobytes() for row in drawn) == sorted(row.tobytes() for row in theirs)


def test_a_result_remembers_that_its_dataset_looked_wrong(shared, project, tmp_path):
    wrong = shared / "suite/demo/data"
    segment(project / "exports/splat.ply", data=wrong, preset="paper", output_dir=tmp_path)
    assert any("does not look like" in note for note in load_result(tmp_path).origin.notes)


def test_a_new_run_holds_only_the_chosen_objects(project, result, tmp_path):
    config_file, _, checkpoint = export_objects(
        result, tmp_path / "new é", [1], invert=True, format="nerfstudio"
    )
    config = read_config(config_file)
    parts = [config[key] for key in ("output_dir", "experiment_name", "method_name", "timestamp")]
    assert tmp_path.joinpath(*parts) == config_file.parent
    assert config["pipeline"]["datamanager"]["data"] == str(project / "data/balls")
    assert config["pipeline"]["model"] == read_config(project / RUN / "config.yml")["pipeline"]["model"]
    assert torch.load(checkpoint, weights_only=True)["step"] == 499
    scene = read_scene(config_file)
    assert np.array_equal(scene.gaussians.sh_rest, result.scene.gaussians.sh_rest[result.labels != 1])
    assert np.allclose(scene.cameras[3].world_to_camera, result.scene.cameras[3].world_to_camera)
