"""Telling a source's unit and up direction from the shape of a room."""

import logging
from collections.abc import Callable, Iterable

import numpy as np

from agent3d_ros.core import poses, voxels
from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.floors import lowest_level
from agent3d_ros.sources.mesh import Mesh

log = logging.getLogger(__name__)
AXES = {sign + name: np.eye(3)[i] * (-1 if sign else 1) for i, name in enumerate("xyz") for sign in ("", "-")}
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
    if up == "auto":
        points, normals, _ = mesh.sample(0.04, at_most=150_000)
        even = voxels.thin(points, 0.08)
        scores = {name: _floor_evidence(points[even], normals[even], AXES[name]) for name in ("z", "y")}
        up = max(scores, key=lambda name: scores[name] + 0.25 * (name == usual))
        if up != "z":
            log.warning("The scan's up axis is taken to be %s. If that is wrong, pass --up.", up.upper())
    return poses.level(AXES[up])


def _floor_evidence(points: Array, normals: Array, up: Array) -> float:
    """A room has a wide floor at the bottom, a room's height, and more furniture low than high."""
    rotation = poses.level(up)
    points, normals = poses.apply(rotation, points), poses.apply(rotation, normals)
    height = points[:, 2] - lowest_level(points, normals)
    top = float(np.percentile(height, 99.5))
    level = np.abs(normals[:, 2]) > 0.9

    def area(selected: Array) -> int:
        return len(voxels.thin(points[selected] * [1, 1, 0], 0.16))

    footprint = area(np.ones(len(points), bool))

    def level_share(z: float) -> float:
        return area(level & (np.abs(height - z) < 0.15)) / footprint

    floor, lid = level_share(0), level_share(top)
    top = _lowest_ceiling(top, level_share)
    between = height[(height > 0.15) & (height < top - 0.15)]
    low_heavy = 0.5 - np.mean(between) / top if len(between) else 0.0
    too_tall = np.clip((top - 3.5) / 2, 0, 1)
    return float(floor - 0.5 * lid + 4 * low_heavy - 3 * np.mean(height < -0.2) - too_tall)


def _lowest_ceiling(top: float, level_share: Callable[[float], float]) -> float:
    """Of several storeys, the lowest is judged. It ends at a level that spans the building, with room above it."""
    spanning = (z for z in np.arange(2.1, min(top - 1.8, 4.0), 0.1).tolist() if level_share(z) > 0.75)
    return next(spanning, top)


def up_in_views(frames: Iterable[Frame]) -> Array:
    """The direction that most floors and table tops face, among those that leave the cameras about upright."""
    normals, turns = zip(*((_facing_normals(frame), frame.map_from_camera[:3, :3]) for frame in frames), strict=True)
    facing, (right, down, _) = np.concatenate(normals), np.transpose(turns, (2, 0, 1))
    facing = facing[:: 1 + len(facing) // 20_000]
    # A camera mounted on its side or upside down, in a world that is level.
    if abs(right[:, 2].mean()) > 0.8 or (down[:, 2].mean() > 0.5 and np.mean(facing[:, 2] > 0.99) > 0.03):
        return AXES["z"]
    guesses = np.vstack([AXES["z"], facing[:: 1 + len(facing) // 1000]])
    guesses = guesses[
        (np.sqrt(np.mean((guesses @ right.T) ** 2, axis=1)) < 0.35) & (guesses @ -down.mean(axis=0) > 0.25)
    ]
    support = np.array([np.mean(facing @ guess > 0.985) for guess in guesses])
    if not len(facing) or not len(guesses) or support.max() < 0.02:
        overhead = -down.mean(axis=0)
        return (
            AXES["z"] if overhead[2] > 0.35 or np.linalg.norm(overhead) < 0.5 else overhead / np.linalg.norm(overhead)
        )
    up = guesses[support.argmax()]
    for _ in range(5):
        up = facing[facing @ up > 0.985].sum(axis=0)
        up /= np.linalg.norm(up)
    return up


def _facing_normals(frame: Frame) -> Array:
    """Map-frame normals that point towards the camera, away from depth edges."""
    depth = np.where(frame.depth_m > 0, frame.depth_m, np.nan)
    points = frame.intrinsics.rays() * depth[..., None]
    along, below = points[2:-2, 4:] - points[2:-2, :-4], points[4:, 2:-2] - points[:-4, 2:-2]
    smooth = np.maximum(np.abs(along[..., 2]), np.abs(below[..., 2])) < 0.25 * depth[2:-2, 2:-2]
    normals = np.cross(below[smooth], along[smooth])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True) @ frame.map_from_camera[:3, :3].T
