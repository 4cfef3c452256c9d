"""`make demo-ros`: a simulated base explores the demo flat with no map, and the mapper saves what it saw."""

import sys
from contextlib import ExitStack
from typing import Any

import rclpy
from rclpy.action import ActionClient
from rclpy.task import Future

from agent3d_ros.action import Explore
from agent3d_ros.nodes.common.processes import keep_to_this_machine, running


def main(folder: str) -> int:
    keep_to_this_machine()
    rclpy.init()
    node = rclpy.create_node("demo")
    client = ActionClient(node, Explore, "/agent3d/explore")
    nodes: dict[str, dict[str, Any]] = {
        "mapper": {"map_path": folder},
        "simulator": {"source": "demo", "follow_view_goals": False, "rate_hz": 3, "speed_m_s": 1.5},
        "planner": {"allow_motion": True, "start_is_clear": True, "goal_timeout_s": 300},
    }
    with ExitStack() as stack:
        processes = [stack.enter_context(running(f"agent3d_ros.nodes.{name}", **own)) for name, own in nodes.items()]

        def alive() -> bool:
            return all(process.poll() is None for process in processes)

        while alive() and not client.wait_for_server(1):
            pass

        def result_of(future: Future) -> Any:
            while alive() and not future.done():
                rclpy.spin_until_future_complete(node, future, timeout_sec=1)
            if not future.done():
                sys.exit("error: a node has stopped; its message is above.")
            return future.result()

        handle = result_of(client.send_goal_async(Explore.Goal()))
        return int(result_of(handle.get_result_async()).result.code != Explore.Result.OK)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)
