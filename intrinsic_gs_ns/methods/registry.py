"""The methods by name, and the settings that they refuse."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING

from ..errors import InputError
from .default.settings import DefaultSettings
from .paper.settings import PaperSettings

if TYPE_CHECKING:  # the command's help needs this module, and should not wait for numpy
    from ..scene import Scene

Settings = DefaultSettings | PaperSettings
PRESETS: dict[str, type[Settings]] = {"default": DefaultSettings, "paper": PaperSettings}


def resolve_preset(preset: str | Settings) -> tuple[str, Settings]:
    """A preset's name and settings, given either."""
    for name, settings_type in PRESETS.items():
        if isinstance(preset, settings_type):
            return name, preset
        if preset == name:
            return name, settings_type()
    raise InputError(f"preset must be {' or '.join(PRESETS)}, or the settings of one, not {preset!r}")


def refuse_idle_settings(settings: Settings, scene: Scene | None = None) -> None:
    """Refuse a changed setting that can have no effect, beside the others or on the scene."""
    is_still, still = scene is not None and scene.motion is None, "the scene is not 4D"
    # When settings are idle, why, and how their names begin.
    idle: list[tuple[bool, str, tuple[str, ...]]] = [(is_still, still, ("motion",))]
    if isinstance(settings, PaperSettings):
        solver = f"the solver is {settings.solver}"
        is_spectral = settings.solver in ("spectral", "hdbscan")
        # An ablation may switch a cue off for a whole suite of scenes, so the switches themselves pass.
        idle = [
            (is_still, still, ("motion_", "merge_", "time_steps", "static_threshold")),
            (not settings.motion and not settings.merge, "motion and merge are off", ("static_threshold",)),
            (not settings.geometry, "geometry is off", ("geometry_", "colour_bandwidth", "scale_bandwidth")),
            (not settings.motion, "motion is off", ("motion_",)),
            (not settings.boundary, "boundary is off", ("boundary_",)),
            (not settings.merge, "merge is off", ("merge_",)),
            (is_spectral, solver, ("iterations",)),
            (not is_spectral, solver, ("spectral_",)),
            (settings.solver != "hdbscan", solver, ("hdbscan_",)),
        ]
    # merge_min_size also marks floaters.
    changed = [
        f.name
        for f in fields(settings)
        if getattr(settings, f.name) != f.default and f.name != "merge_min_size"
    ]
    for name in changed:
        for applies, reason, prefixes in idle:
            if applies and name.startswith(prefixes):
                raise InputError(f"{name} has no effect while {reason}")
