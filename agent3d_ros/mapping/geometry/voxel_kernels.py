"""The compiled loops that fuse a depth picture into voxels."""

import math
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import BLOCK_VOXELS, NO_COLOR, VOXEL_M
from agent3d_ros.core.geometry.voxels import SHIFT
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.mapping.geometry.depth_filter import WANTED_NOISE_M

# Chosen on the same frames as the depth filter's constants.
GOOD_NOISE_M = 0.015  # a measurement with this noise has half the weight of an exact one
SAME_SURFACE_M = 0.05  # a point this near to a measurement, plus three deviations, is moved towards it
THROUGH_M = 0.06  # a measurement this far behind a point, plus the next, sees through it
THROUGH_PER_M2 = 0.01  # times the squared depth
MOST_WEIGHT = 9.0  # so that a point can still follow a change
MOST_EVIDENCE = 9  # each sighting adds one
MISS_EVIDENCE = 3  # so three looks through a point clear it, however long it stood
REVISIT_M = 1.5  # a point that was last seen this far back on the odometer belongs to an earlier pass
BLANK_SHARE = 0.002  # of the rows. A side of a sweep brings far more.

KEPT, CHANGED, CLEARED = range(3)
Row = Any  # one record of VOXEL


@kernel
def _cell(coordinate: float) -> int:
    return math.floor(coordinate / VOXEL_M + SHIFT)


@kernel
def _slot(row: Row, slots: Array, keys: Array) -> int:
    """The place of a row's voxel in a hash table, which holds -1 there if it has no such voxel yet."""
    key = (_cell(row.x) << 42) + (_cell(row.y) << 21) + _cell(row.z)
    slot = (key * 0x5851F42D4C957F2D >> 38) & (len(slots) - 1)
    while slots[slot] >= 0 and keys[slot] != key:
        slot = (slot + 1) & (len(slots) - 1)
    keys[slot] = key
    return slot


@kernel
def _table(rows: int) -> tuple[Array, Array]:
    size = 16
    while size < 1.6 * rows:
        size *= 2
    return np.full(size, -1, np.int32), np.empty(size, np.int64)


@kernel
def _follow_odometer(row: Row, odometer_m: float, share: float) -> None:
    """A point is the mean of its sightings, and has their mean odometer reading, until a later pass resets it."""
    gap_m = odometer_m - row.odometer_m
    row.odometer_m = odometer_m if gap_m > REVISIT_M else row.odometer_m + share * gap_m


@kernel
def _is_colored(row: Row) -> bool:
    return row.red != NO_COLOR[0] or row.green != NO_COLOR[1] or row.blue != NO_COLOR[2]


@kernel
def _has_blanks(rows: Array) -> bool:
    """Whether a lidar has left some with no colour. A camera hits that very grey only now and then."""
    count = 0
    for i in range(len(rows)):
        count += not _is_colored(rows[i])
    return count > 2 + BLANK_SHARE * len(rows)


@kernel
def _absorb(row: Row, other: Row, has_blanks: bool) -> None:
    share = other.weight / (row.weight + other.weight)
    row.x += share * (other.x - row.x)
    row.y += share * (other.y - row.y)
    row.z += share * (other.z - row.z)
    if not has_blanks or _is_colored(other):
        tint = share if not has_blanks or _is_colored(row) else 1.0
        row.red = np.uint8((1 - tint) * row.red + tint * other.red + 0.5)
        row.green = np.uint8((1 - tint) * row.green + tint * other.green + 0.5)
        row.blue = np.uint8((1 - tint) * row.blue + tint * other.blue + 0.5)
    row.weight = min(row.weight + other.weight, MOST_WEIGHT)
    row.evidence = min(row.evidence + other.evidence, MOST_EVIDENCE)
    row.first_s = min(row.first_s, other.first_s)
    row.last_s = max(row.last_s, other.last_s)
    if other.odometer_m >= row.odometer_m:
        _follow_odometer(row, other.odometer_m, share)
        row.eye_x_cm, row.eye_y_cm, row.eye_z_cm = other.eye_x_cm, other.eye_y_cm, other.eye_z_cm
    if row.label < 0:
        row.label = other.label
        row.instance = other.instance
        row.confidence = other.confidence


@kernel
def _weight(noise_m: float) -> float:
    return 1 / (1 + (noise_m / GOOD_NOISE_M) ** 2)


@kernel
def measure(
    rows: Array, color: Array, depth_m: Array, noise_m: Array, pinhole: tuple[float, ...], map_from_camera: Array
) -> int:
    """Fill `rows` with the mean of the pixels in each voxel, and say how many there are."""
    fx, fy, cx, cy = pinhole
    m = map_from_camera
    slots, keys = _table(depth_m.size)
    sums = np.empty((depth_m.size, 8))  # x, y, z, red, green, blue, noise, pixels
    count = 0
    for v in range(depth_m.shape[0]):
        for u in range(depth_m.shape[1]):
            z = depth_m[v, u]
            if z <= 0:
                continue
            x, y = (u - cx) / fx * z, (v - cy) / fy * z
            row = rows[count]
            row.x = m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]
            row.y = m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]
            row.z = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
            slot = _slot(row, slots, keys)
            if slots[slot] < 0:
                slots[slot] = count
                for k in range(8):
                    sums[count, k] = 0
                count += 1
            i = slots[slot]
            sums[i, 0] += row.x
            sums[i, 1] += row.y
            sums[i, 2] += row.z
            for channel in range(3):
                sums[i, 3 + channel] += color[v, u, channel]
            sums[i, 6] += noise_m[v, u]
            sums[i, 7] += 1
    for i in range(count):
        row = rows[i]
        pixels = sums[i, 7]
        row.x, row.y, row.z = sums[i, 0] / pixels, sums[i, 1] / pixels, sums[i, 2] / pixels
        row.red = np.uint8(sums[i, 3] / pixels + 0.5)
        row.green = np.uint8(sums[i, 4] / pixels + 0.5)
        row.blue = np.uint8(sums[i, 5] / pixels + 0.5)
        row.weight = _weight(sums[i, 6] / pixels)
        row.evidence = 1
        row.label = -1
        row.instance = -1
        row.confidence = 0
        row.eye_x_cm = np.int16(100 * (m[0, 3] - row.x))
        row.eye_y_cm = np.int16(100 * (m[1, 3] - row.y))
        row.eye_z_cm = np.int16(100 * (m[2, 3] - row.z))
    return count


