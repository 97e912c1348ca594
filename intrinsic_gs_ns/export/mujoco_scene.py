"""Objects as the free bodies of a MuJoCo scene (https://mujoco.readthedocs.io/en/stable/XMLreference.html)."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from PIL import Image

from ..errors import InputError
from ..files.staging import refuse_overwriting, staged
from ..formats import write_splat_file
from ..result import Result
from ..result.images import to_bytes
from ..scene.transform import transform
from ..threads import map_threads
from .meshes import Asset, asset_rows, make_assets
from .names import named_stem
from .placement import PLACEMENTS, Placement, write_placements
from .selection import Selected
from .solid import COLOURS, Mesh, convex_parts
from .standing import Body, set_down

_SCENE = "scene.xml"
_DENSITY = 300
"""In kg/m³, between hollow furniture and solid wood."""
_LEAST_SIZE = 0.005
"""MuJoCo refuses the parts of smaller things, for their volume."""
_STIFF = "0.999 0.999 0.001"
"""With the default impedance, a weld sags under what stands on its body."""
_PALETTE = 16
"""The side of a texture."""


def write_mujoco_scene(
    selected: Selected, folder: Path, time: float | None, scale: float | None, exact: bool
) -> list[Path]:
    result, rows = selected.result, asset_rows(selected, exact)
    placement = Placement(result, "upright", "z", scale, time)
    specks = [label for label in rows if result.object(label).box.size.max() * (scale or 1) < _LEAST_SIZE]
    if len(specks) == len(rows):
        raise InputError(
            f"every object is under {_LEAST_SIZE:g} m, too small to simulate: give the scene's scale"
        )
    if specks:
        warnings.warn(
            f"{len(specks)} objects under {_LEAST_SIZE:g} m are too small to simulate.", stacklevel=1
        )
    rows = {label: own for label, own in rows.items() if label not in specks}
    stems = [named_stem(result, label) for label in rows]
    names = [_SCENE, *(f"{stem}.{suffix}" for stem in stems for suffix in ("obj", "png", "ply"))]
    refuse_overwriting(folder, [*names, PLACEMENTS])
    assets, whole = make_assets(selected, rows, placement), np.array(placement.of_scene)
    bodies = []
    for asset, parts in zip(assets, map_threads(convex_parts, [asset.mesh for asset in assets]), strict=True):
        position, support = whole[:3, 3] - asset.similarity[:3, 3], asset.entry.stands_on
        floor = None if support is None or support in rows else position[2] + _level(result, support, asset)
        bodies.append(Body(asset.stem, position, parts, floor))
    ground = set_down(bodies)
    whole[2, 3] -= ground
    for body in bodies:
        body.position[2] -= ground
    with staged(folder) as new:
        for asset in assets:
            _write_look(new, asset.stem, asset.mesh)
            gaussians = transform(selected.at(time, asset.rows).gaussians, asset.similarity)
            write_splat_file(
                new / f"{asset.stem}.ply", result.scene, asset.rows, gaussians, moved=True, up=placement.axis
            )
        model = _model(bodies)
        indent(model)
        ElementTree(model).write(new / _SCENE, encoding="utf-8")
        files = {f"{asset.stem}.ply": (asset.entry.id, asset.similarity) for asset in assets}
        write_placements(new / PLACEMENTS, result, whole, files)
    return [folder / name for name in names]


def _level(result: Result, support: int, asset: Asset) -> float:
    """The height of a support round an object, from that object's base."""
    rows = result.rows_of(support)
    points = result.scene.at().means[rows[:: len(rows) // 20_000 + 1]]
    x, y, z = (points @ asset.similarity[:3, :3].T + asset.similarity[:3, 3]).T
    near = (np.hypot(x, y) < asset.mesh.scale) & (abs(z) < 0.1 * asset.mesh.scale)
    return float(np.median(z[near])) if near.any() else 0.0


def _write_look(folder: Path, stem: str, mesh: Mesh) -> None:
    """MuJoCo draws no vertex colours, so each face takes one texel of a small palette."""
    colours = to_bytes(np.asarray(mesh.vertex_attributes[COLOURS])[mesh.faces].mean(axis=1))
    reduced = Image.fromarray(colours[None]).quantize(_PALETTE**2)
    palette = np.resize(np.array(reduced.getpalette(), np.uint8), (_PALETTE, _PALETTE, 3))
    Image.fromarray(palette).save(folder / f"{stem}.png")
    line, column = np.divmod(np.arange(_PALETTE**2), _PALETTE)
    texels = np.c_[column + 0.5, _PALETTE - line - 0.5] / _PALETTE
    corners = np.stack([mesh.faces, np.broadcast_to(np.asarray(reduced).T, mesh.faces.shape)], axis=2) + 1
    blocks = {"v %.6g %.6g %.6g\n": mesh.vertices, "vt %g %g\n": texels, "f %d/%d %d/%d %d/%d\n": corners}
    text = "".join(line * len(block) % tuple(block.ravel().tolist()) for line, block in blocks.items())
    (folder / f"{stem}.obj").write_text(text, encoding="ascii")


def _model(bodies: list[Body]) -> Element:
    root = Element("mujoco", model="objects")
    SubElement(root, "compiler", boundmass="0.001", boundinertia="1e-8")
    SubElement(root, "option", integrator="implicitfast")
    SubElement(
        SubElement(root, "visual"), "headlight", ambient=".8 .8 .8", diffuse=".4 .4 .4", specular="0 0 0"
    )
    defaults = SubElement(root, "default")
    look = SubElement(defaults, "default", {"class": "visual"})
    SubElement(look, "geom", type="mesh", group="2", contype="0", conaffinity="0", mass="0")
    collision = SubElement(defaults, "default", {"class": "collision"})
    SubElement(collision, "geom", type="mesh", group="3", density=str(_DENSITY))
    assets, world, contact, equality = (
        SubElement(root, tag) for tag in ("asset", "worldbody", "contact", "equality")
    )
    squares = {
        "builtin": "checker",
        "rgb1": ".55 .55 .55",
        "rgb2": ".65 .65 .65",
        "width": "64",
        "height": "64",
    }
    SubElement(assets, "texture", squares, name="ground", type="2d")
    SubElement(assets, "material", name="ground", texture="ground", texuniform="true")
    SubElement(world, "geom", name="ground", type="plane", size="0 0 1", material="ground")
    elements = {body: _body(body, world, assets) for body in bodies}
    for body in bodies:
        if body.pad:
            _pad(body, world if isinstance(body.pad, str) else elements[body.pad])
        if body.held_by:
            holder = body.held_by if isinstance(body.held_by, str) else body.held_by.name
            SubElement(equality, "weld", name=body.name, body1=holder, body2=body.name, solimp=_STIFF)
        for name in [other.name for other in body.overlaps] + ["world"] * bool(
            body.held_by and body.position[2] < 0
        ):
            SubElement(contact, "exclude", body1=name, body2=body.name)
    return root


def _body(body: Body, world: Element, assets: Element) -> Element:
    name = body.name
    element = SubElement(world, "body", name=name, pos=_numbers(body.position))
    SubElement(element, "freejoint", name=name)
    SubElement(assets, "texture", name=name, type="2d", file=f"{name}.png")
    SubElement(assets, "material", name=name, texture=name, specular="0")
    SubElement(assets, "mesh", name=name, file=f"{name}.obj")
    SubElement(element, "geom", {"class": "visual"}, mesh=name, material=name)
    for number, part in enumerate(body.parts):
        SubElement(
            assets, "mesh", name=f"{name}.{number}", vertex=_numbers(part.points[part.vertices].ravel())
        )
        SubElement(element, "geom", {"class": "collision"}, mesh=f"{name}.{number}")
    for foot in body.feet:
        size = _numbers([body.foot_radius])
        SubElement(
            element, "geom", {"class": "collision"}, type="sphere", size=size, pos=_numbers(foot), mass="0"
        )
    return element


def _pad(body: Body, owner: Element) -> None:
    """A plate whose top touches the feet."""
    low, high = body.feet.min(axis=0), body.feet.max(axis=0)
    half = (high - low) / 2 + np.array([2, 2, 1]) * body.foot_radius
    centre = body.position + (low + high) / 2 - [0, 0, 2 * body.foot_radius]
    if isinstance(body.pad, Body):
        centre -= body.pad.position
    SubElement(
        owner, "geom", {"class": "collision"}, type="box", size=_numbers(half), pos=_numbers(centre), mass="0"
    )


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.6g}" for value in values)
