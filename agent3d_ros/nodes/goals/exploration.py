"""One goal of the explore action."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rclpy.publisher import Publisher

from agent3d_ros.action import Explore
from agent3d_ros.app.assembly.parts import make_planner
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor, storey_of_camera
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.mapping.geometry.occupancy import scan_floor, scan_occupancy
from agent3d_ros.mapping.geometry.storeys import ground_under
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.tasks.exploring import drive_to, explore
from agent3d_ros.navigation.tasks.surveyors import survey_map, survey_scan
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import publish, to_ros
from agent3d_ros.nodes.drivers.ros_robot import RosRobot
from agent3d_ros.nodes.inputs.robot_link import OPTICAL_FROM_BODY, RobotLink
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.rooms.layout import Zone
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.exports import messages
from agent3d_ros.viewpoints.budget import USUAL_VIEWS, views_for_floor, views_needed
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.survey import Survey
from agent3d_ros.vlm.client import Vlm


@dataclass(eq=False)
class Exploration:
    """With no `robot`, only view goals are sent. `report` gets the feedback, and `pictures` the picture from above."""

    node: Agent3DNode
    link: RobotLink
    robot: RosRobot | None
    scan: Scan | None
    settings: Settings
    report: Callable[[Any], None]
    pictures: Publisher

    def __post_init__(self) -> None:
        self._navigator: Navigator | None = None
        self._built: SemanticMap | None = None
        self._survey: Survey | None = None
        self._free_m2 = 0.0
        self._goals = self.views = 0

    def run(self, vlm: Vlm, cancelled: Callable[[], bool]) -> str:
        self._cancelled = cancelled
        self._announced_zones = self.link.zone_source()
        if self.robot:
            self.robot.get_ready()
            # This map serves only to check a pose that has jumped.
            own_map = Mapper(self.settings, LabelSet(()))
            radius_m = self.settings.shape.radius_m
            self._navigator = Navigator(self.robot, own_map, radius_m, math.inf, cancelled, self._ground, self._zones)
            self._navigator.look()
            self._navigator.check_start()
        per_round = self.settings.views_per_round if self.scan else 1
        planner = make_planner(self.settings.changed(views=self._budget()), vlm)
        for _ in explore(planner, self._survey_now, self._visit, self._budget, per_round):
            self.views += 1
            self.node.get_logger().info(f"View {self.views} of {self._budget()} is in the map.")
        self._tell("labelling")
        self.link.await_labels()
        return "The budget of views is spent." if self._goals >= self._budget() else "Nothing new is left to see."

    def _zones(self) -> list[Zone]:
        return [*self._announced_zones(), *(self._built.zones if self._built else ())]

    def _budget(self) -> int:
        """Unless it is given, it follows the size of the scan, or of the floor that is known so far."""
        if self.settings.views or self.settings.paper:
            return self.settings.views or USUAL_VIEWS
        if self.scan:
            return self._scan_budget
        return views_for_floor(self._free_m2)

    @cached_property
    def _scan_budget(self) -> int:
        return views_needed(self._scan_survey)

    @cached_property
    def _scan_survey(self) -> Survey:
        assert self.scan
        settings = self.settings
        radius_m = settings.shape.radius_m
        rig = self.link.mount().rig(self._scan_ground[1], radius_m, self._zones()) if self.robot else None
        return survey_scan(self.scan, rig, settings.views, square_to_walls=not settings.paper)

    @cached_property
    def _scan_ground(self) -> tuple[Floor, Occupancy]:
        assert self.scan
        storey = storey_of_camera(self.link.mount().map_from_camera[2, 3], self.scan.floors_z)
        floor = scan_floor(self.scan.mesh, self.scan.floors_z[storey])
        return floor, scan_occupancy(self.scan.mesh, floor, self.settings)

    def _ground(self, vouched: Array) -> tuple[Floor, Occupancy]:
        if self.scan:
            return self._scan_ground
        built = self._built = self._built or self.link.map_so_far()
        return ground_under(built.geometry, built.trajectory, built.floors_z, np.zeros((0, 3)), vouched, self.settings)

    def _survey_now(self, tried: list[Array]) -> Survey:
        self._tell("planning")
        if self.scan:
            self._survey = self._scan_survey
        else:
            built = self._built = self.link.map_so_far()
            if self._navigator:
                self._navigator.renew_ground()
            occupancy = self._navigator.occupancy if self._navigator else built.occupancy
            self._free_m2 = occupancy.free_m2
            radius_m = self.settings.shape.radius_m
            self._survey = survey_map(built, occupancy, self.link.mount(), tried, radius_m, self._zones())
        self._show()
        return self._survey

    def _visit(self, camera: Array) -> None:
        if self._cancelled():
            raise Cancelled
        self._goals += 1
        self._show()
        self._tell("moving", camera)
        self.link.announce(camera)
        if self._navigator:
            goal = self.link.mount().base_goal(camera)
            drive_to(goal[:2, 3], yaw_of(goal), self._navigator, self.node.settings.goal_tolerance_m)
        else:
            self.link.await_camera(camera)
        self._tell("fusing", camera)
        self.link.await_fusion()

    def _show(self) -> None:
        assert self._survey
        picture = draw_grid_picture(self._survey.bev, self.settings.grid, self._survey.taken, self._survey.unseen())
        publish(self.pictures, messages.image(self.node.header(), picture, "rgb8"))

    def _tell(self, state: str, camera: Array | None = None) -> None:
        goal = {} if camera is None else self.node.stamped_pose(camera @ OPTICAL_FROM_BODY)
        fields = {"state": state, "views": self.views, "budget": self._budget(), "goal": goal}
        self.report(to_ros(Explore.Feedback, fields))
