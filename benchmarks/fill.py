"""Measure `--fill` on captures with a true label for each Gaussian.

Cover: remove each object that stands on a level surface, and see from above how much of its outline that
surface then covers. Discs: cut discs out of open floor, and compare renders of the fill, and of a disc of the
mean colour, with the original. Where objects stand and floor is open is worked out here, not by the product.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import tyro
from scipy import ndimage

from fitting.truth import Labelled, read_labelled, scene_folders
from intrinsic_gs_ns import Result, load_result
from intrinsic_gs_ns.export.fill import fill_holes
from intrinsic_gs_ns.methods.grouping import KINDS, Grouping, Hierarchy
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.result.images import to_bytes, write_png
from intrinsic_gs_ns.scene import SH_C0, Camera, Gaussians, RasterRules
from intrinsic_gs_ns.scene.rotations import matrices_to_quats, unit, upright_axes

SIDE, OPAQUE = 224, 0.8


@dataclass(frozen=True)
class Capture:
    truth: Labelled
    axes: np.ndarray
    level: np.ndarray
    """(N, 3) centres along `axes`, so that the last is height."""

    @staticmethod
    def read(folder: Path) -> Capture:
        truth = read_labelled(folder)
        axes = upright_axes(unit(truth.scene.up))
        return Capture(truth, axes, truth.scene.gaussians.means @ axes.T)

    def core(self, true_id: int) -> np.ndarray:
        """The rows that draw nearly all of the object."""
        rows = np.flatnonzero(self.truth.labels == true_id)
        rows = rows[np.argsort(-self.truth.weights[rows])]
        return rows[
            : np.searchsorted(np.cumsum(self.truth.weights[rows]), 0.97 * self.truth.weights[rows].sum()) + 1
        ]

    def as_result(self, labels: np.ndarray) -> Result:
        """A result whose objects are these labels, and whose background is label 0."""
        leaves = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        count, none = int(leaves.max()) + 1, np.empty((0, 2), np.int32)
        kinds = np.where(np.arange(count), KINDS.index("object"), KINDS.index("background")).astype(np.uint8)
        tree = Hierarchy(count, none, np.empty(0, np.float32))
        fields = (none, np.empty(0), np.ones(count), kinds, np.zeros(count, bool), self.axes[2])
        return Result(
            self.truth.scene, Grouping(leaves, tree, *fields, self.truth.scored_weights.astype(np.float32))
        )

    def from_above(
        self,
        gaussians: Gaussians,
        centre: np.ndarray,
        width: float,
        band: float,
        values: np.ndarray | None = None,
    ) -> np.ndarray:
        """(SIDE, SIDE, 4): colour or `values`, and alpha, of what is within `band` of the centre's height."""
        rows = np.flatnonzero(np.abs(gaussians.means @ self.axes[2] - centre[2]) < band)
        eye, fov = centre + np.array([0, 0, 50 * width]), np.degrees(2 * np.arctan(0.01))
        camera = Camera.looking_at(
            eye @ self.axes, centre @ self.axes, self.axes[1], fov=fov, width=SIDE, height=SIDE
        )
        part = gaussians.take(rows)
        return open_frame(part, camera, RasterRules(near=0, antialiased=True)).blend(
            part.colours if values is None else values[rows]
        )

    def near(self, centre: np.ndarray, width: float) -> np.ndarray:
        return (np.abs(self.level[:, :2] - centre[:2]) < width).all(axis=1)

    def photograph(self, gaussians: Gaussians, centre: np.ndarray, width: float) -> np.ndarray:
        """From 50 degrees up, towards the scene's edge, without what hangs higher than the camera."""
        inwards = np.median(self.level[::100, :2], axis=0) - centre[:2]
        eye = centre + width * np.r_[inwards / np.linalg.norm(inwards), 1.2]
        camera = Camera.looking_at(
            eye @ self.axes, centre @ self.axes, self.axes[2], fov=50, width=SIDE, height=SIDE
        )
        low = gaussians.take(np.flatnonzero(gaussians.means @ self.axes[2] < centre[2] + 0.7 * width))
        return open_frame(low, camera, RasterRules(near=1e-3 * width)).colour()


def place_of(capture: Capture, true_id: int) -> tuple[np.ndarray, float]:
    """The middle of the object's underside, and its width."""
    low, high = np.quantile(capture.level[capture.core(true_id)], [0.003, 0.997], axis=0)
    return np.r_[(low + high)[:2] / 2, low[2]], float((high - low)[:2].max())


