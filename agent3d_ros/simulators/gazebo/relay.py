"""Steps a paused Gazebo over gz-transport: `python relay.py WORLD STEP_S`.

This runs on Gazebo's own Python, whose bindings do not load beside our libraries, so it imports none of them.
Each line of input is a JSON request. Each reply is a line of JSON, and then the bytes of its pictures.
"""

import json
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

# Up to Ionic, the modules carry their version.
_RELEASES = (("transport", "msgs"), ("transport14", "msgs11"), ("transport13", "msgs10"))
APART_S = 0.5  # contacts with a shorter gap are one collision
APART_M = 0.03  # and so are those of a base that has not come away, as when it turns against a wall


class Relay:
    def __init__(self, world: str, step_s: float) -> None:
        transport, self._msgs = next((pair for pair in _RELEASES if find_spec(f"gz.{pair[0]}")), _RELEASES[0])
        self._node = import_module(f"gz.{transport}").Node()
        self._world = world
        self._step_s = step_s
        self._changed = threading.Condition()
        self._latest: dict[str, Any] = {}  # the last message of each topic
        self._steps = 0
        self._collisions = 0
        self._touched_s = -APART_S
        self._touched_at: tuple[float, float] | None = None  # until the base has left that place
        self._wheels = self._node.advertise("/cmd_vel", self._kind("twist", "Twist"))
        self._triggers = {}
        self._keep("/odom", self._kind("odometry", "Odometry"))
        self._node.subscribe(self._kind("contacts", "Contacts"), "/bumper", self._touch)
        for camera in ("camera", "floor_camera", "gate_camera"):
            self._triggers[camera] = self._node.advertise(f"/{camera}/trigger", self._kind("boolean", "Boolean"))
            for topic in ("image", "depth_image"):
                self._keep(f"/{camera}/{topic}", self._kind("image", "Image"))
        while f"/world/{world}/control" not in self._node.service_list() or not self._wheels.has_connections():
            self._wait(lambda: False, 0.1)
        while not self._wait(lambda: "/odom" in self._latest, 0.2):
            self._step(1)

    def drive(self, forward_m_s: float, turn_rad_s: float, seconds: float) -> tuple[dict[str, Any], bytes]:
        self._wheels.publish(self._kind("twist", "Twist")(linear={"x": forward_m_s}, angular={"z": turn_rad_s}))
        self._step(round(seconds / self._step_s))
        self._wait(lambda: self._is_current("/odom"))
        pose = self._latest["/odom"].pose
        place, turn = pose.position, pose.orientation
        if self._touched_at and math.dist(self._touched_at, (place.x, place.y)) > APART_M:
            self._touched_at = None
        reply = {"position": [place.x, place.y, place.z], "quaternion": [turn.x, turn.y, turn.z, turn.w]}
        return reply | {"collisions": self._collisions}, b""

    def look(self, camera: str) -> tuple[dict[str, Any], bytes]:
        topics = [f"/{camera}/image", f"/{camera}/depth_image"]
        # A trigger is lost while the renderer is still starting.
        while not all(map(self._is_current, topics)):
            self._triggers[camera].publish(self._kind("boolean", "Boolean")(data=True))
            self._wait(lambda: all(map(self._is_current, topics)), 2)
        return {}, b"".join(self._latest[topic].data for topic in topics)

    def _step(self, count: int) -> None:
        control = self._kind("world_control", "WorldControl")
        done = self._kind("boolean", "Boolean")
        # A request holds Python's lock, which the odometry ahead of its reply needs. So that is waited for instead.
        self._node.request(f"/world/{self._world}/control", control(pause=True, multi_step=count), control, done, 1)
        self._steps += count

    def _is_current(self, topic: str) -> bool:
        return topic in self._latest and _stamp_s(self._latest[topic]) > (self._steps - 0.5) * self._step_s

    def _touch(self, contacts: Any) -> None:
        if _stamp_s(contacts) - self._touched_s > APART_S and not self._touched_at:
            self._collisions += 1
        if odometry := self._latest.get("/odom"):
            self._touched_at = odometry.pose.position.x, odometry.pose.position.y
        self._touched_s = _stamp_s(contacts)

    def _keep(self, topic: str, kind: type) -> None:
        def keep(message: Any) -> None:
            with self._changed:
                self._latest[topic] = message
                self._changed.notify()

        self._node.subscribe(kind, topic, keep)

    def _wait(self, condition: Callable[[], bool], seconds: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, seconds)

    def _kind(self, module: str, name: str) -> Any:
        return getattr(import_module(f"gz.{self._msgs}.{module}_pb2"), name)


def _stamp_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nsec * 1e-9


def _end_with(parent: int) -> None:
    """A parent that is killed takes the server with it, and would leave this waiting for ever."""
    while os.getppid() == parent:
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the bindings print their complaints to standard output
    relay = Relay(sys.argv[1], float(sys.argv[2]))
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        reply, pictures = {"drive": relay.drive, "look": relay.look}[name](*arguments)  # type: ignore[operator]
        replies.write(json.dumps(reply | {"bytes": len(pictures)}).encode() + b"\n" + pictures)
        replies.flush()


if __name__ == "__main__":
    main()
