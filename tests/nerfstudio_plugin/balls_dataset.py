"""A tiny ray-traced nerfstudio dataset: three balls on a floor."""

import json

import numpy as np
from PIL import Image

W, H, F, VIEWS = 96, 72, 100.0, 24
BALLS = [
    ((-0.55, 0.0, 0.35), 0.35, (0.85, 0.15, 0.1)),
    ((0.45, 0.35, 0.3), 0.3, (0.1, 0.7, 0.2)),
    ((0.25, -0.55, 0.25), 0.25, (0.15, 0.25, 0.9)),
]
FLOOR_R, FLOOR_RGB, LIGHT = 1.3, (0.7, 0.68, 0.6), np.array([0.36, 0.48, 0.8])


def shade(rgb, normal):
    return np.array(rgb) * (0.6 + 0.4 * np.clip(normal @ LIGHT, 0, 1))[..., None]


def trace(c2w):
    """Colour and object id (0 empty, 1 floor, 2.. balls) for one OpenGL camera."""
    u, v = np.meshgrid(np.arange(W) + 0.5, np.arange(H) + 0.5)
    d = np.stack([(u - W / 2) / F, -(v - H / 2) / F, -np.ones_like(u)], -1) @ c2w[:3, :3].T
    d /= np.linalg.norm(d, axis=-1, keepdims=True)
    o = c2w[:3, 3]
    t = -o[2] / d[..., 2]
    hit = (t > 0) & (np.linalg.norm((o + t[..., None] * d)[..., :2], axis=-1) < FLOOR_R)
    best, ids, img = np.where(hit, t, np.inf), hit.astype(np.uint8), hit[..., None] * np.array(FLOOR_RGB)
    for i, (c, r, rgb) in enumerate(BALLS):
        b = d @ (o - c)
        disc = b**2 - ((o - c) @ (o - c) - r * r)
        t = -b - np.sqrt(np.maximum(disc, 0))
        hit = (disc > 0) & (t < best)
        best[hit], ids[hit] = t[hit], i + 2
        img[hit] = shade(rgb, (o + t[..., None] * d - c) / r)[hit]
    return img, ids


def write_dataset(root):
    for sub in ("images", "object_ids"):
        (root / sub).mkdir(parents=True, exist_ok=True)
    frames = []
    for i in range(VIEWS):
        az, el = 2 * np.pi * i / VIEWS, (0.35, 0.65, 0.95)[i % 3]
        z = np.array([np.cos(az) * np.cos(el), np.sin(az) * np.cos(el), np.sin(el)])
        x = np.cross([0, 0, 1], z) / np.cos(el)
        c2w = np.eye(4)
        c2w[:3] = np.stack([x, np.cross(z, x), z, 3.2 * z + [0, 0, 0.15]], 1)
        img, ids = trace(c2w)
        name = f"frame_{i:05d}.png"
        Image.fromarray((img * 255).round().astype(np.uint8)).save(root / "images" / name)
        Image.fromarray(ids).save(root / "object_ids" / name)
        frames.append({"file_path": f"images/{name}", "transform_matrix": c2w.tolist()})
    rng = np.random.default_rng(0)
    rad, ang = FLOOR_R * np.sqrt(rng.random(500)), 2 * np.pi * rng.random(500)
    pts, cols = [np.stack([rad * np.cos(ang), rad * np.sin(ang), 0 * rad], 1)], [np.tile(FLOOR_RGB, (500, 1))]
    for c, r, rgb in BALLS:
        n = rng.normal(size=(150, 3))
        n /= np.linalg.norm(n, axis=1, keepdims=True)
        pts.append(c + r * n)
        cols.append(shade(rgb, n))
    rows = [
        f"{p[0]:.5f} {p[1]:.5f} {p[2]:.5f} {c[0]} {c[1]} {c[2]}"
        for p, c in zip(np.concatenate(pts), (np.concatenate(cols) * 255).astype(int), strict=True)
    ]
    head = [
        "ply",
        "format ascii 1.0",
        f"element vertex {len(rows)}",
        *(f"property float {a}" for a in "xyz"),
        *(f"property uchar {a}" for a in ("red", "green", "blue")),
        "end_header",
    ]
    (root / "sparse_pc.ply").write_text("\n".join(head + rows) + "\n")
    lens = {"camera_model": "OPENCV", "w": W, "h": H, "fl_x": F, "fl_y": F, "cx": W / 2, "cy": H / 2}
    meta = lens | {"ply_file_path": "sparse_pc.ply", "frames": frames}
    (root / "transforms.json").write_text(json.dumps(meta, indent=1))
