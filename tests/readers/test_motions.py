"""Each 4D reader against what the trainer's own code passed to its rasterizer."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from pretend_gpu import needs_gpu
from splat_files import (
    FIELDS,
    RECORDED,
    assert_same,
    gsplat_tensors,
    ply_columns,
    random_gaussians,
    section,
    splatfacto_tensors,
    write_checkpoint,
    write_model,
    write_ply,
    write_splatfacto,
)

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.formats import write_splat_file
from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.scene import INRIA_RULES, SH_C0

NETWORKS = ["deformable", "deformable_blender", "deformable_6dof", "trase", "trase_static", "trase_dynamic"]
NETWORKS += ["trase_semantic", "hexplane", "hexplane_all_heads", "hexplane_rotation"]
MODELS = [*NETWORKS, "spacetime_lite", "spacetime_full"]


def assert_as_recorded(scene, recorded):
    for index, time in enumerate(recorded["times"]):
        posed = scene.at(time)
        pairs = [
            (posed.means, "means3D"),
            (posed.quats_wxyz, "rotations"),
            (posed.opacities[:, None], "opacities"),
        ]
        if "shs" in recorded:
            pairs.append((np.concatenate([posed.sh_dc[:, None], posed.sh_rest], axis=1), "shs"))
        elif recorded["colors_precomp"].shape[-1] == 3:
            pairs.append((0.5 + SH_C0 * posed.sh_dc, "colors_precomp"))
        for actual, name in pairs:
            np.testing.assert_allclose(actual, recorded[name][index], rtol=2e-5, atol=2e-5, err_msg=name)
        np.testing.assert_allclose(posed.scales, np.abs(recorded["scales"][index]), rtol=2e-4, atol=2e-5)


@pytest.mark.parametrize("name", MODELS)
def test_model_moves_as_in_its_trainer(name, tmp_path):
    recorded = write_model(tmp_path, name)
    scene = read_scene(tmp_path)
    assert_as_recorded(scene, recorded)
    assert scene.rules == INRIA_RULES
    assert scene.at().sheared == name.startswith(("deformable", "trase"))
    for rows in (np.array([7, 2, 2]), np.arange(0)):
        assert_same(scene.at(0.3, rows), scene.at(0.3).take(rows), atol=1e-3)
    diffuse = replace(scene, gaussians=scene.gaussians.diffuse())
    assert_same(diffuse.at(0.3), scene.at(0.3).diffuse())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("name", NETWORKS)
def test_torch_runs_the_same_network(name, device, tmp_path):
    write_model(tmp_path, name)
    network = read_scene(tmp_path).motion.network
    inputs = np.random.default_rng(0).normal(size=(2500, 35 if "semantic" in name else 3)).astype("f4")
    np.testing.assert_allclose(
        network.run_in_torch(inputs, 0.4, device), network.run(inputs, 0.4, "cpu"), atol=1e-4
    )


@pytest.mark.parametrize("name", ["deformable_6dof", "hexplane", "spacetime_lite"])
@pytest.mark.filterwarnings("error")
def test_unusable_rows_stay_unusable_and_harm_no_other(name, tmp_path):
    records = write_model(tmp_path, name)["ply"]
    records["x"][0], records["y"][1], records["opacity"][2], records["opacity"][3] = (
        np.nan,
        np.inf,
        np.nan,
        np.inf,
    )
    write_ply(tmp_path / "point_cloud/iteration_7/point_cloud.ply", records)
    assert read_scene(tmp_path).at(0.6).usable.tolist() == [False] * 3 + [True] * 7


def test_dynamic3d_moves_as_in_its_trainer(tmp_path):
    recorded = dict(np.load(RECORDED / "dynamic3d.npz"))
    np.savez(tmp_path / "params.npz", **section(recorded, "params/"))
    assert_as_recorded(read_scene(tmp_path), recorded)


@pytest.mark.parametrize(
    "inside", ["point_cloud/iteration_7/point_cloud.ply", "deform/iteration_7", "cfg_args"]
)
def test_a_path_inside_a_model_opens_the_model(inside, tmp_path):
    recorded = write_model(tmp_path, "deformable")
    assert_as_recorded(read_scene(tmp_path / inside), recorded)


@pytest.mark.parametrize("name", ["hexplane", "deformable", "trase"])
@pytest.mark.parametrize("flat", [False, True])
def test_any_ply_takes_the_motion_beside_it(name, flat, tmp_path):
    recorded = write_model(tmp_path / "model", name)
    file = write_ply(tmp_path / "model/point_cloud/iteration_7/cleaned.ply", recorded["ply"])
    if flat:
        (tmp_path / "flat").mkdir()
        for part in (file, tmp_path / "model/cfg_args", tmp_path / "model" / str(recorded["weights_file"])):
            shutil.copy(part, tmp_path / "flat")
        file = tmp_path / "flat/cleaned.ply"
    assert_as_recorded(read_scene(file), recorded)
    still = read_scene(file, without_motion=True)
    assert (still.motion, still.source.files, still.source.options) == (
        None,
        (file,),
        {"without_motion": True},
    )


def test_an_exported_moment_is_not_moved_again(tmp_path):
    write_model(tmp_path, "trase")
    scene, file = read_scene(tmp_path), tmp_path / "point_cloud/iteration_7/moment.ply"
    write_splat_file(file, scene, np.arange(len(scene.gaussians)), scene.at(0.3))
    assert read_scene(file).motion is None
    np.testing.assert_array_equal(read_scene(file).gaussians.means, scene.at(0.3).means)


def lone_trase_ply(folder):
    return write_ply(folder / "a.ply", write_model(folder / "elsewhere", "trase")["ply"])


def unknown_network(folder):
    write_model(folder, "deformable")
    write_checkpoint(folder / "deform/iteration_7/deform.pth", {"nodes": np.zeros(3)})
    return folder


def lost_options(folder):
    write_model(folder, "hexplane")
    (folder / "cfg_args").unlink()
    return folder


def ply_with_times(folder):
    return write_ply(folder / "a.ply", ply_columns(random_gaussians()) | {"scale_t": np.zeros(40, "f4")})


def deformed_splatfacto(folder):
    return write_splatfacto(folder, splatfacto_tensors(random_gaussians()) | {"_model.deform.w": np.zeros(3)})


def gsplat_with_velocities(folder):
    splats = gsplat_tensors(random_gaussians()) | {"velocities": np.zeros((40, 3))}
    return write_checkpoint(folder / "a.pt", {"splats": splats})


@pytest.mark.parametrize(
    "write",
    [
        lone_trase_ply,
        unknown_network,
        lost_options,
        ply_with_times,
        deformed_splatfacto,
        gsplat_with_velocities,
    ],
)
def test_a_4d_model_whose_motion_cannot_be_read_needs_the_users_word(write, tmp_path):
    path = write(tmp_path)
    with pytest.raises(InputError, match="give --without-motion"):
        read_scene(path)
    assert read_scene(path, without_motion=True).motion is None


def test_the_latest_iteration_needs_its_own_network(tmp_path):
    write_model(tmp_path, "deformable")
    shutil.copytree(tmp_path / "point_cloud/iteration_7", tmp_path / "point_cloud/iteration_10")
    with pytest.raises(InputError, match=r"iteration_10.deform\.pth: it is missing"):
        read_scene(tmp_path)


def test_the_network_may_be_named_after_the_scene(tmp_path):
    recorded = write_model(tmp_path, "trase")
    (tmp_path / "deform/iteration_7/deform.pth").rename(tmp_path / "deform/deform_cookie.pth")
    assert_as_recorded(read_scene(tmp_path), recorded)


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda weight: weight[:, :5], "malformed"), (lambda weight: weight * np.nan, "diverged")],
)
def test_a_broken_network_is_refused_on_opening(change, cause, tmp_path):
    weights = section(write_model(tmp_path, "deformable"), "weights/")
    weights["linear.3.weight"] = change(weights["linear.3.weight"])
    write_checkpoint(tmp_path / "deform/iteration_7/deform.pth", weights)
    with pytest.raises(InputError, match=rf"deform\.pth: .*{cause}"):
        read_scene(tmp_path)


def test_hexplane_needs_options_that_it_knows(tmp_path):
    text = str(write_model(tmp_path, "hexplane")["cfg_args"])
    (tmp_path / "cfg_args").write_text(text.replace("static_mlp=False", "static_mlp=True"))
    with pytest.raises(InputError, match="trained with static_mlp"):
        read_scene(tmp_path)
    (tmp_path / "cfg_args").unlink()
    with pytest.raises(InputError, match="cfg_args: only it says which heads"):
        read_scene(tmp_path)


def trajectory(path, **changes):
    still = random_gaussians()
    arrays = {name: getattr(still, name) for name in FIELDS}
    arrays["means"] = still.means + np.float32([0, 1, 3])[:, None, None]
    np.savez(path, **arrays | changes)
    return still


def test_trajectory_interpolates_between_its_times(tmp_path):
    turning = np.float32([[1, 0, 0, 0], [0, -2, 0, 0], [0, 1, 0, 0]])[:, None].repeat(40, axis=1)
    still = trajectory(tmp_path / "t.npz", times=[0.2, 0.4, 1], quats_wxyz=turning)
    scene = read_scene(tmp_path / "t.npz")
    for time, shift in [(0, 0), (0.3, 0.5), (0.4, 1), (0.7, 2), (1, 3)]:
        np.testing.assert_allclose(scene.at(time).means, still.means + shift, atol=1e-5)
    np.testing.assert_allclose(np.abs(scene.at(0.7).quats_wxyz[0]), [0, 1, 0, 0])
    np.testing.assert_array_equal(scene.at(0.3).sh_rest, still.sh_rest)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"times": [0, 2, 4]}, "3 rising numbers from 0 to 1"),
        ({"log_scales": np.zeros((2, 40, 3))}, "disagree on the number of frames"),
        ({"log_scales": np.zeros((39, 3))}, "log_scales must have shape"),
        ({"sh_dc": np.array([None])}, "should hold numbers"),
    ],
)
def test_a_wrong_trajectory_says_why(changes, cause, tmp_path):
    trajectory(tmp_path / "t.npz", **changes)
    with pytest.raises(InputError, match=cause):
        read_scene(tmp_path / "t.npz")


def frames(count=600):
    """One half of the scene slides through the other."""
    still = random_gaussians(count)
    slide = np.float32([0.3, 0, 0]) * (np.arange(count) % 2)[:, None]
    return [replace(still, means=still.means + step * slide) for step in range(3)]


def read_frames(folder, gaussians):
    for number, frame in zip((9, 10, 11), gaussians, strict=True):
        write_ply(folder / f"time_{number}.ply", frame)
    return read_scene(folder)


def test_a_sequence_is_ordered_by_number(tmp_path):
    scene = read_frames(tmp_path, frames())
    for time, frame in zip((0, 0.5, 1), frames(), strict=True):
        np.testing.assert_array_equal(scene.at(time).means, frame.means)
    assert len(scene.source.files) == 3


@pytest.mark.parametrize(
    "reorder",
    [
        lambda frame, step: np.random.default_rng(step).permutation(len(frame)),
        lambda frame, step: np.argsort(frame.means[:, 0]),
        lambda frame, step: np.arange(len(frame) - step),
    ],
    ids=["shuffled", "sorted in space", "pruned"],
)
def test_frames_whose_rows_do_not_correspond_give_no_motion(reorder, tmp_path):
    reordered = [frame.take(reorder(frame, step)) for step, frame in enumerate(frames())]
    scene = read_frames(tmp_path, reordered)
    assert scene.motion is None
    assert "time_10.ply is segmented alone" in scene.notes[0]
    assert_same(scene.gaussians, reordered[1])
