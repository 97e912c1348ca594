"""The standard splat PLY: read whatever the order, type and encoding of its properties, and written."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields

from ..errors import InputError
from ..files.ply_elements import columns, header_bytes, numbered, read_elements, read_header
from ..scene import Gaussians, RasterRules, Scene, Source, logit
from .activation import look_like_opacities, look_like_scales
from .comments import still_true, with_comments
from .quantisation import check_count, no_higher_sh, rgb_to_sh

LABEL_PROPERTY = "object_id"

_POSITION = ["x", "y", "z"]
_RGB = ["red", "green", "blue"]
# The default `kernel_size` of Mip-Splatting.
_MIP_BLUR = 0.1
_BLOCK = 16384
# Properties that describe the Gaussian itself, and so are not copied beside a changed one.
_OWN_PREFIXES = ("f_dc_", "f_rest_", "scale_", "rot_")
_OWN_NAMES = ("x", "y", "z", "nx", "ny", "nz", "opacity", "opacity_linear", "filter_3D")


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".ply" and path.is_file()


def has_property(path: Path, name: str) -> bool:
    return matches(path) and name in read_header(path).vertex_properties()


def read(path: Path) -> Scene:
    records = read_vertices(path)
    names = records.dtype.names or ()
    gaussians, activated = _decode(records)
    rules = RasterRules(antialiased=True, blur=_MIP_BLUR) if "filter_3D" in names else RasterRules()
    scene = Scene(
        gaussians,
        rules=replace(rules, discs="scale_2" not in names),
        records=records,
        source=Source(path, "PLY", (path,)),
        notes=(f"{path.name} holds activated {' and '.join(activated)}, and is read so.",)
        if activated
        else (),
    )
    return with_comments(scene, read_header(path).comments)


def read_vertices(path: Path) -> np.ndarray:
    records = read_elements(path).get("vertex")
    if records is None:
        raise InputError("it is not a splat: it has no vertex element of plain properties")
    check_count(len(records))
    return records


def to_gaussians(records: np.ndarray) -> Gaussians:
    return _decode(records)[0]


def _decode(records: np.ndarray) -> tuple[Gaussians, list[str]]:
    """The Gaussians, and which of their values were stored activated, against the convention."""
    names = set(records.dtype.names or ())
    needed = [*_POSITION, *numbered("scale", 2), *numbered("rot", 4)]
    if missing := [name for name in needed if name not in names]:
        raise InputError(
            f"it is a point cloud or a mesh, not a Gaussian splat: it has no {', '.join(missing)}. "
            "Give the PLY that a splat trainer exported"
        )
    if "f_offset_0" in names:
        raise InputError("it holds Scaffold-GS anchors, not Gaussians: export a standard splat PLY first")
    has_doubles = any(records.dtype[axis] == np.float64 for axis in _POSITION)
    means = np.stack([records[axis] for axis in _POSITION], 1) if has_doubles else columns(records, _POSITION)
    has_third = "scale_2" in names
    log_scales = (
        columns(records, numbered("scale", 3))
        if has_third
        else columns(records, numbered("scale", 2))[:, [0, 1, 1]]
    )
    opacity_logits, activated = _opacity_logits(records, names), []
    if look_like_scales(log_scales, means):
        log_scales = np.log(np.maximum(log_scales, np.finfo(np.float32).tiny))
        activated.append("scales")
    if _has_logits(records, names) and look_like_opacities(opacity_logits, likely=bool(activated)):
        opacity_logits = logit(opacity_logits)
        activated.append("opacities")
    quats, base = columns(records, numbered("rot", 4)), _base_colours(records, names)
    gaussians = Gaussians(means, quats, log_scales, opacity_logits, base, _higher_sh(records))
    if "filter_3D" in names:
        gaussians = _filtered(gaussians, columns(records, ["filter_3D"]))
    return gaussians if has_third else gaussians.as_discs(), activated


def _filtered(gaussians: Gaussians, widths: np.ndarray) -> Gaussians:
    """Widen each Gaussian and keep its mass: the 3D smoothing filter of Mip-Splatting (Yu et al., 2024)."""
    log_scales = np.logaddexp(2 * gaussians.log_scales, np.log(widths * widths)) / 2
    fading = np.exp((gaussians.log_scales - log_scales).sum(axis=1))
    return replace(gaussians, log_scales=log_scales, opacity_logits=logit(gaussians.opacities * fading))


def higher_sh_names(records: np.ndarray) -> list[str]:
    """The `f_rest` properties, which list all of red first."""
    count = sum(name.startswith("f_rest_") for name in records.dtype.names or ())
    if count not in (0, 9, 24, 45, 72):
        raise InputError(f"it has {count} f_rest properties, which fits no SH degree (9, 24, 45 or 72 do)")
    return numbered("f_rest", count)


def _higher_sh(records: np.ndarray) -> np.ndarray:
    if not (names := higher_sh_names(records)):
        return no_higher_sh(len(records))
    return columns(records, names).reshape(len(records), 3, -1).transpose(0, 2, 1)


def _has_logits(records: np.ndarray, names: set[str]) -> bool:
    return "opacity" in names and "opacity_linear" not in names and records.dtype["opacity"].kind == "f"


def _opacity_logits(records: np.ndarray, names: set[str]) -> np.ndarray:
    if _has_logits(records, names):
        return records["opacity"]
    if "opacity_linear" in names:  # splat-transform's decimation writes it, since it may pass one
        return logit(records["opacity_linear"].astype(np.float32))
    return logit(_fractions(records, ["alpha" if "alpha" in names else "opacity"])[:, 0])


def _base_colours(records: np.ndarray, names: set[str]) -> np.ndarray:
    if "f_dc_0" not in names and names.issuperset(_RGB):
        return rgb_to_sh(_fractions(records, _RGB))
    return columns(records, numbered("f_dc", 3))


def _fractions(records: np.ndarray, names: list[str]) -> np.ndarray:
    """Values in [0, 1], stored as such, in 16 bits, or from 0 to 255."""
    values, dtype = columns(records, names), records.dtype[names[0]]
    # The mean, since unclamped colours stray above one.
    is_fraction = dtype.kind == "f" and not values[np.isfinite(values)].mean() > 2
    return values / np.float32(1 if is_fraction else 65535 if dtype == np.uint16 else 255)


def write_ply(
    path: Path,
    scene: Scene,
    rows: np.ndarray,
    changed: Gaussians | None = None,
    *,
    labels: np.ndarray | None = None,
    columns: Mapping[str, np.ndarray] | None = None,
    comments: Sequence[str] | None = None,
) -> None:
    """Write some rows of a scene. Those of a source PLY are copied bit for bit.

    `changed` holds other Gaussians for just these rows, such as posed ones; then only the source's extra
    properties are copied. `labels` and `columns`, also for just these rows, become properties. The default
    `comments` are those of the scene that still hold.
    """
    comments = still_true(scene, changed) if comments is None else comments
    added = ({} if labels is None else {LABEL_PROPERTY: labels}) | dict(columns or {})

    def records(part: slice) -> np.ndarray:
        block = _records(
            scene, rows[part], None if changed is None else changed.take(np.arange(*part.indices(len(rows))))
        )
        return _with_properties(block, {name: values[part] for name, values in added.items()})

    with path.open("wb") as file:
        for start in range(0, max(1, len(rows)), _BLOCK):
            block = records(slice(start, start + _BLOCK))
            if start == 0:
                file.write(header_bytes({"vertex": (len(rows), block.dtype)}, comments))
            file.write(block.view(np.uint8).data)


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
    extra = [n for n in names if n not in _OWN_NAMES and not n.startswith(_OWN_PREFIXES)]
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
