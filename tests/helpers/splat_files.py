"""Writes small inputs for the readers. PLY comes from plyfile and checkpoints from torch, not from us."""

import io
import json
import struct
import zipfile
from compression import zstd
from itertools import pairwise
from pathlib import Path

import numpy as np
import plyfile
from PIL import Image
from scipy.spatial import cKDTree

from intrinsic_gs_ns.formats import write_splat_file
from intrinsic_gs_ns.scene import Gaussians, Scene

FIELDS = ("means", "quats_wxyz", "log_scales", "opacity_logits", "sh_dc", "sh_rest")
RECORDED = Path(__file__).parents[1] / "readers" / "recorded"


def random_gaussians(count=40, coefficients=3, seed=0):
    rng = np.random.default_rng(seed)
    shapes = [(3,), (4,), (3,), (), (3,), (coefficients, 3)]
    means, quats, scales, opacities, base, rest = (rng.normal(size=(count, *s)).astype("f4") for s in shapes)
    return Gaussians(means, quats, scales / 2 - 3, opacities, base / 3, rest / 5)


def assert_same(actual, expected, atol=0):
    for name in FIELDS:
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), 0, atol, err_msg=name)


def ply_columns(gaussians):
    rest = gaussians.sh_rest.transpose(0, 2, 1).reshape(len(gaussians), -1)
    blocks = {
        "f_dc": gaussians.sh_dc,
        "f_rest": rest,
        "scale": gaussians.log_scales,
        "rot": gaussians.quats_wxyz,
    }
    columns = dict(zip("xyz", gaussians.means.T, strict=True)) | {"opacity": gaussians.opacity_logits}
    return columns | {
        f"{name}_{i}": column for name, block in blocks.items() for i, column in enumerate(block.T)
    }


def as_records(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns)).view(np.ndarray)


def write_ply(path, content, **options):
    """`content` is Gaussians, a dictionary of columns, or records."""
    content = ply_columns(content) if isinstance(content, Gaussians) else content
    records = as_records(content) if isinstance(content, dict) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    plyfile.PlyData([plyfile.PlyElement.describe(records, "vertex")], **options).write(path)
    return path


def write_compressed_ply(path, count=300):
    """Arbitrary words, in chunks that span 0 to 1 and 10 to 11."""
    rng = np.random.default_rng(0)
    names = ("x", "y", "z", "scale_x", "scale_y", "scale_z")
    bounds = {
        f"{end}_{name}": np.float32([0, 10]) + (end == "max") for end in ("min", "max") for name in names
    }
    words = {
        f"packed_{n}": rng.integers(2**32, size=count, dtype="u4")
        for n in ("position", "rotation", "scale", "color")
    }
    sh = {f"f_rest_{index}": np.full(count, 32 * index % 256, "u1") for index in range(9)}
    elements = {"chunk": bounds, "vertex": words, "sh": sh}
    plyfile.PlyData([plyfile.PlyElement.describe(as_records(c), n) for n, c in elements.items()]).write(path)
    return path


