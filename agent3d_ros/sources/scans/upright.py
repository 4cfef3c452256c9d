"""Telling a source's unit and up direction from the shape of a room."""

import logging
import math
from collections.abc import Iterable

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.floors import lowest_level, storey_of
from agent3d_ros.core.geometry.surfaces import normals_of
from agent3d_ros.sources.scans.mesh import Mesh

log = logging.getLogger(__name__)
AXES = {sign + name: np.eye(3)[i] * (-1 if sign else 1) for i, name in enumerate("xyz") for sign in ("", "-")}
LEVEL_RAD = math.radians(3)  # a source that leans less than this is left as it is
PARALLEL = 0.985  # the cosine between the normals of one floor
LEAST_FLAT_SHARE = 0.05
AXIS_PRIORS = {"z": 0.05, "y": 0.05}  # evidence for an up axis before any is seen
FORMAT_PRIOR = 0.2  # and more for the format's own. In 15 rooms, the floor beat every wall by this or more.
NORMAL_POINTS = 30
BAND_M = 0.15  # surfaces this near in height are one level
STOREY_M = (2.2, 5.0)  # from one floor to the next
LEAST_FLOOR_CELLS = 60  # which is 1.5 m²
STACK_PENALTY = 0.1  # of evidence: most scans are of one storey
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}


def metres_per_unit(points: Array, units: str) -> float:
    if units != "auto":
        return _METRES[units]
    low, high = np.percentile(points, [0.5, 99.5], axis=0)
    least, middle, _ = np.sort(high - low)
    if middle >= 0.5 and least < 30 and middle < 150:
        return 1.0
    for unit, name, (shortest, tallest) in (("cm", "centimetres", (150, 450)), ("mm", "millimetres", (1000, 15000))):
        if shortest <= least <= tallest:
            log.warning(
                "The scan is %.0f units high, so it is read as %s. If that is wrong, pass --units.", least, name
            )
            return _METRES[unit]
    size = " × ".join(f"{side:.3g}" for side in high - low)
    raise InputError(f"The scan measures {size}, which is no room in any usual unit. Name it with --units m, cm or mm.")


def upright_scan(mesh: Mesh, up: str, usual: str) -> Array:
    """The rotation that makes the scan Z-up. `usual` is its format's axis, which wins a close call."""
    if up != "auto":
        return poses.level(AXES[up])
    points, normals, _ = mesh.sample(0.04, at_most=150_000)
    even = voxels.thin(points, 0.08)
    points = points[even]
    normals = normals[even]

    def score(direction: Array) -> float:
        name = _axis_name(direction)
        prior = AXIS_PRIORS.get(name, 0.0) + (FORMAT_PRIOR if name == usual else 0.0)
        return _floor_evidence(points, normals, direction) + prior

    best = max([sign * axis for axis in _room_axes(normals) for sign in (1, -1)], key=score)
    name = _axis_name(best)
    if not name or best @ AXES[name] < 1:
        log.warning("The scan is tilted: up is (%.3f, %.3f, %.3f). It is levelled; --up z leaves it as it is.", *best)
    elif name != "z":
        log.warning("The scan's up axis is taken to be %s. If that is wrong, pass --up.", name.upper())
    return poses.level(best)


