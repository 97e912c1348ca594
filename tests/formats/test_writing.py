"""What every written format keeps, and what it refuses."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import plyfile
import pytest
from splat_files import assert_alike, random_gaussians, write_ply, written

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.formats import WRITTEN, codebooks, format_of, write_splat_file
from intrinsic_gs_ns.formats.comments import with_comments
from intrinsic_gs_ns.formats.quantisation import morton_order
from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.scene import RasterRules, Scene
from intrinsic_gs_ns.scene.transform import transform, with_sh_degree

WEB = ("compressed.ply", "sog", "glb")
COMMENTS = ["Vertical axis: z", "offsety 4600000", "SH degree: 1", "Scanned by Ann"]


@pytest.mark.parametrize("name", WEB)
@pytest.mark.parametrize(("count", "coefficients"), [(1, 0), (2, 3), (257, 8), (700, 15), (30, 24)])
@pytest.mark.filterwarnings("error")
def test_round_trip(name, count, coefficients, tmp_path):
    gaussians = random_gaussians(count, coefficients)
    back = read_scene(written(tmp_path / f"a.{name}", gaussians)).gaussians
    expected = with_sh_degree(gaussians, 3) if coefficients > 15 else gaussians
    assert_alike(back, expected, 1e-5 if name == "glb" else 0.04)


@pytest.mark.parametrize("name", WEB)
@pytest.mark.filterwarnings("error")
def test_extreme_rows_spoil_no_other(name, tmp_path):
    gaussians = random_gaussians(300)
    gaussians.means[0], gaussians.opacity_logits[1:3] = np.nan, (np.inf, -np.inf)
    gaussians.log_scales[3, 0] = -np.inf
    back = read_scene(written(tmp_path / f"a.{name}", gaussians)).gaussians
    assert_alike(back, gaussians.take(np.arange(1, 300)), 0.04)
    with pytest.raises(InputError, match="no usable Gaussian"):
        written(tmp_path / f"b.{name}", gaussians.take(np.arange(1)))


@pytest.mark.parametrize("name", WRITTEN)
def test_survey_coordinates_are_kept_or_refused(name, tmp_path):
    near = random_gaussians()
    far = replace(near, means=near.means + np.array([5e5, 4.6e6, 0]))
    if name in ("ply", "glb"):
        np.testing.assert_allclose(
            read_scene(written(tmp_path / f"a.{name}", far)).gaussians.means, far.means, 0, 1e-6
        )
    else:
        with pytest.raises(InputError, match=r"too coarse .* export PLY or GLB"):
            written(tmp_path / f"a.{name}", far)
        assert not any(tmp_path.iterdir())


def test_a_transform_takes_the_precision_that_its_result_needs():
    near, shift = random_gaussians(), np.eye(4)
    shift[1, 3] = 4.6e6
    back = transform(transform(near, shift), np.linalg.inv(shift))
    np.testing.assert_allclose(back.means, near.means, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", ["ply", *WEB])
def test_comments_are_kept_while_they_are_true(name, tmp_path):
    scene = read_scene(write_ply(tmp_path / "in.ply", random_gaussians(), comments=COMMENTS))
    assert read_scene(written(tmp_path / f"a.{name}", scene)).comments == tuple(COMMENTS)
    changes = {"changed": scene.gaussians.diffuse(), "moved": True, "up": np.array([0, 1.0, 0])}
    turned = read_scene(written(tmp_path / f"b.{name}", scene, **changes))
    assert turned.comments == ("SH degree: 0", "Scanned by Ann", "Vertical axis: 0 1 0")
    assert turned.up_hint.tolist() == [0, 1, 0]


def test_a_comment_cannot_spoil_a_plys_header(tmp_path):
    scene = with_comments(Scene(random_gaussians()), ["Zoë\nelement face 1"])
    header = plyfile.PlyData.read(written(tmp_path / "a.ply", scene), mmap=False)
    assert (header.comments, len(header.elements)) == (["Zo\\xeb element face 1"], 1)


@pytest.mark.parametrize("name", ["ply", *WEB])
@pytest.mark.parametrize("rules", [RasterRules(antialiased=True), RasterRules(discs=True)])
def test_the_render_mode_is_kept(name, rules, tmp_path):
    assert read_scene(written(tmp_path / f"a.{name}", Scene(random_gaussians(), rules=rules))).rules == rules


def test_only_a_plain_ply_takes_labels_and_columns(tmp_path):
    scene, rows, flags = Scene(random_gaussians()), np.array([3, 3, 5]), np.uint8([0, 1, 0])
    write_splat_file(tmp_path / "a.PLY", scene, rows, labels=np.int32([7, 8, 9]), columns={"filled": flags})
    assert read_scene(tmp_path / "a.PLY").records[["object_id", "filled"]].tolist() == [
        (7, 0),
        (8, 1),
        (9, 0),
    ]
    assert format_of(tmp_path / "a.compressed.ply") == "compressed.ply"
    with pytest.raises(InputError, match="only a plain PLY can hold labels"):
        write_splat_file(tmp_path / "a.compressed.ply", scene, rows, labels=rows)


def test_a_sog_of_a_sog_keeps_its_codebooks(tmp_path):
    first = read_scene(written(tmp_path / "a.sog", random_gaussians(1500, 8))).gaussians
    assert len(np.unique(first.sh_rest, axis=0)) == 1024
    second = read_scene(written(tmp_path / "b.sog", first)).gaussians
    for name in ("log_scales", "opacity_logits", "sh_dc", "sh_rest"):
        np.testing.assert_array_equal(*(np.sort(getattr(each, name), axis=0) for each in (first, second)))
    with zipfile.ZipFile(tmp_path / "b.sog") as archive:
        assert json.loads(archive.read("meta.json"))["shN"]["bands"] == 2


def test_morton_order_interleaves_the_bits():
    cells = np.random.default_rng(0).integers(2**21, size=(300, 3))
    cells[:2] = [[0], [2**21 - 1]]
    codes = [
        sum((int(c[axis]) >> bit & 1) << 3 * bit + axis for bit in range(21) for axis in range(3))
        for c in cells
    ]
    np.testing.assert_array_equal(morton_order(cells.astype(float)), np.argsort(codes))


def lloyd(vectors, size, rounds=10):
    centroids = vectors[:size].copy()
    for _ in range(rounds):
        labels = (np.square(centroids).sum(axis=1) - 2 * vectors @ centroids.T).argmin(axis=1)
        for label in set(labels):
            centroids[label] = vectors[labels == label].mean(axis=0)
    return np.square(vectors - centroids[labels]).mean()


@pytest.mark.parametrize("in_cells", [False, True])
def test_vector_codebooks_are_as_good_as_plain_k_means(in_cells, monkeypatch):
    monkeypatch.setattr(codebooks, "_EXHAUSTIVE", 0 if in_cells else 2**28)
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(6000, 9)) * rng.exponential(size=(6000, 1))).astype("f4")
    centroids, labels = codebooks.quantise_vectors(vectors, np.ones(6000, "f4"), 256)
    assert 240 < len(centroids) <= 256
    assert np.square(vectors - centroids[labels]).mean() < lloyd(vectors, 256)


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_scalar_codebooks_are_as_good_as_plain_k_means(outlier):
    values = np.random.default_rng(0).normal(size=(4000, 3)).astype("f4")
    plain, values[0, 0] = lloyd(values.reshape(-1, 1), 256), outlier
    codebook, codes = codebooks.quantise_scalars(values, np.ones(1))
    assert codebook.shape == (256,)
    assert np.square(codebook[codes] - values)[1:].mean() < plain
