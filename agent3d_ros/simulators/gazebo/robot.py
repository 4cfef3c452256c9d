"""A robot in Gazebo, with no ROS and no bridge. The world stands still between moves, however long they take."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.navigation.motion.follower import STILL, Velocity
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.gazebo.session import RelayReply, Stalled, stepped_gazebo
from agent3d_ros.simulators.gazebo.world import cameras
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.streams.images import to_metres

log = logging.getLogger(__name__)
START_S = 300.0  # a large world loads slowly, and shaders compile at the first picture
ANSWER_S = 60.0


class GazeboRobot:
    """A SimulatedBase. Its pose is the simulator's own, and the hull's contact sensor counts its collisions.

    Gazebo can stall for good on a busy machine. Only the robot moves in its world, so a new server carries on.
    """

    def __init__(self, scan: Scan, own_world: Path | None, settings: SimulatedRobotSettings) -> None:
        self.settings = settings
        self.collisions = 0
        self._scan = scan
        self._own_world = own_world
        self._running = ExitStack()

    def start(self, map_from_base: Array | None = None) -> None:
        self.close()
        session = stepped_gazebo(self._scan, self._own_world, self.settings, map_from_base)
        self.session = self._running.enter_context(session)
        self._earlier_collisions = self.collisions
        for camera in cameras(self.settings):
            self.session.ask(START_S, "look", camera)  # each one's first picture is black
        self._note_move(self.session.ask(START_S, "drive", *STILL, 0.5))  # it is dropped onto the floor

    def close(self) -> None:
        self._running.close()

    def frame(self, camera: str = "camera") -> Frame:
        tilt, intrinsics = cameras(self.settings)[camera]
        data = self._ask("look", camera).pictures
        pixels = (intrinsics.height, intrinsics.width)
        color = np.frombuffer(data, np.uint8, 3 * math.prod(pixels)).reshape(*pixels, 3).copy()
        depth_m = to_metres(np.frombuffer(data, np.float32, offset=color.size).reshape(pixels))
        base_from_camera = poses.look([0, 0, self.settings.camera_height_m], 0, tilt)
        return Frame(color, depth_m, intrinsics, self.map_from_base @ base_from_camera)

    def look_down(self) -> Frame:
        return self.frame("floor_camera")

    def depth_frame(self) -> Frame:
        return self.frame("gate_camera")

    def advance(self, velocity: Velocity, seconds: float) -> None:
        self._note_move(self._ask("drive", *velocity, seconds))

    def _note_move(self, reply: RelayReply) -> None:
        self.map_from_base = poses.from_quaternion(reply.fields["position"], reply.fields["quaternion"])
        self.collisions = self._earlier_collisions + reply.fields["collisions"]

    def _ask(self, *request: Any) -> RelayReply:
        try:
            return self.session.ask(ANSWER_S, *request)
        except Stalled as stall:
            log.warning("%s Starting it again, with the robot where it stands.", stall)
        self.start(self.map_from_base)
        return self.session.ask(START_S, *request)


@contextmanager
def gazebo_robot(scan: Scan, own_world: Path | None, settings: SimulatedRobotSettings) -> Iterator[GazeboRobot]:
    with closing(GazeboRobot(scan, own_world, settings)) as robot:
        robot.start()
        yield robot
