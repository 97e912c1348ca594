"""The method of the Intrinsic-GS paper."""

from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...graph import Graph, contract
from ...graph.leiden import leiden
from ...journal import Journal
from ...rendering.viewpoints import virtual_cameras
from ...scene import Camera, Scene
from ...scene.framing import robust_bounds
from ..grouping import KINDS, Grouping
from ..up import estimate_up
from . import solvers
from .graph import affinity_graph
from .long_range import follow_communities, merge_groups
from .resolutions import resolution_tree
from .settings import PaperSettings

_NOTICEABLE_MOTION = 0.005
"""A share of the scene's radius. The paper's static threshold would call the field's noise motion."""


def group(scene: Scene, settings: PaperSettings, *, seed: int, device: str, journal: Journal) -> Grouping:
    """The solver's communities are the leaves, and long-range merges hold at granularity 0."""
    if settings.solver != "leiden":
        solvers.load_extra(settings.solver)  # fail before the work, not after it
    up = estimate_up(scene.at(device=device), scene.cameras, scene.up_hint) if scene.up is None else scene.up
    views = _views(scene, up, settings, device, journal)
    rows, graph = affinity_graph(scene, views, settings, device=device, journal=journal)
    with journal.stage("communities"):
        labels = partition(graph, settings, seed)
    sizes = np.bincount(labels)
    leaf_of_row = np.full(len(scene.gaussians), -1, np.int32)
    leaf_of_row[rows] = labels

    groups, travel = [], np.zeros(len(sizes))
    if scene.motion is not None:
        with journal.stage("long-range merge"):
            trajectories, strays = follow_communities(scene, rows, labels, settings.time_steps, device)
            travel = strays / robust_bounds(scene.at(device=device))[1]
            if settings.merge:
                groups = merge_groups(scene, views, leaf_of_row, trajectories, settings, device)

    with journal.stage("hierarchy"):
        communities = contract(graph, labels, len(sizes))
        volumes = np.bincount(labels, graph.volumes())
        hierarchy, margins = resolution_tree(communities, volumes, settings.resolution, groups)
        node_sizes = hierarchy.totals(sizes)
        dust = node_sizes < min(settings.merge_min_size, sizes.max())
        kinds = np.where(dust, KINDS.index("floater"), KINDS.index("object")).astype(np.uint8)
        moving = hierarchy.totals(travel * sizes) > _NOTICEABLE_MOTION * node_sizes
        return Grouping(leaf_of_row, hierarchy, *communities.edges(), margins, kinds, moving, up)


def partition(graph: Graph, settings: PaperSettings, seed: int) -> np.ndarray:
    """(V,) int32 labels from the chosen solver, from 0 with none unused."""
    if settings.solver == "leiden":
        return leiden(graph, settings.resolution, seed=seed, iterations=settings.iterations)
    if settings.solver == "leidenalg":
        labels = solvers.reference_leiden(
            graph, settings.resolution, seed=seed, iterations=settings.iterations
        )
    elif settings.solver == "spectral":
        labels = solvers.spectral_kmeans(graph, settings.spectral_dimensions, seed=seed)
    else:
        labels = solvers.spectral_hdbscan(
            graph,
            settings.spectral_dimensions,
            min_share=settings.hdbscan_min_share,
            min_samples=settings.hdbscan_min_samples,
            seed=seed,
        )
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def _views(
    scene: Scene, up: np.ndarray, settings: PaperSettings, device: str, journal: Journal
) -> tuple[Camera, ...]:
    """The views that boundaries and on-screen areas are measured in."""
    if settings.edge_maps and not settings.boundary:
        raise InputError("edge maps feed the boundary cue, which is switched off")
    if scene.cameras:
        return scene.views("train") or scene.cameras
    if settings.edge_maps:
        raise InputError(
            f"{settings.edge_maps}: edge maps need the scene's cameras; name its dataset with --data"
        )
    if not (settings.boundary or (settings.merge and scene.motion is not None)):
        return ()
    cameras = virtual_cameras(scene.at(device=device), up, settings.boundary_views)
    journal.notes.append(f"The scene has no cameras, so renders from {len(cameras)} virtual ones stood in.")
    times = np.linspace(0, 1, len(cameras)).tolist()
    return tuple(replace(camera, time=time) for camera, time in zip(cameras, times, strict=True))
