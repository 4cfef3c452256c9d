"""The goals of the find_object and do actions."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, get_args

from agent3d_ros.action import Do, FindObject
from agent3d_ros.app.do import do_with
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.limits import MAX_STEPS
from agent3d_ros.navigation.recognition.remote_models import RemoteModels
from agent3d_ros.navigation.running_map import RunningMapper
from agent3d_ros.navigation.search.loop import SearchStep
from agent3d_ros.navigation.tasks.docking import DOCK
from agent3d_ros.navigation.tasks.instruction_runner import StepResult
from agent3d_ros.navigation.tasks.skills import Skill, SkillCall, object_in
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import to_ros
from agent3d_ros.nodes.drivers.ros_robot import RosRobot
from agent3d_ros.nodes.drivers.skills import SkillClients
from agent3d_ros.nodes.inputs.map_replica import MapInput, NoMap
from agent3d_ros.nodes.inputs.robot_link import RobotLink
from agent3d_ros.nodes.inputs.sensor_monitor import NotReady, SensorMonitor
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.loading import load_map

FIRST_FRAME_S = 10.0  # for a mapper that has only just started
DISCOVERY_S = 3.0  # that DDS may take to find a mapper that has just started
_POLICIES = get_args(Settings.model_fields["policy"].annotation)
# The two actions number their codes alike.
_CODES = {
    "found": FindObject.Result.OK,
    "not found": FindObject.Result.NOT_FOUND,
    "not ready": FindObject.Result.NOT_READY,
    "cancelled": FindObject.Result.CANCELLED,
    "stale sensors": FindObject.Result.STALE_SENSORS,
    "lost": FindObject.Result.STALE_SENSORS,
    "stuck": FindObject.Result.NOT_REACHED,
    "vlm failed": FindObject.Result.VLM_FAILED,
}


@dataclass(eq=False)
class RobotGoals:
    """`robot` gives None while allow_motion is off."""

    node: Agent3DNode
    sensors: SensorMonitor
    robot: Callable[[], RosRobot | None]
    mapper: MapInput
    link: RobotLink
    skills: SkillClients

    def find(self, handle: Any) -> Any:
        goal = handle.request
        numbers = count(1)
        if goal.policy not in ("", *_POLICIES):
            choices = ", ".join(_POLICIES)
            raise InputError(f"There is no policy '{goal.policy}'. Give one of {choices}, or leave it empty.")
        asked = {"policy": goal.policy, "max_steps": min(goal.max_steps, MAX_STEPS)}
        settings = self.node.settings.changed(**{name: value for name, value in asked.items() if value})

        def tell(stop: SearchStep) -> None:
            handle.publish_feedback(to_ros(FindObject.Feedback, {"step": next(numbers), **self._stop_fields(stop)}))

        result = search_with(self._run(settings, tell), goal.request)
        fields = {"code": _CODES[result.outcome], "message": result.message, "found": result.found}
        fields["chance"] = result.chance or 0.0
        return to_ros(FindObject.Result, fields | self._point(result.position) | {"distance_m": result.length_m})

    def do(self, handle: Any) -> Any:
        current: messages.Fields = {}

        def tell_step(step: StepResult) -> None:
            current["step"] = self._step_fields(step)
            pose = self.node.stamped_pose(self.sensors.pose().map_from_base)
            handle.publish_feedback(to_ros(Do.Feedback, current | {"pose": pose}))

        def tell_stop(stop: SearchStep) -> None:
            handle.publish_feedback(to_ros(Do.Feedback, current | self._stop_fields(stop)))

        run = self._run(self.node.settings, tell_stop)
        skills = {verb: partial(self._use, skill, run) for verb, skill in self.skills.offered().items()}
        result = do_with(run, handle.request.instruction, skills, tell_step)
        fields = {
            "code": _CODES[result.navigation.outcome] if result.steps else Do.Result.BAD_REQUEST,
            "message": result.message,
            "done": result.done,
            "steps": list(map(self._step_fields, result.steps)),
            "distance_m": result.length_m,
        }
        return to_ros(Do.Result, fields)

    def _use(self, skill: Skill, run: RobotRun, call: SkillCall) -> bool:
        """What a run has found on a map of its own has an id of that run alone. A skill gets the mapper's, or none."""
        if call.skill == DOCK and (robot := self.robot()):
            with robot.lent():
                return skill(call)
        if call.box and not run.has_lasting_id(call.object):
            live = self._live_map() if self.mapper.is_there else None
            thing = object_in(call.box, live.objects) if live else None
            call = replace(call, object=thing.id if thing else None)
        return skill(call)

    def _run(self, settings: Settings, on_stop: Callable[[SearchStep], None]) -> RobotRun:
        robot = self.robot()
        if robot is None:
            raise NotReady("This moves the base, and allow_motion is off. Set that parameter of the planner to true.")
        robot.get_ready()
        zones = self.link.zone_source()  # first, since it notes whether the map that is fetched may be a stored one
        live = self._live_map()
        known = load_map(settings.known_map) if settings.known_map else live
        models = RemoteModels(self.mapper.run_model) if live and known and _shares_models(live, known) else None
        running = None
        if models and known is live and not self.link.is_mapper_on_trial:
            running = RunningMapper(models, partial(self.mapper.fetch, 0), self.link.await_frame, self._close_round)
            self.node.get_logger().info("The run drives on the mapper's map.")
        return RobotRun(robot, settings, known, on_stop, self.sensors.cancelled, models, running, zones)

    def _close_round(self) -> None:
        self.link.mount()  # which waits for the camera
        self.link.await_fusion()
        self.link.await_labels()
        self.mapper.close_round(DISCOVERY_S)

    def _live_map(self) -> SemanticMap | None:
        deadline_s = time.monotonic() + FIRST_FRAME_S
        while True:
            try:
                return self.mapper.fetch(0 if self.node.settings.known_map else DISCOVERY_S)
            except NoMap as absence:
                if self.mapper.is_there and time.monotonic() < deadline_s and not self.sensors.cancelled():
                    time.sleep(0.5)
                    continue
                if not self.node.settings.known_map:
                    self.node.get_logger().info(f"The search starts with no map. {absence}")
                return None

    def _stop_fields(self, stop: SearchStep) -> messages.Fields:
        self.node.get_logger().info(f"({stop.position[0]:.1f}, {stop.position[1]:.1f}) {stop.decision}: {stop.reason}")
        pose = poses.from_euler([*stop.position, self.sensors.pose().map_from_base[2, 3]], yaw=stop.yaw)
        return {"decision": stop.decision, "reason": stop.reason, "pose": self.node.stamped_pose(pose)}

    def _step_fields(self, step: StepResult) -> messages.Fields:
        fields = {name: getattr(step, name) for name in ("number", "kind", "text", "done", "message")}
        return fields | self._point(step.position) | {"chance": step.chance or 0.0}

    def _point(self, position: Any) -> messages.Fields:
        return {} if position is None else {"position": self.node.stamped_point(position)}


def _shares_models(live: SemanticMap, known: SemanticMap) -> bool:
    """Whether the mapper has models, and they name things as the map that is searched from does."""
    model = live.provenance.models.get("embeddings")
    is_alike = live.model_labels.names == known.model_labels.names
    return bool(model) and is_alike and known.provenance.models.get("embeddings", model) == model
