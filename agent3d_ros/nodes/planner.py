"""The planner node: the explore action."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sensor_msgs.msg import Image

from agent3d_ros.action import Explore
from agent3d_ros.errors import VlmError, explain
from agent3d_ros.export import messages
from agent3d_ros.geometry import poses
from agent3d_ros.geometry.camera import Array
from agent3d_ros.navigation.exploring import explore
from agent3d_ros.navigation.robot import Cancelled, Missed
from agent3d_ros.navigation.surveyors import survey_map, survey_scan
from agent3d_ros.nodes.actions import serve_action
from agent3d_ros.nodes.robot_link import NotFused, NotReady, RobotLink
from agent3d_ros.nodes.running import Agent3DNode, spin
from agent3d_ros.nodes.topics import LATCHED, to_ros
from agent3d_ros.settings import NODE_SETTINGS, Settings
from agent3d_ros.sites import open_as_scan
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.planners import make_planner
from agent3d_ros.viewpoints.survey import Survey
from agent3d_ros.vlm.client import Vlm

Result = Explore.Result
_CODES = {
    NotReady: Result.NOT_READY,
    NotFused: Result.NOT_FUSED,
    Missed: Result.NOT_REACHED,
    VlmError: Result.VLM_FAILED,
}


class Planner(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("planner", *NODE_SETTINGS["planner"])
        self.scan = open_as_scan(self.settings.source, self.settings) if self.settings.source else None
        self.vlm = Vlm.connect(self.settings)
        self.link, self._busy, self._closing = RobotLink(self), threading.Lock(), False
        self.bev = self.create_publisher(Image, "/agent3d/bev", LATCHED)
        self._server = serve_action(self, Explore, "explore", self._execute)
        if self.settings.explore_on_start:
            threading.Thread(
                target=self._explore, args=(self.settings, lambda: False, lambda _: None), daemon=True
            ).start()

    def close(self) -> None:
        self._closing = True
        self.link.stop()
        self._server.destroy()

    def _execute(self, handle: Any) -> Any:
        asked = {"views": handle.request.views, "room": handle.request.room}
        settings = self.settings.model_copy(update={name: value for name, value in asked.items() if value})
        return self._explore(settings, lambda: handle.is_cancel_requested, handle.publish_feedback)

    def _explore(self, settings: Settings, cancelled: Callable[[], bool], report: Callable[[Any], None]) -> Any:
        if not self._busy.acquire(blocking=False):
            return Result(code=Result.BUSY, message="Another exploration is running. Cancel it, or wait for it.")
        self.link.cancelled = lambda: cancelled() or self._closing
        run = _Exploration(self, settings, report)
        try:
            code, message = Result.OK, run.run()
        except Cancelled:
            code, message = Result.CANCELLED, "Cancelled."
        except Exception as error:  # the client must get a result whatever happens
            code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), Result.FAILED)
            message = explain(error)
        self.link.stop()
        self._busy.release()
        if code == Result.OK:
            self.get_logger().info(f"Exploration finished after {run.views} views. {message}")
        else:
            self.get_logger().warning(f"Exploration stopped after {run.views} views. {message}")
        return Result(code=code, message=message, views=run.views)


class _Exploration:
    def __init__(self, node: Planner, settings: Settings, report: Callable[[Any], None]) -> None:
        self._node, self._link, self._settings, self._report = node, node.link, settings, report
        self._survey: Survey | None = None
        self._goals = self.views = 0

    def run(self) -> str:
        planner = make_planner(self._settings, self._node.vlm)
        for _ in explore(planner, self._survey_now, self._visit, self._settings, replan=self._node.scan is None):
            self.views += 1
            self._node.get_logger().info(f"View {self.views} of {self._settings.views} is in the map.")
        self._tell("labelling")
        self._link.await_labels()
        return "The budget of views is spent." if self._goals == self._settings.views else "Nothing new is left to see."

    @cached_property
    def _scan_survey(self) -> Survey:
        assert self._node.scan
        return survey_scan(
            self._node.scan, self._link.carrier() if self._settings.allow_motion else None, self._settings
        )

    def _survey_now(self, tried: list[Array]) -> Survey:
        self._tell("planning")
        if self._node.scan:
            self._survey = self._scan_survey
        else:
            self._survey = survey_map(*self._link.map_so_far(), self._link.carrier(), tried, self._settings)
        self._show()
        return self._survey

    def _visit(self, camera: Array) -> None:
        if self._link.cancelled():
            raise Cancelled
        self._goals += 1
        self._show()
        self._tell("moving", camera)
        self._link.go_to(camera)
        self._tell("fusing", camera)
        self._link.await_fusion()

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
            to_ros(
                Explore.Feedback, {"state": state, "views": self.views, "budget": self._settings.views, "goal": goal}
            )
        )

    def _header(self) -> messages.Fields:
        return messages.header(self._settings.fixed_frame, self._node.now_s)


def main() -> None:
    spin(Planner)


if __name__ == "__main__":
    main()
