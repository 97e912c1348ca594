"""What a result remembers of the run that made it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from ..files.faults import reading
from ..scene import Scene

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Origin:
    fingerprint: str = ""
    """Of the scene when it was segmented. If empty, it is taken when the result is saved."""
    preset: str = "default"
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    """How long each stage took."""
    notes: tuple[str, ...] = ()
    """One-line remarks from the reader and the preset."""
    source: dict[str, Any] = field(default_factory=dict)
    """What a loaded result's folder says of the scene's own files, which may be gone."""


def fingerprint(scene: Scene) -> str:
    """A SHA-256 of the source's files or, for a scene that has none, of its canonical parameters."""
    digest = hashlib.sha256()
    if scene.source is None:
        g = scene.gaussians
        for array in (g.means, g.quats_wxyz, g.log_scales, g.opacity_logits, g.sh_dc):
            digest.update(array.data)
    else:
        for path in scene.source.files:
            with reading(path), path.open("rb") as file:
                while chunk := file.read(_CHUNK):
                    digest.update(chunk)
    return f"sha256:{digest.hexdigest()}"
