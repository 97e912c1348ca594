"""Front-to-back blending, one tile at a time.

A tile's pixels live in planes of one flat array. Constant offsets and unsigned indices let the compiler
prove that the planes do not overlap, which is what turns these loops into SIMD.
"""

import numpy as np

from ..threads import inline_kernel, vector_kernel
from .frame import FRONT, MIDDLE
from .projection import (
    CONIC_XX,
    CONIC_XY,
    CONIC_YY,
    INVERSE_DEPTH,
    MIN_ALPHA,
    OPACITY,
    REACH_Y,
    SLOPE_X,
    SLOPE_Y,
    X,
    Y,
)
from .tiles import COLUMNS, LINES, Tiles

f32, u64 = np.float32, np.uint64
PIXELS = COLUMNS * LINES
_COLUMN, _LINE, _LIGHT, _WEIGHT, _A, _B, _C, _D, _E, _F, _G, _H, _STATE = (u64(n * PIXELS) for n in range(13))
_ALIGNED = 16
_SPENT = 1e-4
_CHECK_EVERY, _AHEAD = 16, 6
_MIDDLE_FROM, _MIDDLE_TO = MIDDLE


@inline_kernel
def _new_state() -> np.ndarray:
    """The planes, aligned with the cache lines, and a spare cell."""
    cells = np.empty(_STATE + u64(2 * _ALIGNED), f32)
    return cells[u64(_ALIGNED) - (cells.ctypes.data >> u64(2)) % u64(_ALIGNED) :]


@inline_kernel
def _splat(state: np.ndarray, splats: np.ndarray, entries: np.ndarray, entry: int) -> np.uint32:
    """An entry's splat. Reading one that is further on brings it into the cache in time."""
    ahead = np.uint32(entries[u64(min(entry + _AHEAD, len(entries) - 1))])
    state[_STATE] = splats[ahead, X] + splats[ahead, SLOPE_Y]
    return np.uint32(entries[u64(entry)])