def _room_axes(normals: Array) -> list[Array]:
    """The three directions that most surfaces face. Each that is nearly an axis of the file is that axis."""
    normals = normals[:: 1 + len(normals) // 20_000]
    both_ways = np.vstack([normals, -normals])
    guesses = normals[:: 1 + len(normals) // 500]
    found = []
    support = np.mean(np.abs(guesses @ normals.T) > PARALLEL, axis=1)
    for _ in range(2):
        if support.max() < LEAST_FLAT_SHARE:
            break
        found.append(_mean_shift(both_ways, guesses[support.argmax()]))
        support[np.abs(guesses @ found[-1]) > 0.2] = 0
    if len(found) < 2:  # too little is flat to tell a lean by
        return [*found[:1], *np.eye(3)] if found and not _axis_name(found[0]) else list(np.eye(3))
    third = np.cross(found[0], found[1])
    third /= np.linalg.norm(third)
    found.append(_mean_shift(both_ways, third) if np.mean(both_ways @ third > PARALLEL) > LEAST_FLAT_SHARE else third)
    return list(map(_snapped, found))


def _snapped(direction: Array) -> Array:
    name = _axis_name(direction)
    return AXES[name] if name and direction @ AXES[name] > math.cos(LEVEL_RAD) else direction


def _axis_name(direction: Array) -> str:
    """The name of the nearest axis, if that is within 40°."""
    return next((name for name, axis in AXES.items() if axis @ direction > 0.77), "")


def _floor_evidence(points: Array, normals: Array, up: Array) -> float:
    """Each storey is judged as a room. Seen from the side, a row of rooms is a stack too, of worse ones."""
    rotation = poses.level(up)
    points = poses.apply(rotation, points)
    normals = poses.apply(rotation, normals)
    points[:, 2] -= _bottom(points, normals)
    is_level = np.abs(normals[:, 2]) > 0.9
    floors_z = _stacked_floors(points, is_level)
    storey = storey_of(points[:, 2], floors_z)
    rooms = [_room_evidence(points[storey == i] - [0, 0, z], is_level[storey == i]) for i, z in enumerate(floors_z)]
    mean = np.average(rooms, weights=np.bincount(storey))
    return float(mean - 3 * np.mean(points[:, 2] < -0.2) - STACK_PENALTY * (len(floors_z) > 1))


def _bottom(points: Array, normals: Array) -> float:
    """The lowest floor, which may be that of a small cellar."""
    floor_z = lowest_level(points, normals)
    is_below = points[:, 2] < floor_z - STOREY_M[0]
    has_cellar = _area(points[is_below & (np.abs(normals[:, 2]) > 0.9)]) >= LEAST_FLOOR_CELLS
    return lowest_level(points[is_below], normals[is_below]) if has_cellar else floor_z


def _room_evidence(points: Array, is_level: Array) -> float:
    """A room has a wide floor at height 0, a room's height, and more furniture low than high."""
    height = points[:, 2]
    top = float(np.percentile(height, 99.5))
    floor, lid = (_area(points[is_level & (np.abs(height - z) < BAND_M)]) / _area(points) for z in (0, top))
    between = height[(height > BAND_M) & (height < top - BAND_M)]
    low_heavy = 0.5 - np.mean(between) / top if len(between) else 0.0
    too_tall = np.clip((top - 3.5) / 2, 0, 1)
    return float(floor - 0.5 * lid + 4 * low_heavy - too_tall)


def _stacked_floors(points: Array, is_level: Array) -> list[float]:
    """From 0 upwards. A further floor is a wide level, a storey above the last, with walls that stand on it."""
    height = points[:, 2]
    top = float(np.percentile(height, 99.5))
    floors_z = [0.0]
    while True:
        tried_z = np.arange(floors_z[-1] + STOREY_M[0], min(floors_z[-1] + STOREY_M[1], top - 1.2), 0.1).tolist()
        areas = {z: _area(points[is_level & (np.abs(height - z) < 0.1)]) for z in tried_z}
        wide = {
            z: area for z, area in areas.items() if area >= LEAST_FLOOR_CELLS and _carries(points, is_level, z, area)
        }
        if not wide:
            return floors_z
        widest_z = max(wide, key=wide.__getitem__)
        # The widest may be the ceiling just below it.
        floor_z = max(z for z, area in wide.items() if z < widest_z + 0.6 and area > 0.4 * wide[widest_z])
        floors_z.append(float(np.median(height[is_level & (np.abs(height - floor_z) < BAND_M)])))


def _carries(points: Array, is_level: Array, z: float, area: int) -> bool:
    """Whether a level of that area is a fair share of what lies over it, and has something standing on it."""
    rise_m = points[:, 2] - z
    standing = points[~is_level & (rise_m > BAND_M) & (rise_m < 0.4)]
    return area > 0.25 * _area(points[(rise_m > -BAND_M) & (rise_m < 1.8)]) and _area(standing) > np.sqrt(area)


def _area(points: Array) -> int:
    """Seen from above, in cells of 16 cm."""
    return len(voxels.thin(points * [1, 1, 0], 0.16))


def up_in_views(frames: Iterable[Frame]) -> Array:
    """The direction that most floors and table tops face, among those that leave the cameras about upright."""
    frames = list(frames)
    facing = np.concatenate(list(map(_facing_normals, frames)))
    right, down, _ = np.transpose([frame.map_from_camera[:3, :3] for frame in frames], (2, 0, 1))
    facing = facing[:: 1 + len(facing) // 20_000]
    # A camera mounted on its side or upside down, in a world that is level.
    if _is_rolled(right, down) or (down[:, 2].mean() > 0.5 and np.mean(facing[:, 2] > 0.99) > 0.03):
        return AXES["z"]
    # One that turns about its x axis is on its side too, and either end of that may be up.
    is_on_its_side = np.linalg.norm(right.mean(axis=0)) > 0.8 and np.linalg.norm(down.mean(axis=0)) < 0.7
    across = down if is_on_its_side else right
    overheads = [right.mean(axis=0), -right.mean(axis=0)] if is_on_its_side else [-down.mean(axis=0)]
    guesses = np.vstack([AXES["z"], facing[:: 1 + len(facing) // 1000]])
    is_level = np.sqrt(np.mean((guesses @ across.T) ** 2, axis=1)) < 0.35
    guesses = guesses[is_level & (np.max(guesses @ np.transpose(overheads), axis=1) > 0.25)]
    support = np.array([np.mean(facing @ guess > PARALLEL) for guess in guesses])
    if not len(facing) or not len(guesses) or support.max() < 0.02:
        overhead = -down.mean(axis=0)
        length = np.linalg.norm(overhead)
        return AXES["z"] if overhead[2] > 0.35 or length < 0.5 else overhead / length
    return _mean_shift(facing, guesses[support.argmax()])


def up_in_sweeps(frames: Iterable[Frame], points: Array) -> Array:
    """The room's axis that leaves the cameras most upright. A lidar may measure little floor, or none."""
    if len(points) < NORMAL_POINTS:
        return AXES["z"]
    some = points[:: 1 + len(points) // 20_000]
    normals = normals_of(points, cKDTree(points).query(some, NORMAL_POINTS)[1])
    axes = [sign * axis for axis in _room_axes(normals) for sign in (1, -1)]
    highest = max(axes, key=lambda axis: axis[2])
    right, down, _ = np.transpose([frame.map_from_camera[:3, :3] for frame in frames], (2, 0, 1))
    overhead = -down.mean(axis=0)
    # A camera may be mounted in any way in a world that is level. In one that is not, it must tell where up is.
    if _is_rolled(right, down) or (highest[2] == 1 and abs(overhead[2]) > 0.35):
        return highest
    return max(axes, key=lambda axis: axis @ overhead - np.sqrt(np.mean((right @ axis) ** 2)))


def _is_rolled(right: Array, down: Array) -> bool:
    return bool(np.percentile(np.abs(right[:, 2]), 5) > 0.6 and np.sqrt(np.mean(down[:, 2] ** 2)) < 0.35)


def up_near(frames: Iterable[Frame], measured: Array) -> Array:
    """An accelerometer's up, made exact on the floors and table tops that nearly face that way."""
    facing = np.concatenate(list(map(_facing_normals, frames)))
    up = measured / np.linalg.norm(measured)
    refined = _mean_shift(facing, up) if np.sum(facing @ up > PARALLEL) > 0.02 * len(facing) else up
    return refined if refined @ up > math.cos(2 * LEVEL_RAD) else up


def _mean_shift(normals: Array, direction: Array) -> Array:
    """The middle of the cluster of normals around `direction`."""
    for _ in range(5):
        direction = normals[normals @ direction > PARALLEL].sum(axis=0)
        direction /= np.linalg.norm(direction)
    return direction


def _facing_normals(frame: Frame) -> Array:
    """Map-frame normals that point towards the camera, away from depth edges."""
    depth = np.where(frame.depth_m > 0, frame.depth_m, np.nan)
    points = frame.intrinsics.rays() * depth[..., None]
    along = points[2:-2, 4:] - points[2:-2, :-4]
    below = points[4:, 2:-2] - points[:-4, 2:-2]
    smooth = np.maximum(np.abs(along[..., 2]), np.abs(below[..., 2])) < 0.25 * depth[2:-2, 2:-2]
    normals = np.cross(below[smooth], along[smooth])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True) @ frame.map_from_camera[:3, :3].T
