"""The models of Sweet Home 3D's furniture libraries (.sh3f), as shapes.

They are by Kator Legaz, Reallusion, Scopia and the Blend Swap contributors, under CC BY 3.0 and CC0.
"""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from intrinsic_gs_ns.scene.rotations import unit, upright_axes

from .shapes import Random, Shape

_SAMPLED, _KEPT = 40_000, 20_000
_GRID = 72
_NOT_ONE_THING = re.compile(
    r"plug|switch|socket|cutlery|servers|tools|arrow|parking|crossing|rails|pool$|bill |apples|"
    r"card game|slippers|sneakers|shoes|mocassin|contemporary|sidewalk|stair|escalator|elevator|shower|"
    r"hanging clothes|chessboard|rug|carpet|mat$|tatami|sandpit|puzzle|full bookcase|logs|playstation|"
    r"stereo$|track|railing|fence|hedge",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Model:
    name: str
    category: str
    hangs: bool
    """It is meant for a wall, a ceiling or a table."""
    size: tuple[float, float, float]
    area: float
    file: Path

    def shape(self) -> Shape:
        """Standing at the origin, and facing -y."""
        values = np.load(self.file).astype(np.float64)
        return Shape(values[:, :3] * self.size, values[:, 3:6], values[:, 6:], self.area)


def sample_libraries(folder: Path, cache: Path) -> list[Model]:
    """Sample every model of the libraries in `folder` into a file under `cache`."""
    cache.mkdir(parents=True, exist_ok=True)
    models = []
    for library in sorted(folder.glob("*.sh3f")):
        with zipfile.ZipFile(library) as archive:
            for number, entry in _catalogue(archive).items():
                if _NOT_ONE_THING.search(entry["name"]):
                    continue
                size = tuple(float(entry[side]) / 100 for side in ("width", "depth", "height"))
                random, file = np.random.default_rng(int(number)), cache / f"{library.stem}-{number}.npy"
                shape = _outside(_sample(archive, entry, np.array(size), random), random)
                if len(shape.points) > 2000:
                    np.save(
                        file, np.c_[shape.points / size, shape.normals, shape.colours][:_KEPT].astype("f2")
                    )
                    hangs = float(entry.get("elevation", 0)) > 0
                    models.append(Model(entry["name"], entry["category"], hangs, size, shape.area, file))
    return models


def _catalogue(archive: zipfile.ZipFile) -> dict[str, dict[str, str]]:
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries[number][key] = value
    return entries


def _sample(archive: zipfile.ZipFile, entry: dict[str, str], size: np.ndarray, random: Random) -> Shape:
    path = entry["model"].lstrip("/")
    folder = path.rpartition("/")[0] + "/"
    files = {
        name.removeprefix(folder): archive.read(name)
        for name in archive.namelist()
        if name.startswith(folder)
    }
    scene = trimesh.load_scene(io.BytesIO(archive.read(path)), "obj", resolver=files, process=False)
    meshes = [mesh for mesh in scene.geometry.values() if isinstance(mesh, trimesh.Trimesh)]
    turn = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    turn = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) @ turn
    corners = [np.asarray(mesh.vertices)[mesh.faces] @ turn.T for mesh in meshes]
    scale = size / np.ptp(np.concatenate(corners).reshape(-1, 3), axis=0).clip(1e-9)
    crosses = [np.cross((c[:, 1] - c[:, 0]) * scale, (c[:, 2] - c[:, 0]) * scale) for c in corners]
    areas = [np.linalg.norm(cross, axis=1) / 2 + 1e-15 for cross in crosses]
    total = sum(area.sum() for area in areas)
    parts = []
    for mesh, corner, cross, area in zip(meshes, corners, crosses, areas, strict=True):
        faces = random.choice(len(area), int(_SAMPLED * area.sum() / total) + 1, p=area / area.sum())
        shares = random.dirichlet(np.ones(3), len(faces))[:, :, None]
        points = (corner[faces] * shares).sum(axis=1) * scale
        parts.append(np.c_[points, unit(cross[faces]), _colours(mesh, faces, shares)])
    values = random.permutation(np.concatenate(parts))
    return Shape(values[:, :3], values[:, 3:6], values[:, 6:], total).where(values[:, 9] > 0.05).grounded()


def _colours(mesh: trimesh.Trimesh, faces: np.ndarray, shares: np.ndarray) -> np.ndarray:
    material = getattr(mesh.visual, "material", None)
    if material is None:
        return np.tile([0.7, 0.7, 0.7, 1], (len(faces), 1))
    if material.image is not None and mesh.visual.uv is not None and min(material.image.size) > 2:
        places = (mesh.visual.uv[mesh.faces[faces]] * shares).sum(axis=1)
        colours = trimesh.visual.uv_to_color(places % 1, material.image) / 255
    else:
        colours = np.tile(material.diffuse / 255, (len(faces), 1))
    return colours * [1, 1, 1, float(np.ravel(material.kwargs.get("d", 1))[0])]


def _outside(shape: Shape, random: Random) -> Shape:
    """What a camera that circles the model would see, darker where less light reaches, facing outward."""
    cell = np.linalg.norm(shape.size) / _GRID
    lit, towards = np.zeros(len(shape.points)), np.zeros(shape.points.shape)
    solid = shape.colours[:, 3] > 0.6
    for direction in unit(random.normal(size=(40, 3)) * [1, 1, 0.6] + [0, 0, 0.45]):
        x, y, depth = upright_axes(direction) @ (shape.points - shape.bounds.mean(axis=0)).T / cell
        pixels = (x + _GRID).astype(int) * 2 * _GRID + (y + _GRID).astype(int)
        nearest = np.full(4 * _GRID**2, -np.inf)
        np.maximum.at(nearest, pixels[solid], depth[solid])
        shows = depth > nearest[pixels] - 1.5
        lit, towards = lit + shows / 40, towards + np.outer(shows, direction)
    normals = shape.normals * np.where((shape.normals * towards).sum(axis=1) < 0, -1, 1)[:, None]
    colours = shape.colours * np.where([1, 1, 1, 0], np.minimum(0.45 + 1.3 * lit, 1)[:, None], 1)
    return Shape(shape.points, normals, colours, shape.area).where(lit > 0.04)
