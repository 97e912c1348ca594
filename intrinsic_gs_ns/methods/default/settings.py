"""The options of the default method."""

from dataclasses import dataclass

from ...errors import InputError


@dataclass(frozen=True)
class DefaultSettings:
    """One configuration serves every scene, so there is little to set."""

    views: int | None = None
    """How many views to look through. By default at least 44, and more for more detail."""
    motion: bool = True
    """Use a 4D scene's motion. Without it, the scene is segmented as it stands at its middle time."""

    def __post_init__(self) -> None:
        if self.views is not None and not 1 <= self.views <= 10_000:
            raise InputError(f"views must be from 1 to 10,000, not {self.views}")
