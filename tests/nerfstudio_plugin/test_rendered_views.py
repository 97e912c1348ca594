"""What `render` writes, opened by nerfstudio's own parser and data set."""

import numpy as np
import pytest

from intrinsic_gs_ns import DEMO, render_views, segment
from intrinsic_gs_ns.result.showcase import orbit_cameras

pytest.importorskip("nerfstudio")


def test_nerfstudio_opens_an_orbit_with_its_poses(tmp_path):
    from nerfstudio.data.dataparsers.nerfstudio_dataparser import NerfstudioDataParserConfig
    from nerfstudio.data.datasets.base_dataset import InputDataset

    result = segment(DEMO)
    render_views(result, tmp_path, [1], exact=True, orbit=4, size=64)
    as_given = {"orientation_method": "none", "center_method": "none", "auto_scale_poses": False}
    parser = NerfstudioDataParserConfig(data=tmp_path, eval_mode="all", **as_given).setup()
    dataset = InputDataset(parser.get_dataparser_outputs("train"))
    assert len(dataset) == 4
    for number, camera in enumerate(orbit_cameras(result, 4, result.rows_of(1), None)):
        rays = dataset.cameras.generate_rays(number)
        expected = (
            np.linalg.solve(camera.resized(64, 48).intrinsics, [0.5, 0.5, 1]) @ camera.world_to_camera[:3, :3]
        )
        assert np.allclose(rays.origins[0, 0], camera.position, atol=1e-4)
        assert np.allclose(rays.directions[0, 0], expected / np.linalg.norm(expected), atol=1e-4)
        alpha = dataset[number]["image"][..., 3]
        assert alpha.shape == (48, 64) and alpha[0, 0] < 0.1 and alpha.max() > 0.9
