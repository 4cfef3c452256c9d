"""The floors of a growing map, and an occupancy grid for each."""

from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BASE_HEIGHTS_M, STOREY_GAP_M, Floor, floors_under, storey_of_camera
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.trajectory import outline
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.geometry.occupancy import build_occupancy
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import FloorSettings

WAYPOINTS_PER_HEIGHT = 16


def known_floors_z(start: SemanticMap | None, scan_z: Sequence[float]) -> list[float]:
    """The floors of scans, which have no path that would show them. `scan_z` are those of a new scan."""
    return _with_new_floors(start.floors_z if start and (scan_z or not len(start.trajectory)) else [], scan_z)


def find_floors(geometry: VoxelMap, waypoints: Array, known_z: Sequence[float]) -> list[Floor]:
    """Lowest first. `known_z` are a scan's floors."""
    tiles = np.concatenate([np.zeros((0, 3)), *(block.level_tiles for block in geometry.blocks.values())])
    heights = list(known_z)
    if len(waypoints) or not heights:
        sample = _sampled(waypoints)
        found = floors_under(tiles, sample["position"], sample["base"], _bottom_z(geometry))
        heights = _with_new_floors(known_z, found)
    return [Floor.at(z, tiles, _trail(waypoints)) for z in sorted(heights)]


def current_storey(floors: Sequence[Floor], waypoints: Array) -> int:
    """Where the camera last was; or else the lowest floor that is about as large as any."""
    if len(waypoints):
        return int(storey_of_camera(waypoints["position"][-1, 2], [floor.z for floor in floors]))
    sizes = np.array([len(floor.tiles) for floor in floors])
    return int(np.argmax(sizes >= 0.5 * sizes.max()))


def storey_grids(
    geometry: VoxelMap, floors: Sequence[Floor], waypoints: Array, people: Array, settings: FloorSettings
) -> list[Occupancy]:
    starts = waypoints[waypoints["is_start"]]
    places = np.where(np.isnan(starts["base"]), starts["position"], starts["base"])
    storeys = storey_of_camera(starts["position"][:, 2], [floor.z for floor in floors])
    return [
        _occupancy(geometry, floor, waypoints, people, places[storeys == storey], settings)
        for storey, floor in enumerate(floors)
    ]


def ground_under(
    geometry: VoxelMap,
    waypoints: Array,
    known_z: Sequence[float],
    people: Array,
    vouched: Array,
    settings: FloorSettings,
) -> tuple[Floor, Occupancy]:
    """For a base to drive on, where the camera last was. Unseen floor is trusted around the `vouched` places alone."""
    floors = find_floors(geometry, waypoints, known_z)
    floor = floors[current_storey(floors, waypoints)]
    return floor, _occupancy(geometry, floor, waypoints, people, vouched, settings)


def _occupancy(
    geometry: VoxelMap, floor: Floor, waypoints: Array, people: Array, starts: Array, settings: FloorSettings
) -> Occupancy:
    trail = _trail(waypoints)
    height_m = trail[:, 2] - floor.heights_at(trail)
    on_wheels = (height_m > BASE_HEIGHTS_M[0] - settings.shape.step_m) & (height_m < BASE_HEIGHTS_M[1])
    return build_occupancy(geometry, floor, trail[on_wheels], starts, people, settings, is_scan=not len(waypoints))


def _with_new_floors(known_z: Sequence[float], found_z: Sequence[float]) -> list[float]:
    return [*known_z, *(z for z in found_z if all(abs(z - other) >= STOREY_GAP_M for other in known_z))]


def _trail(waypoints: Array) -> Array:
    """Where a base has been. The path of a camera alone says nothing of the floor: it may be held out over stairs."""
    return waypoints["base"][np.isfinite(waypoints["base"][:, 0])]


def _sampled(waypoints: Array) -> Array:
    """Some waypoints from every height, so that a short visit to a storey counts."""
    band = np.floor(waypoints["position"][:, 2] / STOREY_GAP_M)
    chosen = [outline(np.flatnonzero(band == each), WAYPOINTS_PER_HEIGHT) for each in np.unique(band)]
    return waypoints[np.sort(np.concatenate([np.zeros(0, int), *chosen]))]


def _bottom_z(geometry: VoxelMap) -> float:
    if not len(geometry):
        return 0.0
    lowest = min(key[2] for key in geometry.blocks)
    blocks = [block for key, block in geometry.blocks.items() if key[2] <= lowest + 1]
    heights = np.concatenate([block.rows["z"][::4] for block in blocks[:: 1 + len(blocks) // 100]])
    return float(np.percentile(heights, 1))
