"""A bad file gives one line that names it. Set FUZZ_ROUNDS for a longer search."""

import gzip
import io
import json
import os
import random
import re
import struct
import tracemalloc
import zipfile
import zlib

import miniature_datasets as miniatures
import numpy as np
import pytest
import splat_files
from splat_files import FIELDS, random_gaussians, write_model, write_ply

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.formats.splat import write_splat
from intrinsic_gs_ns.formats.spz import write_spz
from intrinsic_gs_ns.readers import read_image, read_scene

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
MEMORY_CAP = 32 * 2**20
SCENES = [
    "binary.ply",
    "text.ply",
    "packed.ply",
    "a.sog",
    "a.spz",
    "v4.spz",
    "a.splat",
    "a.glb",
    "a.npz",
    "gsplat/a.pt",
]
# The file to spoil, the scene to open, and its dataset.
TARGETS = {name: (name, None) for name in SCENES}
TARGETS |= {f"run/{name}": ("run", None) for name in ("config.yml", "nerfstudio_models/step-000000010.ckpt")}
TARGETS |= {
    "run/dataparser_transforms.json": ("run", "transforms"),
    "gsplat/cfg.yml": ("gsplat/a.pt", "colmap"),
}
TARGETS |= {f"trase/{name}": ("trase", "video") for name in ("cfg_args", "deform/iteration_7/deform.pth")}
TARGETS |= {f"hex/{name}": ("hex", None) for name in ("cfg_args", "point_cloud/iteration_7/deformation.pth")}
TARGETS |= {f"colmap/sparse/0/{n}.bin": ("gsplat/a.pt", "colmap") for n in ("cameras", "images", "points3D")}
TARGETS |= {f"text/sparse/0/{n}.txt": ("gsplat/a.pt", "text") for n in ("cameras", "images", "points3D")}
TARGETS |= {
    f"hypernerf/{n}.json": ("trase", "hypernerf") for n in ("dataset", "scene", "metadata", "camera/000001")
}
TARGETS |= {
    "transforms/transforms.json": ("run", "transforms"),
    "video/transforms_test.json": ("trase", "video"),
    "panoptic/train_meta.json": ("a.npz", "panoptic"),
    "neu3d/poses_bounds.npy": ("hex", "neu3d"),
    "saved/cameras.json": ("trase", "saved"),
}
EXTREMES = [
    b"0",
    b"-1",
    b"1e999",
    b"99999999999",
    b"null",
    b"None",
    b"[]",
    b"{}",
    b"'a'",
    b'"a"',
    b"NaN",
    b"0.5",
]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, gaussians = tmp_path_factory.mktemp("samples"), random_gaussians(8)
    write_ply(folder / "binary.ply", gaussians)
    write_ply(folder / "text.ply", gaussians, text=True)
    splat_files.write_compressed_ply(folder / "packed.ply", 8)
    splat_files.write_sog(folder / "a.sog")
    write_spz(folder / "a.spz", gaussians)
    (folder / "v4.spz").write_bytes(splat_files.as_spz_4(gzip.decompress((folder / "a.spz").read_bytes())))
    write_splat(folder / "a.splat", gaussians)
    splat_files.written(folder / "a.glb", gaussians)
    np.savez(folder / "a.npz", **{n: getattr(gaussians, n) for n in FIELDS} | {"means": np.ones((2, 8, 3))})
    splat_files.write_checkpoint(folder / "gsplat/a.pt", {"splats": splat_files.gsplat_tensors(gaussians)})
    (folder / "gsplat/cfg.yml").write_text("near_plane: 0.01\ndata_factor: 2\ntest_every: 8\ndata_dir: 1\n")
    splat_files.write_splatfacto(folder / "run", splat_files.splatfacto_tensors(gaussians))
    miniatures.write_json(
        folder / "run/dataparser_transforms.json", {"transform": miniatures.SWAPPED, "scale": 2}
    )
    write_model(folder / "trase", "trase")
    (folder / "trase/cfg_args").write_text("Namespace(end_frame=4, resolution=2, source_path='a', eval=True)")
    write_model(folder / "hex", "hexplane_all_heads")
    for name in ("transforms", "colmap", "video", "hypernerf", "panoptic", "neu3d"):
        getattr(miniatures, name)(folder / name)
    miniatures.colmap(folder / "text", text=True)
    camera = {
        "width": 4,
        "height": 3,
        "fx": 5,
        "fy": 5,
        "position": [0, 1, 2],
        "rotation": np.eye(3).tolist(),
    }
    miniatures.write_json(folder / "saved/cameras.json", [camera | {"img_name": f"a{n}"} for n in (1, 2)])
    return folder


