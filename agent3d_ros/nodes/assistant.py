"""The link of the MCP server, and of the review page, to a running mapper and planner."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import rclpy
from rclpy.action import ActionClient
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_namespace import validate_namespace

from agent3d_ros.action import FindObject
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.nodes.common.dds import use_large_buffers
from agent3d_ros.nodes.common.map_origin import OriginFollower
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.inputs.map_replica import MapInput
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap

FIND_PEER_S = 10.0
STOP_S = 5.0


class AssistantNode(Agent3DNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        OriginFollower(self)
        self.mapper = MapInput(self)
        self._planner = ActionClient(self, FindObject, "agent3d/find_object")
        self._driving = threading.Lock()
        self._closing = threading.Event()

    def current(self) -> SemanticMap:
        return self.mapper.fetch(FIND_PEER_S)

    def edit(self, edit: Edit) -> SemanticMap:
        return self.mapper.edit(edit, FIND_PEER_S)

    def drive(self, request: str, called_off: threading.Event) -> dict[str, Any]:
        """The planner moves only if its own allow_motion is on."""
        if not self._planner.wait_for_server(FIND_PEER_S):
            action = self.resolve_topic_name("agent3d/find_object")
            raise Agent3DError(f"No planner offers {action}. Start it, or give its --namespace.")
        is_first = self._driving.acquire(blocking=False)  # a second request is sent too, since it may say stop
        try:
            result = self._search(request, called_off)
        finally:
            if is_first:
                self._driving.release()
        if result.code not in (result.OK, result.NOT_FOUND):
            raise Agent3DError(result.message)
        point = result.position.point
        in_map = poses.apply(self.map_origin().map_from_fixed, np.array([(point.x, point.y, point.z)]))[0]
        position = tuple(in_map.tolist()) if result.found else None
        return {"found": result.found, "message": result.message, "position": position}

    def close(self) -> None:
        """A drive must not outlive the assistant that asked for it."""
        self._closing.set()
        self._driving.acquire(timeout=FIND_PEER_S + STOP_S)

    def _search(self, request: str, called_off: threading.Event) -> Any:
        goal = FindObject.Goal(request=request)
        handle = self.request(lambda: self._planner.send_goal_async(goal)).result(FIND_PEER_S)
        if not handle.accepted:
            raise Agent3DError("The planner refused the goal. See its log.")
        ending = self.request(handle.get_result_async)
        while not ending.done():
            if called_off.wait(0.05) or self._closing.is_set():
                self.request(handle.cancel_goal_async).result(STOP_S)
                break
            if not self._planner.server_is_ready():
                raise Agent3DError("The planner has gone. Check that the robot stands still, and start it again.")
        return ending.result(STOP_S).result


def _absolute(namespace: str) -> str:
    absolute = f"/{namespace.strip('/')}"
    try:
        validate_namespace(absolute)
    except InvalidNamespaceException as error:
        fix = "Give the nodes' own, such as robot1: letters, digits and underscores, with no digit first."
        raise InputError(f"'{namespace}' is no ROS namespace. {fix}") from error
    return absolute


@contextmanager
def running_assistant(name: str, namespace: str) -> Iterator[AssistantNode]:
    use_large_buffers()
    arguments = ["--ros-args", "-r", f"__ns:={_absolute(namespace)}"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    node = AssistantNode(name)
    executor.add_node(node)
    spinning = threading.Thread(target=executor.spin, daemon=True)
    spinning.start()

    def stop(number: int, _: Any) -> None:
        """The signal then takes its usual course, since the server may be waiting for a line."""
        node.close()
        executor.shutdown()
        rclpy.shutdown()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, stop)
    try:
        yield node
    finally:
        node.close()
        executor.shutdown()
        spinning.join(STOP_S)  # if Python ends while that thread is in ROS, the process aborts