def write_sog(path, **changes):
    """Two Gaussians whose every byte is known."""
    texels = {
        "means_l": [[0, 0, 255, 255], [255, 0, 0, 255]],
        "means_u": [[0, 0, 255, 255], [255, 0, 0, 255]],
        "quats": [[255, 128, 128, 252], [128, 128, 0, 255]],
        "scales": [[1, 2, 3, 255], [4, 5, 6, 255]],
        "sh0": [[7, 8, 9, 255], [10, 11, 12, 0]],
    }
    codebook = (np.arange(256) / -4).tolist()
    meta = {
        "version": 2,
        "count": 2,
        "means": {"mins": [-1, 0, 0], "maxs": [1, 1, 2], "files": ["means_l.webp", "means_u.webp"]},
        **{name: {"codebook": codebook, "files": [f"{name}.webp"]} for name in ("quats", "scales", "sh0")},
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("meta.json", json.dumps(meta | changes))
        for name, row in texels.items():
            Image.fromarray(np.uint8([row])).save(image := io.BytesIO(), "WEBP", lossless=True, exact=True)
            archive.writestr(f"{name}.webp", image.getvalue())
    return path


def as_spz_4(content, extensions=b""):
    count, coefficients = struct.unpack_from("<I", content, 8)[0], content[12] * (content[12] + 2)
    ends = 16 + np.cumsum([0, 9, 1, 3, 3, 4, 3 * coefficients]) * count
    parts = [content[start:end] for start, end in pairwise(ends) if end > start]
    packed = [zstd.compress(part) for part in parts]
    header = struct.pack(
        "<4sI6sBBI12x", b"NGSP", 4, content[8:14], 2 * bool(extensions), len(parts), 32 + len(extensions)
    )
    contents = b"".join(struct.pack("<QQ", len(a), len(b)) for a, b in zip(packed, parts, strict=True))
    return header + extensions + contents + b"".join(packed)


def write_checkpoint(path, content):
    import torch

    def tensors(value):
        if isinstance(value, dict):
            return {key: tensors(item) for key, item in value.items()}
        return torch.tensor(value) if isinstance(value, np.ndarray) else value

    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(tensors(content), path)
    return path


def section(recorded, prefix):
    return {name.removeprefix(prefix): array for name, array in recorded.items() if name.startswith(prefix)}


def write_model(folder, name):
    """The model folder that a trainer saved for a recorded case. Returns the recording."""
    recorded = dict(np.load(RECORDED / f"{name}.npz"))
    write_ply(folder / "point_cloud/iteration_7/point_cloud.ply", recorded["ply"])
    (folder / "cfg_args").write_text(str(recorded["cfg_args"]))
    if "weights_file" in recorded:
        write_checkpoint(folder / str(recorded["weights_file"]), section(recorded, "weights/"))
    return recorded


def splatfacto_tensors(gaussians, prefix="_model.gauss_params."):
    names = ("means", "quats", "scales", "opacities", "features_dc", "features_rest")
    arrays = dict(zip(names, (getattr(gaussians, field) for field in FIELDS), strict=True))
    arrays["opacities"] = arrays["opacities"][:, None]
    return {prefix + name: array for name, array in arrays.items()}


def write_splatfacto(
    folder, tensors, *, data="data", parser="NerfstudioDataParserConfig", options=(), model=()
):
    """A run as `ns-train` leaves it, with the Python tags of its config."""
    write_checkpoint(folder / "nerfstudio_models/step-000000010.ckpt", {"step": 10, "pipeline": tensors})
    (folder / "config.yml").write_text(
        "!!python/object:nerfstudio.engine.trainer.TrainerConfig\n"
        f"data: &id001 !!python/object/apply:pathlib.PosixPath {json.dumps(Path(data).parts)}\n"
        "method_name: splatfacto\n"
        "pipeline: !!python/object:nerfstudio.pipelines.base_pipeline.VanillaPipelineConfig\n"
        "  _target: !!python/name:nerfstudio.pipelines.base_pipeline.VanillaPipeline ''\n"
        "  datamanager:\n"
        "    data: *id001\n"
        f"    dataparser: !!python/object:nerfstudio.data.dataparsers.{parser} {json.dumps(dict(options))}\n"
        f"  model: {json.dumps(dict(model))}\n"
    )
    return folder / "config.yml"


def gsplat_tensors(gaussians):
    g = gaussians
    shape = {"means": g.means, "quats": g.quats_wxyz, "scales": g.log_scales, "opacities": g.opacity_logits}
    return shape | {"sh0": g.sh_dc[:, None], "shN": g.sh_rest}


def assert_alike(actual, expected, tolerance):
    """The same Gaussians in any order, to within a share of each quantity's usual size."""
    assert len(actual) == len(expected)
    distances, rows = cKDTree(actual.means).query(expected.means)
    assert len(set(rows)) == len(rows)
    assert distances.max() <= tolerance / 10
    actual = actual.take(rows)
    errors = np.linalg.norm(actual.covariances() - expected.covariances(), axis=(1, 2))
    assert (errors <= 2 * tolerance * np.linalg.norm(expected.covariances(), axis=(1, 2))).all()
    for name in ("opacities", "sh_dc", "sh_rest"):
        np.testing.assert_allclose(getattr(actual, name), getattr(expected, name), 0, tolerance, err_msg=name)


def written(path, content, **options):
    """`content` is a scene or Gaussians. Returns the path."""
    scene = Scene(content) if isinstance(content, Gaussians) else content
    write_splat_file(path, scene, np.arange(len(scene.gaussians)), **options)
    return path
