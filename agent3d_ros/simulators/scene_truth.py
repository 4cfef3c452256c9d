"""What is true of a scan for a robot of some shape, and where that robot starts."""

from functools import cached_property, lru_cache

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.mapping.geometry.occupancy import scan_floor, scan_occupancy
from agent3d_ros.scene.paths import most_open_spot
from agent3d_ros.settings import FloorSettings, SimulatedRobotSettings
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan


class SceneTruth:
    """Of one storey."""

    def __init__(self, scan: Scan, storey: int, settings: FloorSettings) -> None:
        self._mesh = scan.mesh
        self._shape = settings.shape
        self._floor = scan_floor(scan.mesh, scan.floors_z[storey])
        self.occupancy = scan_occupancy(scan.mesh, self._floor, settings)

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self._mesh)

    @cached_property
    def obstacles(self) -> cKDTree:
        """x and y of every surface that the base would touch."""
        points = self._mesh.sample(0.015, at_most=3_000_000)[0]
        height_m = points[:, 2] - self._floor.heights_at(points)
        points = points[(height_m > self._shape.step_m) & (height_m <= self._shape.height_m)] * (1, 1, 0)
        return cKDTree(points[voxels.thin(points, 0.01), :2])


def truth_of(scan: Scan, settings: FloorSettings, storey: int = 0) -> SceneTruth:
    """The episodes of a scene share it."""
    own = FloorSettings(**{name: getattr(settings, name) for name in FloorSettings.model_fields})
    return _shared(scan, storey, own)


_shared = lru_cache(2)(SceneTruth)


def parse_start(text: str) -> tuple[Array, float | None, float]:
    """x and y, the height if one is given, and the yaw."""
    try:
        x, y, *z, yaw = np.asarray_chkfinite([float(part) for part in text.split(",")]).tolist()
        (height,) = z or [None]
    except ValueError as error:
        raise InputError(
            f"start must be x,y,yaw or x,y,z,yaw in metres and radians, such as 2.5,1,0, and not '{text}'."
        ) from error
    return np.array([x, y]), height, yaw


def place_robot(scan: Scan, settings: SimulatedRobotSettings) -> tuple[SceneTruth, Array]:
    """Its storey and its pose. With no height, a start is on the lowest storey that has free floor there."""
    if not settings.start:
        truth = truth_of(scan, settings)
        spot = most_open_spot(truth.occupancy, settings.shape.radius_m)
        return truth, poses.from_euler([*spot, truth.occupancy.floor_z])
    given, z, yaw = parse_start(settings.start)
    # Only a source far from its origin is shifted; turning it upright and to metres does not apply to a start.
    shift = scan.map_from_source[:3, 3]
    spot = given + shift[:2]
    for storey in range(len(scan.floors_z)) if z is None else [int(storey_of(z + shift[2], scan.floors_z))]:
        truth = truth_of(scan, settings, storey)
        if truth.occupancy.cells[truth.occupancy.index(spot)] == FREE:
            return truth, poses.from_euler([*spot, truth.occupancy.floor_z], yaw=yaw)
    raise InputError(f"The start ({given[0]:g}, {given[1]:g}) is not on free floor. Choose another, or leave it out.")
