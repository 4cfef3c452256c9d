"""The robot's place in a stored map: a first guess comes in, and the transform goes out."""

import logging

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from agent3d_ros.app.live.live_map import LiveMap
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import frame_of, is_null, pose_of
from agent3d_ros.nodes.common.map_origin import LOST, MAP_ORIGIN
from agent3d_ros.nodes.common.node import Agent3DNode, MapOrigin
from agent3d_ros.nodes.common.topics import LATCHED, publish, publish_transforms
from agent3d_ros.storage.exports import messages

log = logging.getLogger(__name__)


class StoredFrame:
    """The stored map's frame is a child of the fixed frame, which may have a parent already."""

    def __init__(self, node: Agent3DNode, live: LiveMap) -> None:
        own = node.settings
        if frame_of(own.stored_frame) in map(frame_of, (own.fixed_frame, own.odom_frame, own.base_frame)):
            raise InputError(f"stored_frame is '{own.stored_frame}', which is a frame of the robot's. Give a new name.")
        self._node = node
        self._live = live
        self._origins = node.create_publisher(TransformStamped, MAP_ORIGIN, LATCHED)
        self._losses = node.create_publisher(Bool, LOST, LATCHED)
        self._static = None
        self._published: tuple[object, ...] = ()
        node.map_origin = self._origin
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._guess, 1)

    def publish(self) -> None:
        """Only what has changed."""
        is_lost = self._live.is_lost
        is_found = self._live.is_found
        origin = self._origin()  # last, since it is set before those change
        state = origin.fixed_from_map.tobytes(), is_found, is_lost
        if state == self._published:
            return
        self._published = state
        node = self._node
        fixed = node.settings.fixed_frame
        publish(self._origins, messages.transform(fixed, origin.frame or fixed, node.now_s, origin.fixed_from_map))
        publish(self._losses, {"data": is_lost})
        if origin.frame or is_found:
            self._static = self._static or node.create_publisher(TFMessage, "/tf_static", LATCHED)
            publish_transforms(self._static, [(fixed, node.settings.stored_frame, origin.fixed_from_map)], node.now_s)

    def _origin(self) -> MapOrigin:
        map_from_robot = self._live.map_from_robot
        if np.array_equal(map_from_robot, np.eye(4)):
            return MapOrigin()
        return MapOrigin(self._node.settings.stored_frame, poses.invert(map_from_robot))

    async def _guess(self, message: PoseWithCovarianceStamped) -> None:
        """The numbers are the stored map's, whatever the message's frame, as they are for a localiser in that map."""
        pose = message.pose.pose
        if is_null(pose.position, pose.orientation):
            log.warning("The pose on initialpose is ignored, since it is not a number or has no orientation.")
            return
        await self._node.in_thread(lambda: self._live.guess_pose(pose_of(pose.position, pose.orientation)))
