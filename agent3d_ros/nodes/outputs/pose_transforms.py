"""The transforms of a camera whose poses the mapper estimates."""

import numpy as np
from tf2_msgs.msg import TFMessage

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import TransformBuffer
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import publish_transforms
from agent3d_ros.sources.raw_frames import CAMERA_AXES, RawFrame
from agent3d_ros.sources.recording import Capture, Unusable


class PoseOutput:
    """From the fixed frame to the odom frame, and from that to the top of the camera's own tree, as REP 105 has it."""

    def __init__(self, node: Agent3DNode, transforms: TransformBuffer) -> None:
        self._node = node
        self._transforms = transforms
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._root = ""

    def publish(self, frame: RawFrame, capture: Capture) -> None:
        fixed, odom = self._node.settings.fixed_frame, self._node.settings.odom_frame
        chain = self._transforms.ancestors(frame.frame_id)
        own = chain[: min(chain.index(name) if name in chain else len(chain) for name in (fixed, odom))]
        if not own or (own != chain and own[-1] != self._root):
            raise Unusable(
                "the camera has poses already",
                f"Another node links it to {chain[-1]}. Stop that one, or set poses to auto and use its poses.",
            )
        self._root = own[-1]
        camera_from_root = poses.invert(CAMERA_AXES[frame.axes]) @ self._transforms.lookup(frame.frame_id, self._root)
        map_from_odom = np.eye(4) if capture.map_from_odom is None else capture.map_from_odom
        if fixed == odom:
            edges = [(fixed, self._root, capture.map_from_camera @ camera_from_root)]
        else:
            edges = [(fixed, odom, map_from_odom), (odom, self._root, capture.odom_from_camera @ camera_from_root)]
        publish_transforms(self._publisher, edges, frame.stamp_s)
