"""Every format both ways against splat-transform, and GLB against Khronos's validator."""

from dataclasses import replace

import numpy as np
import plyfile
import pytest
from node_tools import gltf_issues, needs_node_tools, splat_transform
from splat_files import assert_alike, ply_columns, random_gaussians, write_ply, written

from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.scene import RasterRules, Scene

pytestmark = needs_node_tools
GAUSSIANS = random_gaussians(256, 15)
COMMENTS = ["SplatRenderMode: mip", "Vertical axis: z"]
# splat-transform leaves an SPZ's axes as a PLY has them, against the specification.
TURNS = {"spz": ("-r", "180,0,0")}


def decoded(path, *actions):
    """What splat-transform makes of a file."""
    return read_scene(splat_transform(path, *actions, "--ply-logit-opacity", path.with_name("decoded.ply")))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, ()) for name in ("compressed.ply", "sog", "glb", "spz")),
        ("sog", ("--sog-version", "2")),
        ("spz", ("--spz-version", "3")),
    ],
)
def test_we_read_what_it_writes_as_it_does(name, options, tmp_path):
    source = write_ply(tmp_path / "source.ply", GAUSSIANS, comments=COMMENTS)
    file = splat_transform(source, *TURNS.get(name, ()), *options, tmp_path / f"a.{name}")
    ours, theirs = read_scene(file), decoded(file, *TURNS.get(name, ()))
    assert_alike(ours.gaussians, theirs.gaussians, 1e-4)
    assert_alike(ours.gaussians, GAUSSIANS, 0.07)
    assert ours.rules == theirs.rules


@pytest.mark.parametrize("name", ["ply", "compressed.ply", "sog", "glb", "spz", "splat"])
def test_it_reads_what_we_write(name, tmp_path):
    gaussians = GAUSSIANS.diffuse() if name == "splat" else GAUSSIANS
    scene = Scene(gaussians, rules=RasterRules(antialiased=True), comments=("offsetx 4600000",))
    theirs = decoded(written(tmp_path / f"a.{name}", scene), *TURNS.get(name, ()))
    assert_alike(theirs.gaussians, gaussians, 1e-5 if name in ("ply", "glb") else 0.04)
    assert theirs.rules.antialiased == (name not in ("glb", "splat"))
    assert ("offsetx 4600000" in theirs.comments) == name.endswith(("ply", "sog"))


def test_sog_3_with_a_fourth_sh_degree(tmp_path):
    file = splat_transform(write_ply(tmp_path / "a.ply", random_gaussians(64, 24)), tmp_path / "a.sog")
    assert_alike(read_scene(file).gaussians, decoded(file).gaussians, 1e-4)


def test_2dgs_stays_2dgs_both_ways(tmp_path):
    columns = {name: column for name, column in ply_columns(GAUSSIANS).items() if name != "scale_2"}
    discs = read_scene(write_ply(tmp_path / "a.ply", columns))
    ours = read_scene(splat_transform(tmp_path / "a.ply", tmp_path / "a.sog"))
    assert ours.rules.discs and decoded(written(tmp_path / "b.sog", discs)).rules.discs
    assert_alike(ours.gaussians, discs.gaussians, 0.07)


def test_decimated_and_streamed(tmp_path):
    crowded = replace(GAUSSIANS, means=GAUSSIANS.means / 20, opacity_logits=GAUSSIANS.opacity_logits + 3)
    fine = write_ply(tmp_path / "fine.ply", crowded, comments=COMMENTS)
    coarse = splat_transform(fine, "-d", "50%", tmp_path / "coarse.ply")
    assert plyfile.PlyData.read(coarse, mmap=False)["vertex"]["opacity_linear"].max() > 1
    assert_alike(read_scene(coarse).gaussians, decoded(coarse).gaussians, 1e-5)
    (tmp_path / "streamed").mkdir()
    index = splat_transform(fine, "-l", "0", coarse, "-l", "1", tmp_path / "streamed/lod-meta.json")
    for lod, source in ((None, fine), (1, coarse)):
        scene = read_scene(index.parent, lod=lod)
        assert_alike(scene.gaussians, read_scene(source).gaussians, 0.07)
        assert (scene.rules.antialiased, scene.up_hint.tolist()) == (True, [0, 0, 1])


@pytest.mark.parametrize("offset", [0, 4.6e6])
def test_the_validator_accepts_a_glb_of_several_objects(offset, tmp_path):
    gaussians = replace(GAUSSIANS, means=GAUSSIANS.means.astype(float) + offset)
    parts = [("mug", np.arange(101)), ('a "b" é', np.arange(101, 256))]
    file = written(tmp_path / "a.glb", gaussians, parts=parts)
    # The validator is older than the extension, and does not know its attributes' names.
    issues = {(issue["code"], issue["pointer"].split("/")[-1].split(":")[0]) for issue in gltf_issues(file)}
    assert issues <= {("MESH_PRIMITIVE_INVALID_ATTRIBUTE", "KHR_gaussian_splatting")}
    # Under an application's own names, their accessors are checked too.
    file.write_bytes(file.read_bytes().replace(b"KHR_gaussian_splatting:", b"_KHR_GAUSSIANSPLATTING_"))
    assert gltf_issues(file) == []
