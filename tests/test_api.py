import numpy as np
import pytest
import torch
from small_results import LABELS, camera, columns, gaussians, memory_result, write_columns

import intrinsic_gs_ns
from intrinsic_gs_ns import InputError, PaperSettings, Scene, load_result, segment, to_splats

CAMERA = {"viewmats": camera().world_to_camera[None], "Ks": camera().intrinsics, "width": 64, "height": 48}


@pytest.fixture
def splats():
    return to_splats(memory_result())


def test_every_public_name_loads():
    assert all(getattr(intrinsic_gs_ns, name) for name in intrinsic_gs_ns.__all__)


def test_a_path_a_scene_and_tensors_give_the_same_labels(splats, tmp_path):
    nerfstudio = {key: splats[key] for key in ("means", "quats", "scales")} | {
        "opacities": splats["opacities"][:, None],
        "features_dc": splats["sh0"][:, 0],
        "features_rest": splats["shN"],
    }
    sources = [
        str(write_columns(tmp_path / "in.ply", columns(gaussians()))),
        torch.nn.ParameterDict(splats),
        nerfstudio,
        {key: tensor.numpy() for key, tensor in splats.items()},
    ]
    expected = segment(Scene(gaussians()), preset="paper").labels
    assert all(len(set(expected[label == LABELS])) == 1 for label in (2, 3))
    assert expected[LABELS == 2][0] != expected[LABELS == 3][0]
    assert all(np.array_equal(segment(source, preset="paper").labels, expected) for source in sources)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_training_on_does_not_change_a_result(splats, dtype):
    splats = {key: tensor.to(dtype).requires_grad_() for key, tensor in splats.items() if key != "shN"}
    result = segment(splats, preset="paper")
    splats["means"].data.zero_()
    assert np.allclose(result.scene.gaussians.means, gaussians().means, atol=0.01)


def test_cameras_and_a_pose_function(splats, tmp_path):
    lift = torch.nn.Parameter(torch.tensor(np.outer(LABELS == 2, [0, 0, 1]), dtype=torch.float32))

    def pose(time):
        assert not torch.is_grad_enabled()
        return {"means": splats["means"] + time * lift}

    stages = []
    result = segment(
        splats, **CAMERA, times=[0.25], pose=pose, preset="paper", output_dir=tmp_path, on_stage=stages.append
    )
    (view,) = result.scene.cameras
    assert (view.fx, view.cy, view.time) == (camera().fx, 24, 0.25)
    assert [entry.id for entry in result.objects if entry.moving] == [result.labels[LABELS == 2][0]]
    assert (stages[0], stages[-1]) == ("read", "write")
    assert load_result(tmp_path).objects == result.objects


def test_cameras_as_a_trainer_keeps_them(splats):
    viewmat = torch.tensor(camera().world_to_camera, requires_grad=True)
    sizes = {"width": torch.full((2, 1), 64), "height": torch.full((2, 1), 48)}
    result = segment(splats | {"shN": None}, viewmats=[viewmat] * 2, Ks=CAMERA["Ks"], **sizes, preset="paper")
    assert [(view.width, view.height) for view in result.scene.cameras] == [(64, 48)] * 2
    assert np.array_equal(result.scene.cameras[1].world_to_camera, camera().world_to_camera)


def test_objects_are_chosen_by_entries_and_by_tensors():
    result = memory_result()
    for objects in ([result.objects[1]], torch.tensor([2]), np.array([2]), ["object 2"]):
        assert np.array_equal(to_splats(result, objects, exact=True)["means"], gaussians().means[LABELS == 2])
    for objects in (result.objects[1], 2, iter([2])):
        with pytest.raises(InputError, match="must be a list"):
            to_splats(result, objects)


@pytest.mark.parametrize("count", [1, 2, 3, 20])
def test_the_default_method_takes_a_handful_of_gaussians(splats, count):
    assert segment({key: tensor[:count].half() for key, tensor in splats.items()}).labels.min() >= 1


def test_unusable_rows_keep_label_0_and_are_counted(splats):
    splats["means"][5] = splats["opacities"][9] = torch.nan
    result = segment(splats, preset="paper")
    assert np.flatnonzero(result.labels == 0).tolist() == [5, 9]
    assert any(note.startswith("2 rows") for note in result.origin.notes)


