"""The heartbeat that Nav2's lifecycle manager expects of each node that it has made active."""

import uuid
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

from rclpy.node import Node

HEARTBEAT_S = 0.1
TIMEOUT_S = 4.0  # the manager's default. It is sent for information only.


class Bond:
    """The manager knows a bond by the node's name, and takes silence for the node's death."""

    def __init__(self, node: Node, is_active: Callable[[], bool]) -> None:
        kind = import_module("bond.msg").Status
        self._node = node
        self._is_active = is_active
        self._publisher = node.create_publisher(kind, "bond", 10)
        times = {"heartbeat_period": HEARTBEAT_S, "heartbeat_timeout": TIMEOUT_S}
        self._status = kind(id=node.get_name(), instance_id=str(uuid.uuid4()), active=True, **times)

    @staticmethod
    def is_installed() -> bool:
        """Its message comes with Nav2. Other managers need none."""
        return find_spec("bond") is not None

    def beat(self) -> None:
        if self._is_active():
            self._status.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(self._status)
