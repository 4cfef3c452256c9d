"""Where the map lies in the robot's fixed frame. The mapper says so, and the other nodes follow it."""

from geometry_msgs.msg import TransformStamped

from agent3d_ros.core.geometry.transforms import pose_of
from agent3d_ros.nodes.common.node import Agent3DNode, MapOrigin
from agent3d_ros.nodes.common.topics import LATCHED

MAP_ORIGIN = "agent3d/map_origin"


def follow_map_origin(node: Agent3DNode) -> None:
    """/tf_static would not do: it cannot take back what an earlier mapper has said."""

    def keep(message: TransformStamped) -> None:
        is_moved = message.child_frame_id != message.header.frame_id
        fixed_from_map = pose_of(message.transform.translation, message.transform.rotation)
        origin = MapOrigin(message.child_frame_id, fixed_from_map) if is_moved else MapOrigin()
        node.map_origin = lambda: origin

    node.create_subscription(TransformStamped, MAP_ORIGIN, keep, LATCHED)