@inline_kernel
def _reset(state: np.ndarray, image: np.ndarray, left: int, top: int) -> None:
    """Start a tile. No light reaches the part of it that overhangs the image."""
    columns, lines = u64(image.shape[1] - left), u64(image.shape[0] - top)
    for pixel in range(u64(PIXELS)):
        state[_COLUMN + pixel], state[_LINE + pixel] = pixel % u64(COLUMNS), pixel // u64(COLUMNS)
        state[_LIGHT + pixel] = (pixel % u64(COLUMNS) < columns) & (pixel // u64(COLUMNS) < lines)
    for cell in range(_A, _STATE):
        state[cell] = 0


@inline_kernel
def _is_dark(state: np.ndarray, entry: int, floor: float) -> bool:
    """Whether no pixel lets more than `floor` through. It looks only now and then."""
    lit = 0
    if entry % _CHECK_EVERY:
        return False
    for pixel in range(u64(PIXELS)):
        lit += state[_LIGHT + pixel] > f32(floor)
    return lit == 0


@inline_kernel
def _weigh(state: np.ndarray, splats: np.ndarray, splat: np.uint32, left: int, top: int, cap: float) -> tuple:
    """Put one splat's blend weights in the weight plane and dim the light. Returns the pixels covered."""
    x, y = splats[splat, X] - f32(left + 0.5), splats[splat, Y] - f32(top + 0.5)
    reach = splats[splat, REACH_Y]
    begin = u64(min(max(y - reach + f32(1), f32(0)), f32(LINES))) * u64(COLUMNS)
    end = u64(min(max(y + reach + f32(1), f32(0)), f32(LINES))) * u64(COLUMNS)
    xx, xy = splats[splat, CONIC_XX] * f32(-1 / 16), splats[splat, CONIC_XY] * f32(-1 / 8)
    yy, opacity = splats[splat, CONIC_YY] * f32(-1 / 16), splats[splat, OPACITY]
    for pixel in range(begin, end):
        dx, dy = state[_COLUMN + pixel] - x, state[_LINE + pixel] - y
        # exp(8 e) as a series squared three times: libm's exp does not vectorise.
        e = max(dx * (xx * dx + xy * dy) + yy * dy * dy, f32(-0.75))
        g = f32(1 / 6) + e * (f32(1 / 24) + e * (f32(1 / 120) + e * f32(1 / 790)))
        g = f32(1) + e * (f32(1) + e * (f32(0.5) + e * g))
        g *= g
        g *= g
        alpha = min(opacity * g * g, f32(cap))
        alpha = alpha if alpha >= f32(MIN_ALPHA) else f32(0)
        light = state[_LIGHT + pixel]
        remaining = light - light * alpha
        state[_WEIGHT + pixel] = light * alpha if remaining > f32(_SPENT) else f32(0)
        state[_LIGHT + pixel] = remaining if remaining > f32(_SPENT) else f32(0)
    return begin, end


@inline_kernel
def _store(state: np.ndarray, plane: np.uint64, image: np.ndarray, channel: int, left: int, top: int) -> None:
    for line in range(min(LINES, image.shape[0] - top)):
        for column in range(min(COLUMNS, image.shape[1] - left)):
            image[top + line, left + column, channel] = state[plane + u64(line * COLUMNS + column)]


@vector_kernel
def blend_tiles(start: int, stop: int, tiles: Tiles, colours: np.ndarray, image: np.ndarray) -> None:
    """Blend the splats' (M, 3) colours into an (H, W, 4) image."""
    splats, starts, entries, across, cap = tiles
    state = _new_state()
    for tile in range(start, stop):
        left, top = tile % across * COLUMNS, tile // across * LINES
        _reset(state, image, left, top)
        for entry in range(starts[tile], starts[tile + 1]):
            if _is_dark(state, entry, 0.0):
                break
            splat = _splat(state, splats, entries, entry)
            begin, end = _weigh(state, splats, splat, left, top, cap)
            red, green, blue = colours[splat, 0], colours[splat, 1], colours[splat, 2]
            for pixel in range(begin, end):
                weight = state[_WEIGHT + pixel]
                state[_A + pixel] += weight * red
                state[_B + pixel] += weight * green
                state[_C + pixel] += weight * blue
                state[_D + pixel] += weight
        for channel in range(4):
            _store(state, _A + u64(channel * PIXELS), image, channel, left, top)


@vector_kernel
def weigh_tiles(start: int, stop: int, tiles: Tiles, mask: np.ndarray, sums: np.ndarray) -> None:
    """Sum each entry's blend weight over an (H, W) float mask."""
    splats, starts, entries, across, cap = tiles
    state = _new_state()
    for tile in range(start, stop):
        left, top = tile % across * COLUMNS, tile // across * LINES
        _reset(state, mask, left, top)
        for line in range(min(LINES, mask.shape[0] - top)):
            for column in range(min(COLUMNS, mask.shape[1] - left)):
                state[_A + u64(line * COLUMNS + column)] = mask[top + line, left + column]
        for entry in range(starts[tile], starts[tile + 1]):
            if _is_dark(state, entry, 0.0):
                break
            begin, end = _weigh(state, splats, _splat(state, splats, entries, entry), left, top, cap)
            total = f32(0)
            for pixel in range(begin, end):
                total += state[_WEIGHT + pixel] * state[_A + pixel]
            sums[entry] = total


@vector_kernel
def label_tiles(
    start: int, stop: int, tiles: Tiles, labels: np.ndarray, label_count: int, image: np.ndarray
) -> None:
    """Give each pixel of an (H, W) image the label that passes half of its weight, in one pass.

    Only the labels that a tile meets get a plane of sums, so the cost does not grow with their number.
    """
    splats, starts, entries, across, cap = tiles
    state = _new_state()
    most = 1
    for tile in range(start, stop):
        most = max(most, min(starts[tile + 1] - starts[tile], label_count))
    sums, met = np.empty((most, PIXELS), f32), np.empty(most, np.int32)
    plane_of_label = np.empty(label_count, np.int32)
    for label in range(label_count):  # np.full takes long to compile
        plane_of_label[label] = -1
    for tile in range(start, stop):
        left, top = tile % across * COLUMNS, tile // across * LINES
        _reset(state, image, left, top)
        planes = 0
        for entry in range(starts[tile], starts[tile + 1]):
            if _is_dark(state, entry, 0.0):
                break
            splat = _splat(state, splats, entries, entry)
            begin, end = _weigh(state, splats, splat, left, top, cap)
            plane = plane_of_label[labels[splat]]
            if plane < 0:
                plane = plane_of_label[labels[splat]] = planes
                met[plane] = labels[splat]
                planes += 1
                for pixel in range(u64(PIXELS)):
                    sums[plane, pixel] = 0
            for pixel in range(begin, end):
                total = sums[plane, pixel] + state[_WEIGHT + pixel]
                sums[plane, pixel] = total
                lead = max(state[_B + pixel], total)
                state[_A + pixel] = f32(plane + 1) if total > f32(0.5) else state[_A + pixel]
                state[_B + pixel] = lead
                # A pixel is settled once a label has won it, or none can.
                light = state[_LIGHT + pixel]
                state[_LIGHT + pixel] = light if (lead <= f32(0.5)) & (lead + light > f32(0.5)) else f32(0)
        for line in range(min(LINES, image.shape[0] - top)):
            for column in range(min(COLUMNS, image.shape[1] - left)):
                winner = int(state[_A + u64(line * COLUMNS + column)])
                image[top + line, left + column] = met[winner - 1] if winner else 0
        for plane in range(planes):
            plane_of_label[met[plane]] = -1


@vector_kernel
def trace_tiles(
    start: int,
    stop: int,
    tiles: Tiles,
    rows: np.ndarray,
    colours: np.ndarray,
    image: np.ndarray,
    depth_image: np.ndarray,
    row_images: np.ndarray,
    sums: np.ndarray,
    spots: np.ndarray,
) -> None:
    """Fill the images of a `Trace`. Sum each entry's blend weight, and find the pixel at its centroid."""
    splats, starts, entries, across, cap = tiles
    state = _new_state()
    for tile in range(start, stop):
        left, top = tile % across * COLUMNS, tile // across * LINES
        _reset(state, image, left, top)
        for entry in range(starts[tile], starts[tile + 1]):
            if _is_dark(state, entry, 0.02):
                break
            splat = _splat(state, splats, entries, entry)
            begin, end = _weigh(state, splats, splat, left, top, cap)
            red, green, blue = colours[splat, 0], colours[splat, 1], colours[splat, 2]
            slope_x, slope_y = splats[splat, SLOPE_X], splats[splat, SLOPE_Y]
            corner = splats[splat, INVERSE_DEPTH] + slope_x * (f32(left + 0.5) - splats[splat, X])
            corner += slope_y * (f32(top + 0.5) - splats[splat, Y])
            total, moment_x, moment_y, place = f32(0), f32(0), f32(0), f32(entry - starts[tile])
            for pixel in range(begin, end):
                weight, before = state[_WEIGHT + pixel], state[_D + pixel]
                total += weight
                moment_x += weight * state[_COLUMN + pixel]
                moment_y += weight * state[_LINE + pixel]
                state[_A + pixel] += weight * red
                state[_B + pixel] += weight * green
                state[_C + pixel] += weight * blue
                state[_D + pixel] = before + weight
                middle = max(min(before + weight, f32(_MIDDLE_TO)) - max(before, f32(_MIDDLE_FROM)), f32(0))
                inverse_depth = corner + slope_x * state[_COLUMN + pixel] + slope_y * state[_LINE + pixel]
                state[_E + pixel] += middle * inverse_depth
                state[_F + pixel] = place if weight > state[_H + pixel] else state[_F + pixel]
                state[_G + pixel] = place if before < f32(FRONT) else state[_G + pixel]
                state[_H + pixel] = max(state[_H + pixel], weight)
            sums[entry], share = total, f32(1) / (total + f32(1e-20))
            y, x = top + int(moment_y * share + f32(0.5)), left + int(moment_x * share + f32(0.5))
            spots[entry] = y * image.shape[1] + x
        for line in range(min(LINES, image.shape[0] - top)):
            for column in range(min(COLUMNS, image.shape[1] - left)):
                cell, y, x = u64(line * COLUMNS + column), top + line, left + column
                alpha, inverse_depth = state[_D + cell], state[_E + cell]
                image[y, x, 0] = state[_A + cell] * f32(255)
                image[y, x, 1] = state[_B + cell] * f32(255)
                image[y, x, 2] = state[_C + cell] * f32(255)
                depth_image[y, x], row_images[0, y, x], row_images[1, y, x] = 0, -1, -1
                if alpha > 0.5 and inverse_depth > 0:
                    depth_image[y, x] = inverse_depth / (min(alpha, f32(_MIDDLE_TO)) - f32(_MIDDLE_FROM))
                    row_images[0, y, x] = rows[entries[starts[tile] + int(state[_F + cell])]]
                    row_images[1, y, x] = rows[entries[starts[tile] + int(state[_G + cell])]]
