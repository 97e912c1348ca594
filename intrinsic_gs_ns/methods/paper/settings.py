"""The options of `--preset paper`, apart from the method so that help text needs no heavy import."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Literal, get_args

from ...errors import InputError

Solver = Literal["leiden", "leidenalg", "spectral", "hdbscan"]


@dataclass(frozen=True)
class PaperSettings:
    """The method of the Intrinsic-GS paper, with the defaults of its appendix D."""

    resolution: float = 0.03
    """Leiden's resolution. Higher gives more and smaller objects. The paper uses 0.018 for Neu3D."""
    geometry: bool = True
    """Weigh edges by colour, orientation and scale."""
    motion: bool = True
    """Weigh edges by trajectory and rotation, in a 4D scene."""
    boundary: bool = True
    """Weaken edges that cross depth or colour edges in the training views."""
    merge: bool = True
    """Join distant communities that move as one, in a 4D scene."""
    solver: Solver = "leiden"
    """What partitions the graph. leidenalg needs its extra; spectral and hdbscan need the sklearn one."""
    edge_maps: Path | None = None
    """A folder of edge images from any detector, named as the photographs, in place of Sobel on colour."""

    min_opacity: float = 0.05
    """Gaussians no more opaque than this stay unassigned."""
    neighbours: int = 20
    """How many nearest neighbours each Gaussian is joined to."""
    colour_bandwidth: float = 0.8
    """In units of the raw degree-0 SH coefficients."""
    scale_bandwidth: float = 1.0
    """In natural logarithms of the ratio of two sizes."""
    geometry_power: float = 2.0
    """The exponent that sharpens the geometric affinity."""

    time_steps: int = 20
    """How many evenly spaced times make a trajectory."""
    static_threshold: float = 1e-3
    """A Gaussian is static if its centred trajectory has a smaller norm, in scene units."""
    motion_floor: float = 0.2
    """The least share of its weight that an edge keeps between a static and a moving Gaussian."""

    boundary_views: int = 12
    """How many training views are searched for boundaries."""
    boundary_image_size: int = 1600
    """Larger views are reduced to this many pixels on their longest side."""
    boundary_samples: int = 8
    """How many points are sampled along each projected edge."""
    boundary_percentile: float = 95.0
    """The percentile of an edge image that counts as a full response."""
    boundary_depth_weight: float = 5.0
    """The weight of the depth response in the boundary's sigmoid."""
    boundary_colour_weight: float = 2.0
    """The weight of the colour response in the boundary's sigmoid."""
    boundary_offset: float = 2.0
    """What is subtracted inside the boundary's sigmoid."""
    boundary_cap: float = 0.99
    """The most of its weight that an edge can lose to a boundary."""

    merge_threshold: float = 0.7
    """The least similarity, a blend of trajectory and colour, at which two communities merge."""
    merge_trajectory_weight: float = 0.7
    """The trajectory's share of that similarity. Colour has the rest."""
    merge_colour_bandwidth: float = 0.5
    """For the communities' mean degree-0 SH coefficients."""
    merge_min_correlation: float = 0.995
    """The least correlation of two communities' mean trajectories."""
    merge_max_area_correlation: float = 0.25
    """The greatest correlation of their on-screen areas over the views."""
    merge_max_area: float = 0.55
    """The greatest share of all pixels that a merged group may cover."""
    merge_min_size: int = 10
    """Communities of fewer Gaussians never merge, and are marked as floaters."""
    merge_groups: int = 6
    """The most groups that are merged."""
    merge_group_size: int = 5
    """The most communities in one group."""
    merge_views: int = 32
    """How many training views the on-screen areas are measured in."""
    merge_objectness_weight: float = 0.15
    """How much the ranking of groups favours those that move, show, and stay clear of the image border."""
    merge_area_weight: float = 0.1
    """How much the ranking of groups favours those whose areas do not rise and fall together."""

    iterations: int = 2
    """How many times leiden and leidenalg run, each time from the last result."""
    spectral_dimensions: int = 15
    """How many eigenvectors spectral and hdbscan cluster, and how many clusters spectral makes of them."""
    hdbscan_min_share: float = 0.015
    """The smallest cluster, as a share of the Gaussians."""
    hdbscan_min_samples: int = 5
    """How many neighbours measure a point's density."""

    def __post_init__(self) -> None:
        if self.edge_maps is not None:
            object.__setattr__(self, "edge_maps", Path(self.edge_maps))
        if self.solver not in get_args(Solver):
            raise InputError(f"solver must be one of {', '.join(get_args(Solver))}, not {self.solver!r}")
        for field in fields(self):
            if field.type not in (int, float):
                continue
            value = getattr(self, field.name)
            low, high = _RANGES.get(field.name, (1, 1000) if field.type is int else (0, 1))
            kind, noun = (Integral, "a whole number") if field.type is int else (Real, "a number")
            if not (isinstance(value, kind) and low <= float(value) <= high):
                raise InputError(f"{field.name} must be {noun} from {low:g} to {high:g}, not {value!r}")


# Other counts run from 1 to 1,000, and other numbers from 0 to 1.
_RANGES = {
    "resolution": (1e-9, 1e9),
    "neighbours": (1, 200),
    "colour_bandwidth": (1e-6, 1e6),
    "scale_bandwidth": (1e-6, 1e6),
    "geometry_power": (1, 100),
    "time_steps": (2, 1000),
    "static_threshold": (0, 1e9),
    "boundary_image_size": (16, 16384),
    "boundary_samples": (2, 1000),
    "boundary_percentile": (0, 100),
    "boundary_depth_weight": (0, 1000),
    "boundary_colour_weight": (0, 1000),
    "boundary_offset": (-1000, 1000),
    "merge_colour_bandwidth": (1e-6, 1e6),
    "merge_min_correlation": (-1, 1),
    "merge_max_area_correlation": (-1, 1),
    "merge_min_size": (1, 1e9),
    "merge_group_size": (2, 1000),
}
