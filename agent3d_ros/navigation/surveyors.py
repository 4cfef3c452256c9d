"""The survey that an exploring camera plans on: from a scan if there is one, else from the map so far."""

import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Intrinsics
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.mapping.occupancy import Occupancy, scan_occupancy
from agent3d_ros.navigation.paths import GridPlanner
from agent3d_ros.settings import Settings
from agent3d_ros.sources.renderer import Renderer
from agent3d_ros.sources.scans import Scan
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.floor_survey import FloorSurvey
from agent3d_ros.viewpoints.scan_survey import ScanSurvey
from agent3d_ros.viewpoints.survey import Rig


@dataclass(frozen=True, eq=False)
class CameraMount:
    """Where the camera and the base that carries it are now."""

    map_from_camera: Array
    map_from_base: Array
    camera: Intrinsics

    def rig(self, occupancy: Occupancy, radius_m: float) -> Rig:
        # The base stands up to the camera's offset away from where the camera does, whichever way it faces.
        offset_m = float(np.linalg.norm(self.map_from_camera[:2, 3] - self.map_from_base[:2, 3]))
        spots = GridPlanner(occupancy, self.map_from_base[:2, 3], radius_m).goals(margin_m=0.05 + offset_m)
        stands = np.column_stack([spots, np.full(len(spots), self.map_from_camera[2, 3])])
        return Rig(stands, math.asin(np.clip(-self.map_from_camera[2, 2], -1, 1)), self.camera)

    def base_goal(self, camera_goal: Array) -> Array:
        """The base pose that brings the camera to a goal. A turn on the spot stays on the spot."""
        turn = poses.from_euler([0, 0, 0], yaw=poses.heading(camera_goal) - poses.heading(self.map_from_camera))
        goal, offset = turn @ self.map_from_base, self.map_from_base[:3, 3] - self.map_from_camera[:3, 3]
        on_the_spot = np.linalg.norm(camera_goal[:2, 3] - self.map_from_camera[:2, 3]) < 0.05
        goal[:3, 3] = self.map_from_base[:3, 3] if on_the_spot else camera_goal[:3, 3] + turn[:3, :3] @ offset
        return goal


def survey_scan(scan: Scan, mount: CameraMount | None, settings: Settings) -> ScanSurvey:
    rig = mount.rig(scan_occupancy(scan.mesh), settings.robot_radius_m) if mount else None
    if rig and not len(rig.stands):
        raise Agent3DError(
            "The base can reach no free space in the scan. Check that it is localised in it, and robot_radius_m."
        )
    return ScanSurvey(Renderer(scan.mesh), settings.views, square_to_walls=not settings.paper, rig=rig)


def survey_map(
    points: Array, colors: Array, occupancy: Occupancy, mount: CameraMount, tried: list[Array], settings: Settings
) -> FloorSurvey:
    # The picture reaches past the map, since that is where the next views are needed.
    bev = Bev.of_points(points, colors, occupancy.floor_z, around=mount.map_from_camera[:3, 3])
    return FloorSurvey(
        bev, occupancy, mount.rig(occupancy, settings.robot_radius_m), mount.map_from_camera[:3, 3], tried
    )
