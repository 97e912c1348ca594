"""The paper's affinity graph: sections 4.1 to 4.5."""

from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...graph import Graph, nearest_neighbours, spatial_order, symmetric_graph
from ...journal import Journal
from ...readers import read_photo
from ...rendering import open_frame
from ...scene import Camera, Gaussians, Scene
from .boundary import BoundaryCue, find_edge_map, normalise, read_edge_map, sobel
from .cues import gate, geometric_affinity, motion_affinity
from .settings import PaperSettings


class AffinityGraph(NamedTuple):
    rows: np.ndarray
    """(V,) the input row of each node."""
    graph: Graph


def affinity_graph(
    scene: Scene, views: tuple[Camera, ...], settings: PaperSettings, *, device: str, journal: Journal
) -> AffinityGraph:
    """Equations 5 and 6 on the nearest neighbours in canonical space. Boundaries come from `views`."""
    with journal.stage("neighbours"):
        rows, positions = _nodes(scene.gaussians, settings.min_opacity)
        neighbours = nearest_neighbours(positions, settings.neighbours)[0]
    with journal.stage("geometry"):
        weights = _geometry(scene.gaussians.diffuse().take(rows), neighbours, settings)
    if settings.boundary:
        with journal.stage("boundaries"):
            weights *= 1 - _suppression(scene, rows, neighbours, views, settings, device, journal)
    if settings.motion and scene.motion is not None:
        with journal.stage("motion"):
            cue = motion_affinity(scene, rows, neighbours, steps=settings.time_steps, device=device)
            weights *= gate(
                cue.affinities, cue.norms < settings.static_threshold, neighbours, settings.motion_floor
            )
        if not cue.turns:
            journal.notes.append("No Gaussian ever turns, so the motion cue compared trajectories alone.")
    with journal.stage("graph"):
        return AffinityGraph(rows, symmetric_graph(neighbours, weights))


def _nodes(gaussians: Gaussians, min_opacity: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are opaque enough, in spatial order, and their (V, 3) float32 positions."""
    rows = np.flatnonzero(gaussians.usable & (gaussians.opacities > min_opacity))
    if not len(rows):
        raise InputError(f"no usable Gaussian is more opaque than {min_opacity:g}; lower min_opacity")
    positions = gaussians.means.take(rows, axis=0)
    if positions.dtype == np.float64:  # doubles may lie too far from the origin for float32
        positions = (positions - np.median(positions, axis=0)).astype(np.float32)
    order = spatial_order(positions)
    return rows.take(order), positions.take(order, axis=0)


def _geometry(nodes: Gaussians, neighbours: np.ndarray, settings: PaperSettings) -> np.ndarray:
    if not settings.geometry:
        return np.ones(neighbours.shape, np.float32)
    return geometric_affinity(
        nodes,
        neighbours,
        colour_bandwidth=settings.colour_bandwidth,
        scale_bandwidth=settings.scale_bandwidth,
        power=settings.geometry_power,
    )


def _suppression(
    scene: Scene,
    rows: np.ndarray,
    neighbours: np.ndarray,
    views: tuple[Camera, ...],
    settings: PaperSettings,
    device: str,
    journal: Journal,
) -> np.ndarray:
    views = views[:: max(1, len(views) // settings.boundary_views)][: settings.boundary_views]
    edge_maps = [settings.edge_maps and find_edge_map(settings.edge_maps, view) for view in views]
    cue = BoundaryCue(
        neighbours,
        samples=settings.boundary_samples,
        depth_weight=settings.boundary_depth_weight,
        colour_weight=settings.boundary_colour_weight,
        offset=settings.boundary_offset,
        cap=settings.boundary_cap,
    )
    rendered = 0
    for view, edge_map in zip(views, edge_maps, strict=True):
        camera = view.within(settings.boundary_image_size)
        posed = scene.at(camera.time, device=device)
        frame = open_frame(posed, camera, scene.rules, device)
        if edge_map:
            colour_edges = read_edge_map(edge_map, camera)
        elif (photo := read_photo(camera, scene.background)) is not None:
            colour_edges = sobel(photo)
        else:
            colour_edges = sobel(frame.colour(scene.background))
            rendered += 1
        depth_edges = sobel(frame.depth(normalised=False))
        responses = (normalise(edges, settings.boundary_percentile) for edges in (depth_edges, colour_edges))
        cue.add_view(frame.camera, posed.means.take(rows, axis=0), *responses)
    if rendered and scene.cameras:
        journal.notes.append(
            f"Rendered colour stood in for the photograph in {rendered} of {len(views)} views."
        )
    return cue.suppression()
