"""The planner node: the explore, find_object and do actions, and the stop service."""

import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from agent3d_ros.action import Do, Explore, FindObject
from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.core.errors import InputError, VlmError, explain
from agent3d_ros.core.limits import MAX_VIEWS
from agent3d_ros.language.parsing.orders import calls_off, is_stop
from agent3d_ros.language.proposing.screening import may_call_off
from agent3d_ros.navigation.robot import BlindStart, Cancelled, GoalNotReached, PoseJumped, StaleSensors, Stuck
from agent3d_ros.nodes.common.map_origin import OriginFollower
from agent3d_ros.nodes.common.node import Agent3DNode, spin
from agent3d_ros.nodes.common.topics import LATCHED
from agent3d_ros.nodes.drivers.ros_robot import RosRobot
from agent3d_ros.nodes.drivers.skills import SkillClients
from agent3d_ros.nodes.goals.actions import code_of, serve_action
from agent3d_ros.nodes.goals.exploration import Exploration
from agent3d_ros.nodes.goals.robot_goals import RobotGoals
from agent3d_ros.nodes.inputs.map_replica import MapInput
from agent3d_ros.nodes.inputs.robot_link import NotFused, RobotLink
from agent3d_ros.nodes.inputs.sensor_monitor import NotReady, SensorMonitor
from agent3d_ros.settings import NODE_SETTINGS, Settings
from agent3d_ros.vlm.client import Vlm

Result = Explore.Result
STOP_S = 3.0
# By name, since the two actions number their codes apart.
_CODES: dict[type[Exception], str] = {
    Cancelled: "CANCELLED",
    NotReady: "NOT_READY",
    BlindStart: "NOT_READY",
    Stuck: "NOT_REACHED",
    NotFused: "NOT_FUSED",
    GoalNotReached: "NOT_REACHED",
    StaleSensors: "STALE_SENSORS",
    PoseJumped: "STALE_SENSORS",
    VlmError: "VLM_FAILED",
    InputError: "BAD_REQUEST",
}


