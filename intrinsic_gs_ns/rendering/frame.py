"""The interface that both back ends offer."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..scene import Camera, Gaussians, RasterRules

FRONT = 0.2
"""The front Gaussian is the one at which this much of a ray is spent."""
MIDDLE = (0.3, 0.7)
"""A ray's depth is its mean while between this little and this much of it is spent."""


class Trace(NamedTuple):
    """What each ray meets. `Surface` describes the images."""

    colour: np.ndarray
    inverse_depth: np.ndarray
    row_images: np.ndarray
    """(2, H, W) the leading Gaussians, and the front ones."""
    rows: np.ndarray
    """(M,) int32, ascending: the Gaussian of each splat."""
    centres: np.ndarray
    """(M, 3) float32: pixel coordinates and depth."""
    entries: np.ndarray
    """(K,) each splat, once for each tile that it reaches."""
    sums: np.ndarray
    """(K,) float32: its blend weight there."""
    spots: np.ndarray
    """(K,) the flat pixel at that weight's centroid."""


class Frame(ABC):
    """Gaussians as one camera sees them. Each method makes one image of that view."""

    def __init__(self, gaussians: Gaussians, camera: Camera, rules: RasterRules) -> None:
        self.gaussians = gaussians
        self.camera = camera.centred() if rules.centred else camera
        self.rules = rules

    def colour(self, background: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> np.ndarray:
        """(H, W, 3) float32 RGB in [0, 1], with view-dependent colour."""
        image = self.rgba()
        if any(background):
            return np.clip(image[..., :3] + (1 - image[..., 3:]) * np.array(background, np.float32), 0, 1)
        return np.minimum(image[..., :3], 1)

    @abstractmethod
    def rgba(self) -> np.ndarray:
        """(H, W, 4) float32 premultiplied: `blend` of the Gaussians' own, view-dependent colours."""

    @abstractmethod
    def blend(self, colours: np.ndarray) -> np.ndarray:
        """Blend (N, 3) values of the caller's own. Gives (H, W, 4) float32, with alpha last."""

    @abstractmethod
    def weights(self, mask: np.ndarray | None = None) -> np.ndarray:
        """(N,) float32: each Gaussian's blend weight, summed over the image or an (H, W) mask."""

    @abstractmethod
    def label_map(self, labels: np.ndarray) -> np.ndarray:
        """(H, W) int32: of (N,) labels from 0, the one with over half of a pixel's weight, or else 0."""

    @abstractmethod
    def trace(self) -> Trace:
        """All that the default method reads from a view."""

    def depth(self, *, normalised: bool = True) -> np.ndarray:
        """(H, W) float32 blended camera depth, divided by alpha if `normalised`, and 0 where empty."""
        row = self.camera.world_to_camera[2]
        with np.errstate(all="ignore"):  # unusable rows are never drawn
            depths = (self.gaussians.means @ row[:3] + row[3]).astype(np.float32)
        image = self.blend(np.repeat(depths[:, None], 3, axis=1))
        return image[..., 0] / np.maximum(image[..., 3], 1e-10) if normalised else image[..., 0]
