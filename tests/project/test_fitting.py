"""The generator and the fitting command, on a miniature furniture library."""

import json
import zipfile

import numpy as np
import pytest
import trimesh
from toy_scenes import UP, table_top

from fitting.__main__ import main
from fitting.capture import generate
from fitting.corpus import deal
from fitting.furniture import sample_libraries
from fitting.truth import BACKGROUND, IGNORED, OBJECT, UNKNOWN, Labelled
from intrinsic_gs_ns.formats.ply import write_ply
from intrinsic_gs_ns.methods import up
from intrinsic_gs_ns.methods.default.scorer import load_weights

MODELS = {"Cup": 15, "Chair": 80, "Table": 120, "Pendant plant": 60, "Pine tree": 300}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("furniture"), []
    with zipfile.ZipFile(folder / "few.sh3f", "w") as archive:
        for number, (name, size) in enumerate([*MODELS.items(), ("Wall switch", 8)], 1):
            archive.writestr(f"few/{number}/model.obj", trimesh.creation.box().export(file_type="obj"))
            category = "Exterior Vehicles" if size > 200 else "Living room"
            entry = {"name": name, "category": category, "model": f"/few/{number}/model.obj"}
            entry |= {"width": size, "depth": size / 2, "height": size * 0.8}
            lines += [f"{key}#{number}={value}" for key, value in entry.items()]
        archive.writestr("PluginFurnitureCatalog.properties", "\n".join(lines))
    return folder


def test_models_are_sampled_at_their_catalogue_size_facing_outward(library, tmp_path):
    models = sample_libraries(library, tmp_path)
    assert [model.name for model in models] == list(MODELS)
    shape = models[2].shape()
    np.testing.assert_allclose(shape.bounds, [[-0.6, -0.3, 0], [0.6, 0.3, 0.96]], atol=0.01)
    assert np.mean(((shape.points - [0, 0, 0.48]) * shape.normals).sum(axis=1) > 0) > 0.97


def test_generated_scenes_repeat_and_have_objects_above_a_ground(library, tmp_path):
    models = sample_libraries(library, tmp_path)
    first, again = generate(models, 2), generate(models, 2)
    gaussians, kinds = first.scene.gaussians, first.kinds[first.labels]
    assert np.array_equal(gaussians.means, again.scene.gaussians.means) and gaussians.usable.all()
    assert np.median(gaussians.means[kinds == OBJECT, 2]) > np.quantile(
        gaussians.means[kinds == BACKGROUND, 2], 0.2
    )


def test_scenes_of_one_capture_share_a_fold():
    assert deal(["flat", "a", "flat", "b", "flat", "c"], 2) == [0, 1, 0, 1, 0, 1]


def test_an_object_scores_its_best_segment_by_weight_without_ignored_rows():
    labelled = Labelled(
        "", "", None, np.array([1, 1, 0, 2]), np.array([UNKNOWN, OBJECT, IGNORED]), np.array([3.0, 1, 1, 9])
    )
    ious, segments = labelled.best_segments(np.array([4, 2, 4, 4]))
    assert ious == pytest.approx([0.6]) and segments.tolist() == [4]


def test_the_command_learns_to_segment_a_capture_that_it_left_out(library, tmp_path, capsys):
    scene, truth = table_top()
    (folder := tmp_path / "scenes" / "toys").mkdir(parents=True)
    write_ply(folder / "scene.ply", scene, np.arange(len(truth)))
    np.savez(folder / "truth.npz", labels=truth.astype(np.uint8), weights=np.ones(len(truth)))
    (folder / "objects.json").write_text(
        json.dumps({"up": UP.tolist(), "objects": [{"id": n} for n in (1, 2, 3)]})
    )
    options = {"scenes": 5, "subjects": 1, "networks": 1, "steps": 240, "seeds": 1, "folds": 1}
    main([folder.parent], tmp_path / "cache", library, **options, output=tmp_path)
    assert load_weights(tmp_path / "default/weights.npz")[0].keys() == load_weights()[0].keys()
    assert up.load_weights(tmp_path / "up/weights.npz").keys() == up.load_weights().keys()
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("| toys"))
    assert float(row.split("|")[2]) > 0.4
