"""A segmented scene, and the folder that stores it."""

from .loading import load_labels, load_result
from .objects import SceneObject
from .palette import palette
from .result import Result
from .shapes import Box

__all__ = ["Box", "Result", "SceneObject", "load_labels", "load_result", "palette"]
