"""Tiny datasets in each layout. The cameras in readers/recorded are what the trainers made of these."""

import json
import struct
from functools import partial

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

WIDTH, HEIGHT = 32, 24


def poses(count):
    """Camera-to-world matrices with no symmetry that could hide a swapped axis."""
    steps = np.arange(count)[:, None]
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3] = Rotation.from_rotvec(np.sin(steps * [0.7, 1.9, 2.3] + [1, 2, 3])).as_matrix()
    matrices[:, :3, 3] = 3 * np.cos(steps * [1.3, 0.4, 2.9]) + [0.5, -1, 2]
    return matrices


def points():
    steps = np.arange(60)[:, None]
    return np.sin(steps * [0.37, 1.11, 2.71]) ** 3 * [3, 2, 1] + np.exp(-steps / 9) * [1, -2, 1.5]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def write_image(path, size=(WIDTH, HEIGHT)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (200, 100, 50)).save(path)


def transforms(folder, **extra):
    """Frames out of order, each with a focal length of its own, and photographs at two sizes."""
    frames = []
    for index, pose in enumerate(poses(21)):
        name = f"frame_{index * 5 % 21:03d}.png"
        frames.append({"file_path": f"images/{name}", "transform_matrix": pose.tolist(), "fl_x": 30 + index})
        write_image(folder / "images" / name)
        write_image(folder / "images_2" / name, (WIDTH // 2, HEIGHT // 2))
    lens = {"fl_y": 31, "cx": 15, "cy": 13, "w": WIDTH, "h": HEIGHT, "k1": -0.1, "p2": 0.01}
    write_json(folder / "transforms.json", {"camera_model": "OPENCV", **lens, **extra, "frames": frames})


def colmap(folder, text=False):
    """Neither the ids nor the file's order follow the names."""
    model = folder / "sparse/0"
    model.mkdir(parents=True)
    lens, views = (30.0, 31.0, 15.0, 13.0), []
    for index, pose in enumerate(np.linalg.inv(poses(11))):
        quat = np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)
        views.append(
            (index * 3 % 11 + 1, *quat.tolist(), *pose[:3, 3].tolist(), 7, f"{index * 4 % 11:03d}.png")
        )
        write_image(folder / "images" / views[-1][-1])
        write_image(folder / "images_2" / views[-1][-1], (WIDTH // 2, HEIGHT // 2))
    cloud = [(index, *point, 9, 9, 9, 0.5) for index, point in enumerate(points().tolist())]
    if text:
        files = {
            "cameras": [(7, "PINHOLE", WIDTH, HEIGHT, *lens)],
            "images": [row for view in views for row in (view, (1.5, 2.5, -1) if view[0] % 2 else ())],
            "points3D": cloud,
        }
        for name, rows in files.items():
            lines = ["# a comment", *(" ".join(map(str, row)) for row in rows)]
            (model / f"{name}.txt").write_text("\n".join(lines) + "\n")
        return
    track = struct.pack("<Q", len(views)) + b"".join(struct.pack("<II", view[0], 0) for view in views)
    observation = struct.pack("<Qddq", 1, 1.5, 2.5, 0)
    files = {
        "cameras": [struct.pack("<IIQQ4d", 7, 1, WIDTH, HEIGHT, *lens)],
        "images": [
            struct.pack("<I7dI", *view[:-1]) + view[-1].encode() + b"\0" + observation for view in views
        ],
        "points3D": [struct.pack("<Q3d3Bd", *point) + (bytes(8) if point[0] else track) for point in cloud],
    }
    for name, rows in files.items():
        (model / f"{name}.bin").write_bytes(struct.pack("<Q", len(rows)) + b"".join(rows))


def old_transforms(folder):
    """Before `applied_transform` was recorded, a COLMAP folder implied one."""
    transforms(folder)
    (folder / "colmap/sparse/0").mkdir(parents=True)


def spacetime(folder):
    colmap(folder)
    colmap(folder.with_name("colmap_6"))
    np.save(folder.with_name("poses_bounds.npy"), np.ones((11, 17)))


def dnerf(folder):
    for split, matrices in (("train", poses(8)[:5]), ("test", poses(8)[5:])):
        frames = [
            {"file_path": f"./{split}/r_{index:04d}", "time": index / 5, "transform_matrix": pose.tolist()}
            for index, pose in enumerate(matrices)
        ]
        write_json(folder / f"transforms_{split}.json", {"camera_angle_x": 0.69, "frames": frames})
        for frame in frames:
            write_image(folder / f"{frame['file_path']}.png", (HEIGHT, HEIGHT))


def video(folder, per_frame_lens=False):
    """Neu3D as TRASE prepares it, or with a lens in every frame, Immersive and Technicolor."""
    lens = {"fl_x": 30, "fl_y": 31, "cx": 16, "cy": 12, "w": WIDTH, "h": HEIGHT}
    for split, cameras in (("train", (1, 2)), ("test", (0,))):
        frames = [
            {"file_path": f"images_2x/cam{camera:02d}_{frame:04d}", "time": frame / 30}
            | {"transform_matrix": poses(3)[camera].tolist()}
            | (lens if per_frame_lens else {})
            for camera in cameras
            for frame in range(6)
        ]
        write_json(folder / f"transforms_{split}.json", ({} if per_frame_lens else lens) | {"frames": frames})
        for frame in frames:
            write_image(folder / f"{frame['file_path']}.png")


def hypernerf(folder, listed=False):
    ids = [f"{index + 1:06d}" for index in range(16)]
    split = {"train_ids": ids[1::2], "val_ids": ids[::2]} if listed else {"train_ids": ids, "val_ids": []}
    write_json(folder / "dataset.json", {"ids": ids, **split})
    write_json(folder / "scene.json", {"center": [0.3, -0.2, 1.0], "scale": 0.25, "near": 0.02, "far": 0.8})
    metadata = {name: {"time_id": i, "warp_id": i, "camera_id": 0} for i, name in enumerate(ids)}
    write_json(folder / "metadata.json", metadata)
    for name, pose in zip(ids, poses(len(ids)), strict=True):
        lens = {"focal_length": 60.0, "principal_point": [31, 25], "image_size": [2 * WIDTH, 2 * HEIGHT]}
        lens |= {
            "skew": 0,
            "pixel_aspect_ratio": 1,
            "radial_distortion": [0] * 3,
            "tangential_distortion": [0] * 2,
        }
        place = {"orientation": pose[:3, :3].T.tolist(), "position": pose[:3, 3].tolist()}
        write_json(folder / "camera" / f"{name}.json", lens | place)
        for factor in (1, 2, 4):
            write_image(folder / f"rgb/{factor}x/{name}.png", (2 * WIDTH // factor, 2 * HEIGHT // factor))


def neu3d(folder):
    """Frames where Deformable-3DGS looks for them, and at half size where 4DGaussians does."""
    rows = [np.r_[np.c_[pose[:3], [2028, 2704, 1460]].ravel(), 0.5, 50] for pose in poses(3)]
    for camera in ("cam00", "cam01", "cam04"):
        for frame in range(2):
            write_image(folder / f"frames/{camera}/{frame:04d}.png")
            write_image(folder / f"{camera}/images/{frame:04d}.png", (1352, 1014))
        (folder / f"{camera}.mp4").touch()
    np.save(folder / "poses_bounds.npy", rows)


def panoptic(folder):
    names = [[f"{camera}/{frame:06d}.jpg" for camera in (1, 2)] for frame in range(3)]
    lenses, matrices = [[[[30, 0, 15], [0, 31, 13], [0, 0, 1]]] * 2] * 3, [poses(2).tolist()] * 3
    write_json(
        folder / "train_meta.json", {"w": WIDTH, "h": HEIGHT, "k": lenses, "w2c": matrices, "fn": names}
    )
    for name in np.ravel(names):
        write_image(folder / "ims" / name)


SWAPPED = [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0]]
LISTS = {
    "train_filenames": [f"images/frame_{index:03d}.png" for index in (7, 2, 3, 11)],
    "test_filenames": ["images/frame_020.png", "images/frame_003.png"],
}
# Trainer, then the dataset's folder: how to write it, and the options that it is read with.
CASES = {
    "deformable/colmap": (colmap, {}),
    "deformable/dnerf": (dnerf, {}),
    "deformable/misc/scene": (hypernerf, {}),
    "deformable/interp/scene": (hypernerf, {}),
    "deformable/vrig/scene": (partial(hypernerf, listed=True), {}),
    "deformable/NeRF-DS/scene": (partial(hypernerf, listed=True), {}),
    "deformable/neu3d": (neu3d, {}),
    "trase/misc/scene": (hypernerf, {}),
    "trase/NeRF-DS/scene": (partial(hypernerf, listed=True), {}),
    "trase/dnerf": (dnerf, {"end_frame": -1}),
    "trase/neu3d": (video, {"end_frame": -1}),
    "trase/shortened": (video, {"end_frame": 3}),
    "trase/immersive": (partial(video, per_frame_lens=True), {"end_frame": -1}),
    "trase/technicolor": (partial(video, per_frame_lens=True), {"end_frame": -1}),
    "4dgaussians/colmap": (colmap, {}),
    "4dgaussians/dnerf": (dnerf, {}),
    "4dgaussians/hypernerf": (hypernerf, {}),
    "4dgaussians/vrig": (partial(hypernerf, listed=True), {}),
    "4dgaussians/neu3d": (neu3d, {}),
    "spacetime/colmap_5": (spacetime, {"duration": 2}),
    "nerfstudio/plain": (transforms, {}),
    "nerfstudio/applied": (partial(transforms, applied_transform=SWAPPED, applied_scale=0.5), {}),
    "nerfstudio/old": (old_transforms, {"eval_mode": "interval", "downscale_factor": 2}),
    "nerfstudio/listed": (partial(transforms, **LISTS), {"orientation_method": "none", "scale_factor": 2}),
    "nerfstudio/colmap": (colmap, {"colmap_path": "sparse/0"}),
    "nerfstudio/colmap_text": (
        partial(colmap, text=True),
        {"colmap_path": "sparse/0", "downscale_factor": 2},
    ),
    "nerfstudio/blender": (dnerf, {"scale_factor": 0.5}),
    "gsplat/colmap": (colmap, {"data_factor": 2, "test_every": 4}),
}


def corrections(count, width):
    """What a camera optimiser might have learned."""
    return (0.1 * np.sin(np.arange(count * width))).reshape(count, width).astype(np.float32)
