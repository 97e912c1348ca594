"""Split a trained 3D or 4D Gaussian splat into objects, with no masks and no training."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import evaluate, segment
    from .errors import InputError
    from .export import export_objects, render_views, to_splats
    from .methods.default.settings import DefaultSettings
    from .methods.paper.settings import PaperSettings
    from .models import Match, find, matching_ids, name_objects
    from .readers import DEMO, read_scene
    from .result import Result, SceneObject, load_labels, load_result
    from .scene import Scene

__all__ = [
    "DEMO",
    "DefaultSettings",
    "InputError",
    "Match",
    "PaperSettings",
    "Result",
    "Scene",
    "SceneObject",
    "evaluate",
    "export_objects",
    "find",
    "load_labels",
    "load_result",
    "matching_ids",
    "name_objects",
    "read_scene",
    "render_views",
    "segment",
    "to_splats",
]

# Names load at first use: nerfstudio imports this package for each of its commands, and so does `--help`.
_MODULES = {
    ".api": ("evaluate", "segment"),
    ".errors": ("InputError",),
    ".export": ("export_objects", "render_views", "to_splats"),
    ".methods.default.settings": ("DefaultSettings",),
    ".methods.paper.settings": ("PaperSettings",),
    ".models": ("Match", "find", "matching_ids", "name_objects"),
    ".readers": ("DEMO", "read_scene"),
    ".result": ("Result", "SceneObject", "load_labels", "load_result"),
    ".scene": ("Scene",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
