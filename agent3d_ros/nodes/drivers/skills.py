"""The user's own actions, as the skills of an instruction."""

import time
from functools import partial

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient

from agent3d_ros.action import Skill
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.tasks import skills
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import to_ros
from agent3d_ros.nodes.inputs.sensor_monitor import POLL_S, NotReady, SensorMonitor
from agent3d_ros.storage.exports import messages

ANSWER_S = 10.0


class SkillClients:
    def __init__(self, node: Agent3DNode, sensors: SensorMonitor) -> None:
        self._node = node
        self._sensors = sensors
        self._clients: dict[str, ActionClient] = {}

    def offered(self) -> dict[str, skills.Skill]:
        """By verb: each action that is served under agent3d/skills/."""
        prefix = self._node.resolve_topic_name("agent3d/skills") + "/"
        # A client alone also puts an action's name on the graph, but only a server publishes its status.
        topics = (topic for topic, _ in self._node.get_topic_names_and_types() if self._node.count_publishers(topic))
        names = [topic.removesuffix("/_action/status") for topic in topics if topic.endswith("/_action/status")]
        return {
            name.removeprefix(prefix).replace("_", " "): partial(self._call, name)
            for name in names
            if name.startswith(prefix)
        }

    def _call(self, name: str, call: skills.SkillCall) -> bool:
        """A skill takes as long as it needs. It is cancelled with the instruction."""
        node = self._node
        if name not in self._clients:
            self._clients[name] = ActionClient(node, Skill, name)
        client = self._clients[name]
        self._sensors.wait(client.server_is_ready, lambda: NotReady(f"{name} is no agent3d_ros/action/Skill."))
        position = node.stamped_point(call.position)
        fields: messages.Fields = {"skill": call.skill, "thing": call.thing, "position": position}
        fields["object"] = -1 if call.object is None else call.object
        fields["chance"] = float(call.chance or 0)
        if call.box:
            fields["box_pose"] = node.stamped_pose(poses.from_euler(call.box.center, yaw=call.box.yaw))["pose"]
            fields["box_size"] = messages.xyz(call.box.size)
        elif call.yaw is not None:
            fields["box_pose"] = node.stamped_pose(poses.from_euler(call.position, yaw=call.yaw))["pose"]
        goal = to_ros(Skill.Goal, fields)
        handle = node.request(lambda: client.send_goal_async(goal)).result(ANSWER_S)
        if not handle.accepted:
            raise Agent3DError(f"{name} rejected the goal.")
        ending = node.request(handle.get_result_async)
        while not ending.done():
            if self._sensors.cancelled():
                node.request(handle.cancel_goal_async).result(ANSWER_S)
                raise Cancelled
            if not client.server_is_ready():
                raise Agent3DError(f"{name} has gone.")
            time.sleep(POLL_S)
        reply = ending.result()
        if reply.status != GoalStatus.STATUS_SUCCEEDED or not reply.result.success:
            raise Agent3DError(reply.result.message or f"The log of {name} may say why.")
        return True
