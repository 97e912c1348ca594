"""Blocks against the Gaussians that they stand for."""

import numpy as np
import pytest
from toy_scenes import UP, ball, box, joined, orbit, sheet, table_top

from intrinsic_gs_ns.rendering import open_frame
from intrinsic_gs_ns.rendering.blocks import BLOCK, block_order, make_blocks

GREY = (0.5, 0.5, 0.5)


def ordered(gaussians):
    return gaussians.take(block_order(gaussians))


def test_discs_match_the_moments_of_their_gaussians():
    gaussians = ordered(table_top()[0].gaussians)
    blocks = make_blocks(gaussians)
    for block in (0, 57, len(blocks) - 1):
        own = gaussians.take(blocks.rows(np.array([block], np.int32), np.array([BLOCK])))
        squares = own.scales.astype(float) ** 2
        areas = 2 * np.pi * np.sqrt((squares * np.roll(squares, 1, axis=1)).sum(1)) * own.opacities
        centre = np.average(own.means, axis=0, weights=areas)
        radius = np.sqrt(2 * np.average(((own.means - centre) ** 2 + squares).sum(1), weights=areas))
        opacity = 1 - np.exp(-areas.sum() / (2 * np.pi * radius**2))
        np.testing.assert_allclose(
            blocks.discs[block], [*centre, radius, opacity, len(own) / BLOCK], atol=1e-4
        )


def test_each_block_begins_with_its_largest_gaussians():
    fine, coarse = sheet(np.zeros(3), 2, (1, 1), GREY), sheet(np.zeros(3), 2, (1, 1), GREY, 0.1)
    sizes = ordered(joined([fine, coarse])[0]).scales[: 20 * BLOCK, 0].reshape(-1, BLOCK)
    assert (np.diff(sizes) <= 0).all() and (sizes[:, 0] > sizes[:, -1]).any()


@pytest.mark.parametrize("number", [0, 5])
def test_a_glimpse_keeps_what_a_render_shows_and_knows_what_is_hidden(number):
    camera = orbit()[number].within(256)
    gaussians, parts = joined(
        [box(np.zeros(3), (1.5, 1.5, 1), GREY), ball(-camera.position * 0.6, 0.4, GREY)]
    )
    order = block_order(gaussians)
    gaussians, parts = gaussians.take(order), parts[order]
    blocks = make_blocks(gaussians)
    glimpse, weights = blocks.glimpse(camera, 0.1, 20), open_frame(gaussians, camera).weights()
    drawn = blocks.rows(glimpse.blocks, np.full(len(glimpse.blocks), BLOCK))
    assert weights[drawn].sum() > 0.99 * weights.sum()
    assert np.mean(np.isin(np.flatnonzero(parts) // BLOCK, glimpse.blocks[glimpse.shows])) < 0.2
    shown = np.bincount(np.arange(len(weights)) // BLOCK, weights)
    assert shown[glimpse.blocks[glimpse.shows]].sum() > 0.8 * shown.sum()


def test_a_ray_is_free_as_far_as_the_first_surface():
    blocks = make_blocks(ordered(joined([sheet(z * UP, 2, (4, 4), GREY) for z in (0, 1)])[0]))
    shares = blocks.clearances(np.zeros((3, 3)), np.array([UP, UP, -UP]), np.array([2, 0.7, 2]))
    np.testing.assert_allclose(shares, [0.5, 1, 1], atol=0.07)