def measure_cover(capture: Capture, result: Result, every: int, pictures: list) -> list[tuple[float, float]]:
    """For each right object that stands on a level surface: its cover without and with the fill."""
    gaussians, covers = capture.truth.scene.gaussians, []
    right = capture.truth.right_segments(result.labels)
    for true_id in [id for id in list(capture.truth.names)[::every] if id in right]:
        centre, width = place_of(capture, true_id)
        removed, near = result.labels == right[true_id], capture.near(centre, 2 * width)
        rest, band = np.flatnonzero(near & ~removed), 0.1 * width
        outline = capture.from_above(gaussians.take(capture.core(true_id)), centre, 2 * width, np.inf)[..., 3]
        outline = ndimage.binary_fill_holes(outline > 0.5)
        distance = ndimage.distance_transform_edt(~outline)
        ring, others = (distance > 8) & (distance < 24), gaussians.take(rest)
        # The labels often take in a reflection under the floor, so its height is read from around the object.
        heights = np.repeat(capture.level[rest, 2:] - centre[2], 3, axis=1)
        seen = capture.from_above(others, centre, 2 * width, 3 * band, heights)[ring]
        # Other things stand on that floor, so it is among the lowest of what is seen.
        seen = seen[seen[:, 3] > 0.3]
        centre[2] += np.quantile(seen[:, 0] / seen[:, 3], 0.3) if len(seen) else 0
        before = capture.from_above(others, centre, 2 * width, band)[..., 3]
        if not outline.any() or before[ring].mean() < 0.4:
            continue
        filled = fill_holes(result, removed).applied(capture.truth.scene, rest)[1]
        after = capture.from_above(filled, centre, 2 * width, band)[..., 3] > OPAQUE
        covers.append((np.mean(before[outline] > OPAQUE), after[outline].mean()))
        print(f"  {capture.truth.names[true_id]}: {covers[-1][0]:.0%} to {covers[-1][1]:.0%}", flush=True)
        views = (gaussians.take(np.flatnonzero(near)), gaussians.take(rest), filled)
        pictures.append(
            lambda views=views, at=(centre, 1.5 * width): [capture.photograph(v, *at) for v in views]
        )
    return covers


def open_places(capture: Capture, count: int) -> list[tuple[np.ndarray, float]]:
    """Centres and radii of discs of bare floor, half as wide as the wider objects, and well apart."""
    centres, widths = map(np.array, zip(*(place_of(capture, i) for i in capture.truth.names), strict=True))
    radius = np.quantile(widths, 0.75) / 4
    floor = max(centres[:, 2], key=lambda height: widths @ (np.abs(centres[:, 2] - height) < 0.2 * radius))
    heights, gaussians = capture.level[:, 2] - floor, capture.truth.scene.gaussians
    solid = gaussians.opacities > 0.3
    on = np.flatnonzero(solid & (np.abs(heights) < 0.2 * radius))
    above = capture.level[solid & (heights > 0.4 * radius) & (heights < 4 * radius), :2]
    places: list[tuple[np.ndarray, float]] = []
    for row in np.random.default_rng(0).choice(on, 400):
        centre = capture.level[row]
        if len(places) == count or any(np.linalg.norm(centre - other) < 3 * radius for other, _ in places):
            continue
        if np.count_nonzero(np.linalg.norm(above - centre[:2], axis=1) < 1.6 * radius) < 20:
            part = gaussians.take(np.flatnonzero(capture.near(centre, 3 * radius)))
            if (capture.from_above(part, centre, 4 * radius, 0.4 * radius)[..., 3] > OPAQUE).mean() > 0.95:
                places.append((centre, radius))
    return places


def plain_disc(capture: Capture, like: Gaussians, centre: np.ndarray, radius: float) -> Gaussians:
    """Opaque, and of the true mean colour of what was cut out, which the fill cannot know."""
    colour = capture.from_above(like, centre, 2 * radius, np.inf).sum(axis=(0, 1))
    grid = np.mgrid[-20:21, -20:21].reshape(2, -1).T / 20
    points = radius * np.pad(grid[np.hypot(*grid.T) <= 1], ((0, 0), (0, 1))) + centre
    ones = np.ones((len(points), 1))
    return replace(
        like.take(np.zeros(len(points), int)),
        means=(points @ capture.axes).astype(like.means.dtype),
        quats_wxyz=ones * matrices_to_quats(capture.axes.T[None]),
        log_scales=ones * np.log(radius * np.array([0.035, 0.035, 0.002])),
        opacity_logits=5 * ones[:, 0],
        sh_dc=ones * (colour[:3] / colour[3] - 0.5) / SH_C0,
    )


