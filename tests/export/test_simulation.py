"""Meshes and MuJoCo scenes, in trimesh and in MuJoCo itself."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from furnished_room import IDS, PIECES, room_result
from small_results import gaussians

from intrinsic_gs_ns import InputError, export_objects, read_scene
from intrinsic_gs_ns.export.solid import opacity_grid

SHELL = ["x-", "x+", "y-", "y+", "z+"]
MORE = {
    "picture": (0, (0.1, 0.1, 0.9), 0.03, [((-0.4, 2.45, 1.3), (0.4, 2.5, 1.8), ["y-"])]),
    "counter": (1, (0.7, 0.7, 0.7), 0.03, [((-3, -2.5, 0), (-2, -1.5, 0.9), SHELL)]),
    "jar": (0, (0.1, 0.9, 0.9), 0.015, [((-2.6, -2.1, 0.9), (-2.4, -1.9, 1.1), SHELL)]),
    "stool with one leg": (
        *(0, (0.9, 0.1, 0.9), 0.03),
        [((1, -2, 0.45), (1.4, -1.6, 0.5), SHELL), ((1, -2, 0), (1.06, -1.94, 0.45), SHELL[:4])],
    ),
}


@pytest.fixture(scope="module")
def room():
    result = room_result(PIECES | MORE)
    for leaf, name in enumerate(PIECES | MORE):
        label = int(result.labels[np.argmax(result.grouping.leaf_of_row == leaf)])
        result = result.rename([label], name) if result.object(label).kind == "object" else result
    return result


@pytest.fixture(scope="module")
def scene(room, tmp_path_factory):
    return export_objects(room, tmp_path_factory.mktemp("mjcf"), format="mjcf")[0]


def stem(room, name):
    return f"{room.find([name])[0]:03d}-{name.replace(' ', '-')}"


def simulated(model, seconds, velocities=()):
    data = mujoco.MjData(model)
    for joint, velocity in velocities:
        data.joint(joint).qvel[:3] = velocity
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    assert not any(warning.number for warning in data.warning)
    return data


def test_every_object_is_a_free_body_that_stays_in_its_place(room, scene):
    model = mujoco.MjModel.from_xml_path(str(scene))
    assert model.nbody - 1 == model.njnt == 7 and (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).all()
    assert [model.eq(number).name for number in range(model.neq)] == [stem(room, "picture")]
    data = simulated(model, 2)
    assert np.degrees(np.arccos(data.xmat[1:, 8].clip(max=1))).max() < 5
    heights = {"table": 0, "vase": 0.76, "jar": 0.9, "picture": 1.3, "stool with one leg": 0}
    for name, height in heights.items():
        assert data.body(stem(room, name)).xpos[2] == pytest.approx(height, abs=0.06)
    for entry in json.loads((scene.parent / "placements.json").read_text())["objects"]:
        assert np.allclose(data.body(Path(entry["file"]).stem).xpos, entry["position"], atol=0.06)
        means = read_scene(scene.parent / entry["file"]).gaussians.means
        mesh = trimesh.load(scene.parent / entry["file"].replace(".ply", ".obj"))
        assert np.allclose(mesh.bounds, [means.min(axis=0), means.max(axis=0)], atol=0.1)


@pytest.mark.parametrize(("name", "passes"), [("table", True), ("box", False)])
def test_a_ball_rolls_under_a_table_and_not_through_a_box(room, scene, name, passes):
    whole = np.array(json.loads((scene.parent / "placements.json").read_text())["scene_to_upright"])
    box = room.object(room.find([name])[0]).box
    middle, way = whole[:3, :3] @ box.base + whole[:3, 3], whole[:3, :3] @ box.axes[1]
    spec = mujoco.MjSpec.from_file(str(scene))
    ball = spec.worldbody.add_body(name="ball", pos=middle - 0.7 * way + [0, 0, 0.1])
    ball.add_freejoint(name="ball")
    ball.add_geom(size=[0.1, 0, 0], mass=0.4)
    data = simulated(spec.compile(), 1.2, [("ball", 1.5 * way)])
    assert ((data.body("ball").xpos - middle) @ way > 0.4) == passes


def test_what_stands_on_a_body_falls_without_it(room, scene):
    model = mujoco.MjModel.from_xml_path(str(scene))
    data = mujoco.MjData(model)
    data.joint(stem(room, "table")).qpos[:2] += 20
    mujoco.mj_step(model, data, 500)
    assert data.body(stem(room, "vase")).xipos[2] < 0.3


def test_meshes_are_watertight_coloured_and_in_metres(tmp_path):
    written = export_objects(
        room_result(scale=100), tmp_path, [IDS["box"], IDS["table"]], format="mesh", scale=0.01
    )
    box, table = (next(iter(trimesh.load(path).geometry.values())) for path in written)
    assert box.is_volume and table.is_volume
    assert box.volume == pytest.approx(0.5**3, rel=0.35) and table.volume < 0.3 * table.convex_hull.volume
    assert np.allclose(table.bounds[:, 1], [0, 0.76], atol=0.04)
    # Linear, as glTF has them.
    assert np.allclose(np.median(box.visual.vertex_colors[:, :3], axis=0), [201, 3, 3], atol=6)


def test_one_glb_has_the_meshes_where_the_splats_glb_has_the_objects(room, tmp_path):
    (meshes,) = export_objects(room, tmp_path / "meshes.glb", ["vase", "box"], format="mesh")
    (splats,) = export_objects(room, tmp_path / "splats.glb", ["vase", "box"], coordinates="upright")
    loaded, means = trimesh.load(meshes), read_scene(splats).gaussians.means * [-1, -1, 1]
    assert sorted(loaded.graph.nodes_geometry) == ["box", "vase"]
    assert np.allclose(loaded.bounds, [means.min(axis=0), means.max(axis=0)], atol=0.08)


def test_a_scene_too_small_to_simulate_asks_for_its_scale(room, tmp_path):
    with pytest.raises(InputError, match="give the scene's scale"):
        export_objects(room, tmp_path, format="mjcf", scale=1e-4)


def test_a_name_stays_text(room, tmp_path):
    name = '../<a b="&盆栽">'
    renamed = room.rename(["vase"], name)
    scene = export_objects(renamed, tmp_path / "mjcf", [name], format="mjcf")[0]
    assert mujoco.MjModel.from_xml_path(str(scene)).body(1).name.endswith("-a-b-盆栽")
    (path,) = export_objects(renamed, tmp_path / "mesh", [name], format="mesh")
    assert path.parent == tmp_path / "mesh" and trimesh.load(path).graph.nodes_geometry == [name]


@pytest.mark.skipif("NODE_TOOLS" not in os.environ, reason="NODE_TOOLS names no folder with gltf-validator")
def test_khronoss_validator_accepts_a_mesh(room, tmp_path):
    (path,) = export_objects(room, tmp_path / "vase.glb", ["vase"], format="mesh")
    code = """const bytes = new Uint8Array(require("fs").readFileSync(process.argv[1]));
    require("gltf-validator").validateBytes(bytes).then((report) => console.log(JSON.stringify(report)))"""
    report = json.loads(subprocess.check_output(["node", "-e", code, path], cwd=os.environ["NODE_TOOLS"]))
    assert report["info"]["totalTriangleCount"] > 100
    assert report["issues"]["numErrors"] == 0, report["issues"]


def test_the_demos_toys_stand(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "benchmarks")
    importlib.import_module("assets").main([Path("demo")])
    standing, right = map(int, re.match(r"demo (\d+) of (\d+) right", capsys.readouterr().out).groups())
    assert right >= 4 and standing >= 0.9 * right


def test_the_grid_is_a_sum_of_blurred_gaussians():
    some, step, corner = gaussians().take(np.arange(40)), 0.1, np.array([-2.5, -0.5, -0.5])
    voxels = corner + step * np.stack(np.indices((50, 10, 10)), axis=-1)
    expected = np.zeros(voxels.shape[:3])
    for mean, covariance, opacity in zip(some.means, some.covariances(), some.opacities, strict=True):
        blurred, offsets = covariance + (0.45 * step) ** 2 * np.eye(3), voxels - mean
        fade = np.sqrt((np.linalg.eigvalsh(covariance) / np.linalg.eigvalsh(blurred))[1:].prod())
        squares = np.einsum("...i,ij,...j", offsets, np.linalg.inv(blurred), offsets)
        expected += np.where(squares < 2.5**2, opacity * fade * np.exp(-squares / 2), 0)
    assert expected.max() > 0.5
    assert np.allclose(opacity_grid(some, corner, step, expected.shape), expected, atol=1e-4)


def test_without_the_extra_one_line_names_it(room, tmp_path, monkeypatch):
    for module in ("solid", "meshes", "mujoco_scene"):
        monkeypatch.delitem(sys.modules, f"intrinsic_gs_ns.export.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "vhacdx", None)
    with pytest.raises(InputError, match=r'pip install ".\[simulation\]"'):
        export_objects(room, tmp_path / "out", format="mjcf")
    assert not (tmp_path / "out").exists()
