"""One paused Gazebo server, and the relay that steps it."""

import json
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
from typing import Any, NamedTuple

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.robot import StaleSensors
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.gazebo.server import find_gazebo, serving
from agent3d_ros.simulators.gazebo.world import STEP_S, write_world
from agent3d_ros.sources.scans.scan import Scan


class Stalled(StaleSensors):
    """The server runs, but does not answer."""


class RelayReply(NamedTuple):
    fields: dict[str, Any]
    pictures: bytes


@dataclass(eq=False)
class Session:
    server: subprocess.Popen[bytes]
    relay: subprocess.Popen[bytes]
    log: Path

    def ask(self, patience_s: float, *request: Any) -> RelayReply:
        requests, replies = self.relay.stdin, self.relay.stdout
        deadline = time.monotonic() + patience_s
        assert requests and replies
        with suppress(BrokenPipeError):
            os.write(requests.fileno(), json.dumps(request).encode() + b"\n")
            while self.server.poll() is None:
                if select.select([replies], [], [], 0.2)[0]:
                    if not (line := replies.readline()):
                        break
                    fields = json.loads(line)
                    return RelayReply(fields, replies.read(fields["bytes"]))
                if b"Failed to load a world" in self.log.read_bytes():  # the server stays up, with nothing to do
                    raise InputError(f"Gazebo cannot load the world. {_complaints(self.log)}")
                if time.monotonic() > deadline:
                    self.relay.kill()  # a late reply would be taken for the next request's
                    raise Stalled(f"Gazebo did not answer a '{request[0]}' in {patience_s:g} s.")
        raise StaleSensors(f"Gazebo has stopped. {_complaints(self.log)}")


def _complaints(log: Path) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", log.read_text(errors="replace"))
    if "No module named 'gz" in text:
        return "Its Python bindings are missing: install those of gz-transport and gz-msgs, or run make gazebo."
    lines = [line for line in text.splitlines() if "err" in line.lower()] or text.splitlines()
    return "\n".join(["Check the world with gz sim -s. The log ends:", *lines[-5:]])


@contextmanager
def stepped_gazebo(
    scan: Scan, own_world: Path | None, settings: SimulatedRobotSettings, map_from_base: Array | None
) -> Iterator[Session]:
    gazebo = find_gazebo()
    # On loopback and in a partition of its own, so that its /cmd_vel reaches no other simulation or bridge.
    apart = {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"agent3d-{uuid.uuid4().hex}"}
    gazebo = replace(gazebo, environment=gazebo.environment | apart)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="agent3d-gazebo-")))
        world = write_world(scan, own_world, settings, folder, stepped=True, map_from_base=map_from_base)
        log = folder / "log"
        output = stack.enter_context(log.open("ab"))
        server = stack.enter_context(serving(gazebo, world, paused=True, output=output))
        command = [str(gazebo.python), str(Path(__file__).with_name("relay.py")), world.name, str(STEP_S)]
        relay = subprocess.Popen(
            command, env=gazebo.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output
        )
        stack.enter_context(relay)
        stack.callback(relay.kill)
        yield Session(server, relay, log)
