"""Binary glTF with Khronos's `KHR_gaussian_splatting`."""

import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files.faults import check_holds, reading
from ..limits import MAX_JSON_BYTES, check_limit
from ..scene import SH_C0, Gaussians, Scene, Source, logit
from ..scene.rotations import quats_to_matrices, unit
from ..scene.transform import fits_single_precision, flip_axes, transform
from .comments import with_comments
from .quantisation import check_count, for_the_web, rgb_to_sh, to_bytes

_EXTENSION = "KHR_gaussian_splatting"
_SH = [f"{_EXTENSION}:SH_DEGREE_{degree}_COEF_{n}" for degree in range(5) for n in range(2 * degree + 1)]
_ROTATION, _SCALE, _OPACITY = (f"{_EXTENSION}:{name}" for name in ("ROTATION", "SCALE", "OPACITY"))
# glTF's axes are left, up, forward. A PLY's are right, down, forward.
_AXIS_SIGNS = np.array([-1.0, -1.0, 1.0])
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_TYPES = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_UNSIGNED_BYTE, _FLOAT, _POINTS, _VERTEX_BUFFER = 5121, 5126, 0, 34962
# The file's header, and that of its first chunk.
_HEADER, _CHUNK = struct.Struct("<4sIII4s"), struct.Struct("<I4s")


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".glb" and path.is_file()


def read(path: Path) -> Scene:
    """Every node of the file's scene, where its transforms put it, in depth-first order."""
    gltf, start = _read_document(path)
    if packing := [name for name in gltf.get("extensionsUsed", ()) if "compression" in name]:
        raise InputError(f"it is packed with {packing[0]}, which is not supported: export it uncompressed")
    placed = [
        (part, matrix) for part, matrix in _primitives(gltf) if _EXTENSION in part.get("extensions", ())
    ]
    if not placed:
        raise InputError(f"it is a mesh or a point cloud, not a Gaussian splat: no node has {_EXTENSION}")
    counted = (part.get("indices", part["attributes"]["POSITION"]) for part, _ in placed)
    check_count(sum(gltf["accessors"][index]["count"] for index in counted))
    buffer, to_ply = np.fromfile(path, np.uint8, offset=start), np.diag([*_AXIS_SIGNS, 1])
    parts = [transform(_read_primitive(gltf, buffer, part), to_ply @ matrix) for part, matrix in placed]
    scene = Scene(Gaussians.joined(parts), source=Source(path, "GLB", (path,)))
    extras = gltf["asset"].get("extras")
    return with_comments(scene, extras.get("comments", ()) if isinstance(extras, dict) else ())


def has_gaussians(path: Path) -> bool:
    with reading(path):
        return _EXTENSION in _read_document(path)[0].get("extensionsUsed", ())


def _read_document(path: Path) -> tuple[dict[str, Any], int]:
    """The JSON, and where the buffer starts."""
    with path.open("rb") as file:
        if not (start := file.read(_HEADER.size)).startswith(b"glTF"):
            raise InputError("it is not a GLB file: it lacks the magic number")
        check_holds(len(start), _HEADER.size)
        _, version, length, text_length, _ = _HEADER.unpack(start)
        if version != 2:
            raise InputError(f"it claims glTF version {version}, and only 2 is known")
        check_holds(path.stat().st_size, length)
        check_limit(text_length, min(length, MAX_JSON_BYTES), "bytes of JSON")
        return json.loads(file.read(text_length)), file.tell() + _CHUNK.size


def _primitives(gltf: dict[str, Any]) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """Each with its (4, 4) transform. A file with no scene is a library of meshes."""
    if not gltf.get("scenes"):
        yield from ((part, np.eye(4)) for mesh in gltf.get("meshes", ()) for part in mesh["primitives"])
        return
    waiting = [(index, np.eye(4)) for index in gltf["scenes"][gltf.get("scene", 0)].get("nodes", [])[::-1]]
    for _ in gltf.get("nodes", ()):
        if not waiting:
            return
        index, above = waiting.pop()
        node = gltf["nodes"][index]
        matrix = above @ _node_matrix(node)
        waiting += [(child, matrix) for child in node.get("children", [])[::-1]]
        if "mesh" in node:
            yield from ((part, matrix) for part in gltf["meshes"][node["mesh"]]["primitives"])
    if waiting:
        raise InputError("it is damaged: its nodes do not form a tree")