def rezipped(content, change):
    """Checksums would stop most changes before they reach our parsers."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(output := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return output.getvalue()


def mutated(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.8:
        names = zipfile.ZipFile(io.BytesIO(content)).namelist()
        chosen = rng.choice([name for name in names if name.endswith(("pkl", "json"))] * len(names) + names)
        return rezipped(content, lambda name, member: mutated(member, rng) if name == chosen else member)
    if content.startswith(b"\x1f\x8b") and rng.random() < 0.8:
        return gzip.compress(mutated(gzip.decompress(content), rng))
    start = rng.randrange(min(len(content), rng.choice([40, 400, len(content)])))
    tokens = list(
        re.finditer(rb"""-?\d[\d.e-]*|"[^"]{0,40}"|'[^']{0,40}'|\[[^][]{0,80}]|True|False""", content)
    )
    if tokens and rng.random() < 0.5:
        start, end = rng.choice(tokens).span()
        return content[:start] + rng.choice(EXTREMES) + content[end:]
    patch = rng.choice([rng.randbytes(1), rng.randbytes(4), b"\xff\xff\xff\x7f", b"\0", b""])
    return content[:start] + patch + content[start + (len(patch) or rng.choice([1, 8, len(content)])) :]


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.filterwarnings("error")
def test_mutated_files_are_read_or_refused_in_one_line(name, samples, capfd):
    path, data = (part and samples / part for part in TARGETS[name])
    original, refused = (samples / name).read_bytes(), 0
    read_scene(path, data=data)
    try:
        for seed in range(ROUNDS):
            (samples / name).write_bytes(mutated(original, random.Random(seed)))
            try:
                scene = read_scene(path, data=data)
            except InputError as error:
                assert str(error).startswith(str(samples)), seed
                assert str(error).isprintable(), seed
                refused += 1
            else:
                assert len(scene.at(0.4)) == len(scene.gaussians) > 0, seed
                assert all(np.isfinite(camera.world_to_camera).all() for camera in scene.cameras), seed
    finally:
        (samples / name).write_bytes(original)
    assert refused
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("fault", ["empty", "truncated", "foreign"])
def test_a_bad_file_is_named_with_its_fault(name, fault, samples, tmp_path):
    content, path = (samples / name).read_bytes(), tmp_path / (samples / name).name
    faults = {
        "empty": b"",
        "truncated": content[: len(content) * 7 // 8 - 1],
        "foreign": b"<html>Not found\n" * 8,
    }
    path.write_bytes(faults[fault])
    with pytest.raises(InputError, match="is not" if fault == "foreign" else fault) as error:
        read_scene(path)
    assert str(error.value).startswith(f"{path}: ")


def png_of(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBxxx", side, side, 8, 2)) + chunk(b"IDAT")


def with_rows(content, count):
    return content.replace(b"vertex 8", b"vertex %d" % count)


def with_member_size(content, size):
    place = content.index(b"PK\x01\x02") + 24
    return content[:place] + struct.pack("<I", size) + content[place + 4 :]


ALIASES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
CLAIMS = {
    "PLY rows past the limit": ("binary.ply", lambda c: with_rows(c, 10**12), "limit"),
    "PLY rows past the end": ("binary.ply", lambda c: with_rows(c, 10**7), "truncated"),
    "text rows past the end": ("text.ply", lambda c: with_rows(c, 10**7), "truncated"),
    "endless header": ("binary.ply", lambda c: b"ply\n" + b"comment %1000d\n" % 0 * 2000, "does not end"),
    "SPZ past the limit": (
        "a.spz",
        lambda c: gzip.compress(b"NGSP\3\0\0\0\xff\xff\xff\xff\0\0\0\0"),
        "limit",
    ),
    "SPZ past the end": ("a.spz", lambda c: gzip.compress(b"NGSP\3\0\0\0\0\0\0\5\0\0\0\0"), "truncated"),
    "SPZ 4 past the end": ("v4.spz", lambda c: c[:8] + b"\0\0\0\5" + c[12:], "truncated"),
    "SOG count": (
        "a.sog",
        lambda c: rezipped(c, lambda _, m: m.replace(b't": 2', b't": 90000000')),
        "too few",
    ),
    "SOG texture": ("a.sog", lambda c: rezipped(c, lambda n, m: png_of(30000) if "sh0" in n else m), "limit"),
    "SOG texture past need": (
        "a.sog",
        lambda c: rezipped(c, lambda n, m: png_of(9000) if "sh0" in n else m),
        "limit",
    ),
    "zip member": ("gsplat/a.pt", lambda c: with_member_size(c, 2**31), "truncated"),
    "npz shape": (
        "a.npz",
        lambda c: rezipped(c, lambda _, m: m.replace(b"8, 3), }     ", b"99999999, 3)}")),
        "truncated",
    ),
    "YAML nesting": ("run/config.yml", lambda c: b"- " * 5000, "nesting"),
    "YAML aliases": ("run/config.yml", lambda c: ALIASES.encode(), "aliases"),
    "YAML cycle": ("run/config.yml", lambda c: b"&a {pipeline: *a}", "aliases"),
    "YAML size": ("run/config.yml", lambda c: c + b" " * 2**20, "limit"),
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_excessive_claims_are_refused_within_little_memory(claim, samples, tmp_path):
    name, change, cause = CLAIMS[claim]
    (path := tmp_path / (samples / name).name).write_bytes(change((samples / name).read_bytes()))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read_scene(path)
        assert tracemalloc.get_traced_memory()[1] < MEMORY_CAP
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("error")
def test_oversized_images_and_deep_json_are_refused(samples, tmp_path):
    (tmp_path / "a.png").write_bytes(png_of(13000))
    with pytest.raises(InputError, match=r"a\.png: .*limit"):
        read_image(tmp_path / "a.png")
    (tmp_path / "transforms.json").write_text("[" * 10**6)
    with pytest.raises(InputError, match=r"transforms\.json: it is damaged"):
        read_scene(samples / "a.spz", data=tmp_path)


@pytest.mark.filterwarnings("error")
def test_oddities_that_fuzzing_found_print_no_warning(samples, tmp_path):
    def escaped(name, member):
        return member.replace(b"torch._utils", rb"torch.\utils")

    (tmp_path / "a.pt").write_bytes(rezipped((samples / "gsplat/a.pt").read_bytes(), escaped))
    with pytest.raises(InputError, match="not a gsplat checkpoint"):
        read_scene(tmp_path / "a.pt")

    np.savez(tmp_path / "a.npz", **dict(np.load(samples / "a.npz"), quats_wxyz=np.full((8, 4), np.inf)))
    assert not read_scene(tmp_path / "a.npz").at(0.4).usable.any()

    miniatures.colmap(tmp_path / "data", text=True)
    (tmp_path / "data/sparse/0/points3D.txt").write_text("1 0 0 0 9 9 9 0.5\n")
    with pytest.raises(InputError, match="too few points"):
        read_scene(samples / "gsplat/a.pt", data=tmp_path / "data")

    (tmp_path / "poses_bounds.npy").write_bytes(
        (samples / "neu3d/poses_bounds.npy").read_bytes().replace(b"}", b"(")
    )
    with pytest.raises(InputError, match=r"poses_bounds\.npy: it is damaged"):
        read_scene(samples / "a.spz", data=tmp_path)


def test_a_loose_sog_reads_only_files_beside_it(samples, tmp_path):
    with zipfile.ZipFile(samples / "a.sog") as archive:
        archive.extractall(tmp_path / "sog")
    (tmp_path / "sog/sh0.webp").rename(tmp_path / "sh0.webp")
    meta = json.loads((tmp_path / "sog/meta.json").read_text())
    meta["sh0"]["files"] = ["../sh0.webp"]
    miniatures.write_json(tmp_path / "sog/meta.json", meta)
    with pytest.raises(InputError, match="malformed"):
        read_scene(tmp_path / "sog")
