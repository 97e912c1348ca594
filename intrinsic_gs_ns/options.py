"""The choices that the API and the command share. Help text needs them, so nothing heavy is imported."""

from typing import Any, Literal, get_args

from .errors import InputError

PROGRAM = "ns-segment-intrinsic"
DEFAULT_MODEL = "google/siglip-base-patch16-224"

Device = Literal["auto", "cpu", "cuda"]
Only = Literal["subject", "objects", "background", "floaters", "moving", "static"]
Format = Literal["ply", "compressed.ply", "sog", "spz", "splat", "glb", "mesh", "mjcf", "nerfstudio"]
Coordinates = Literal["scene", "upright", "dataset"]
Up = Literal["x", "y", "z", "minus-x", "minus-y", "minus-z"]
Split = Literal["train", "test", "all"]
Output = Literal["ids", "overlay", "numbered", "depth", "colour", "coco"]
DEFAULT_OUTPUTS: tuple[Output, ...] = ("colour", "ids", "overlay", "depth")
Rule = Literal["pooled", "per-frame", "alone"]


def check_choice(name: str, value: object, choices: Any) -> None:
    """Refuse a value that is not in a `Literal` type."""
    if value not in get_args(choices):
        raise InputError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")