class PlannerNode(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("planner", *NODE_SETTINGS["planner"])
        self.scan = open_as_scan(self.settings.source, self.settings) if self.settings.source else None
        self.vlm = Vlm.connect(self.settings)
        self.sensors = SensorMonitor(self, OriginFollower(self))
        mapper = MapInput(self)
        self._robot: RosRobot | None = None
        self._halts: list[str] = []  # the reason for each. One ends the run, even if it is undone at once.
        self._could_move = False
        self.on_new_settings()
        self.link = RobotLink(self, self.sensors, mapper)
        self._busy = threading.Lock()
        self._closing = False
        skills = SkillClients(self, self.sensors)
        self._goals = RobotGoals(self, self.sensors, lambda: self.robot, mapper, self.link, skills)
        self.bev = self.create_publisher(Image, "agent3d/bev", LATCHED)
        self._servers = [
            serve_action(self, Explore, "explore", self._execute),
            serve_action(self, FindObject, "find_object", self._find),
            serve_action(self, Do, "do", self._do),
        ]
        self.create_service(Trigger, "agent3d/stop", self._stop)
        self._is_to_explore = self.settings.explore_on_start

    @property
    def robot(self) -> RosRobot | None:
        return self._robot if self.settings.allow_motion else None

    def on_new_settings(self) -> None:
        if self.settings.allow_motion and not self._robot:
            self._robot = RosRobot(self, self.sensors, self.halt)
        if self._robot and self._could_move and not self.settings.allow_motion:
            self.halt("allow_motion was switched off.")
            self._robot.contacts.clear()
        self._could_move = self.settings.allow_motion

    def halt(self, reason: str) -> None:
        self._halts.append(reason)

    def come_to_rest(self) -> None:
        """A drive that is under way stops the base itself, and Nav2's answer needs the executor."""
        deadline = time.monotonic() + STOP_S
        while self._busy.locked() and time.monotonic() < deadline:
            self.executor.spin_once(0.05)

    def on_activate(self, state: Any) -> Any:
        activated = super().on_activate(state)
        if self._is_to_explore:
            self._is_to_explore = False
            explore = partial(self._explore, self.settings, cancelled=lambda: False, report=lambda _: None)
            threading.Thread(target=explore, daemon=True).start()
        return activated

    def on_deactivate(self, state: Any) -> Any:
        self.halt("The planner was deactivated.")
        return super().on_deactivate(state)

    def close(self) -> None:
        self._closing = True
        self.come_to_rest()
        for server in self._servers:
            server.destroy()

    def _stop(self, request: Any, response: Any) -> Any:
        return Trigger.Response(success=True, message=self._end_run("agent3d/stop was called."))

    def _end_run(self, reason: str) -> str:
        """Says what that did."""
        said = "The run is ended, and the base stops." if self._busy.locked() else "No run is under way."
        self.halt(reason)
        return said

    def _execute(self, handle: Any) -> Any:
        asked = {"views": min(handle.request.views, MAX_VIEWS), "room": handle.request.room}
        settings = self.settings.changed(**{name: value for name, value in asked.items() if value})
        return self._explore(settings, lambda: handle.is_cancel_requested, handle.publish_feedback)

    def _explore(self, settings: Settings, cancelled: Callable[[], bool], report: Callable[[Any], None]) -> Any:
        run = Exploration(self, self.link, self.robot, self.scan, settings, report, self.bev)
        result = self._run_exclusively(
            Result, cancelled, lambda: Result(code=Result.OK, message=run.run(self.vlm, self.sensors.cancelled))
        )
        result.views = run.views
        if result.code == Result.OK:
            self.get_logger().info(f"Exploration finished after {run.views} views. {result.message}")
        else:
            self.get_logger().warning(f"Exploration stopped after {run.views} views. {result.message}")
        return result

    def _find(self, handle: Any) -> Any:
        result = self._run_or_stop(FindObject.Result, handle.request.request, handle, self._goals.find)
        self.get_logger().info(f"The search has ended. {result.message}")
        return result

    def _do(self, handle: Any) -> Any:
        result = self._run_or_stop(Do.Result, handle.request.instruction, handle, self._goals.do)
        self.get_logger().info(f"The instruction has ended. {result.message}")
        return result

    def _run_or_stop(self, kind: Any, words: str, handle: Any, work: Callable[[Any], Any]) -> Any:
        """Words that may be meant to stop a run never wait for it."""
        if is_stop(words):
            return kind(code=kind.CANCELLED, message=self._end_run(f"It was told '{words.strip()}'."))
        if self._busy.locked() and (calls_off(words) or (self.settings.vlm_model and may_call_off(words))):
            ended = self._end_run(f"It was told '{words.strip()}'.")
            return kind(code=kind.CANCELLED, message=f"{ended} If these words are a new order, send them again.")
        return self._run_exclusively(kind, lambda: handle.is_cancel_requested, lambda: work(handle))

    def _run_exclusively(self, kind: Any, cancelled: Callable[[], bool], work: Callable[[], Any]) -> Any:
        """One run at a time has the robot. Its failure becomes a result of this `kind`."""
        halts = len(self._halts)
        if not self._busy.acquire(blocking=False):
            return kind(code=kind.BUSY, message="Another goal has the robot. Call agent3d/stop, or wait for it.")
        self.sensors.cancelled = lambda: cancelled() or self._closing or len(self._halts) > halts
        try:
            result = work()
        except Exception as error:  # the client must get a result whatever happens
            message = f"Cancelled. {error}".strip() if isinstance(error, Cancelled) else explain(error)
            result = kind(code=code_of(error, kind, _CODES), message=message)
        finally:
            self.sensors.origin.release()
            self._busy.release()
        if result.code == kind.CANCELLED:
            result.message = " ".join([result.message, *self._halts[halts : halts + 1]])
        return result


if __name__ == "__main__":
    sys.setswitchinterval(0.001)  # poses must keep coming in while a search thinks
    spin(PlannerNode)
