"""Checkpoints and configs, and what a path is taken to be."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import miniature_datasets as miniatures
import numpy as np
import pytest
import torch
from splat_files import (
    RECORDED,
    assert_same,
    gsplat_tensors,
    random_gaussians,
    section,
    splatfacto_tensors,
    write_checkpoint,
    write_ply,
    write_splatfacto,
)

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.files.checkpoint import read_tensors
from intrinsic_gs_ns.files.config import read_cfg_args, read_config
from intrinsic_gs_ns.readers import DEMO, read_scene

GAUSSIANS = random_gaussians()


@pytest.mark.parametrize("protocol", [2, 4])
def test_checkpoints_read_as_in_torch(protocol, tmp_path):
    whole = torch.arange(24.0).reshape(4, 6) / 7
    tensors = {
        "slice": whole[1:, 2:4],
        "turned": whole.T,
        "empty": torch.zeros(3, 0, 3),
        "scalar": whole[2, 3],
    }
    tensors |= {"half": whole.half(), "brain": whole.bfloat16(), "double": whole.double()}
    tensors["parameter"] = torch.nn.Parameter(whole)
    others = {"steps": torch.arange(3), "rate": np.float64(0.1), 3: {1, 2}, "flags": (True, None, 2**70)}
    torch.save(tensors | others, tmp_path / "a.pt", pickle_protocol=protocol)
    read = read_tensors(tmp_path / "a.pt")
    assert read.keys() == tensors.keys()
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(read[name], tensor.detach().float().numpy(), strict=True)


def test_no_input_runs_code(tmp_path):
    marker = tmp_path / "ran"

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    config = write_splatfacto(tmp_path, splatfacto_tensors(GAUSSIANS) | {"extra": Payload()})
    config.write_text(
        config.read_text() + f"extra: !!python/object/apply:os.mkdir [{json.dumps(str(marker))}]\n"
    )
    assert_same(read_scene(config).gaussians, GAUSSIANS)
    (tmp_path / "cfg_args").write_text(f"Namespace(a=__import__('os').mkdir({str(marker)!r}), eval=True)")
    assert read_cfg_args(tmp_path / "cfg_args") == {"eval": True}
    assert not marker.exists()


def test_a_tensor_cannot_reach_outside_its_storage(tmp_path):
    torch.save({"a": torch.zeros(200)[150:]}, tmp_path / "good.pt")
    with zipfile.ZipFile(tmp_path / "good.pt") as good, zipfile.ZipFile(tmp_path / "bad.pt", "w") as bad:
        for name in good.namelist():
            bad.writestr(
                name, good.read(name).replace(pickle.BININT1 + bytes([150]), pickle.BININT1 + bytes([190]))
            )
    with pytest.raises(InputError, match=r"bad\.pt: it is damaged"):
        read_tensors(tmp_path / "bad.pt")


def test_the_demo_reads_and_moves_without_torch():
    code = (
        "import sys; from intrinsic_gs_ns.readers import DEMO, read_scene; read_scene(DEMO).at(0.2); "
        "print(sorted({'torch', 'cv2', 'gsplat', 'scipy.spatial'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    scene = read_scene(DEMO)
    assert {camera.name for camera in scene.views("test")} == {
        file.stem for file in DEMO.glob("instances/*.png")
    }
    assert (len(scene.gaussians), len(scene.views("train")), scene.notes) == (44784, 100, ())


@pytest.mark.parametrize(
    "prefix", ["_model.gauss_params.", "_model.", "_model.module.gauss_params.", "module._model."]
)
def test_splatfacto_of_every_layout(prefix, tmp_path):
    model = {"rasterize_mode": "antialiased", "background_color": "white"}
    scene = read_scene(write_splatfacto(tmp_path, splatfacto_tensors(GAUSSIANS, prefix), model=model))
    assert_same(scene.gaussians, GAUSSIANS)
    assert (scene.rules.antialiased, scene.background, scene.cameras) == (True, (1, 1, 1), ())
    assert "The dataset data was not found" in scene.notes[0]


def test_splatfacto_of_degree_0_stores_logits(tmp_path):
    flat = GAUSSIANS.diffuse()
    colours = read_scene(write_splatfacto(tmp_path, splatfacto_tensors(flat))).gaussians.colours
    np.testing.assert_allclose(colours, 1 / (1 + np.exp(-flat.sh_dc)), atol=1e-6)


@pytest.mark.parametrize(
    "part", ["", "config.yml", "nerfstudio_models", "nerfstudio_models/step-000000010.ckpt", "..", "../../.."]
)
def test_a_run_opens_from_any_of_its_parts(part, tmp_path, monkeypatch):
    run = tmp_path / "moved/outputs/toy/splatfacto/now"
    write_splatfacto(run, splatfacto_tensors(GAUSSIANS), data="/old/place/data/toy")
    write_checkpoint(run / "nerfstudio_models/step-000000009.ckpt", {})
    (run / "nerfstudio_models/notes.txt").touch()
    miniatures.transforms(tmp_path / "moved/data/toy")
    monkeypatch.chdir(run)
    scene = read_scene(part or ".")
    assert_same(scene.gaussians, GAUSSIANS)
    assert len(scene.cameras) == 21
    assert scene.source.path.is_absolute()
    assert read_scene(scene.source.path).source.files == scene.source.files


def test_runs_that_cannot_be_read_say_why(tmp_path):
    config = write_splatfacto(tmp_path, {"_model.field.weight": np.zeros(3)})
    with pytest.raises(InputError, match="not a splatfacto checkpoint"):
        read_scene(config)
    shutil.rmtree(tmp_path / "nerfstudio_models")
    with pytest.raises(InputError, match="nerfstudio_models: there is no checkpoint"):
        read_scene(config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(encoding, tmp_path):
    miniatures.transforms(tmp_path / "données")
    config = write_splatfacto(tmp_path / "run", splatfacto_tensors(GAUSSIANS), data="données")
    for file in (config, tmp_path / "données/transforms.json"):
        text = file.read_text().replace("PosixPath", "WindowsPath").replace("\\u00e9", "é")
        file.write_text(text + "\n", encoding, newline="\r\n")
    assert len(read_scene(config).cameras) == 21


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_cfg_args_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "cfg_args").write_text(" Namespace(model_path='été', eval=True)\n", encoding, newline="\r\n")
    assert read_cfg_args(tmp_path / "cfg_args")["eval"] is True


def test_gsplat_ranks_are_joined_in_order(tmp_path):
    for rank, rows in enumerate(np.array_split(np.arange(40), 11)):
        write_checkpoint(
            tmp_path / f"ckpts/ckpt_29_rank{rank}.pt", {"splats": gsplat_tensors(GAUSSIANS.take(rows))}
        )
    write_checkpoint(tmp_path / "ckpts/ckpt_6_rank0.pt", {})
    (tmp_path / "cfg.yml").write_text("antialiased: true\n")
    for part in ("", "cfg.yml", "ckpts", "ckpts/ckpt_29_rank3.pt"):
        assert_same(read_scene(tmp_path / part).gaussians, GAUSSIANS)
    assert read_scene(tmp_path).rules.antialiased
    (tmp_path / "ckpts/ckpt_29_rank4.pt").unlink()
    with pytest.raises(InputError, match=r"rank4\.pt: it is missing"):
        read_scene(tmp_path)


@pytest.mark.parametrize("sign", ["config", "values", None])
def test_gsplats_2dgs_checkpoints_hold_discs(sign, tmp_path):
    gaussians = random_gaussians(3000)
    if sign == "values":  # never fitted, and so shared by a Gaussian's clones
        gaussians.log_scales[:, 2] = gaussians.log_scales[::3, 2].repeat(3)
    write_checkpoint(tmp_path / "ckpts/ckpt_29.pt", {"splats": gsplat_tensors(gaussians)})
    if sign == "config":
        (tmp_path / "cfg.json").write_text('{"model_type": "2dgs"}')
    scene = read_scene(tmp_path)
    assert scene.rules.discs == bool(sign)
    assert_same(scene.gaussians, gaussians.as_discs() if sign else gaussians)


def test_a_run_finds_a_dataset_by_its_absolute_path(tmp_path):
    miniatures.transforms(tmp_path / "disk/toy")
    config = write_splatfacto(tmp_path / "a/run", splatfacto_tensors(GAUSSIANS), data=tmp_path / "disk/toy")
    assert read_config(config)["data"] == (tmp_path / "disk/toy").as_posix()
    assert (len(read_scene(config).cameras), read_scene(config).up_hint.tolist()) == (21, [0, 0, 1])


def test_gsplat_appearance_is_baked_as_its_exporter_does(tmp_path):
    recorded = dict(np.load(RECORDED / "gsplat_app_opt.npz"))
    splats = {name: array for name, array in gsplat_tensors(random_gaussians(7)).items() if "sh" not in name}
    splats |= {name: recorded[name] for name in ("features", "colors")}
    file = write_checkpoint(
        tmp_path / "a.pt", {"splats": splats, "app_module": section(recorded, "weights/")}
    )
    np.testing.assert_allclose(read_scene(file).gaussians.colours, recorded["rgb"], atol=1e-6)


def test_paths_that_are_no_scene_say_what_they_are(tmp_path):
    miniatures.transforms(tmp_path / "data")
    write_ply(tmp_path / "data/sparse_pc.ply", {"x": np.zeros(1)})
    splat = write_ply(tmp_path / "two/chair.ply", GAUSSIANS)
    write_ply(tmp_path / "two/table.ply", GAUSSIANS)
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.ksplat").write_text("?")
    causes = {
        "data": "it is a dataset, not a trained splat",
        "data/transforms.json": "it is a dataset, not a trained splat",
        "data/sparse_pc.ply": "it is a point cloud",
        "two": "it holds 2 scenes: name one, such as chair.ply or table.ply",
        "empty": "it holds no splat file",
        "gone.ply": "no such file",
        "a.ksplat": "it is not a splat file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError) as error:
            read_scene(tmp_path / name)
        assert str(error.value).startswith(f"{tmp_path / name}: {cause}")
    for name, cause in {"empty": "it is not a dataset", "gone": "no such dataset"}.items():
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            read_scene(splat, data=tmp_path / name)


def test_a_real_run_equals_nerfstudios_export(shared):
    scene = read_scene(shared / "nerfstudio/outputs/balls/splatfacto/sample/config.yml")
    exported = read_scene(shared / "nerfstudio/exports/splat.ply", data=shared / "nerfstudio/data/balls")
    assert_same(scene.gaussians, exported.gaussians)
    np.testing.assert_allclose(scene.dataset_to_scene, exported.dataset_to_scene, atol=1e-6)
    assert (len(scene.views("train")), len(scene.views("test")), scene.notes) == (22, 2, ())


def test_real_configs(shared):
    folder = shared / "captures/run_files"
    for year in (2024, 2025):
        manager = read_config(folder / f"splatfacto_{year}.config.yml")["pipeline"]["datamanager"]
        assert manager["dataparser"]["eval_mode"] == "fraction"
    assert read_config(folder / "gsplat.cfg.yml")["data_dir"] == "/srv/scenes/data/garden"
    assert read_cfg_args(folder / "4dgaussians.cfg_args")["kplanes_config"]["resolution"] == [64, 64, 64, 75]
    assert read_cfg_args(folder / "2dgs.cfg_args")["eval"] is True
