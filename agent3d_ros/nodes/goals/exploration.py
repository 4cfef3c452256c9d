"""One goal of the explore action."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sensor_msgs.msg import Image

from agent3d_ros.action import Explore
from agent3d_ros.app.assembly.parts import make_planner
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor, storey_of_camera
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.mapping.geometry.occupancy import scan_floor, scan_occupancy
from agent3d_ros.mapping.geometry.storeys import ground_under
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.navigation.motion.follower import yaw_of
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.tasks.exploring import drive_to, explore
from agent3d_ros.navigation.tasks.surveyors import survey_map, survey_scan
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import to_ros
from agent3d_ros.nodes.drivers.ros_robot import RosRobot
from agent3d_ros.nodes.inputs.robot_link import RobotLink
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.exports import messages
from agent3d_ros.viewpoints.budget import USUAL_VIEWS, views_for_floor, views_needed
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.survey import Survey
from agent3d_ros.vlm.client import Vlm


class Exploration:
    """With no `robot`, only view goals are sent. `show` gets the picture from above, and `report` the feedback."""

    def __init__(
        self,
        node: Agent3DNode,
        link: RobotLink,
        robot: RosRobot | None,
        scan: Scan | None,
        settings: Settings,
        report: Callable[[Any], None],
        show: Callable[[Any], None],
    ) -> None:
        self._node, self._link, self._robot, self._scan = node, link, robot, scan
        self._settings, self._report, self._publish_picture = settings, report, show
        self._navigator: Navigator | None = None
        self._built: SemanticMap | None = None
        self._survey: Survey | None = None
        self._free_m2 = 0.0
        self._goals = self.views = 0

    def run(self, vlm: Vlm, cancelled: Callable[[], bool]) -> str:
        self._cancelled = cancelled
        if self._robot:
            self._robot.get_ready()
            # Its own looks only tell whether a pose that has jumped is right.
            looks = Mapper(self._settings, LabelSet(()))
            self._navigator = Navigator(
                self._robot, looks, self._settings.shape.radius_m, math.inf, cancelled, self._ground
            )
            self._navigator.look()
            self._navigator.check_start()
        settings, per_round = self._settings, self._settings.views_per_round if self._scan else 1
        planner = make_planner(settings.changed(views=self._budget()), vlm)
        for _ in explore(planner, self._survey_now, self._visit, self._budget, per_round):
            self.views += 1
            self._node.get_logger().info(f"View {self.views} of {self._budget()} is in the map.")
        self._tell("labelling")
        self._link.await_labels()
        return "The budget of views is spent." if self._goals >= self._budget() else "Nothing new is left to see."

    def _budget(self) -> int:
        """Unless it is given, it follows the size of the scan, or of the floor that is known so far."""
        if self._settings.views or self._settings.paper:
            return self._settings.views or USUAL_VIEWS
        if self._scan:
            return self._scan_budget
        return views_for_floor(self._free_m2)

    @cached_property
    def _scan_budget(self) -> int:
        return views_needed(self._scan_survey)

    @cached_property
    def _scan_survey(self) -> Survey:
        assert self._scan
        settings = self._settings
        rig = self._link.mount().rig(self._scan_ground[1], settings.shape.radius_m) if self._robot else None
        return survey_scan(self._scan, rig, settings.views, square_to_walls=not settings.paper)

    @cached_property
    def _scan_ground(self) -> tuple[Floor, Occupancy]:
        assert self._scan
        storey = storey_of_camera(self._link.mount().map_from_camera[2, 3], self._scan.floors_z)
        floor = scan_floor(self._scan.mesh, self._scan.floors_z[storey])
        return floor, scan_occupancy(self._scan.mesh, floor, self._settings)

    def _ground(self, vouched: Array) -> tuple[Floor, Occupancy]:
        if self._scan:
            return self._scan_ground
        built = self._built = self._built or self._link.map_so_far()
        return ground_under(built.geometry, built.trajectory, built.floors_z, np.zeros((0, 3)), vouched, self._settings)

    def _survey_now(self, tried: list[Array]) -> Survey:
        self._tell("planning")
        if self._scan:
            self._survey = self._scan_survey
        else:
            built = self._built = self._link.map_so_far()
            if self._navigator:
                self._navigator.renew_ground()
            occupancy = self._navigator.occupancy if self._navigator else built.occupancy
            self._free_m2 = occupancy.free_m2
            self._survey = survey_map(built, occupancy, self._link.mount(), tried, self._settings.shape.radius_m)
        self._show()
        return self._survey

    def _visit(self, camera: Array) -> None:
        if self._cancelled():
            raise Cancelled
        self._goals += 1
        self._show()
        self._tell("moving", camera)
        self._link.announce(camera)
        if self._navigator:
            goal = self._link.mount().base_goal(camera)
            drive_to(goal[:2, 3], yaw_of(goal), self._navigator, self._node.settings.goal_tolerance_m)
        else:
            self._link.await_camera(camera)
        self._tell("fusing", camera)
        self._link.await_fusion()

    def _show(self) -> None:
        assert self._survey
        picture = draw_grid_picture(self._survey.bev, self._settings.grid, self._survey.taken, self._survey.unseen())
        self._publish_picture(to_ros(Image, messages.image(self._header(), picture, "rgb8")))

    def _tell(self, state: str, camera: Array | None = None) -> None:
        goal = (
            {}
            if camera is None
            else {"header": self._header(), "pose": messages.pose(camera @ poses.invert(poses.BODY_FROM_OPTICAL))}
        )
        self._report(
            to_ros(Explore.Feedback, {"state": state, "views": self.views, "budget": self._budget(), "goal": goal})
        )

    def _header(self) -> messages.Fields:
        return messages.header(self._settings.fixed_frame, self._node.now_s)
