"""The planner node: the explore, find_object and do actions."""

import sys
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sensor_msgs.msg import Image

from agent3d_ros.action import Do, Explore, FindObject
from agent3d_ros.app.map_sources import open_as_scan
from agent3d_ros.app.parts import make_planner
from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError, VlmError, explain
from agent3d_ros.core.floors import storey_of_camera
from agent3d_ros.core.limits import MAX_VIEWS
from agent3d_ros.core.occupancy import Occupancy
from agent3d_ros.mapping.occupancy import scan_floor, scan_occupancy
from agent3d_ros.navigation.exploring import explore
from agent3d_ros.navigation.robot import Cancelled, GoalNotReached, PoseJumped, StaleSensors
from agent3d_ros.navigation.surveyors import survey_map, survey_scan
from agent3d_ros.nodes.actions import serve_action
from agent3d_ros.nodes.map_input import MapInput
from agent3d_ros.nodes.robot_goals import RobotGoals
from agent3d_ros.nodes.robot_link import NotFused, RobotLink
from agent3d_ros.nodes.ros_robot import RosRobot
from agent3d_ros.nodes.running import Agent3DNode, spin
from agent3d_ros.nodes.sensor_monitor import NotReady, SensorMonitor
from agent3d_ros.nodes.topics import LATCHED, to_ros
from agent3d_ros.settings import NODE_SETTINGS, Settings
from agent3d_ros.storage.exports import messages
from agent3d_ros.viewpoints.budget import USUAL_VIEWS, views_for_floor, views_needed
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.survey import Survey
from agent3d_ros.vlm.client import Vlm

Result = Explore.Result
STOP_S = 3.0
# By name, since the two actions number their codes apart. The first kind that fits is taken.
_CODES = {
    Cancelled: "CANCELLED",
    NotReady: "NOT_READY",
    NotFused: "NOT_FUSED",
    GoalNotReached: "NOT_REACHED",
    StaleSensors: "STALE_SENSORS",
    PoseJumped: "STALE_SENSORS",
    VlmError: "VLM_FAILED",
    InputError: "BAD_REQUEST",
}