def test_the_users_up_is_certain_even_over_an_earlier_correction(splats, tmp_path):
    assert segment(splats, up="-y").up.tolist() == [0, -1, 0]
    segment(splats, preset="paper", output_dir=tmp_path).set_up("x").save()
    again = segment(splats, preset="paper", output_dir=tmp_path)
    assert again.up.tolist() == again.grouping.up.tolist() == [1, 0, 0]
    segment(splats, preset="paper", up=torch.tensor([0, 3, 4]), output_dir=tmp_path)
    assert np.allclose(load_result(tmp_path).up, [0, 0.6, 0.8])


def test_a_result_remembers_how_its_scene_was_read(tmp_path):
    scene = intrinsic_gs_ns.read_scene(intrinsic_gs_ns.DEMO, without_motion=True)
    settings = PaperSettings(boundary=False)
    result = segment(intrinsic_gs_ns.DEMO, without_motion=True, preset=settings, output_dir=tmp_path)
    assert result.scene.motion is None and load_result(tmp_path).scene.motion is None
    assert load_result(tmp_path).scene.source == scene.source


def test_an_unusable_folder_is_refused_before_the_work(splats, tmp_path):
    (tmp_path / "labels.npy").write_text("mine")
    for folder in (tmp_path, tmp_path / "labels.npy/inside"):
        stages = []
        with pytest.raises(InputError, match=r"labels\.npy"):
            segment(splats, preset="paper", output_dir=folder, on_stage=stages.append)
        assert stages == ["read"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s | {"scales": s["scales"].exp()}, "pass their logarithms"),
        (lambda s: s | {"opacities": s["opacities"].sigmoid()}, "pass their logits"),
        (lambda s: s | {"quats": s["quats"][:, :3]}, r"shape \(220, 4\)"),
        (lambda s: s | {"means": s["means"] * torch.nan}, "no usable"),
        (lambda s: {"means": s["means"]}, "lacks quats"),
        (lambda s: s | {"means": None}, "lacks means"),
        (lambda s: {"step": 9, "splats": s}, r"it has \['step', 'splats'\]"),
        (lambda s: {key: tensor[None] for key, tensor in s.items()}, r"shape \(N, 3\)"),
        (lambda s: s["means"], "not Tensor"),
    ],
)
def test_bad_tensors(splats, change, message):
    with pytest.raises(InputError, match=message):
        segment(change(splats), preset="paper")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "best"}, "preset must be"),
        ({"preset": PaperSettings(boundary=False, boundary_cap=0.5)}, "no effect while boundary is off"),
        ({"preset": PaperSettings(hdbscan_min_samples=3)}, "no effect while the solver is leiden"),
        ({"seed": -1}, "seed must be"),
        ({"granularity": 9}, "granularity must be"),
        ({"device": "tpu"}, "device must be"),
        ({"data": "dataset"}, "goes with a path"),
        ({"lod": 1}, "go with a path"),
        ({"up": "north"}, "up must be one of"),
        ({"up": [0, 1]}, "3 finite numbers"),
        ({"width": 64}, "need all of"),
        (CAMERA | {"times": [0.5]}, "need viewmats and pose"),
        (CAMERA | {"times": [30], "pose": lambda _: {}}, "from 0 to 1"),
        (CAMERA | {"viewmats": camera().world_to_camera}, r"\(C, 4, 4\)"),
        (CAMERA | {"viewmats": camera().world_to_camera.T[None]}, "last column"),
        (CAMERA | {"Ks": np.zeros((3, 3))}, "positive"),
        (CAMERA | {"width": [64, 32]}, "one width"),
        ({"pose": {}}, "must be a function"),
        ({"pose": lambda _: {"means": torch.full((220, 3), torch.nan)}}, "no usable"),
        ({"pose": lambda _: {"xyz": 0}}, "must return a dict"),
        ({"pose": lambda _: {"means": torch.zeros(3, 3)}}, "all 220 rows"),
        ({"pose": lambda _: {"scales": torch.full((220, 3), 0.05)}}, "pass their logarithms"),
    ],
)
def test_bad_options(splats, options, message):
    with pytest.raises(InputError, match=message):
        segment(splats, **{"preset": "paper"} | options)


def test_a_scene_brings_its_own_cameras():
    with pytest.raises(InputError, match="only with a splats dict"):
        segment(memory_result().scene, preset="paper", **CAMERA)
