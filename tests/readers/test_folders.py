"""Streamed SOG, and folders that hold more than one file."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from splat_files import assert_alike, assert_same, random_gaussians, write_ply, written

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.scene import Gaussians

TILES = {"0_1": random_gaussians(30, 0), "1_0": random_gaussians(7, 3, 1), "0_0": random_gaussians(20, 3, 2)}


def streamed(folder, **changes):
    """As older releases of splat-transform write it: with no version and no counts."""
    folder.mkdir()
    for name, gaussians in TILES.items():
        with zipfile.ZipFile(written(folder / "environment.sog", gaussians)) as archive:
            archive.extractall(folder / name)
    parts = [{"0": (2, 20), "1": (1, 7)}, {"0": (0, 12)}, {"0": (0, 18)}]
    leaves = [{"lods": {k: {"file": file, "count": count} for k, (file, count) in p.items()}} for p in parts]
    tree = {"children": [leaves[0], {"children": leaves[1:]}]}
    meta = {"lodLevels": 2, "filenames": [f"{name}/meta.json" for name in TILES], "tree": tree}
    (folder / "lod-meta.json").write_text(json.dumps(meta | changes))
    return folder


@pytest.mark.parametrize("part", ["", "flat", "flat/lod-meta.json"])
def test_a_streamed_sog_opens_at_its_finest_level(part, tmp_path):
    streamed(tmp_path / "flat")
    scene = read_scene(tmp_path / part)
    assert_alike(scene.gaussians, Gaussians.joined([TILES["0_1"], TILES["0_0"]]), 0.04)
    assert_alike(scene.gaussians.take(np.arange(30, 50)), TILES["0_0"], 0.04)
    coarse = read_scene(tmp_path / part, lod=1)
    assert_alike(coarse.gaussians, TILES["1_0"], 0.04)
    assert read_scene(coarse.source.path, **coarse.source.options).source.files == coarse.source.files


@pytest.mark.parametrize(
    ("changes", "lod", "cause"),
    [
        ({}, 2, "levels run from 0 to 1"),
        ({"version": 2}, 0, "version 2"),
        ({"filenames": ["../a/meta.json"] * 3}, 0, "outside its folder"),
        ({"filenames": ["0_9/meta.json"] * 3}, 0, r"0_9.meta\.json: cannot be read"),
        ({"filenames": ["0_0/meta.json"] * 3}, 0, "holds 20 Gaussians, and lod-meta.json expects 30"),
    ],
)
def test_faults_of_a_streamed_sog_are_named(changes, lod, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_scene(streamed(tmp_path / "flat", **changes), lod=lod)


def test_only_a_streamed_sog_has_levels(tmp_path):
    with pytest.raises(InputError, match="no level for --lod"):
        read_scene(write_ply(tmp_path / "a.ply", random_gaussians()), lod=0)


def test_a_folder_is_not_taken_for_one_file_while_it_holds_more(tmp_path):
    (streamed(tmp_path / "flat") / "lod-meta.json").unlink()
    with pytest.raises(InputError, match="it holds 4 scenes"):
        read_scene(tmp_path / "flat")
    write_ply(tmp_path / "scan/sky.ply", random_gaussians())
    (tmp_path / "scan/scene.lcc").write_text("{}")
    with pytest.raises(InputError, match="it holds 2 scenes"):
        read_scene(tmp_path / "scan")


def test_results_and_point_clouds_are_no_other_scene(tmp_path):
    write_ply(tmp_path / "scene.ply", random_gaussians())
    write_ply(tmp_path / "data/sparse_pc.ply", {"x": np.zeros(1)})
    np.savez(tmp_path / "truth.npz", labels=np.zeros(3))
    for result in (tmp_path, tmp_path / "out"):
        write_ply(result / "objects/001.ply", random_gaussians(seed=1))
        np.savez(result / "grouping.npz")
    assert_same(read_scene(tmp_path).gaussians, random_gaussians())


def test_numbered_tiles_are_no_sequence(tmp_path):
    for index in range(3):
        tile = random_gaussians(200, seed=index)
        write_ply(
            tmp_path / f"tile_{index}.ply", replace(tile, means=tile.means + np.float32([5 * index, 0, 0]))
        )
    with pytest.raises(InputError, match="3 numbered files lie in different places"):
        read_scene(tmp_path)


def test_reading_a_sog_imports_no_heavy_library(tmp_path):
    code = (
        "import sys; from intrinsic_gs_ns.readers import read_scene; read_scene(sys.argv[1]); "
        "print(sorted({'numba', 'scipy', 'cv2'} & set(sys.modules)))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code, streamed(tmp_path / "a")], text=True) == "[]\n"
    )


@pytest.mark.parametrize("name", ["v3.sog", "scene.glb", "streamed"])
def test_real_conversions_equal_their_source(name, shared):
    scene, source = (read_scene(shared / "converted" / file).gaussians for file in (name, "source.ply"))
    np.testing.assert_allclose(np.sort(scene.means, axis=0), np.sort(source.means, axis=0), atol=2e-3)
    np.testing.assert_allclose(scene.opacities.mean(), source.opacities.mean(), atol=2e-3)
    np.testing.assert_allclose(scene.covariances().sum(axis=0), source.covariances().sum(axis=0), rtol=0.05)
