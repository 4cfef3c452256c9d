"""What every node shares: parameters from the settings schema, the log, slow work, and a clean exit."""

import concurrent.futures
import difflib
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.nodes.dds import use_large_buffers
from agent3d_ros.settings import LIVE_DEFAULTS, Group, Settings, fields_of, load_settings
from agent3d_ros.settings.robots import TYPICAL_FAULTS

T = TypeVar("T")


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__(logging.WARNING)
        self._node = node

    def emit(self, record: logging.LogRecord) -> None:
        self._node.get_logger().warning(record.getMessage())


class Agent3DNode(Node):
    def __init__(self, name: str, *groups: type[Group]) -> None:
        super().__init__(name)
        logging.getLogger("agent3d_ros").addHandler(_ToRosLog(self))
        given = {}
        for setting, group in fields_of(groups).items():
            field = group.model_fields[setting]
            # Any type is let in, so that 5 may stand for 5.0 and the schema words the complaints.
            descriptor = ParameterDescriptor(description=field.description, read_only=True, dynamic_typing=True)
            value = self.declare_parameter(setting, LIVE_DEFAULTS.get(setting, field.default), descriptor).value
            if value != field.default or (setting in TYPICAL_FAULTS and setting in self._parameter_overrides):
                given[setting] = "y" if setting == "up" and value is True else value  # YAML reads a bare y as true
        # A shared file holds other nodes' parameters too, so only a near miss of ours is taken for a mistake.
        for unknown in (
            n for n in self._parameter_overrides if n not in Settings.model_fields and not self.has_parameter(n)
        ):
            if close := difflib.get_close_matches(unknown, Settings.model_fields, 1, cutoff=0.8):
                raise InputError(f"There is no parameter '{unknown}'. Did you mean '{close[0]}'?")
        self.settings = load_settings(**(LIVE_DEFAULTS | given))
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._clock_lock, self._clock_read, self._running_s = threading.Lock(), (0.0, time.monotonic()), 0.0
        self._wake = self.create_guard_condition(lambda: None)

    @property
    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    @property
    def running_s(self) -> float:
        """For deadlines: time that passes as simulated time does where that runs, and never jumps back."""
        with self._clock_lock:
            ros_s, machine_s = self.now_s, time.monotonic()
            last_ros_s, last_machine_s = self._clock_read
            self._running_s += max(ros_s - last_ros_s, 0) if last_ros_s else machine_s - last_machine_s
            self._clock_read = ros_s, machine_s
            return self._running_s

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer that also runs while simulated time stands still."""
        self.create_timer(period_s, callback, clock=self._steady)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Await slow work without holding up the executor."""
        future = Future(executor=self.executor)

        def run() -> None:
            try:
                future.set_result((work(), None))
            except Exception as error:
                future.set_result((None, error))
            self._wake.trigger()

        threading.Thread(target=run, daemon=True).start()
        result, error = await future
        if error:
            raise error
        return result

    def request(self, send: Callable[[], Future]) -> concurrent.futures.Future[Any]:
        """Sent from the executor: rclpy loses the quick answers to requests that other threads send."""
        reply: concurrent.futures.Future[Any] = concurrent.futures.Future()
        self.executor.create_task(lambda: send().add_done_callback(lambda done: reply.set_result(done.result())))
        return reply

    def close(self) -> None:
        """Called once, while the node can still publish and log."""


def spin(make_node: Callable[[], Agent3DNode]) -> None:
    use_large_buffers()
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    code, executor = 0, SingleThreadedExecutor()
    try:
        executor.add_node(node := make_node())
        while not stopping.is_set():
            try:
                executor.spin_once(timeout_sec=0.1)
            except Exception as error:  # no single message may take a node down
                node.get_logger().error(f"A callback failed: {error!r}", throttle_duration_sec=5)
        node.close()
        node.destroy_node()
    except Agent3DError as error:
        print(f"error: {error}", file=sys.stderr)
        code = error.exit_code
    rclpy.shutdown()
    exit_at_once(code)


def exit_at_once(code: int) -> None:
    """A thread that is still inside torch would abort the interpreter's own shutdown."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
