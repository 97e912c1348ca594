"""The rasterizer conventions that a scene was fitted under."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RasterRules:
    """Where rasterizers differ. A scene looks right only under the rules that it was trained with."""

    near: float = 0.01
    """Gaussians at this camera depth or nearer are not drawn."""
    max_alpha: float = 0.999
    min_alpha: float = 1 / 255
    """A Gaussian ends where it is fainter than this."""
    antialiased: bool = False
    """Fade each Gaussian by as much as the screen-space blur widens it."""
    centred: bool = False
    """Put the principal point at the image centre, whatever the camera says."""
    blur: float = 0.3
    """Added to each projected variance, in square pixels."""
    discs: bool = False
    """The scene is 2DGS. Readers make the third axis thin, so rasterizers need not know; writers tag it."""


GSPLAT_RULES = RasterRules()
INRIA_RULES = RasterRules(near=0.2, max_alpha=0.99, centred=True)
