"""The methods by name, and the settings that they refuse."""

from dataclasses import fields

from ..errors import InputError
from .default.settings import DefaultSettings
from .paper.settings import PaperSettings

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


def refuse_idle_settings(settings: Settings) -> None:
    if not isinstance(settings, PaperSettings):
        return
    solver = f"the solver is {settings.solver}"
    idle = [
        (not settings.geometry, "geometry is off", ("geometry_", "colour_bandwidth", "scale_bandwidth")),
        (not settings.motion, "motion is off", ("motion_",)),
        (not settings.boundary, "boundary is off", ("boundary_",)),
        (not settings.merge, "merge is off", ("merge_",)),
        (settings.solver not in ("spectral", "hdbscan"), solver, ("spectral_",)),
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