def measure_discs(capture: Capture, count: int, distance: Callable, pictures: list) -> list:
    """For each disc: (2, 3), the two feature distances and the SSIM, of the fill and of the plain disc."""
    gaussians, figures = capture.truth.scene.gaussians, []
    for centre, radius in open_places(capture, count):
        offsets = capture.level - centre
        cut = (np.hypot(*offsets.T[:2]) < radius) & (np.abs(offsets[:, 2]) < 0.4 * radius)
        near = capture.near(centre, 6 * radius)
        rest, inside = np.flatnonzero(near & ~cut), gaussians.take(np.flatnonzero(cut))
        level = np.r_[centre[:2], np.median(capture.level[cut, 2])]
        views = (
            gaussians.take(np.flatnonzero(near)),
            fill_holes(capture.as_result(cut), cut).applied(capture.truth.scene, rest)[1],
            Gaussians.joined([gaussians.take(rest), plain_disc(capture, inside, level, radius)]),
        )
        true, *ours = images = [capture.photograph(view, centre, 2 * radius) for view in views]
        figures.append([[*distance(true, image), ssim(true, image)] for image in ours])
        print("  disc:", *(f"{figure:.3f}" for figure in np.ravel(figures[-1])), flush=True)
        pictures.append(lambda images=images: images)
    return figures


def feature_distance() -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """LPIPS without its learnt weights (Zhang and others, 2018), on four early layers of ResNet-50.

    It compares place by place, so it favours a blur over the right texture out of step. The second distance
    compares the same features' means and deviations over the picture, as style losses do (Gatys and others).
    """
    import torch
    from transformers import AutoModel

    network = AutoModel.from_pretrained("microsoft/resnet-50").eval()

    def distance(*images: np.ndarray) -> np.ndarray:
        batch = (np.array(images) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.inference_mode():
            layers = network(torch.tensor(batch).float().permute(0, 3, 1, 2), output_hidden_states=True)
            units = [torch.nn.functional.normalize(layer, dim=1) for layer in layers.hidden_states[:4]]
            moments = [torch.cat(torch.std_mean(layer, dim=(2, 3)), dim=1) for layer in units]
            by_place = [((a - b) ** 2).sum(dim=0).mean().item() for a, b in units]
            return np.mean([by_place, [(a - b).norm().item() for a, b in moments]], axis=1)

    return distance


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """Wang and others, 2004."""
    x, y, xx, yy, xy = (
        cv2.GaussianBlur(image, (11, 11), 1.5)
        for image in (first, second, first**2, second**2, first * second)
    )
    brightness = (2 * x * y + 1e-4) / (x * x + y * y + 1e-4)
    return float(np.mean(brightness * (2 * (xy - x * y) + 9e-4) / (xx + yy - x * x - y * y + 9e-4)))


def main(
    folder: Path,
    /,
    scenes: tuple[str, ...] = (),
    results: Path | None = None,
    every: int = 1,
    discs: int = 4,
    pictures: Path | None = None,
) -> None:
    """Print the cover under removed objects, and how filled discs compare with the original.

    Args:
        folder: Holds one folder a scene, with scene.sog, truth.npz and objects.json.
        scenes: Only these, by name.
        results: Holds a result folder for each scene, whose right objects are removed. Else the true ones.
        every: Take only every so many objects.
        discs: How many to cut from each scene, where it has room.
        pictures: Draw each case into this folder: original, removed, filled; or original, filled, plain disc.
    """
    covers, figures, distance = [], [], feature_distance() if discs else None
    for name in scenes or [path.name for path in scene_folders(folder)]:
        print(name)
        capture, cases = Capture.read(folder / name), []
        result = load_result(results / name) if results else capture.as_result(capture.truth.labels)
        covers += measure_cover(capture, result, every, cases)
        figures += measure_discs(capture, discs, distance, cases) if distance else []
        if pictures and cases:
            write_png(pictures / f"{name}.png", to_bytes(np.hstack([np.vstack(case()) for case in cases])))
    if covers:
        before, after = np.array(covers).T
        print(f"\n{len(covers)} objects: cover {before.mean():.1%} bare, {after.mean():.1%} filled;")
        print(f"95% covered under {np.mean(before >= 0.95):.0%} and {np.mean(after >= 0.95):.0%} of them.")
    if figures:
        print(f"\n| {len(figures)} discs | Filled | Plain | Fill is better in |\n|---|---:|---:|---:|")
        measures = {"Feature distance": -1, "Texture distance": -1, "SSIM": 1}
        for (measure, sign), (fill, plain) in zip(measures.items(), np.array(figures).T, strict=True):
            wins = np.sum(sign * (fill - plain) > 0)
            print(f"| {measure} | {fill.mean():.3f} | {plain.mean():.3f} | {wins} |")


if __name__ == "__main__":
    tyro.cli(main)
