"""Record what gsplat's CUDA kernels draw, for machines without a GPU. It uses none of our rendering.

PYTHONPATH=tests/helpers python tests/rendering/record_gsplat.py FOLDER
"""

import sys
from pathlib import Path

import gsplat
import numpy as np
import torch
from naive_renderer import random_view

FIELDS = ("means", "quats_wxyz", "log_scales", "opacity_logits", "sh_dc", "sh_rest")
MODES = ("classic", "antialiased")


def record(folder):
    gaussians, camera = random_view(11, rest=15)
    inputs = {name: getattr(gaussians, name) for name in FIELDS}
    inputs |= {"viewmat": camera.world_to_camera, "K": camera.intrinsics}
    means, quats, log_scales, logits, dc, rest, viewmat, intrinsics = (
        torch.tensor(array, dtype=torch.float32, device="cuda") for array in inputs.values()
    )
    outputs = {}
    for mode in MODES:

        def draw(colours, mode=mode, **options):
            image, alpha, _ = gsplat.rasterization(
                means, quats, log_scales.exp(), logits.sigmoid(), colours, viewmat[None], intrinsics[None],
                camera.width, camera.height, rasterize_mode=mode, packed=False, **options,
            )  # fmt: skip
            return torch.cat([image[0], alpha[0]], -1).cpu().numpy()

        image = draw(torch.cat([dc[:, None], rest], 1), sh_degree=3, render_mode="RGB+D")
        # With a channel to each Gaussian, the image holds every blend weight.
        weights = draw(torch.eye(len(means), device="cuda"))[..., :-1]
        outputs |= {
            f"{mode}_rgba": image[..., [0, 1, 2, 4]].astype("f2"),
            f"{mode}_depth": image[..., 3].astype("f2"),
            f"{mode}_weights": weights.sum((0, 1)),
            f"{mode}_leads": weights.argmax(-1).astype("i2"),
        }
    made_on = f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    np.savez_compressed(folder / f"gsplat-{gsplat.__version__}.npz", made_on=made_on, **inputs, **outputs)


if __name__ == "__main__":
    record(Path(sys.argv[1]))
