import gzip
import struct
import zipfile
from dataclasses import replace

import numpy as np
import plyfile
import pytest
from splat_files import (
    FIELDS,
    RECORDED,
    as_spz_4,
    assert_same,
    ply_columns,
    random_gaussians,
    write_compressed_ply,
    write_ply,
    write_sog,
)

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.formats.splat import write_splat
from intrinsic_gs_ns.formats.spz import write_spz
from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.scene.rotations import unit

ENCODINGS = [{}, {"byte_order": ">"}, {"text": True}]


@pytest.mark.parametrize("seed", range(15))
def test_ply_in_any_order_type_encoding_and_degree(seed, tmp_path):
    rng = np.random.default_rng(seed)
    gaussians = random_gaussians(rng.choice([1, 3, 20]), (0, 3, 8, 15, 24)[seed % 5], seed)
    columns = ply_columns(gaussians) | {
        "extra": rng.integers(99, size=len(gaussians), dtype=rng.choice(["u1", "i4"]))
    }
    names = rng.permutation(list(columns)).tolist() if seed % 2 else list(columns)
    doubles = set(rng.choice(names, 4 * (seed % 4 == 3))) - {"extra"}
    columns = {name: columns[name].astype("f8") if name in doubles else columns[name] for name in names}
    scene = read_scene(write_ply(tmp_path / "a.PLY", columns, **ENCODINGS[seed % 3]))
    assert_same(scene.gaussians, gaussians)
    assert scene.records.dtype == np.dtype([(name, column.dtype) for name, column in columns.items()])
    np.testing.assert_array_equal(scene.records["extra"], columns["extra"])


def test_higher_sh_of_a_standard_ply_is_not_copied(tmp_path):
    scene = read_scene(write_ply(tmp_path / "a.ply", random_gaussians(coefficients=15)))
    assert np.shares_memory(scene.gaussians.sh_rest, scene.records)
    write_ply(tmp_path / "a.ply", random_gaussians(seed=1))
    assert_same(scene.gaussians, random_gaussians(coefficients=15))


@pytest.mark.parametrize("text", [False, True])
def test_ply_with_windows_line_ends_and_faces(text, tmp_path):
    gaussians, path = random_gaussians(), tmp_path / "a.ply"
    vertices = plyfile.PlyData.read(write_ply(path, gaussians), mmap=False)["vertex"]
    faces = plyfile.PlyElement.describe(np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)]), "face")
    plyfile.PlyData([vertices, faces], text=text, comments=["end_header is near"]).write(path)
    head, end, body = path.read_bytes().partition(b"\nend_header\n")
    path.write_bytes((head + end).replace(b"\n", b"\r\n") + (body.replace(b"\n", b"\r\n") if text else body))
    assert_same(read_scene(path).gaussians, gaussians)


def test_doubles_keep_a_far_off_origin(tmp_path):
    columns = ply_columns(random_gaussians())
    columns["y"] = columns["y"].astype("f8") + 5e6
    np.testing.assert_array_equal(
        read_scene(write_ply(tmp_path / "a.ply", columns)).gaussians.means[:, 1], columns["y"]
    )


