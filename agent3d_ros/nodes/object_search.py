"""One goal of the find_object action."""

from itertools import count
from typing import Any, get_args

from agent3d_ros.action import FindObject
from agent3d_ros.app.find import search_with
from agent3d_ros.core import poses
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.limits import MAX_STEPS
from agent3d_ros.navigation.search import SearchStep
from agent3d_ros.nodes.map_input import MapInput, NoMap
from agent3d_ros.nodes.ros_robot import RosRobot
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.sensor_monitor import NotReady, SensorMonitor
from agent3d_ros.nodes.topics import stamped_pose, to_ros
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.store import load_map

Result = FindObject.Result
_POLICIES = get_args(Settings.model_fields["policy"].annotation)
_CODES = {
    "found": Result.OK,
    "not found": Result.NOT_FOUND,
    "cancelled": Result.CANCELLED,
    "stale sensors": Result.STALE_SENSORS,
    "stuck": Result.NOT_REACHED,
    "vlm failed": Result.VLM_FAILED,
}


def find_object(
    node: Agent3DNode, sensors: SensorMonitor, robot: RosRobot | None, mapper: MapInput, handle: Any
) -> Any:
    goal, numbers = handle.request, count(1)
    if goal.policy not in ("", *_POLICIES):
        raise InputError(f"There is no policy '{goal.policy}'. Give one of {', '.join(_POLICIES)}, or leave it empty.")
    if robot is None:
        raise NotReady("A search moves the base, and allow_motion is off. Start the planner with allow_motion:=true.")
    asked = {"policy": goal.policy, "max_steps": min(goal.max_steps, MAX_STEPS)}
    settings = node.settings.changed(**{name: value for name, value in asked.items() if value})

    def tell(step: SearchStep) -> None:
        node.get_logger().info(f"({step.position[0]:.1f}, {step.position[1]:.1f}) {step.decision}: {step.reason}")
        pose = stamped_pose(node, poses.from_euler([*step.position, sensors.map_from_base()[2, 3]], yaw=step.yaw))
        handle.publish_feedback(
            FindObject.Feedback(step=next(numbers), decision=step.decision, reason=step.reason, pose=pose)
        )

    robot.get_ready()
    result = search_with(robot, goal.request, settings, _known_map(node, mapper), tell, sensors.cancelled)
    fields = {"code": _CODES[result.outcome], "message": result.message, "found": result.found}
    if result.position is not None:
        head = messages.header(settings.fixed_frame, node.now_s)
        fields["position"] = {"header": head, "point": messages.xyz(result.position)}
    return to_ros(Result, fields | {"distance_m": result.length_m})


def _known_map(node: Agent3DNode, mapper: MapInput) -> SemanticMap | None:
    if node.settings.known_map:
        return load_map(node.settings.known_map)
    try:
        return mapper.fetch(find_mapper_s=0)
    except NoMap as absence:
        node.get_logger().info(f"The search starts with no map. {absence}")
        return None
