"""A process that stops the base when the planner falls silent. Many bases keep their last velocity for ever.

The planner writes a line with each command: the seconds within which the next must come, or 0 once the base stands.
"""

import os
import select
import signal
import subprocess
import sys

import rclpy
from geometry_msgs import msg
from rclpy.signals import SignalHandlerOptions

COAST_M, LONGEST_SILENCE_S = 0.25, 0.5
STOPS, STOP_PERIOD_S = 10, 0.05


class DeadMan:
    """The planner's handle on the watchdog process, which ends when the planner does."""

    def __init__(self, topic: str, kind: str) -> None:
        # In a session of its own, a signal to the planner's group does not reach it.
        command = [sys.executable, "-m", "agent3d_ros.nodes.drivers.dead_man", topic, kind]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        assert self._process.stdin and self._process.stdout
        self._beats = self._process.stdin.fileno()
        self._replies = self._process.stdout.fileno()
        os.set_blocking(self._beats, False)
        self._said = b""

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def is_ready(self) -> bool:
        """Once the base listens to it."""
        if select.select([self._replies], [], [], 0)[0]:
            self._said += os.read(self._replies, 4096)
        return b"ready\n" in self._said and self.is_alive

    def arm(self, speed_m_s: float) -> bool:
        """Send a heartbeat, whose timeout is shorter at a higher speed. False if it could not be sent."""
        return self._tell(min(COAST_M / max(abs(speed_m_s), 0.01), LONGEST_SILENCE_S))

    def disarm(self) -> None:
        self._tell(0)

    def _tell(self, seconds: float) -> bool:
        try:
            return os.write(self._beats, f"{seconds:.3f}\n".encode()) > 0
        except OSError:
            return False


def main(topic: str, kind: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    namespace = topic.rpartition("/")[0]
    node = rclpy.create_node("dead_man", namespace=namespace, enable_rosout=False, start_parameter_services=False)
    commands = node.create_publisher(getattr(msg, kind), topic, 10)
    while commands.get_subscription_count() < 2:  # one is the planner's
        if select.select([sys.stdin], [], [], 0.1)[0]:
            return
    print("ready", flush=True)

    allowed_s = 0.0
    is_open = True
    while is_open:
        lines = b""
        if select.select([sys.stdin], [], [], allowed_s or None)[0]:
            lines = os.read(sys.stdin.fileno(), 65536)
            is_open = bool(lines)
        if lines:
            allowed_s = float(lines.split()[-1])
        elif allowed_s:
            allowed_s = 0.0
            for _ in range(STOPS):
                commands.publish(commands.msg_type())  # a stamp of zero means now
                if select.select([sys.stdin] if is_open else [], [], [], STOP_PERIOD_S)[0]:
                    break


if __name__ == "__main__":
    main(*sys.argv[1:])
