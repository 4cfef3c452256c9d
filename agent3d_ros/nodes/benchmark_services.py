"""ROS's part of `agent3d bench interfaces`: a mapper on a stored map, and a reasoner."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import rclpy
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from agent3d_ros.action import Ask, Describe, Plan
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.evaluation.benchmarks.interfaces import CallCost, Workload, costs_of
from agent3d_ros.evaluation.benchmarks.timing import peak_memory_gb
from agent3d_ros.nodes.common.dds import use_large_buffers
from agent3d_ros.nodes.common.processes import keep_to_this_machine, running
from agent3d_ros.srv import EditMap, Locate

PATIENCE_S = 300.0


class _Caller:
    def __init__(self, node: Any) -> None:
        self._node = node

    def service(self, name: str, kind: Any, fields: Callable[[], dict[str, Any]] = dict) -> Callable[[], None]:
        """Waits for it, and gives a function that calls it."""
        client = self._node.create_client(kind, f"/agent3d/{name}")
        self._require(client.wait_for_service(PATIENCE_S), f"No node offers {name}.")

        def call() -> None:
            reply = self._result(client.call_async(kind.Request(**fields())))
            self._require(reply.success, reply.message)

        return call

    def action(self, kind: Any, **fields: Any) -> Callable[[], None]:
        client = ActionClient(self._node, kind, f"/agent3d/{kind.__name__.lower()}")
        self._require(client.wait_for_server(PATIENCE_S), f"No node offers {kind.__name__}.")

        def call() -> None:
            handle = self._result(client.send_goal_async(kind.Goal(**fields)))
            result = self._result(handle.get_result_async()).result
            self._require(result.code == result.OK, result.message)

        return call

    def _result(self, future: Any) -> Any:
        rclpy.spin_until_future_complete(self._node, future, timeout_sec=PATIENCE_S)
        self._require(future.done(), "A node does not answer.")
        return future.result()

    @staticmethod
    def _require(is_so: bool, problem: str) -> None:
        if not is_so:
            raise Agent3DError(f"The benchmark failed over ROS. {problem}")


def through_ros(work: Workload) -> list[CallCost]:
    keep_to_this_machine()
    use_large_buffers()
    rclpy.init()
    with ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        caller = _Caller(rclpy.create_node("bench"))
        start = time.perf_counter()
        mapper = stack.enter_context(running("agent3d_ros.nodes.mapper", sys.stderr, map_path=work.folder))
        reasoner = stack.enter_context(running("agent3d_ros.nodes.reasoner", sys.stderr))
        processes = [mapper.pid, reasoner.pid]
        locate = caller.service("locate", Locate, lambda: {"phrase": work.phrase})
        calls = {
            "locate": locate,
            "locate again": locate,
            "ask": caller.action(Ask, questions=[work.question]),
            "describe": caller.action(Describe),
            "plan": caller.action(Plan, task=work.task),
            "edit": caller.service("edit_map", EditMap, lambda: {"action": "name", "target": work.thing, "text": "a"}),
            "undo": caller.service("undo", Trigger),
        }
        opening = CallCost("start", time.perf_counter() - start, sum(map(peak_memory_gb, processes)))
        return [opening, *costs_of(calls, processes)]
