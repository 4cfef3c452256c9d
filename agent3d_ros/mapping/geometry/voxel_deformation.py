"""Moving the voxels with the submaps that saw them, when SLAM closes a loop."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import FIXED, VOXEL, VOXEL_M, BlockKey, VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.geometry import voxel_kernels
from agent3d_ros.mapping.geometry.voxel_kernels import CHANGED, CLEARED
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from agent3d_ros.tracking.loop_closure.submaps import Submap
from agent3d_ros.tracking.registration.depth_maps import SEEN_THROUGH

MAX_OVERWRITTEN = 600_000  # voxels: about a dozen rooms
CHECKED_SUBMAPS = 6  # whose depth pictures are asked whether a voxel was cleared rightly
SAME_POINT_M = 0.02  # after a move, two points may share a voxel. Both stay unless they are this close.


class OverwrittenVoxels:
    """Voxels that a later pass over a place changed or cleared. A loop closure may show that it did so by drift."""

    def __init__(self) -> None:
        self._entries: deque[tuple[float, Array]] = deque()
        self._size = 0

    def add(self, odometer_m: float, rows: Array) -> None:
        if len(rows):
            self._entries.append((odometer_m, rows))
            self._size += len(rows)
        while self._size > MAX_OVERWRITTEN:
            self._size -= len(self._entries.popleft()[1])

    def restored(self, deformation: Deformation, submaps_from: Callable[[float, int], list[Submap]]) -> Array:
        """The voxels to put back, in their new places: those that move apart from the pass that overwrote them."""
        entries = self._entries
        self._entries = deque()
        self._size = 0
        found = [np.zeros(0, VOXEL)]
        for odometer_m, old in entries:
            rows = moved_rows(old, deformation)
            points = vectors(rows)["position"]
            with_later_pass = deformation.apply(vectors(old)["position"], odometer_m)
            parted = np.linalg.norm(points - with_later_pass, axis=1) > VOXEL_M
            self.add(odometer_m, taken(rows, ~parted))
            # Some were cleared rightly, because the thing had been taken away.
            gone = np.zeros(len(rows), bool)
            for submap in submaps_from(odometer_m, CHECKED_SUBMAPS) if parted.any() else ():
                gone |= submap.depth.compare(points, submap.placed)[0] == SEEN_THROUGH
            self.add(odometer_m, taken(rows, parted & gone))
            found.append(taken(rows, parted & ~gone))
        return joined(found)


def deformed(geometry: VoxelMap, deformation: Deformation, restored: Array) -> VoxelMap:
    """Blocks that neither move nor gain anything are kept as they are."""
    is_still = np.abs(deformation.moves - np.eye(4)).max(axis=(1, 2)) < 1e-6
    moving = [
        key
        for key, block in geometry.blocks.items()
        if not is_still[deformation.submaps_at(block.rows["odometer_m"])].all()
    ]
    arriving: dict[BlockKey, list[Array]] = {key: [] for key in moving}
    for rows in (restored, *(moved_rows(geometry.blocks[key].rows, deformation) for key in moving)):
        for key, block in VoxelMap.of(rows).blocks.items():
            staying = [geometry.blocks[key].rows] if key in geometry.blocks else []
            arriving.setdefault(key, staying).append(block.rows)
    # Each block's parts are let go as it is made, or the whole map would be held three times.
    return geometry.with_blocks({key: _merged(joined(arriving.pop(key))) for key in list(arriving)})


def pinned(geometry: VoxelMap) -> VoxelMap:
    """Marked so that no loop closure moves it. For the map of an earlier run, which had another odometer."""
    loose = (key for key, block in geometry.blocks.items() if (block.rows["odometer_m"] != FIXED).any())
    changes = {key: taken(geometry.blocks[key].rows, slice(None)) for key in loose}
    for rows in changes.values():
        rows["odometer_m"] = FIXED
    return geometry.with_blocks(changes)


def moved_rows(rows: Array, deformation: Deformation) -> Array:
    rows = taken(rows, slice(None))
    fields = vectors(rows)
    moves = deformation.at(rows["odometer_m"])
    fields["position"] = deformation.apply(fields["position"], rows["odometer_m"])
    fields["eye_cm"] = np.rint(np.einsum("nij,nj->ni", moves[:, :3, :3], fields["eye_cm"]))
    return rows


def moved_waypoints(waypoints: Array, deformation: Deformation) -> Array:
    moved = waypoints.copy()
    odometer_m = waypoints["odometer_m"]
    moved["position"] = deformation.apply(waypoints["position"], odometer_m)
    moved["base"] = deformation.apply(waypoints["base"], odometer_m)
    turns = Rotation.from_matrix(deformation.at(odometer_m)[:, :3, :3])
    moved["quaternion"] = (turns * Rotation.from_quat(waypoints["quaternion"].copy())).as_quat()
    return moved


def _merged(rows: Array) -> Array:
    states = np.full(len(rows), CHANGED, np.uint8)
    voxel_kernels.merge(rows, states, SAME_POINT_M)
    return taken(rows, states != CLEARED)
