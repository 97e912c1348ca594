"""The presets by name."""

from ..errors import InputError
from .default_settings import DefaultSettings
from .paper_settings import PaperSettings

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
