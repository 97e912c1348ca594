"""The standard splat PLY, whatever the order, type and encoding of its properties."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from ...scene import Gaussians, Scene, Source
from ..files.ply import columns, numbered, read_elements, read_header
from .decoding import check_count, logit, no_higher_sh, rgb_to_sh

_POSITION = ["x", "y", "z"]
_RGB = ["red", "green", "blue"]
# A 2DGS disc gets a thousandth of its smaller radius as its thickness.
_LOG_DISC_THINNESS = np.float32(np.log(1e-3))


def matches(path: Path) -> bool:
    return path.suffix.lower() == ".ply" and path.is_file()


def has_property(path: Path, name: str) -> bool:
    return matches(path) and name in read_header(path).vertex_properties()


def read(path: Path) -> Scene:
    records = read_vertices(path)
    return Scene(to_gaussians(records), records=records, source=Source(path, "PLY", (path,)))


def read_vertices(path: Path) -> np.ndarray:
    records = read_elements(path).get("vertex")
    if records is None:
        raise InputError("it is not a splat: it has no vertex element of plain properties")
    check_count(len(records))
    return records


def to_gaussians(records: np.ndarray) -> Gaussians:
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
    return Gaussians(
        means=np.stack([records[axis] for axis in _POSITION], 1)
        if has_doubles
        else columns(records, _POSITION),
        quats_wxyz=columns(records, numbered("rot", 4)),
        log_scales=_log_scales(records, names),
        opacity_logits=_opacity_logits(records, names),
        sh_dc=_base_colours(records, names),
        sh_rest=_higher_sh(records),
    )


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


def _log_scales(records: np.ndarray, names: set[str]) -> np.ndarray:
    if "scale_2" in names:
        return columns(records, numbered("scale", 3))
    first, second = columns(records, numbered("scale", 2)).T
    return np.stack([first, second, np.minimum(first, second) + _LOG_DISC_THINNESS], axis=1)


def _opacity_logits(records: np.ndarray, names: set[str]) -> np.ndarray:
    if "opacity" in names and records.dtype["opacity"].kind == "f":
        return records["opacity"]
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