def _node_matrix(node: dict[str, Any]) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix, quat_xyzw = np.eye(4), np.array([node.get("rotation", [0, 0, 0, 1])], float)
    matrix[:3, :3] = quats_to_matrices(unit(np.roll(quat_xyzw, 1, axis=1)))[0] * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _read_primitive(gltf: dict[str, Any], buffer: np.ndarray, primitive: dict[str, Any]) -> Gaussians:
    attributes, settings = primitive["attributes"], primitive["extensions"][_EXTENSION]
    if _SH[0] not in attributes or _OPACITY not in attributes:
        raise InputError(f"it follows an early draft of {_EXTENSION}, whose values mean other things")
    if settings.get("kernel", "ellipse") != "ellipse":
        raise InputError(f"its kernel is {settings['kernel']}, and only ellipse is known")

    def values(name: str) -> np.ndarray:
        return _read_accessor(gltf, buffer, attributes[name]).astype(np.float32, copy=False)

    means, higher = values("POSITION"), [name for name in _SH[1:] if name in attributes]
    sh_rest = np.empty((len(means), len(higher), 3), np.float32)
    for index in range(len(higher)):
        sh_rest[:, index] = values(_SH[1 + index])
    if (values(_SCALE) < 0).mean() > 0.01:
        raise InputError(f"its scales are negative, as in an early draft of {_EXTENSION}: export it again")
    gaussians = Gaussians(
        means=means,
        quats_wxyz=np.roll(values(_ROTATION), 1, axis=1),
        log_scales=np.log(np.maximum(values(_SCALE), np.finfo(np.float32).tiny)),
        opacity_logits=logit(values(_OPACITY)[:, 0]),
        sh_dc=values(_SH[0]),
        sh_rest=sh_rest,
    )
    if settings.get("colorSpace") == "lin_rec709_display":
        gaussians = _in_srgb(gaussians)
    if "indices" in primitive:
        gaussians = gaussians.take(_read_accessor(gltf, buffer, primitive["indices"])[:, 0])
    return gaussians


def _read_accessor(gltf: dict[str, Any], buffer: np.ndarray, index: int) -> np.ndarray:
    accessor = gltf["accessors"][index]
    if (
        "sparse" in accessor
        or "uri" in gltf["buffers"][gltf["bufferViews"][accessor["bufferView"]]["buffer"]]
    ):
        raise InputError("it keeps values in a sparse accessor or in another file, which is not supported")
    view, width = gltf["bufferViews"][accessor["bufferView"]], _TYPES[accessor["type"]]
    dtype, start = np.dtype(_COMPONENTS[accessor["componentType"]]), view.get("byteOffset", 0)
    strides = max(view.get("byteStride", 0), width * dtype.itemsize), dtype.itemsize
    # The constructor refuses an offset or strides that reach outside the view.
    content = buffer[start : start + view["byteLength"]]
    values: np.ndarray = np.ndarray(
        (accessor["count"], width), dtype, content, accessor.get("byteOffset", 0), strides
    )
    return (values / np.float32(np.iinfo(dtype).max)).clip(-1) if accessor.get("normalized") else values


def _in_srgb(gaussians: Gaussians) -> Gaussians:
    """From linear colours, by IEC 61966-2-1. View-dependent colour follows the curve's slope."""
    linear = 0.5 + SH_C0 * gaussians.sh_dc
    is_dark, curved = linear <= 0.0031308, 1.055 * linear.clip(0.0031308) ** (1 / 2.4)
    colours = np.where(is_dark, 12.92 * linear, curved - 0.055)
    slopes = np.where(is_dark, 12.92, curved / 2.4 / linear.clip(0.0031308))
    return replace(gaussians, sh_dc=rgb_to_sh(colours), sh_rest=gaussians.sh_rest * slopes[:, None])


