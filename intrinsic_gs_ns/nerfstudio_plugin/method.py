"""The entry point of `ns-train splatfacto-intrinsic`. An error here would break every nerfstudio command."""

from typing import Any


def __getattr__(name: str) -> Any:
    # nerfstudio asks for this name while its own methods load, and they are what it is built from. Building
    # it on request works whichever of the two modules is imported first.
    if name != "splatfacto_intrinsic":
        raise AttributeError(name)
    from nerfstudio.configs.method_configs import method_configs

    from .training import with_panel

    return with_panel(method_configs["splatfacto"])