def test_2dgs_discs_are_thin_and_keep_their_two_scales(tmp_path):
    columns = ply_columns(random_gaussians())
    del columns["scale_2"]
    scene = read_scene(write_ply(tmp_path / "a.ply", columns))
    np.testing.assert_allclose(
        scene.gaussians.scales[:, 2], scene.gaussians.scales[:, :2].min(1) / 1000, 1e-5
    )
    assert "scale_2" not in scene.records.dtype.names


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f4", 255)])
def test_plain_colours_become_sh(dtype, white, tmp_path):
    columns = {
        n: c for n, c in ply_columns(random_gaussians(2, 0)).items() if not n.startswith(("f_dc", "opacity"))
    }
    values = {"red": [1, 0], "green": [0.2, 0], "blue": [0, 0], "alpha": [1, 0.6]}
    columns |= {name: (np.array(value) * white).astype(dtype) for name, value in values.items()}
    gaussians = read_scene(write_ply(tmp_path / "a.ply", columns)).gaussians
    np.testing.assert_allclose(gaussians.colours, [[1, 0.2, 0], [0, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(gaussians.opacities, [1, 0.6], atol=1e-6)
    assert gaussians.usable.all()


def test_compressed_ply_has_chunks_and_sh(tmp_path):
    gaussians = read_scene(write_compressed_ply(tmp_path / "a.ply")).gaussians
    words = plyfile.PlyData.read(tmp_path / "a.ply", mmap=False)["vertex"]["packed_position"]
    np.testing.assert_allclose(
        gaussians.means[:, 0], (words >> 21) / 2047 + 10 * (np.arange(300) >= 256), 1e-6
    )
    np.testing.assert_allclose(gaussians.sh_rest[0, :, 0], [-4, -2.984375, -1.984375])


def test_sog_bundled_or_loose(tmp_path):
    with zipfile.ZipFile(write_sog(tmp_path / "a.sog")) as archive:
        archive.extractall(tmp_path / "loose")
    for name in ("a.sog", "loose", "loose/meta.json"):
        gaussians = read_scene(tmp_path / name).gaussians
        np.testing.assert_allclose(gaussians.means, [[1 - np.e, 0, np.e**2 - 1], [np.e - 1, 0, 0]], 1e-6)
        np.testing.assert_allclose(gaussians.quats_wxyz * 2**0.5, [[1, 1, 0, 0], [0, 0, -1, 1]], atol=0.01)
        np.testing.assert_array_equal(gaussians.opacities, [1, 0])
        np.testing.assert_array_equal(gaussians.sh_dc[1] * -4, [10, 11, 12])  # colour survives under alpha 0


def assert_close_shapes(actual, expected, rotation, scale):
    np.testing.assert_allclose(actual.means, expected.means, atol=1e-6)
    np.testing.assert_allclose(actual.log_scales, expected.log_scales, atol=scale)
    np.testing.assert_allclose(actual.opacities, expected.opacities, atol=0.002)
    np.testing.assert_allclose(actual.colours, expected.colours, atol=0.004)
    cosines = np.abs((unit(actual.quats_wxyz) * unit(expected.quats_wxyz)).sum(axis=1))
    assert cosines.min() > np.cos(rotation)


@pytest.mark.parametrize("coefficients", [0, 3, 8, 15, 24])
def test_spz_round_trip(coefficients, tmp_path):
    gaussians, path = random_gaussians(200, coefficients), tmp_path / "a.spz"
    write_spz(path, gaussians, antialiased=True)
    scene = read_scene(path)
    assert_close_shapes(scene.gaussians, gaussians, rotation=0.003, scale=1 / 31)
    np.testing.assert_allclose(scene.gaussians.sh_rest, gaussians.sh_rest, atol=1 / 250)
    assert scene.rules.antialiased
    path.write_bytes(as_spz_4(gzip.decompress(path.read_bytes())))
    assert_same(read_scene(path).gaussians, scene.gaussians)


@pytest.mark.parametrize(
    ("axes", "order", "signs"),
    [(6, [0, 1, 2], [1, 1, 1]), (7, [0, 1, 2], [-1, -1, 1]), (12, [0, 2, 1], [1, -1, 1])],
    ids=["right down front", "left up front", "right front up"],
)
def test_spz_may_declare_its_axes(axes, order, signs, tmp_path):
    write_spz(path := tmp_path / "a.spz", random_gaussians())
    extensions = struct.pack("<II3s", 1, 3, b"any") + struct.pack("<III", 0xADBE0003, 4, axes)
    path.write_bytes(as_spz_4(gzip.decompress(path.read_bytes()), extensions))
    stored = random_gaussians().means * [1, -1, -1]
    np.testing.assert_allclose(read_scene(path).gaussians.means, stored[:, order] * signs, atol=1e-6)


@pytest.mark.parametrize("version", [3, 4])
def test_an_spz_that_counts_too_few_rows_is_refused(version, tmp_path):
    write_spz(path := tmp_path / "a.spz", random_gaussians())
    content = gzip.decompress(path.read_bytes())
    content = content if version == 3 else as_spz_4(content)
    content = content[:8] + struct.pack("<I", 39) + content[12:]
    path.write_bytes(gzip.compress(content) if version == 3 else content)
    with pytest.raises(InputError, match="more than the 39 rows"):
        read_scene(path)


def test_sog_3_has_other_rotations_and_opacities(tmp_path):
    gaussians = read_scene(write_sog(tmp_path / "a.sog", version=3, model="2dgs")).gaussians
    np.testing.assert_allclose(gaussians.quats_wxyz, [[0, 1, 0, 0], [0, 0, 0, -1]], atol=0.013)
    np.testing.assert_array_equal(gaussians.opacities, [1, 0])
    assert (gaussians.log_scales[:, 2] < -7).all()


def test_spz_refuses_positions_that_it_would_spoil(tmp_path):
    gaussians = random_gaussians()
    with pytest.raises(InputError, match="too coarse"):
        write_spz(tmp_path / "a.spz", replace(gaussians, means=gaussians.means + 4e6))
    with pytest.raises(InputError, match="cannot hold Gaussians of the size"):
        write_spz(tmp_path / "a.spz", replace(gaussians, log_scales=gaussians.log_scales - 9))
    assert not any(tmp_path.iterdir())


def test_splat_round_trip(tmp_path):
    write_splat(tmp_path / "a.splat", random_gaussians(200))
    assert_close_shapes(read_scene(tmp_path / "a.splat").gaussians, random_gaussians(200), 0.01, 1e-6)


@pytest.mark.parametrize(("write", "name"), [(write_spz, "a.spz"), (write_splat, "a.splat")])
@pytest.mark.filterwarnings("error")
def test_web_formats_leave_out_unusable_rows_and_keep_sheared_shapes(write, name, tmp_path):
    gaussians = random_gaussians(20)
    gaussians = replace(gaussians, quats_wxyz=unit(gaussians.quats_wxyz) * 1.1, sheared=True)
    gaussians.means[0], gaussians.opacity_logits[1] = np.nan, np.inf
    write(tmp_path / name, gaussians)
    back = read_scene(tmp_path / name).gaussians
    assert back.opacities[0] == 1
    errors = np.linalg.norm(back.covariances() - gaussians.covariances()[1:], axis=(1, 2))
    assert (errors < 0.08 * np.linalg.norm(back.covariances(), axis=(1, 2))).all()
    write(tmp_path / name, gaussians.take(np.arange(1)))  # an object may have no usable row
    assert (tmp_path / name).is_file()


CAPTURES = dict(np.load(RECORDED / "capture_sums.npz"))


def sums(gaussians):
    """One number for each column, which any change of value, order or sign moves."""
    arrays = {name: getattr(gaussians, name) for name in FIELDS} | {"opacity_logits": gaussians.opacities}
    quats = unit(arrays.pop("quats_wxyz"))
    columns = np.hstack([a.reshape(len(gaussians), -1) for a in (*arrays.values(), quats[:, :1] * quats)])
    return np.cos(np.arange(len(gaussians), dtype=float) ** 2) @ columns / len(gaussians) ** 0.5


@pytest.mark.parametrize("name", CAPTURES)
def test_captures_read_as_in_splat_transform(name, shared):
    gaussians = read_scene(shared / "captures" / name).gaussians
    assert gaussians.usable.all()
    # splat-transform puts a .splat's zero rotation byte at 127.5, and the format's own viewer at 128.
    np.testing.assert_allclose(
        sums(gaussians), CAPTURES[name], atol=0.01 if name.endswith(".splat") else 1e-5
    )


def test_a_real_point_cloud_is_refused(shared):
    with pytest.raises(InputError, match=r"not_a_splat\.ply: it is a point cloud"):
        read_scene(shared / "captures/not_a_splat.ply")
