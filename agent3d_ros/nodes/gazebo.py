"""The gazebo node: runs any source in Gazebo with our robot. ros_gz_bridge carries its topics."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.app.robot.simulators import own_world
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.nodes.common.node import Agent3DNode, spin
from agent3d_ros.nodes.simulator import MOUNT, publish_fixed_frames
from agent3d_ros.settings import NODE_SETTINGS
from agent3d_ros.simulators.faults import has_faults
from agent3d_ros.simulators.gazebo.server import find_gazebo, serving
from agent3d_ros.simulators.gazebo.world import write_world
from agent3d_ros.simulators.lidar import LIDAR_FRAME, lidar_mount


class GazeboNode(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("gazebo", *NODE_SETTINGS["simulator"])
        settings = self.settings
        gazebo = find_gazebo(bindings=False)
        self._stack = ExitStack()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="agent3d-gazebo-")))
        if has_faults(settings):
            raise InputError("The bridge carries Gazebo's own topics, with no faults or laser. Use the simulator node.")
        source = settings.source or "demo"
        scan = open_as_scan(source, settings)
        own = own_world(source, settings)
        world = write_world(scan, own, settings, folder, stepped=False, frames=settings, lidar=settings)
        self._server = self._stack.enter_context(serving(gazebo, world, paused=False))
        mount = poses.from_euler([0, 0, settings.camera_height_m], pitch=settings.camera_tilt_rad)
        edges = [(settings.fixed_frame, settings.odom_frame, np.eye(4)), (settings.base_frame, MOUNT, mount)]
        if settings.lidar_rings:
            edges.append((settings.base_frame, LIDAR_FRAME, lidar_mount(settings)))
        publish_fixed_frames(self, *edges)
        self.every(1.0, self._watch)
        self.get_logger().info(f"Gazebo runs {source}. To see it: {gazebo.command} sim -g")

    def close(self) -> None:
        self._stack.close()

    def _watch(self) -> None:
        if self._server.poll() is not None:
            self.get_logger().error("Gazebo has stopped; its message is above.", once=True)


if __name__ == "__main__":
    spin(GazeboNode)
