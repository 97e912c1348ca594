import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from splat_files import assert_alike, random_gaussians, written

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.readers import read_scene
from intrinsic_gs_ns.scene.harmonics import shade

GAUSSIANS = random_gaussians(20, 8)
TO_GLTF = np.diag([-1.0, -1.0, 1.0])


def chunks(path):
    content = path.read_bytes()
    (length,) = struct.unpack_from("<I", content, 12)
    return json.loads(content[20 : 20 + length]), content[28 + length :]


def edited(path, change, appended=b""):
    """A file of GAUSSIANS whose JSON `change` has edited, given its one primitive too."""
    gltf, buffer = chunks(written(path, GAUSSIANS))
    gltf["bufferViews"].append({"buffer": 0, "byteOffset": len(buffer), "byteLength": len(appended)})
    change(gltf, gltf["meshes"][0]["primitives"][0])
    text, buffer = json.dumps(gltf).encode(), buffer + appended
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(buffer), len(text), b"JSON")
    path.write_bytes(header + text + struct.pack("<I4s", len(buffer), b"BIN\0") + buffer)
    return path


def test_each_part_is_a_named_node_in_place(tmp_path):
    gaussians = random_gaussians(20, 8)
    gaussians.means[19] = np.nan
    parts = [("mug", np.arange(5, 19)), ("nothing", np.array([19])), ("mug", np.arange(5))]
    gltf, _ = chunks(file := written(tmp_path / "a.glb", gaussians, parts=parts))
    assert gltf["nodes"] == [{"name": "mug", "mesh": 0}, {"name": "mug", "mesh": 1}]
    assert gltf["accessors"][0]["max"] == (gaussians.means[5:19] @ TO_GLTF).max(axis=0).tolist()
    np.testing.assert_array_equal(read_scene(file).gaussians.means, gaussians.means[np.r_[5:19, :5]])


@pytest.mark.parametrize("scale", [[2, 2, 2], [1, 2, 3]])
def test_nested_and_repeated_nodes_are_placed(scale, tmp_path):
    turn, above = Rotation.from_rotvec([0.3, -1, 0.5]), np.eye(4)
    above[:3, 3] = [1, 2, 3]

    def change(gltf, _):
        moved = {"mesh": 0, "rotation": turn.as_quat().tolist(), "scale": scale, "translation": [0, 0, 9]}
        gltf["nodes"] = [
            {"children": [1], "matrix": above.T.ravel().tolist()},
            moved,
            {"mesh": 0},
            {"mesh": 0},
        ]
        gltf["scenes"] = [{"nodes": [0, 2]}]

    both = read_scene(edited(tmp_path / "a.glb", change)).gaussians
    first, rotation = both.take(np.arange(20)), TO_GLTF @ turn.as_matrix() @ TO_GLTF
    linear = rotation * scale
    np.testing.assert_allclose(first.means, GAUSSIANS.means @ linear.T + [-1, -2, 12], atol=1e-5)
    np.testing.assert_allclose(first.covariances(), linear @ GAUSSIANS.covariances() @ linear.T, atol=1e-6)
    np.testing.assert_allclose(
        shade(np, first.sh_dc, first.sh_rest, GAUSSIANS.means @ rotation.T),
        shade(np, GAUSSIANS.sh_dc, GAUSSIANS.sh_rest, GAUSSIANS.means),
        atol=1e-5,
    )
    assert_alike(both.take(np.arange(20, len(both))), GAUSSIANS, 1e-5)


def test_interleaved_integers_and_indices(tmp_path):
    rows = np.uint8([[index, 51, 0, 0] for index in range(20)])

    def change(gltf, primitive):
        gltf["bufferViews"][-1]["byteStride"] = 4
        common = {"bufferView": len(gltf["bufferViews"]) - 1, "componentType": 5121, "type": "SCALAR"}
        gltf["accessors"] += [
            common | {"count": 20, "byteOffset": 1, "normalized": True},
            common | {"count": 3},
        ]
        primitive["attributes"]["KHR_gaussian_splatting:OPACITY"] = len(gltf["accessors"]) - 2
        primitive["indices"] = len(gltf["accessors"]) - 1

    gaussians = read_scene(edited(tmp_path / "a.glb", change, rows.tobytes())).gaussians
    expected = replace(GAUSSIANS.take(np.arange(3)), opacity_logits=np.full(3, np.log(0.25)))
    assert_alike(gaussians, expected, 1e-5)


def test_linear_colours_become_srgb(tmp_path):
    def change(_, primitive):
        primitive["extensions"]["KHR_gaussian_splatting"]["colorSpace"] = "lin_rec709_display"

    colours = read_scene(edited(tmp_path / "a.glb", change)).gaussians.colours
    np.testing.assert_allclose(((colours + 0.055) / 1.055) ** 2.4, GAUSSIANS.colours, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, primitive: primitive.pop("extensions"), "a mesh or a point cloud"),
        (lambda gltf, _: gltf["extensionsUsed"].append("EXT_meshopt_compression"), "EXT_meshopt_compression"),
        (lambda _, primitive: primitive["attributes"].pop("KHR_gaussian_splatting:OPACITY"), "early draft"),
        (lambda gltf, _: gltf["nodes"][0].update(children=[0]), "do not form a tree"),
        (lambda gltf, _: gltf["buffers"][0].update(uri="other.bin"), "another file"),
        (lambda gltf, _: gltf["accessors"][0].update(count=21), "damaged"),
    ],
)
def test_what_cannot_be_read_is_named(change, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_scene(edited(tmp_path / "a.glb", change))
