from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from intrinsic_gs_ns.errors import InputError
from intrinsic_gs_ns.readers import DEMO, check_cameras, read_image, read_photo, read_scene
from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.scene import Camera


def camera_of(photo, **changes):
    return replace(Camera(np.eye(4), 60, 70, 42, 31, 80, 60, photo=photo), **changes)


@pytest.mark.parametrize(
    ("pixel", "expected"),
    [
        (np.uint8([255, 51, 0]), [1, 0.2, 0]),
        (np.uint8([255, 0, 0, 51]), [0.2, 0, 0.8]),
        (np.uint8(51), [0.2] * 3),
        (np.uint16(13107), [0.2] * 3),
    ],
)
def test_a_photograph_is_rgb_over_the_background(pixel, expected, tmp_path):
    Image.fromarray(np.full((60, 80, *pixel.shape), pixel)).save(tmp_path / "é.png")
    photo = read_photo(camera_of(tmp_path / "é.png").within(40), (0, 0, 1))
    np.testing.assert_allclose(photo, np.full((30, 40, 3), expected, np.float32), atol=0.005, strict=True)


@pytest.mark.parametrize("fisheye", [False, True])
def test_undistortion_puts_each_ray_where_a_pinhole_would(fisheye, tmp_path):
    columns, rows = np.meshgrid(np.arange(80), np.arange(60))
    Image.fromarray(np.uint8(np.dstack([3 * columns, 4 * rows, rows]))).save(tmp_path / "a.png")
    photo = read_photo(camera_of(tmp_path / "a.png", distortion=(-0.2, 0, 0, 0), fisheye=fisheye), (0, 0, 0))
    x, y = (columns + 0.5 - 42) / 60, (rows + 0.5 - 31) / 70
    radius = np.hypot(x, y)
    bent = np.arctan(radius) if fisheye else radius
    factor = bent * (1 - 0.2 * bent**2) / radius
    np.testing.assert_allclose(photo[..., 0] * 255 / 3 + 0.5, 60 * x * factor + 42, atol=0.05)
    np.testing.assert_allclose(photo[..., 1] * 255 / 4 + 0.5, 70 * y * factor + 31, atol=0.05)


def test_a_missing_photograph_is_none_and_a_broken_one_is_named(tmp_path):
    assert read_photo(camera_of(tmp_path / "a.jpg"), (0, 0, 0)) is None
    (tmp_path / "a.jpg").write_text("no image")
    with pytest.raises(InputError, match=r"a\.jpg: it is damaged"):
        read_photo(camera_of(tmp_path / "a.jpg"), (0, 0, 0))


@pytest.mark.parametrize(("mode", "value"), [("1", 255), ("L", 7), ("P", 7), ("I;16", 700)])
def test_masks_keep_their_values(mode, value, tmp_path):
    image = Image.new(mode, (3, 2), value)
    if mode == "P":
        image.putpalette(range(90))
    image.save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), np.full((2, 3), value))


def test_photographs_that_disagree_with_renders_are_dropped_and_their_cameras_kept(tmp_path):
    scene = read_scene(DEMO)
    cameras = [replace(c.within(120), photo=tmp_path / f"{c.name}.png") for c in scene.cameras[:100:20]]
    for camera in cameras:
        render = open_frame(scene.at(camera.time), camera, scene.rules).colour()
        Image.fromarray(np.uint8(render**0.7 * 160 + 20)).save(camera.photo)  # another exposure
    right = replace(scene, cameras=tuple(cameras))
    assert check_cameras(right) is right
    assert check_cameras(scene) is scene
    mixed = [
        replace(camera, photo=other.photo) for camera, other in zip(cameras, np.roll(cameras, 1), strict=True)
    ]
    checked = check_cameras(replace(scene, cameras=tuple(mixed)))
    assert [camera.photo for camera in checked.cameras] == [None] * len(mixed)
    assert "does not look like" in checked.notes[0]


@pytest.mark.parametrize("name", ["dycheck_backpack", "nerfbusters_table", "room_a"])
def test_real_cameras_pass_and_moved_ones_fail(name, shared):
    scene = read_scene(shared / "suite" / name / "model", data=shared / "suite" / name / "data")
    assert check_cameras(scene) is scene
    turned = tuple(
        replace(c, world_to_camera=np.diag([-1, -1, 1, 1]) @ c.world_to_camera) for c in scene.cameras
    )
    assert not any(camera.photo for camera in check_cameras(replace(scene, cameras=turned)).cameras)
