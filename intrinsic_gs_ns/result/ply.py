"""Writing standard splat PLY files."""

from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields

from ..scene import Gaussians, Scene

LABEL_PROPERTY = "object_id"

_BLOCK = 16384
_TYPE_NAMES = {
    "i1": "char",
    "u1": "uchar",
    "i2": "short",
    "u2": "ushort",
    "i4": "int",
    "u4": "uint",
    "f4": "float",
    "f8": "double",
}
_GAUSSIAN_PREFIXES = ("f_dc_", "f_rest_", "scale_", "rot_")
_GAUSSIAN_NAMES = ("x", "y", "z", "nx", "ny", "nz", "opacity")


def write_ply(
    path: Path,
    scene: Scene,
    rows: np.ndarray,
    changed: Gaussians | None = None,
    *,
    labels: np.ndarray | None = None,
) -> None:
    """Write some rows of a scene. Those of a source PLY are copied bit for bit.

    `changed` holds other Gaussians for just these rows, such as posed ones; then only the source's extra
    properties are copied. `labels`, also for just these rows, become a property.
    """

    def records(part: slice) -> np.ndarray:
        block = _records(
            scene, rows[part], None if changed is None else changed.take(np.arange(*part.indices(len(rows))))
        )
        return block if labels is None else _with_properties(block, {LABEL_PROPERTY: labels[part]})

    with path.open("wb") as file:
        for start in range(0, max(1, len(rows)), _BLOCK):
            block = records(slice(start, start + _BLOCK))
            if start == 0:
                file.write(_header(block.dtype, len(rows)))
            file.write(block.view(np.uint8).data)


def _header(layout: np.dtype, count: int) -> bytes:
    properties = [f"property {_TYPE_NAMES[layout[name].str[1:]]} {name}" for name in layout.names or ()]
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {count}", *properties, "end_header"]
    return "".join(f"{line}\n" for line in lines).encode()


def _records(scene: Scene, rows: np.ndarray, changed: Gaussians | None) -> np.ndarray:
    """Packed little-endian PLY rows."""
    source = scene.records
    if source is None:
        return _standard_records(scene.gaussians.take(rows) if changed is None else changed)
    names = source.dtype.names or ()
    # Whole rows move as plain bytes many times faster than field by field.
    taken = source.view(f"V{source.itemsize}")[rows].view(source.dtype)
    if changed is None and "f_dc_0" in names:
        return taken.astype([(name, taken.dtype[name].newbyteorder("<")) for name in names], copy=False)
    extra = [n for n in names if n not in _GAUSSIAN_NAMES and not n.startswith(_GAUSSIAN_PREFIXES)]
    standard = _standard_records(scene.gaussians.take(rows) if changed is None else changed)
    if "scale_2" not in names:  # 2DGS cannot read a third scale
        standard = repack_fields(standard[[name for name in standard.dtype.names or () if name != "scale_2"]])
    return _with_properties(standard, {name: taken[name] for name in extra})


def _with_properties(records: np.ndarray, columns: dict[str, np.ndarray]) -> np.ndarray:
    """The records with more properties at the end. One that they already have takes the new values."""
    if not columns:
        return records
    added = [(name, column.dtype.newbyteorder("<")) for name, column in columns.items()]
    added = [field for field in added if field[0] not in (records.dtype.names or ())]
    wider = np.empty(len(records), records.dtype.descr + added)
    _bytes(wider)[:, : records.itemsize] = _bytes(records)
    for name, column in columns.items():
        wider[name] = column
    return wider


def _bytes(records: np.ndarray) -> np.ndarray:
    return records.view(np.uint8).reshape(len(records), records.itemsize)


def _standard_records(gaussians: Gaussians) -> np.ndarray:
    gaussians = gaussians.unsheared()
    count, rest = gaussians.sh_rest.shape[:2]
    means = gaussians.means.astype(gaussians.means.dtype.newbyteorder("<"), copy=False)
    names = ["nx", "ny", "nz"]
    names += [f"f_dc_{i}" for i in range(3)] + [f"f_rest_{i}" for i in range(3 * rest)] + ["opacity"]
    names += [f"scale_{i}" for i in range(3)] + [f"rot_{i}" for i in range(4)]
    records = np.zeros(count, [(axis, means.dtype) for axis in "xyz"] + [(name, "<f4") for name in names])
    _bytes(records)[:, : 3 * means.itemsize] = means.view(np.uint8)
    floats = _bytes(records)[:, 3 * means.itemsize :].view("<f4")
    floats[:, 3:6] = gaussians.sh_dc
    for channel in range(3):
        floats[:, 6 + channel * rest : 6 + (channel + 1) * rest] = gaussians.sh_rest[:, :, channel]
    floats[:, -8] = gaussians.opacity_logits
    floats[:, -7:-4] = gaussians.log_scales
    floats[:, -4:] = gaussians.quats_wxyz
    return records