def write_glb(
    path: Path, gaussians: Gaussians, parts: Sequence[tuple[str, np.ndarray]], comments: Sequence[str] = ()
) -> None:
    """One named node for the rows of each part, which keep their order. Unusable ones are left out."""
    gltf: dict[str, Any] = {
        "asset": {"version": "2.0", "generator": "intrinsic-gs-ns", "extras": {"comments": list(comments)}},
        "extensionsUsed": [_EXTENSION],
        **{name: [] for name in ("nodes", "meshes", "accessors", "bufferViews")},
    }
    arrays: list[np.ndarray] = []
    length = 0
    for name, rows in [part for part in parts if gaussians.usable[part[1]].any()] or parts[:1]:
        part = flip_axes(for_the_web(gaussians.take(rows), "a GLB"), _AXIS_SIGNS)
        node: dict[str, Any] = {"name": name, "mesh": len(gltf["meshes"])}
        if not fits_single_precision(part):  # a node's translation is a double
            node["translation"] = np.median(part.means, axis=0).round().tolist()
            part = replace(part, means=part.means - node["translation"])
        attributes = {}
        for attribute, array in _attributes(part).items():
            attributes[attribute] = len(arrays)
            gltf["accessors"].append({"bufferView": len(arrays)} | _describe(attribute, array))
            view = {"buffer": 0, "byteOffset": length, "byteLength": array.nbytes, "target": _VERTEX_BUFFER}
            gltf["bufferViews"].append(view)
            arrays.append(array)
            length += array.nbytes
        settings = {_EXTENSION: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}}
        primitive = {"attributes": attributes, "mode": _POINTS, "extensions": settings}
        gltf["meshes"].append({"name": name, "primitives": [primitive]})
        gltf["nodes"].append(node)
    gltf |= {"scene": 0, "scenes": [{"nodes": list(range(len(gltf["nodes"])))}]}
    text = json.dumps(gltf | {"buffers": [{"byteLength": length}]}, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    if (total := _HEADER.size + len(text) + _CHUNK.size + length) >= 2**32:
        raise InputError("a GLB holds 4 GiB at most: choose fewer objects, or a lower --sh-degree")
    with path.open("wb") as file:
        file.write(_HEADER.pack(b"glTF", 2, total, len(text), b"JSON") + text + _CHUNK.pack(length, b"BIN\0"))
        file.writelines(np.ascontiguousarray(array).data for array in arrays)


def _attributes(gaussians: Gaussians) -> dict[str, np.ndarray]:
    colours = gaussians.colours
    linear = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    return {
        "POSITION": gaussians.means.astype(np.float32, copy=False),
        # For viewers without the extension, which draw points.
        "COLOR_0": to_bytes(np.c_[linear, gaussians.opacities] * 255),
        _ROTATION: np.roll(unit(gaussians.quats_wxyz), -1, axis=1),
        _SCALE: gaussians.scales,
        _OPACITY: gaussians.opacities[:, None],
        **dict(
            zip(
                _SH,
                [gaussians.sh_dc, *gaussians.sh_rest.astype("f4", copy=False).swapaxes(0, 1)],
                strict=False,
            )
        ),
    }


def _describe(attribute: str, array: np.ndarray) -> dict[str, Any]:
    kind = next(name for name, width in _TYPES.items() if width == array.shape[1])
    accessor = {"componentType": _FLOAT, "count": len(array), "type": kind}
    if attribute == "POSITION":
        accessor |= {
            "min": [float(axis.min()) for axis in array.T],
            "max": [float(axis.max()) for axis in array.T],
        }
    return accessor | (
        {"componentType": _UNSIGNED_BYTE, "normalized": True} if array.dtype == np.uint8 else {}
    )