@kernel
def revise(
    rows: Array,
    depth_m: Array,
    noise_m: Array,
    nearest_m: Array,
    steadied_m: Array,
    pinhole: tuple[float, ...],
    map_from_camera: Array,
    odometer_m: float,
) -> Array:
    """Weaken the points that a picture sees through, and move those near its surface along their rays towards it.

    That is what averages noise out: points that noise put on both sides of a wall meet in it. And where such a point
    is known better than a noisy pixel, `steadied_m` gets the pixel's depth less its error, so that it adds no new ones.
    """
    fx, fy, cx, cy = pinhole
    m = map_from_camera
    states = np.zeros(len(rows), np.uint8)
    for i in range(len(rows)):
        row = rows[i]
        dx, dy, dz = row.x - m[0, 3], row.y - m[1, 3], row.z - m[2, 3]
        z = m[0, 2] * dx + m[1, 2] * dy + m[2, 2] * dz
        if z < 0.2:
            continue
        u = (m[0, 0] * dx + m[1, 0] * dy + m[2, 0] * dz) / z * fx + cx
        v = (m[0, 1] * dx + m[1, 1] * dy + m[2, 1] * dz) / z * fy + cy
        if not (0 <= v < depth_m.shape[0] - 1 and 0 <= u < depth_m.shape[1] - 1):
            continue
        if nearest_m[int(v + 0.5), int(u + 0.5)] > z + THROUGH_M + THROUGH_PER_M2 * z * z:
            states[i] = CHANGED if row.evidence > MISS_EVIDENCE else CLEARED
            row.evidence -= min(row.evidence, MISS_EVIDENCE)
            continue

        top, left = int(v), int(u)
        a, b, c, d = depth_m[top, left], depth_m[top, left + 1], depth_m[top + 1, left], depth_m[top + 1, left + 1]
        noise = noise_m[top, left]
        on_an_edge = min(a, b, c, d) <= 0 or max(a, b, c, d) - min(a, b, c, d) > 0.04 * z + 3 * noise
        from_behind = dx * row.eye_x_cm + dy * row.eye_y_cm + dz * row.eye_z_cm > 0  # the other face of a thin wall
        if on_an_edge or from_behind:
            continue
        down, right = v - top, u - left
        measured = 1 / ((1 - down) * ((1 - right) / a + right / b) + down * ((1 - right) / c + right / d))
        own_noise = GOOD_NOISE_M * max(1 / row.weight - 1, 0) ** 0.5
        if abs(measured - z) < SAME_SURFACE_M + 3 * max(noise, own_noise):
            weight = _weight(noise)
            share = weight / (weight + row.weight)
            stretch = (measured - z) / z * share
            row.x += stretch * dx
            row.y += stretch * dy
            row.z += stretch * dz
            _follow_odometer(row, odometer_m, share)
            states[i] = CHANGED
            if noise > WANTED_NOISE_M and row.weight > 2 * weight:
                error_m = measured - z * (1 + stretch)
                steadied_m[top, left], steadied_m[top, left + 1] = a - error_m, b - error_m
                steadied_m[top + 1, left], steadied_m[top + 1, left + 1] = c - error_m, d - error_m
    return states


@kernel
def merge(rows: Array, states: Array, within_m: float) -> None:
    """Join the rows of one voxel that lie `within_m` of the first. That one is CHANGED, and the others CLEARED."""
    slots, keys = _table(len(rows))
    has_blanks = _has_blanks(rows)
    for i in range(len(rows)):
        if states[i] == CLEARED:
            continue
        row = rows[i]
        slot = _slot(row, slots, keys)
        if slots[slot] < 0:
            slots[slot] = i
            continue
        first = rows[slots[slot]]
        is_near = (first.x - row.x) ** 2 + (first.y - row.y) ** 2 + (first.z - row.z) ** 2 < within_m**2
        if is_near and (states[i] != KEPT or states[slots[slot]] != KEPT):
            _absorb(first, row, has_blanks)
            states[slots[slot]] = CHANGED
            states[i] = CLEARED


@kernel
def block_indices(rows: Array, first: Array, counts: Array) -> Array:
    """The flat index of each row's block in a box of blocks, which must hold them all."""
    indices = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        x = _cell(rows[i].x) // BLOCK_VOXELS - first[0]
        y = _cell(rows[i].y) // BLOCK_VOXELS - first[1]
        z = _cell(rows[i].z) // BLOCK_VOXELS - first[2]
        indices[i] = (x * counts[1] + y) * counts[2] + z
    return indices
