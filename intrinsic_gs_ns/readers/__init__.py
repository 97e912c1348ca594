"""Opens whatever users bring: splat files, trainers' outputs and their datasets."""

from pathlib import Path

from ..files.images import read_image
from .camera_check import check_cameras
from .opening import read_scene
from .photos import read_photo

DEMO = Path(__file__).resolve().parents[1] / "demo"
"""A trained 4D scene with its cameras, and the masks of its test views in `instances`."""

__all__ = ["DEMO", "check_cameras", "read_image", "read_photo", "read_scene"]
