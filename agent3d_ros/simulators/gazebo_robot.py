"""A robot in Gazebo, with no ROS and no bridge. The world stands still between moves, however long they take."""

import json
import math
import os
import re
import select
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame
from agent3d_ros.navigation.motion.follower import STILL, Velocity
from agent3d_ros.navigation.robot import StaleSensors
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.gazebo_server import find_gazebo, serving
from agent3d_ros.simulators.gazebo_world import STEP_S, cameras, write_world
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.streams.images import to_metres

PATIENCE_S = 300.0  # a large world loads slowly, and shaders compile at the first picture


@dataclass(eq=False)
class GazeboRobot:
    """A SimulatedBase. Its pose is the simulator's own, and the hull's contact sensor counts its collisions."""

    server: subprocess.Popen[bytes]
    relay: subprocess.Popen[bytes]
    log: Path
    settings: SimulatedRobotSettings

    def __post_init__(self) -> None:
        for camera in cameras(self.settings):
            self._ask("look", camera)  # each one's first picture is black
        self.advance(STILL, 0.5)  # it is dropped onto the floor

    def frame(self, camera: str = "camera") -> Frame:
        tilt, intrinsics = cameras(self.settings)[camera]
        data = self._ask("look", camera)[1]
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
        reply = self._ask("drive", *velocity, seconds)[0]
        self.map_from_base = poses.from_quaternion(reply["position"], reply["quaternion"])
        self.collisions: int = reply["collisions"]

    def _ask(self, *request: Any) -> tuple[dict[str, Any], bytes]:
        requests, replies = self.relay.stdin, self.relay.stdout
        deadline = time.monotonic() + PATIENCE_S
        assert requests and replies
        with suppress(BrokenPipeError):
            os.write(requests.fileno(), json.dumps(request).encode() + b"\n")
            while self.server.poll() is None and time.monotonic() < deadline:
                if select.select([replies], [], [], 0.2)[0]:
                    if not (line := replies.readline()):
                        break
                    reply = json.loads(line)
                    return reply, replies.read(reply["bytes"])
                if b"Failed to load a world" in self.log.read_bytes():  # the server stays up, with nothing to do
                    raise InputError(f"Gazebo cannot load the world. {_complaints(self.log)}")
        self.relay.kill()  # a late reply would be taken for the next request's
        raise StaleSensors(f"Gazebo has stopped or does not answer. {_complaints(self.log)}")


def _complaints(log: Path) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", log.read_text(errors="replace"))
    if "No module named 'gz" in text:
        return "Its Python bindings are missing: install those of gz-transport and gz-msgs, or run make gazebo."
    lines = [line for line in text.splitlines() if "err" in line.lower()] or text.splitlines()
    return "\n".join(["Check the world with gz sim -s. The log ends:", *lines[-5:]])


@contextmanager
def gazebo_robot(scan: Scan, own_world: Path | None, settings: SimulatedRobotSettings) -> Iterator[GazeboRobot]:
    gazebo = find_gazebo()
    # On loopback and in a partition of its own, so that its /cmd_vel reaches no other simulation or bridge.
    apart = {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"agent3d-{uuid.uuid4().hex}"}
    gazebo = replace(gazebo, environment=gazebo.environment | apart)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agent3d-gazebo-")))
        world = write_world(scan, own_world, settings, folder, stepped=True)
        log = folder / "log"
        output = stack.enter_context(log.open("ab"))
        server = stack.enter_context(serving(gazebo, world, paused=True, output=output))
        command = [str(gazebo.python), str(Path(__file__).with_name("gazebo_relay.py")), world.name, str(STEP_S)]
        relay = subprocess.Popen(
            command, env=gazebo.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output
        )
        stack.enter_context(relay)
        stack.callback(relay.kill)
        yield GazeboRobot(server, relay, log, settings)
