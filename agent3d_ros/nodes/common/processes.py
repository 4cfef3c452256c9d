"""Running nodes without `ros2 launch`, which the wheel environment lacks."""

import json
import os
import random
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any


def keep_to_this_machine() -> None:
    """Call before `rclpy.init`, so that a simulation's goals can reach no real robot."""
    taken = int(os.environ.get("ROS_DOMAIN_ID") or 0)
    os.environ["ROS_DOMAIN_ID"] = str(random.choice([domain for domain in range(1, 100) if domain != taken]))
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def running(
    module: str, output: IO[Any] | None = None, namespace: str = "", **parameters: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A node in its own process, which is interrupted and waited for when the block ends."""
    command = [sys.executable, "-m", module, "--ros-args"]
    if namespace:
        command += ["-r", f"__ns:=/{namespace}", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    with subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(120)
            except subprocess.TimeoutExpired:
                process.kill()
