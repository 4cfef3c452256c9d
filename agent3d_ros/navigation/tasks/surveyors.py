"""The survey that an exploring camera plans on: from a scan if there is one, else from the map so far."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.core.geometry.floors import storey_of_camera
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.scene.routes import planner_from
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.floor_survey import FloorSurvey
from agent3d_ros.viewpoints.scan_survey import ScanSurvey
from agent3d_ros.viewpoints.survey import Rig

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CameraMount:
    """Where the camera and the base that carries it are now."""

    map_from_camera: Array
    map_from_base: Array
    camera: Intrinsics

    def rig(self, occupancy: Occupancy, radius_m: float, zones: Sequence[Zone] = ()) -> Rig:
        # The base stands up to the camera's offset away from where the camera does, whichever way it faces.
        offset_m = float(np.linalg.norm(self.map_from_camera[:2, 3] - self.map_from_base[:2, 3]))
        spots = planner_from(self.map_from_base[:2, 3], occupancy, radius_m, zones).goals(margin_m=0.05 + offset_m)
        stands = np.column_stack([spots, np.full(len(spots), self.map_from_camera[2, 3])])
        return Rig(stands, math.asin(np.clip(-self.map_from_camera[2, 2], -1, 1)), self.camera)

    def base_goal(self, camera_goal: Array) -> Array:
        """The base pose that brings the camera to a goal. A turn on the spot stays on the spot."""
        turn = poses.from_euler([0, 0, 0], yaw=poses.heading(camera_goal) - poses.heading(self.map_from_camera))
        goal = turn @ self.map_from_base
        offset = self.map_from_base[:3, 3] - self.map_from_camera[:3, 3]
        on_the_spot = np.linalg.norm(camera_goal[:2, 3] - self.map_from_camera[:2, 3]) < 0.05
        goal[:3, 3] = self.map_from_base[:3, 3] if on_the_spot else camera_goal[:3, 3] + turn[:3, :3] @ offset
        return goal


def survey_scan(scan: Scan, rig: Rig | None, views: int | None, square_to_walls: bool) -> ScanSurvey:
    """Of the rig's storey. A free camera gets the lowest."""
    if rig and not len(rig.stands):
        raise Agent3DError(
            "The base can reach no free space in the scan. Check that it is localised in it, and robot_shape."
        )
    storey = int(storey_of_camera(rig.stands[0, 2], scan.floors_z)) if rig else 0
    if len(scan.floors_z) > 1:
        log.warning("The scan has %d storeys, and only storey %d is explored.", len(scan.floors_z), storey)
    return ScanSurvey(Renderer(scan.mesh), scan.floors_z, storey, views, square_to_walls, rig)


def survey_map(
    built: SemanticMap,
    occupancy: Occupancy,
    mount: CameraMount,
    tried: list[Array],
    radius_m: float,
    zones: Sequence[Zone] = (),
) -> FloorSurvey:
    camera = mount.map_from_camera[:3, 3]
    # The picture reaches past the map, since that is where the next views are needed.
    bev = Bev.of_storey(built.geometry, built.floors_z, built.storey, around=camera)
    return FloorSurvey(bev, occupancy, mount.rig(occupancy, radius_m, zones), camera, tried)