class Planner(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("planner", *NODE_SETTINGS["planner"])
        self.scan = open_as_scan(self.settings.source, self.settings) if self.settings.source else None
        self.vlm, self.sensors, self._mapper = Vlm.connect(self.settings), SensorMonitor(self), MapInput(self)
        self._robot: RosRobot | None = None
        self._halts, self._could_move = 0, False  # a halt ends the run, even if it is undone at once
        self.on_new_settings()
        self.link, self._busy, self._closing = RobotLink(self, self.sensors, self._mapper), threading.Lock(), False
        self._goals = RobotGoals(self, self.sensors, lambda: self.robot, self._mapper)
        self.bev = self.create_publisher(Image, "agent3d/bev", LATCHED)
        self._servers = [
            serve_action(self, Explore, "explore", self._execute),
            serve_action(self, FindObject, "find_object", self._find),
            serve_action(self, Do, "do", self._do),
        ]
        self._is_to_explore = self.settings.explore_on_start

    @property
    def robot(self) -> RosRobot | None:
        return self._robot if self.settings.allow_motion else None

    def on_new_settings(self) -> None:
        if self.settings.allow_motion and not self._robot:
            self._robot = RosRobot(self, self.sensors)
        self._halts += self._could_move and not self.settings.allow_motion
        self._could_move = self.settings.allow_motion

    def on_activate(self, state: Any) -> Any:
        activated = super().on_activate(state)
        if self._is_to_explore:
            self._is_to_explore = False
            threading.Thread(
                target=self._explore, args=(self.settings, lambda: False, lambda _: None), daemon=True
            ).start()
        return activated

    def on_deactivate(self, state: Any) -> Any:
        self._halts += 1
        return super().on_deactivate(state)

    def close(self) -> None:
        """A drive that is under way stops the base itself, and Nav2's answer needs the executor."""
        self._closing, deadline = True, time.monotonic() + STOP_S
        while self._busy.locked() and time.monotonic() < deadline:
            self.executor.spin_once(0.05)
        for server in self._servers:
            server.destroy()

    def _execute(self, handle: Any) -> Any:
        asked = {"views": min(handle.request.views, MAX_VIEWS), "room": handle.request.room}
        settings = self.settings.changed(**{name: value for name, value in asked.items() if value})
        return self._explore(settings, lambda: handle.is_cancel_requested, handle.publish_feedback)

    def _explore(self, settings: Settings, cancelled: Callable[[], bool], report: Callable[[Any], None]) -> Any:
        run = _Exploration(self, settings, report)
        result = self._alone(Result, cancelled, lambda: Result(code=Result.OK, message=run.run()))
        result.views = run.views
        if result.code == Result.OK:
            self.get_logger().info(f"Exploration finished after {run.views} views. {result.message}")
        else:
            self.get_logger().warning(f"Exploration stopped after {run.views} views. {result.message}")
        return result

    def _find(self, handle: Any) -> Any:
        result = self._alone(FindObject.Result, lambda: handle.is_cancel_requested, lambda: self._goals.find(handle))
        self.get_logger().info(f"The search has ended. {result.message}")
        return result

    def _do(self, handle: Any) -> Any:
        result = self._alone(Do.Result, lambda: handle.is_cancel_requested, lambda: self._goals.do(handle))
        self.get_logger().info(f"The instruction has ended. {result.message}")
        return result

    def _alone(self, kind: Any, cancelled: Callable[[], bool], work: Callable[[], Any]) -> Any:
        """One run at a time has the robot. Its failure becomes a result of this `kind`."""
        if not self._busy.acquire(blocking=False):
            return kind(code=kind.BUSY, message="Another goal has the robot. Cancel it, or wait for it.")
        halts = self._halts
        self.sensors.cancelled = lambda: cancelled() or self._closing or self._halts != halts
        try:
            result = work()
        except Exception as error:  # the client must get a result whatever happens
            name = next((name for cause, name in _CODES.items() if isinstance(error, cause)), "FAILED")
            message = "Cancelled." if name == "CANCELLED" else explain(error)
            result = kind(code=getattr(kind, name, kind.FAILED), message=message)
        finally:
            self._busy.release()
        if result.code == kind.CANCELLED and self._halts != halts:
            result.message += " allow_motion was switched off, or the planner was deactivated."
        return result


class _Exploration:
    def __init__(self, node: Planner, settings: Settings, report: Callable[[Any], None]) -> None:
        self._node, self._link, self._settings, self._report = node, node.link, settings, report
        self._robot = node.robot
        self._survey: Survey | None = None
        self._occupancy: Occupancy | None = None
        self._goals = self.views = 0

    def run(self) -> str:
        if self._robot:
            self._robot.get_ready()
        settings, per_round = self._settings, self._settings.views_per_round if self._node.scan else 1
        planner = make_planner(settings.changed(views=self._budget()), self._node.vlm)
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
        if self._node.scan:
            return self._scan_budget
        return views_for_floor(self._occupancy.free_m2 if self._occupancy else 0)

    @cached_property
    def _scan_budget(self) -> int:
        return views_needed(self._scan_survey)

    @cached_property
    def _scan_survey(self) -> Survey:
        assert self._node.scan
        settings = self._settings
        rig = self._link.mount().rig(self._floor(), settings.shape.radius_m) if settings.allow_motion else None
        return survey_scan(self._node.scan, rig, settings.views, square_to_walls=not settings.paper)

    def _survey_now(self, tried: list[Array]) -> Survey:
        self._tell("planning")
        if self._node.scan:
            self._survey = self._scan_survey
        else:
            built = self._link.map_so_far()
            self._occupancy = built.occupancy
            self._survey = survey_map(built, self._link.mount(), tried, self._settings.shape.radius_m)
        self._show()
        return self._survey

    def _visit(self, camera: Array) -> None:
        if self._node.sensors.cancelled():
            raise Cancelled
        self._goals += 1
        self._show()
        self._tell("moving", camera)
        self._link.go_to(camera, self._robot, self._floor)
        self._tell("fusing", camera)
        self._link.await_fusion()

    def _floor(self) -> Occupancy:
        if self._occupancy is None:
            scan = self._node.scan
            assert scan
            storey = storey_of_camera(self._link.mount().map_from_camera[2, 3], scan.floors_z)
            self._occupancy = scan_occupancy(scan.mesh, scan_floor(scan.mesh, scan.floors_z[storey]), self._settings)
        return self._occupancy

    def _show(self) -> None:
        assert self._survey
        picture = draw_grid_picture(self._survey.bev, self._settings.grid, self._survey.taken, self._survey.unseen())
        self._node.bev.publish(to_ros(Image, messages.image(self._header(), picture, "rgb8")))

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


def main() -> None:
    sys.setswitchinterval(0.001)  # poses must keep coming in while a search thinks
    spin(Planner)


if __name__ == "__main__":
    main()
