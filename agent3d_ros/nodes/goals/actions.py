"""Serving an action whose work runs on a thread and ends in a code and a message."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from agent3d_ros.nodes.common.node import Agent3DNode


def serve_action(node: Agent3DNode, kind: Any, name: str, work: Callable[[Any], Any]) -> ActionServer:
    """`work` takes the goal's handle and returns the result. Its code decides the goal's status.

    An inactive node rejects goals.
    """

    async def execute(handle: Any) -> Any:
        result = await node.in_thread(lambda: work(handle))
        if result.code == kind.Result.CANCELLED and handle.is_cancel_requested:
            handle.canceled()
        elif result.code == kind.Result.OK:
            handle.succeed()
        else:
            handle.abort()
        return result

    return ActionServer(
        node,
        kind,
        f"agent3d/{name}",
        execute,
        callback_group=ReentrantCallbackGroup(),
        goal_callback=lambda _: GoalResponse.ACCEPT if node.is_active else GoalResponse.REJECT,
        cancel_callback=lambda _: CancelResponse.ACCEPT,
    )


def code_of(error: Exception, kind: Any, names: Mapping[type[Exception], str]) -> int:
    """The code that a result of this `kind` has for an error. The first class in `names` that fits is taken."""
    name = next((name for cause, name in names.items() if isinstance(error, cause)), "FAILED")
    return getattr(kind, name, kind.FAILED)
