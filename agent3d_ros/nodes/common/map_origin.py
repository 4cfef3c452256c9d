"""Where the map lies in the robot's fixed frame. The mapper says so, and the other nodes follow it."""

import numpy as np
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Bool

from agent3d_ros.core.geometry.transforms import pose_of
from agent3d_ros.nodes.common.node import Agent3DNode, MapOrigin
from agent3d_ros.nodes.common.topics import LATCHED

MAP_ORIGIN = "agent3d/map_origin"
LOST = "agent3d/lost"


class OriginFollower:
    """It sets the node's `map_origin`. /tf_static would not do: it cannot take back what an earlier mapper has said.

    While `is_lost`, the mapper has a stored map that it does not serve, since the robot is not found in it.
    """

    def __init__(self, node: Agent3DNode) -> None:
        self.is_lost = False
        self._newest = MapOrigin()
        self._held: MapOrigin | None = None
        node.map_origin = lambda: self._held or self._newest
        node.create_subscription(TransformStamped, MAP_ORIGIN, self._keep, LATCHED)
        node.create_subscription(Bool, LOST, self._keep_lost, LATCHED)

    def hold(self) -> None:
        """A run keeps one origin to its end. With a newer one, the goal that stops the base would send it far away."""
        self._held = self._newest

    def release(self) -> None:
        self._held = None

    @property
    def has_moved(self) -> bool:
        """Since `hold`."""
        held = self._held
        return held is not None and not np.array_equal(held.fixed_from_map, self._newest.fixed_from_map)

    def _keep(self, message: TransformStamped) -> None:
        is_moved = message.child_frame_id != message.header.frame_id
        fixed_from_map = pose_of(message.transform.translation, message.transform.rotation)
        self._newest = MapOrigin(message.child_frame_id, fixed_from_map) if is_moved else MapOrigin()

    def _keep_lost(self, message: Bool) -> None:
        self.is_lost = message.data
