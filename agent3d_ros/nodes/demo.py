"""`make demo-ros`: a simulated base explores the demo flat with no map, and the mapper saves what it saw."""

import sys
from contextlib import ExitStack

import rclpy
from rclpy.action import ActionClient

from agent3d_ros.action import Explore
from agent3d_ros.nodes.common.processes import keep_to_this_machine, running


def main(folder: str) -> int:
    keep_to_this_machine()
    rclpy.init()
    node = rclpy.create_node("demo")
    client = ActionClient(node, Explore, "/agent3d/explore")
    with ExitStack() as stack:
        processes = [
            stack.enter_context(running("mapper", map_path=folder)),
            stack.enter_context(running("simulator", source="demo", follow_view_goals=False, rate_hz=3, speed_m_s=1.5)),
            stack.enter_context(running("planner", allow_motion=True, start_is_clear=True, goal_timeout_s=300)),
        ]

        def alive() -> bool:
            return all(process.poll() is None for process in processes)

        while alive() and not client.wait_for_server(1):
            pass
        future = client.send_goal_async(Explore.Goal())
        for step in ("accepted", "finished"):
            while alive() and not future.done():
                rclpy.spin_until_future_complete(node, future, timeout_sec=1)
            if not future.done():
                print("error: a node has stopped; its message is above.", file=sys.stderr)
                return 1
            future = future.result().get_result_async() if step == "accepted" else future
    return int(future.result().result.code != Explore.Result.OK)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1]))
    except KeyboardInterrupt:
        sys.exit(130)
